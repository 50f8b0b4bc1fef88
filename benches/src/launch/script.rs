//! `--command`: the user's start script runs with a JAVA_HOME whose `java` is the VM under test, with the lab's flags.
//!
//! That `java` is a shell script which calls `lab start-vm`. Options in the environment would be simpler, but they
//! cannot take back the script's own choice of collector.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result};
use midden_home::StandIn;
use serde::{Deserialize, Serialize};

use crate::catalogue::{Catalogue, sets_heap};
use crate::program::CommandLine;
use crate::vm::Vm;

/// Within a run's folder, while it lasts.
pub const HOME: &str = "jdk";
/// Appears in [`HOME`] when a VM has been started on a program.
pub const STARTED: &str = "started";

#[derive(Serialize, Deserialize)]
struct Plan {
    vm: Vm,
    flags: Vec<String>,
}

pub fn command(script: &str, vm: &Vm, flags: &[String], folder: &Path) -> Result<Command> {
    let home = folder.join(HOME);
    let (java, plan) = (home.join("lab/java"), home.join("plan.json"));
    let jdk = vm.jdk()?;
    StandIn::make(&home, &jdk, &java).with_context(|| format!("cannot make a stand-in for {}", jdk.display()))?;
    fs::write(&plan, serde_json::to_vec(&Plan { vm: vm.clone(), flags: flags.to_vec() })?)?;
    let lab = env::current_exe()?;
    let call = shlex::try_join([&*lab.to_string_lossy(), "lab", "start-vm", &plan.to_string_lossy(), "--"])?;
    fs::create_dir(home.join("lab"))?;
    fs::write(&java, format!("#!/bin/sh\nexec {call} \"$@\"\n"))?;
    fs::set_permissions(&java, Permissions::from_mode(0o755))?;

    let path = env::var_os("PATH").unwrap_or_default();
    let mut command = super::shell(script);
    command.env("PATH", env::join_paths(iter::once(home.join("bin")).chain(env::split_paths(&path)))?);
    command.env("JAVA_HOME", &home).env_remove("JRE_HOME");
    Ok(command)
}

/// Becomes the VM that a script has asked for with these words.
pub fn start_vm(plan: &Path, words: &[String]) -> Result<()> {
    let Plan { vm, flags } = serde_json::from_slice(&fs::read(plan)?)?;
    let mut line = CommandLine::split(words)?;
    let mut command = vm.command();
    // A question such as `-version` is not the run.
    if !line.arguments.is_empty() {
        let catalogue = Catalogue::own()?;
        let chooses_heap = flags.iter().any(|flag| sets_heap(flag));
        line.options.retain(|option| {
            let clashes = sets_heap(option) || catalogue.chosen_by(option).is_some() || option.contains("GCLogFile");
            if chooses_heap && clashes {
                eprintln!("midden lab: left out the script's {option}");
            }
            !(chooses_heap && clashes)
        });
        line.options.extend(flags);
        fs::write(plan.with_file_name(STARTED), "")?;
        // It would overrule the command line.
        command.env_remove("_JAVA_OPTIONS");
    }
    line.pass_to(&mut command, &plan.with_file_name(format!("arguments-{}", std::process::id())))?;
    Err(command.exec()).with_context(|| format!("cannot start {}", vm.executable.display()))
}
