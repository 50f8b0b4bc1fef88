//! A folder of symbolic links that looks like a JDK, but whose `bin/java` is Midden.
//!
//! ```text
//! real-jdk      -> JDK                marks the folder as a stand-in
//! bin/java      -> Midden's executable
//! bin/javac ... -> JDK/bin/javac ...
//! lib, conf ... -> JDK/lib, JDK/conf ...
//! ```
//!
//! `bin/java` is a link and not a copy, so it follows a rebuilt executable; and not a script, because a shell drops
//! the environment variables whose names it dislikes.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{self, Path, PathBuf};
use std::{env, iter};

pub(crate) const MARK: &str = "real-jdk";
pub(crate) const JAVA: &str = "bin/java";
const BIN: &str = "bin";
/// The most links that Linux follows in one path.
const MAX_LINKS: usize = 40;

/// The target of each link, by its path within the folder.
type Links = BTreeMap<PathBuf, PathBuf>;

/// A folder that looks like a JDK, but whose `bin/java` is Midden.
#[derive(Debug)]
pub struct StandIn {
    /// Absolute, and free of symbolic links.
    pub folder: PathBuf,
    /// The JDK that it stands in for.
    pub jdk: PathBuf,
}

impl StandIn {
    /// `folder`, if it is a stand-in.
    pub fn at(folder: &Path) -> Option<Self> {
        let jdk = fs::read_link(folder.join(MARK)).ok()?;
        Some(Self { folder: folder.canonicalize().ok()?, jdk })
    }

    /// The stand-in whose `bin/java` is `command`, or is among the links that lead on from it.
    pub fn behind(command: &Path) -> Option<Self> {
        let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        iter::successors(path::absolute(command).ok(), follow)
            .take(MAX_LINKS)
            .filter(|link| link.ends_with("java"))
            .find_map(|java| Self::at(&java.with_file_name("..")))
    }

    /// The stand-in through whose `bin/java` this process was started.
    pub fn of_this_process() -> Option<Self> {
        let executed = OsStr::from_bytes(rustix::param::linux_execfn().to_bytes());
        // After `#!`, the script was executed, and the first argument names its interpreter.
        Self::behind(executed.as_ref()).or_else(|| Self::behind(env::args_os().next()?.as_ref()))
    }

    /// Whether its `java` is `executable`, a path that is free of links.
    pub fn runs(&self, executable: &Path) -> bool {
        self.folder.join(JAVA).canonicalize().is_ok_and(|java| java == executable)
    }

    /// Makes a stand-in in a folder that is new or empty, or points one that exists at this JDK and executable. It
    /// removes nothing but the links of that stand-in, and changes nothing if a file of the user's is in the way.
    pub fn make(folder: &Path, jdk: &Path, executable: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let wanted = links(jdk, executable)?;
        match Self::at(folder) {
            Some(old) => old.make_way_for(&wanted)?,
            None if folder.read_dir()?.next().is_some() => {
                return Err(io::Error::other("it is not empty, and Midden did not make it"));
            }
            None => {}
        }
        Self::complete(folder, jdk, executable)
    }

    /// Adds the links that `folder` lacks. Each appears atomically and is the same whoever makes it, so any number of
    /// processes may do this at once.
    pub(crate) fn complete(folder: &Path, jdk: &Path, executable: &Path) -> io::Result<Self> {
        // The mark is first, so that `make` knows an interrupted attempt for its own.
        ensure_link(&folder.join(MARK), jdk)?;
        ensure_folder(&folder.join(BIN))?;
        for (name, target) in links(jdk, executable)? {
            ensure_link(&folder.join(name), &target)?;
        }
        Ok(Self { folder: folder.canonicalize()?, jdk: jdk.to_owned() })
    }

    fn make_way_for(&self, wanted: &Links) -> io::Result<()> {
        let bin = self.folder.join(BIN);
        if bin.symlink_metadata().is_ok_and(|bin| !bin.is_dir()) {
            return Err(in_the_way(&bin));
        }
        let mut outdated = Vec::new();
        for name in names_in(&self.folder)? {
            let path = self.folder.join(&name);
            let is_own = |target: &Path| name == *MARK || name == *JAVA || target == self.jdk.join(&name);
            match fs::read_link(&path) {
                Ok(target) if wanted.get(&name) == Some(&target) => {}
                Ok(target) if is_own(&target) => outdated.push(path),
                _ if wanted.contains_key(&name) => return Err(in_the_way(&path)),
                _ => {}
            }
        }
        outdated.into_iter().try_for_each(fs::remove_file)
    }
}

fn links(jdk: &Path, executable: &Path) -> io::Result<Links> {
    let mut links: Links = names_in(jdk)?.into_iter().map(|name| (name.clone(), jdk.join(name))).collect();
    links.insert(MARK.into(), jdk.to_owned());
    links.insert(JAVA.into(), executable.to_owned());
    Ok(links)
}

/// What a JDK or a stand-in holds, with the contents of `bin` in place of that folder.
fn names_in(home: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for entry in home.read_dir()? {
        let name = entry?.file_name();
        if name == BIN {
            for tool in home.join(BIN).read_dir()? {
                names.push(Path::new(BIN).join(tool?.file_name()));
            }
        } else {
            names.push(name.into());
        }
    }
    Ok(names)
}

/// Whatever the umask, only its owner can write in a folder that this makes.
pub(crate) fn ensure_folder(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o755).create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        made => made,
    }
}

fn ensure_link(path: &Path, target: &Path) -> io::Result<()> {
    let is_present = || fs::read_link(path).is_ok_and(|present| present == target);
    if is_present() {
        return Ok(());
    }
    match symlink(target, path) {
        // Another process has just made it.
        Err(_) if is_present() => Ok(()),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(in_the_way(path)),
        made => made,
    }
}

fn in_the_way(path: &Path) -> io::Error {
    io::Error::other(format!("{} is in the way, and Midden did not make it", path.display()))
}
