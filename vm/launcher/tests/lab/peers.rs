//! A peer that is called `java` is never Midden.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;

use crate::{Lab, MIDDEN, assert_says};

const COMPARE: &str = "compare --gc Serial --heap 16m --runs 1 --peer java --out out -- Tiny echo hello";

#[test]
fn the_java_of_a_stand_in_gives_way_to_the_real_one() {
    let lab = Lab::with_tiny();
    Command::new(MIDDEN).arg("jdk").arg(lab.path("jdk")).assert().success();
    let assert = lab.command(COMPARE).env_remove("JAVA_HOME").env("PATH", lab.path("jdk/bin")).assert().success();
    assert_says(&assert, "jdk/bin/java is Midden, so the peer is ");
    let runs = lab.runs("out");
    assert_eq!(runs.len(), 2);
    for run in runs {
        assert_eq!(run["machine"]["vm_version"].as_str().unwrap().contains("Midden"), run["vm"] == "Midden");
        assert_eq!(run["machine"]["cores"], midden_gc::machine::allowed_processors());
        assert_eq!(run["machine"]["memory_bytes"], midden_gc::machine::memory().get());
    }
}

#[test]
fn any_other_java_that_is_midden_is_refused() {
    let lab = Lab::with_tiny();
    Command::new(MIDDEN).arg("jdk").arg(lab.path("jdk")).assert().success();
    fs::create_dir(lab.path("bin")).unwrap();
    symlink(MIDDEN, lab.path("bin/java")).unwrap();
    let assert = lab.command(COMPARE).env("JAVA_HOME", lab.path("jdk")).env("PATH", lab.path("bin")).assert().failure();
    assert_says(&assert, "bin/java is Midden: name the java of a real JDK");
}
