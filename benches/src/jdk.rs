//! Finds the JDK that compiles the workloads and gives Midden its class library.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Looks where the launcher does. Midden itself judges what is found, when it is first asked for its version.
pub fn find(java_home_option: Option<&Path>) -> Result<PathBuf> {
    let on_path = || Some(which::which("java").ok()?.canonicalize().ok()?.ancestors().nth(2)?.to_owned());
    let home = java_home_option
        .map(Path::to_owned)
        .or_else(|| env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from))
        .or_else(on_path)
        .context(
            "Midden needs JDK 17, but there is no --java-home, JAVA_HOME is not set, and no java is on PATH \
             (on Debian or Ubuntu: apt install openjdk-17-jdk-headless)",
        )?;
    home.canonicalize().with_context(|| format!("cannot open the JDK at {}", home.display()))
}
