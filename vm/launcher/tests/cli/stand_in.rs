//! Folders that stand in for the JDK: the `java.home` of every run, and those of `midden jdk`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::{Outcome, Vm, java_home};
use crate::{assert_has, programs, run};

fn make(folder: &Path) -> Outcome {
    Vm::new().line("jdk").arguments([folder]).run()
}

/// A stand-in whose path would trouble a shell, and the folder around it.
fn made() -> (PathBuf, TempDir) {
    let parent = TempDir::new().unwrap();
    let folder = parent.path().canonicalize().unwrap().join("it's a/$jdk");
    assert_has(&make(&folder).exits_with(0).stdout, "Set JAVA_HOME to …/$jdk.");
    (folder, parent)
}

fn started_as(command: impl AsRef<Path>) -> Vm {
    Vm::of(assert_cmd::Command::new(command.as_ref()))
}

fn ask(vm: Vm, question: &str) -> String {
    let outcome = vm.arguments(["-cp", &programs(), "Surroundings", question]).run().exits_with(0);
    assert_eq!(outcome.stderr, "");
    outcome.stdout.trim_end().to_owned()
}

fn midden_in(folder: &Path) -> String {
    format!("Midden 64-Bit VM in {}", folder.display())
}

#[test]
fn a_child_runs_on_the_same_vm_and_jdk_with_the_environment_it_was_given() {
    let parent = ask(Vm::new(), "identify");
    assert_eq!(ask(Vm::new().env("HOME", "/dev/null/missing"), "fork"), format!("{parent} {{odd.name=kept}}"));
    assert_eq!(ask(Vm::new(), "fork-command"), parent);
}

#[test]
fn java_home_has_the_rest_of_the_jdk() {
    assert_eq!(ask(Vm::new(), "library"), "true true true true");
}

#[test]
fn midden_lets_the_user_set_java_home() {
    let vm = Vm::new().arguments([format!("-Djava.home={}", java_home().display())]);
    assert!(!ask(vm, "fork").contains("Midden"));
}

#[test]
fn midden_jdk_makes_a_java_home_that_is_found_in_every_way() {
    let (folder, parent) = made();
    let (java, link) = (folder.join("bin/java"), parent.path().join("java"));
    symlink("it's a/$jdk/bin/java", &link).unwrap();
    for vm in [
        started_as(&java).env("JAVA_HOME", "missing"),
        started_as(&link).env("JAVA_HOME", "missing"),
        started_as("java").env("JAVA_HOME", "missing").env("PATH", folder.join("bin")),
        Vm::new().env("JAVA_HOME", &folder),
        Vm::new().env("JAVA_HOME", "").env("PATH", folder.join("bin")),
        Vm::new().env("JAVA_HOME", "").env("PATH", parent.path()),
        Vm::new().env("JAVA_HOME", "missing").line("--java-home").arguments([&folder]),
    ] {
        assert_eq!(ask(vm, "identify"), midden_in(&folder));
    }
    assert_has(&started_as(&java).line("jdk").run().exits_with(1).stderr, "Could not find or load main class jdk");
}

#[test]
fn midden_does_not_give_its_children_to_another_executable() {
    let (folder, parent) = made();
    fs::remove_file(folder.join("bin/java")).unwrap();
    symlink("/bin/false", folder.join("bin/java")).unwrap();
    assert_eq!(ask(Vm::new().env("JAVA_HOME", &folder), "identify"), ask(Vm::new(), "identify"));

    // A stand-in that is made from it leads straight to the JDK.
    let second = parent.path().join("second");
    Vm::new().env("JAVA_HOME", &folder).line("jdk").arguments([&second]).run().exits_with(0);
    assert_eq!(fs::read_link(second.join("real-jdk")).unwrap(), java_home().canonicalize().unwrap());
}

#[test]
fn midden_jdk_renews_its_own_links_and_keeps_the_users_files() {
    let (folder, parent) = made();
    let other = parent.path().join("other");
    fs::create_dir(&other).unwrap();
    for part in ["conf", "lib"] {
        symlink(java_home().join(part), other.join(part)).unwrap();
    }
    fs::write(folder.join("bin/notes"), "mine").unwrap();
    Vm::new().line("jdk --java-home").arguments([&other, &folder]).run().exits_with(0);
    assert!(!folder.join("bin/jar").is_symlink());
    assert_eq!(ask(started_as(folder.join("bin/java")), "identify"), midden_in(&folder));

    fs::remove_dir_all(&other).unwrap();
    let outcome = started_as(folder.join("bin/java")).line("-version").run().exits_with(1);
    assert_has(&outcome.stderr, "$jdk, a stand-in for …/other, which cannot be opened");

    make(&folder).exits_with(0);
    assert_eq!(ask(started_as(folder.join("bin/java")), "identify"), midden_in(&folder));
    assert_eq!(fs::read_to_string(folder.join("bin/notes")).unwrap(), "mine");
}

#[test]
fn midden_jdk_overwrites_nothing() {
    let (folder, parent) = made();
    let java = folder.join("bin/java");
    fs::remove_file(&java).unwrap();
    fs::write(&java, "mine").unwrap();
    assert_has(&make(&folder).exits_with(1).stderr, "$jdk/bin/java is in the way");
    assert_has(&make(&java).exits_with(1).stderr, "Cannot make a JDK in …/bin/java: File exists");
    assert_eq!(fs::read_to_string(&java).unwrap(), "mine");

    assert_has(&make(parent.path()).exits_with(1).stderr, "it is not empty");
    assert_eq!(parent.path().read_dir().unwrap().count(), 1);
}

#[test]
fn midden_jdk_explains_itself() {
    assert_has(&Vm::new().line("jdk --help").run().exits_with(0).stdout, "Usage: midden jdk");
    assert_has(&Vm::new().line("jdk").run().exits_with(2).stderr, "<DIR>");
    assert_has(&run("--help").stdout, "midden jdk <folder>");
}
