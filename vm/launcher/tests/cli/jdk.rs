//! Finding the JDK.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::support::{Vm, java_home};
use crate::{assert_has, programs};

/// Makes a folder that looks like a JDK of some version. Its `java` fails if it is started.
fn fake_jdk(home: &Path, version: &str) {
    fs::create_dir_all(home.join("bin")).unwrap();
    fs::write(home.join("release"), format!("JAVA_VERSION_DATE=\"17\"\nJAVA_VERSION=\"{version}\"\n")).unwrap();
    fs::write(home.join("bin/java"), "").unwrap();
    fs::set_permissions(home.join("bin/java"), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn midden_says_what_to_install_when_there_is_no_jdk() {
    let outcome = Vm::new().env("JAVA_HOME", "").env("PATH", "").line("Main").run().exits_with(1);
    assert_has(&outcome.stderr, "Midden needs JDK 17, 21 or 25, but…no java is on PATH.\nInstall one");
}

#[test]
fn midden_says_what_is_wrong_with_java_home() {
    for (home, fault) in [
        ("missing", "cannot be opened"),
        (".", "is not a JDK"),
        ("8", "is Java 1.8.0_472."),
        ("170", "is Java 170."),
        ("17", "is Java 17.0.2 but has no lib/modules."),
    ] {
        let vm = Vm::new().env("JAVA_HOME", home).line("Main");
        for (folder, version) in [("8", "1.8.0_472"), ("170", "170"), ("17", "17.0.2")] {
            fake_jdk(&vm.folder().join(folder), version);
        }
        assert_has(&vm.run().exits_with(1).stderr, &format!("JAVA_HOME is {home}, which {fault}"));
    }
}

#[test]
fn midden_follows_the_links_of_java_on_path() {
    let vm = Vm::new();
    let folder = vm.folder().to_owned();
    fake_jdk(&folder.join("jdk-24"), "24.0.1");
    symlink("jdk-24/bin/java", folder.join("alternative")).unwrap();
    symlink("alternative", folder.join("java")).unwrap();
    let outcome = vm.env("JAVA_HOME", "").env("PATH", &folder).line("Main").run().exits_with(1);
    assert_has(&outcome.stderr, "the java on PATH belongs to …/jdk-24, which is Java 24.0.1.");
}

#[test]
fn midden_prefers_the_option_to_the_environment() {
    let vm = Vm::new().env("JAVA_HOME", "missing").env("PATH", "").line("--java-home").arguments([java_home()]);
    let outcome = vm.arguments(["-cp", &programs()]).line("Probe properties sun.boot.library.path").run().exits_with(0);
    assert_eq!(Path::new(outcome.stdout.trim()), java_home().canonicalize().unwrap().join("lib"));
}

#[test]
fn midden_needs_no_release_file() {
    let vm = Vm::new();
    for part in ["conf", "lib"] {
        symlink(java_home().join(part), vm.folder().join(part)).unwrap();
    }
    assert_has(&vm.line("--java-home . --version").run().exits_with(0).stdout, "Midden");
}

#[test]
fn midden_names_a_damaged_class_library() {
    let vm = Vm::new();
    fs::create_dir(vm.folder().join("lib")).unwrap();
    for library in ["lib/libjava.so", "lib/libjimage.so"] {
        symlink(java_home().join(library), vm.folder().join(library)).unwrap();
    }
    fs::write(vm.folder().join("lib/modules"), "not an image").unwrap();
    let outcome = vm.line("--java-home . Main").run().exits_with(1);
    assert_has(&outcome.stderr, "--java-home is ., which is not a JDK: it cannot be read: …/lib/modules.");
}

#[test]
#[ignore = "needs early builds of the JDKs, such as 17.0.3, in the folders that EARLY_JDKS lists"]
fn midden_runs_on_early_patch_releases() {
    for early in std::env::split_paths(&std::env::var_os("EARLY_JDKS").expect("EARLY_JDKS is not set")) {
        let run =
            |line| Vm::new().env("JAVA_HOME", &early).arguments(["-cp", &programs()]).line(line).run().exits_with(0);
        assert_eq!(run("Surroundings alive").stdout, "false true false\n");
        assert_eq!(run("-Da=1 Probe options").stdout, "[-Da=1]\n");
        assert_eq!(run("Surroundings library").stdout, "true true true true\n");
    }
}
