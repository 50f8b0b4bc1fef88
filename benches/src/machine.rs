//! Describes the machine that makes a run.

use std::{env, fs};

use midden_gc::machine;

use crate::record::Machine;

/// The cores and memory are those that the run may use. What the system does not tell is left empty.
pub fn describe(vm_version: &str) -> Machine {
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    Machine {
        processor: field("/proc/cpuinfo", "model name").unwrap_or_else(|| env::consts::ARCH.to_owned()),
        cores: machine::allowed_processors(),
        memory_bytes: machine::memory().get() as u64,
        system: format!("Linux {} {}", kernel.trim(), env::consts::ARCH),
        vm_version: vm_version.to_owned(),
        lab_version: env!("CARGO_PKG_VERSION").to_owned(),
    }
}

fn field(file: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let (_, value) = text.lines().filter_map(|line| line.split_once(':')).find(|(name, _)| name.trim() == key)?;
    Some(value.trim().to_owned())
}
