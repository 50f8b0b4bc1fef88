//! `midden lab`, from its command line to its results folder.

mod compare;
mod lifetimes;
mod movie;
mod peers;
mod projects;
mod searches;
mod seeds;
mod slurm;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;
use tempfile::TempDir;

const MIDDEN: &str = env!("CARGO_BIN_EXE_midden");

/// A working folder, with a cache of its own.
struct Lab {
    folder: TempDir,
}

impl Lab {
    fn empty() -> Self {
        Self { folder: TempDir::new().unwrap() }
    }

    fn with_tiny() -> Self {
        let lab = Self::empty();
        fs::write(lab.path("Tiny.java"), include_str!("Tiny.java")).unwrap();
        Command::new(jdk_tool("javac")).arg(lab.path("Tiny.java")).assert().success();
        lab
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(MIDDEN);
        command.arg("lab").args(shlex::split(line).unwrap());
        command.current_dir(&self.folder).env("XDG_CACHE_HOME", self.path("cache")).env_remove("CLASSPATH");
        command
    }

    fn run(&self, line: &str) -> Assert {
        self.command(line).assert()
    }

    fn runs(&self, out: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.path(out).join("runs.jsonl")).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn jdk_tool(name: &str) -> PathBuf {
    midden_home::Choice::find(None).unwrap().real_jdk().join("bin").join(name)
}

fn stdout(assert: &Assert) -> String {
    String::from_utf8_lossy(&assert.get_output().stdout).into_owned()
}

#[track_caller]
fn assert_says(assert: &Assert, part: &str) {
    let stderr = String::from_utf8_lossy(&assert.get_output().stderr);
    assert!(stderr.contains(part), "no '{part}' in:\n{stderr}");
}
