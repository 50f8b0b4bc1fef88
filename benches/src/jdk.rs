//! Finds the JDK that compiles the workloads and gives Midden its class library.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use midden_home::Choice;

/// Midden itself judges what is found, when it is first asked for its version.
pub fn find(java_home_option: Option<&Path>) -> Result<PathBuf> {
    let choice = Choice::find(java_home_option).map_err(|fault| {
        anyhow!("Midden needs JDK 17, 21 or 25, but {fault} (on Debian or Ubuntu: apt install openjdk-17-jdk-headless)")
    })?;
    let home = choice.real_jdk();
    home.canonicalize().with_context(|| format!("cannot open the JDK at {}", home.display()))
}
