//! The stand-ins that VMs make for themselves, to be their `java.home`.
//!
//! A user's *store* holds one for each pair of an executable and a JDK, which all its runs share.
//!
//! # Invariants
//! - S1. Nobody but the user and root can change a store or any folder above it. Programs reach a stand-in by its
//!   path, long after it was checked, and run what they find there.
//! - S2. A VM holds a shared lock on its stand-in. One is removed only if its executable or JDK is gone and nobody
//!   holds it. `systemd-tmpfiles` respects the same lock.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, io, mem};

use xxhash_rust::xxh3::xxh3_64;

use crate::stand_in::{JAVA, MARK, ensure_folder};
use crate::{StandIn, cache_folder};

const WRITABLE_BY_OTHERS: u32 = 0o022;
/// In such a folder, only an entry's owner can rename or remove it.
const STICKY: u32 = 0o1000;

impl StandIn {
    /// The user's stand-in for this JDK and executable, made or mended if need be, and [held](Self::hold). The error
    /// says why each place would not do.
    pub fn from_store(jdk: &Path, executable: &Path) -> Result<Self, String> {
        // `/tmp` is first because it is local, and the same in every job: a seeded run depends on its `java.home`.
        let named = env::var_os("TMPDIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let places = [Some("/tmp".into()), named, cache_folder(), Some("/dev/shm".into())];
        in_first_place(places.into_iter().flatten(), jdk, executable)
    }

    /// Keeps it from being removed until this process ends (S2). A file system without locks still serves.
    pub fn hold(&self) {
        if let Ok(folder) = File::open(&self.folder) {
            _ = folder.try_lock_shared();
            mem::forget(folder);
        }
    }
}

fn in_first_place(places: impl IntoIterator<Item = PathBuf>, jdk: &Path, executable: &Path) -> Result<StandIn, String> {
    let mut faults = Vec::new();
    for place in places {
        match in_place(&place, jdk, executable) {
            Ok(stand_in) => return Ok(stand_in),
            Err(error) => faults.push(format!("{}: {error}", place.display())),
        }
    }
    Err(faults.join("; "))
}

fn in_place(place: &Path, jdk: &Path, executable: &Path) -> io::Result<StandIn> {
    let store = open_store(place, rustix::process::geteuid().as_raw())?;
    let pair = [executable, jdk].map(|path| path.as_os_str().as_bytes()).join(&0);
    let folder = store.join(format!("{:016x}", xxh3_64(&pair)));
    if !folder.exists() {
        // The store grows only here, so other starts need not pay for tidying it.
        remove_abandoned(&store)?;
        ensure_folder(&folder)?;
    }
    let stand_in = StandIn::complete(&folder, jdk, executable)?;
    stand_in.hold();
    Ok(stand_in)
}

/// Establishes S1 from the top down, so that what has been checked cannot change.
fn open_store(place: &Path, user: u32) -> io::Result<PathBuf> {
    let place = place.canonicalize()?;
    // In a user namespace, root's folders have another owner.
    let root = fs::metadata("/")?.uid();
    for folder in place.ancestors().collect::<Vec<_>>().into_iter().rev() {
        let about = folder.symlink_metadata()?;
        let is_open = about.mode() & WRITABLE_BY_OTHERS != 0 && about.mode() & STICKY == 0;
        if !about.is_dir() || is_open || ![0, root, user].contains(&about.uid()) {
            return Err(exposed(folder));
        }
    }
    let store = place.join(format!("midden-jdks-{user}"));
    ensure_folder(&store)?;
    let about = store.symlink_metadata()?;
    if !about.is_dir() || about.mode() & WRITABLE_BY_OTHERS != 0 || about.uid() != user {
        return Err(exposed(&store));
    }
    Ok(store)
}

fn exposed(folder: &Path) -> io::Error {
    io::Error::other(format!("another user could change {}", folder.display()))
}

fn remove_abandoned(store: &Path) -> io::Result<()> {
    let dangles = |link: PathBuf| link.is_symlink() && link.try_exists().is_ok_and(|exists| !exists);
    for entry in store.read_dir()? {
        let folder = entry?.path();
        if (dangles(folder.join(JAVA)) || dangles(folder.join(MARK)))
            && let Ok(lock) = File::open(&folder)
            && lock.try_lock().is_ok()
        {
            // It follows no link. What it leaves behind does no harm.
            _ = fs::remove_dir_all(&folder);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::thread;

    use tempfile::TempDir;

    use super::*;

    /// A JDK, two executables, and two places for a store.
    struct Machine(TempDir);

    impl Machine {
        fn new() -> Self {
            let machine = Self(tempfile::Builder::new().tempdir_in("/tmp").unwrap());
            machine.set_mode("", 0o700);
            for folder in ["jdk", "jdk/bin", "jdk/lib", "first", "second"] {
                ensure_folder(&machine.path(folder)).unwrap();
            }
            for file in ["jdk/bin/java", "jdk/bin/javac", "jdk/lib/modules", "midden", "other"] {
                fs::write(machine.path(file), file).unwrap();
            }
            machine
        }

        fn path(&self, name: &str) -> PathBuf {
            self.0.path().canonicalize().unwrap().join(name)
        }

        fn set_mode(&self, name: &str, mode: u32) {
            fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
        }

        fn start(&self, executable: &str) -> Result<PathBuf, String> {
            let places = ["missing", "first", "second"].map(|place| self.path(place));
            Ok(in_first_place(places, &self.path("jdk"), &self.path(executable))?.folder)
        }
    }

    fn user() -> u32 {
        rustix::process::geteuid().as_raw()
    }

    fn read(folder: &Path, name: &str) -> String {
        fs::read_to_string(folder.join(name)).unwrap()
    }

    #[test]
    fn vms_that_start_at_once_share_one_whole_folder() {
        let machine = Machine::new();
        thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| {
                    let folder = machine.start("midden").unwrap();
                    let files = ["bin/java", "bin/javac", "lib/modules"].map(|name| read(&folder, name));
                    assert_eq!(files, ["midden", "jdk/bin/javac", "jdk/lib/modules"]);
                });
            }
        });
        assert_eq!(open_store(&machine.path("first"), user()).unwrap().read_dir().unwrap().count(), 1);
        assert_eq!(machine.path("second").read_dir().unwrap().count(), 0);
    }

    #[test]
    fn each_executable_has_its_own_folder_which_follows_a_rebuild() {
        let machine = Machine::new();
        let [folder, other] = ["midden", "other"].map(|executable| machine.start(executable).unwrap());
        fs::remove_file(machine.path("midden")).unwrap();
        fs::write(machine.path("midden"), "rebuilt").unwrap();
        assert_eq!([read(&folder, JAVA), read(&other, JAVA)], ["rebuilt", "other"]);
    }

    #[test]
    fn lost_links_and_new_tools_are_added() {
        let machine = Machine::new();
        let folder = machine.start("midden").unwrap();
        fs::remove_file(folder.join("lib")).unwrap();
        fs::write(machine.path("jdk/bin/jar"), "new").unwrap();
        assert_eq!(machine.start("midden").unwrap(), folder);
        assert_eq!([read(&folder, "lib/modules"), read(&folder, "bin/jar")], ["jdk/lib/modules", "new"]);
    }

    #[test]
    fn the_folder_of_a_lost_executable_goes_unless_a_vm_holds_it() {
        let machine = Machine::new();
        let held = machine.start("other").unwrap();
        let [idle, abandoned] = ["idle", "abandoned"].map(|name| held.with_file_name(name));
        StandIn::make(&idle, &machine.path("jdk"), &machine.path("midden")).unwrap();
        StandIn::make(&abandoned, &machine.path("jdk"), &machine.path("other")).unwrap();
        fs::remove_file(machine.path("other")).unwrap();
        machine.start("midden").unwrap();
        assert_eq!([held.exists(), idle.exists(), abandoned.exists()], [true, true, false]);
        assert!(machine.path("jdk/lib/modules").exists());
    }

    #[test]
    fn a_place_that_others_can_change_is_passed_over() {
        let store = format!("first/midden-jdks-{}", user());
        for (name, mode, place) in [
            ("first", 0o1777, "first"),
            ("first", 0o777, "second"),
            ("first", 0o775, "second"),
            (&store, 0o1777, "second"),
        ] {
            let machine = Machine::new();
            ensure_folder(&machine.path(name)).unwrap();
            machine.set_mode(name, mode);
            assert!(machine.start("midden").unwrap().starts_with(machine.path(place)), "{name} {mode:o}");
        }

        let machine = Machine::new();
        symlink(machine.path("jdk"), machine.path(&store)).unwrap();
        assert!(machine.start("midden").unwrap().starts_with(machine.path("second")));

        machine.set_mode("", 0o777);
        let faults = machine.start("midden").unwrap_err();
        assert!(faults.contains("missing: No such file") && faults.contains("second: another user could"), "{faults}");
    }

    #[test]
    fn a_store_of_another_owner_is_refused() {
        let machine = Machine::new();
        let stranger = user() + 1;
        ensure_folder(&machine.path(&format!("first/midden-jdks-{stranger}"))).unwrap();
        assert!(open_store(&machine.path("first"), stranger).unwrap_err().to_string().contains("another user"));
    }
}
