//! Finds the JDK whose class library Midden runs on. Only files are read: `java` is never started.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::refusal::Refusal;

const FEATURE_RELEASE: &str = "17";
const ADVICE: &str = "Install JDK 17 (on Debian or Ubuntu: apt install openjdk-17-jdk-headless), \
                      then name its folder with --java-home or JAVA_HOME, or put its java on PATH.";

/// The root of a JDK 17. The first of `--java-home`, JAVA_HOME and `java` on PATH that is present decides: falling
/// through to the next would run an experiment on a JDK that the user did not choose.
pub fn find(java_home_option: Option<PathBuf>) -> Result<PathBuf, Refusal> {
    let found = if let Some(home) = java_home_option {
        check(&home).map_err(|fault| format!("--java-home is {}, {fault}", home.display()))
    } else if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from) {
        check(&home).map_err(|fault| format!("JAVA_HOME is {}, {fault}", home.display()))
    } else if let Ok(java) = which::which("java").map(|link| link.canonicalize().unwrap_or(link)) {
        let home = java.ancestors().nth(2).unwrap_or(Path::new("/"));
        check(home).map_err(|fault| format!("the java on PATH belongs to {}, {fault}", home.display()))
    } else {
        Err("there is no --java-home, JAVA_HOME is not set, and no java is on PATH".to_owned())
    };
    found.map_err(|fault| Refusal::Launcher(format!("Midden needs JDK {FEATURE_RELEASE}, but {fault}.\n{ADVICE}")))
}

/// The error is a clause that follows the folder's name.
fn check(home: &Path) -> Result<PathBuf, String> {
    let home = home.canonicalize().map_err(|error| format!("which cannot be opened: {error}"))?;
    let release = fs::read_to_string(home.join("release"))
        .map_err(|error| format!("which is not a JDK: its release file cannot be read: {error}"))?;
    let version = release
        .lines()
        .find_map(|line| line.strip_prefix("JAVA_VERSION="))
        .ok_or("which is not a JDK: its release file has no JAVA_VERSION")?
        .trim_matches('"');
    if version.split(|c: char| !c.is_ascii_digit()).next() != Some(FEATURE_RELEASE) {
        return Err(format!("which is Java {version}"));
    }
    match ["lib/modules", "lib/libjava.so"].into_iter().find(|part| !home.join(part).is_file()) {
        Some(part) => Err(format!("which is Java {version} but has no {part}")),
        None => Ok(home),
    }
}
