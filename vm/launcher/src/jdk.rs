//! Checks the JDK whose class library Midden runs on, and chooses `java.home`. The JDK's `java` is never started.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use midden_home::{Choice, StandIn};

use crate::console;
use crate::refusal::Refusal;

const FEATURE_RELEASE: u16 = 17;
const ADVICE: &str = "Install JDK 17 (on Debian or Ubuntu: apt install openjdk-17-jdk-headless), \
                      then name its folder with --java-home or JAVA_HOME, or put its java on PATH.";

/// A JDK 17.
pub struct Jdk {
    /// Absolute, and free of symbolic links.
    pub root: PathBuf,
    /// The stand-in by which the user chose it.
    stand_in: Option<StandIn>,
}

impl Jdk {
    pub fn find(java_home_option: Option<&Path>) -> Result<Self, Refusal> {
        let refuse =
            |fault: &str| Refusal::Launcher(format!("Midden needs JDK {FEATURE_RELEASE}, but {fault}.\n{ADVICE}"));
        let Choice { folder, origin } = Choice::find(java_home_option).map_err(refuse)?;
        let stand_in = StandIn::at(&folder);
        let root = match &stand_in {
            Some(StandIn { jdk, .. }) => {
                check(jdk).map_err(|fault| format!("a stand-in for {}, {fault}", jdk.display()))
            }
            None => check(&folder),
        };
        let root = root.map_err(|fault| refuse(&format!("{origin} {}, {fault}", folder.display())))?;
        Ok(Self { root, stand_in })
    }

    /// A folder with this JDK's files whose `bin/java` is this executable, because that is how programs fork a VM.
    pub fn java_home(&self) -> PathBuf {
        self.own_stand_in().unwrap_or_else(|fault| {
            console::warn(&format!(
                "a child started from java.home will not run on Midden, since no stand-in for the JDK can be made \
                 ({fault}). Make one with `midden jdk DIR`, and set JAVA_HOME to it."
            ));
            self.root.clone()
        })
    }

    fn own_stand_in(&self) -> Result<PathBuf, String> {
        let executable = executable().map_err(|error| error.to_string())?;
        match &self.stand_in {
            // Gradle, for one, refuses a daemon whose `java.home` is not the folder that it started it from.
            Some(chosen) if chosen.runs(&executable) => {
                chosen.hold();
                Ok(chosen.folder.clone())
            }
            _ => Ok(StandIn::from_store(&self.root, &executable)?.folder),
        }
    }
}

/// Fails if the file has been deleted since it was started.
pub fn executable() -> io::Result<PathBuf> {
    let path = env::current_exe().and_then(fs::canonicalize);
    path.map_err(|error| io::Error::other(format!("Midden's executable cannot be found: {error}")))
}

/// The error is a clause that follows the folder's name.
fn check(home: &Path) -> Result<PathBuf, String> {
    let home = home.canonicalize().map_err(|error| format!("which cannot be opened: {error}"))?;
    let missing = ["lib/modules", "lib/libjava.so"].into_iter().find(|part| !home.join(part).is_file());
    let release = match missing {
        Some(part) => Err(format!("has no {part}")),
        None => midden_jdk::feature_release(&home).map_err(|cause| format!("cannot be read: {cause}")),
    };
    if release == Ok(FEATURE_RELEASE) {
        return Ok(home);
    }
    Err(match (stated_version(&home), release) {
        (Some(version), _) if !is_supported(&version) => format!("which is Java {version}"),
        (_, Ok(other)) => format!("which is Java {other}"),
        (Some(version), Err(fault)) => format!("which is Java {version} but {fault}"),
        (None, Err(fault)) => format!("which is not a JDK {FEATURE_RELEASE}: it {fault}"),
    })
}

/// Only for messages: some builds have no `release` file.
fn stated_version(home: &Path) -> Option<String> {
    let release = fs::read_to_string(home.join("release")).ok()?;
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?;
    Some(version.trim_matches('"').to_owned())
}

fn is_supported(version: &str) -> bool {
    version.split(|c: char| !c.is_ascii_digit()).next() == Some(&FEATURE_RELEASE.to_string())
}
