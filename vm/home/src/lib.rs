//! Finds the user's JDK, and makes folders that [stand in](StandIn) for it with Midden as their `java`.
//!
//! The launcher, the lab and the tests all look for the JDK here, so none of them takes a stand-in for HotSpot. The
//! launcher and the lab must also agree on the files that a command line names, so those are read here too.

pub mod argument_file;
pub mod class_path;
mod stand_in;
mod store;

use std::env;
use std::path::{Path, PathBuf};

pub use stand_in::StandIn;

/// A folder that the user has chosen as the JDK. Whether it is one has not been checked.
#[derive(Debug)]
pub struct Choice {
    /// As it was named. It may be a stand-in.
    pub folder: PathBuf,
    /// How it was chosen, in words that the folder's name completes.
    pub origin: &'static str,
}

impl Choice {
    /// The first that is present of `--java-home`, the stand-in whose `java` this process is, JAVA_HOME, and `java` on
    /// PATH. It decides even if it is wrong: falling through would run an experiment on a JDK that nobody chose.
    pub fn find(java_home_option: Option<&Path>) -> Result<Self, &'static str> {
        let (folder, origin) = if let Some(folder) = java_home_option {
            (folder.to_owned(), "--java-home is")
        } else if let Some(stand_in) = StandIn::of_this_process() {
            (stand_in.folder, "this java belongs to")
        } else if let Some(folder) = env::var_os("JAVA_HOME").filter(|folder| !folder.is_empty()) {
            (folder.into(), "JAVA_HOME is")
        } else if let Ok(java) = which::which("java") {
            (home_of(java), "the java on PATH belongs to")
        } else {
            return Err("there is no --java-home, JAVA_HOME is not set, and no java is on PATH");
        };
        Ok(Self { folder, origin })
    }

    /// The JDK itself, whose `java` is not Midden.
    pub fn real_jdk(&self) -> PathBuf {
        StandIn::at(&self.folder).map_or_else(|| self.folder.clone(), |stand_in| stand_in.jdk)
    }
}

fn home_of(java: PathBuf) -> PathBuf {
    if let Some(stand_in) = StandIn::behind(&java) {
        return stand_in.folder;
    }
    let java = java.canonicalize().unwrap_or(java);
    java.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned()
}

/// Where the user's programs keep what they can make again.
pub fn cache_folder() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.or_else(|| Some(env::home_dir()?.join(".cache")))
}
