//! The `midden` command, as a user runs it.

mod classes;
mod compile_commands;
mod compiled_code;
mod compiler_flags;
mod debugging;
mod event_file;
mod explain;
mod failures;
mod flags;
mod histogram;
mod hotspot_flags;
mod jdk;
mod launching;
mod limits;
mod logs;
mod logs_cms;
mod logs_g1;
mod logs_parallel;
mod modules;
mod releases;
mod safepoints;
mod sources;
mod stand_in;
#[path = "../support/mod.rs"]
mod support;
mod tour;

use support::{Outcome, Vm, assert_has};

/// The heap in which Churn's scenarios make known collections.
const SMALL_HEAP: &str = "-Xms20m -Xmx20m -Xmn10m -XX:+UseSerialGC";

/// The class path of the programs in `tests/programs`.
fn programs() -> String {
    support::compile(&support::files(&support::path("tests/programs"), "*.java"), &[])
}

/// Runs a command line with those programs on the class path.
fn run(line: &str) -> Outcome {
    Vm::new().arguments(["-cp", &programs()]).line(line).run()
}

/// Runs one of Churn's scenarios in the small heap.
fn churn(options: &str, scenario: &str) -> Outcome {
    run(&format!("{SMALL_HEAP} {options} Churn {scenario}")).exits_with(0)
}

/// Runs Hot, waiting for each compilation, and gives what it and PrintCompilation print.
fn hot(options: &str, scenario: &str) -> String {
    run(&format!("-Xbatch -XX:+PrintCompilation {options} Hot {scenario}")).exits_with(0).stdout
}
