//! `midden jdk DIR`: makes a folder for JAVA_HOME whose `bin/java` is Midden.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;
use midden_home::StandIn;
use midden_jdk::Stream;

use crate::console;
use crate::jdk::{self, Jdk};
use crate::refusal::Refusal;

/// Makes a folder for JAVA_HOME whose bin/java is Midden, so that start scripts run on it unchanged
#[derive(Parser)]
#[command(name = "midden jdk", no_binary_name = true)]
struct Arguments {
    /// A new or empty folder, or one that this command made before
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The JDK to use [default: JAVA_HOME, or that of java on PATH]
    #[arg(long, value_name = "JDK")]
    java_home: Option<PathBuf>,
}

pub fn run(words: impl Iterator<Item = OsString>) -> Result<(), Refusal> {
    let Arguments { folder, java_home } = Arguments::parse_from(words);
    let jdk = Jdk::find(java_home.as_deref())?;
    let made = jdk::executable().and_then(|executable| StandIn::make(&folder, &jdk.root, &executable));
    let made =
        made.map_err(|error| Refusal::Launcher(format!("Cannot make a JDK in {}: {error}", folder.display())))?;
    let (folder, jdk) = (made.folder.display(), made.jdk.display());
    console::print(
        Stream::Stdout,
        &format!("Set JAVA_HOME to {folder}. Its java is Midden, on the library of {jdk}.\n"),
    );
    Ok(())
}
