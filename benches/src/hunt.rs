//! `lab hunt`: looks for a seed under which a program fails.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::{env, iter};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use crate::cli::Hunt;
use crate::{console, outcome, process};

/// The seed chooses the kilobytes between collections too, so that even one thread meets them in other places.
const STRESS_KB: std::ops::Range<u32> = 2048..8192;
/// How much of the end of the failed run's messages is shown.
const SHOWN_LINES: usize = 40;

pub fn run(hunt: &Hunt) -> Result<()> {
    ensure!(
        !hunt.arguments.iter().any(|it| it.starts_with("-XX:Seed=")),
        "the hunt chooses -XX:Seed: use --first-seed"
    );
    let (midden, folder) = (env::current_exe()?, tempfile::tempdir()?);
    for seed in (u64::from(hunt.first_seed)..).take(hunt.seeds.get() as usize) {
        let arguments = arguments(seed, &hunt.arguments);
        let Some(failure) = try_once(Command::new(&midden).args(&arguments), hunt, folder.path())? else {
            eprintln!("Seed {seed}: passed");
            continue;
        };
        eprintln!("Seed {seed}: {failure}\n");
        let midden = midden.to_string_lossy();
        console::print(&shlex::try_join(iter::once(&*midden).chain(arguments.iter().map(String::as_str)))?)?;
        bail!("seed {seed} fails, and the command above replays it");
    }
    console::print(&format!("No failure in {} seeds.", hunt.seeds))
}

/// The user's come last, and so overrule the hunt's.
fn arguments(seed: u64, own: &[String]) -> Vec<String> {
    let stress = fastrand::Rng::with_seed(seed).u32(STRESS_KB);
    let checks = ["-XX:+VerifyBarriers", "-XX:+VerifyAfterGC"].map(str::to_owned);
    [&[format!("-XX:Seed={seed}"), format!("-XX:GCStressInterval={stress}k")], &checks, own].concat()
}

/// Returns how the run failed, with the end of what it said.
fn try_once(command: &mut Command, hunt: &Hunt, folder: &Path) -> Result<Option<String>> {
    let (stdout, stderr) = (folder.join("stdout"), folder.join("stderr"));
    command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
    let status = process::run(command, hunt.timeout)?;
    let said = outcome::tail(&stderr)?;
    let ending = match status {
        None => "timed out".to_owned(),
        Some(status) if !status.success() => format!("ended with {status}"),
        // Only the main thread's death shows in the status.
        Some(_) if said.lines().any(|line| line.starts_with("Exception in thread ")) => "a thread died".to_owned(),
        Some(_) => return Ok(None),
    };
    let said = if said.trim().is_empty() { outcome::tail(&stdout)? } else { said };
    Ok(Some(iter::once(&*ending).chain(said.lines().tail(SHOWN_LINES)).join("\n")))
}
