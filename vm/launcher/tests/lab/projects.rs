//! `new`, and the projects that it makes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use midden_collectors::COLLECTORS;

use crate::{Lab, assert_says, stdout};

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Runs Cargo in `folder`. Commands with the same `target` share what they build.
fn cargo(folder: &Path, target: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(shlex::split(line).unwrap()).current_dir(folder).env("CARGO_TARGET_DIR", target);
    command
}

#[test]
fn a_copy_of_every_collector_compiles_without_warnings() {
    // Cargo has finished with the target folder of this test, and its build scripts and macros can be used again.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let lab = Lab { folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap() };
    for collector in COLLECTORS {
        let from = collector.flag.name.strip_prefix("Use").unwrap().strip_suffix("GC").unwrap();
        lab.run(&format!("new {from} --name My{from} --from {from}")).success();
        let checked = cargo(&lab.path(from), target, "check --release --offline --all-targets").assert().success();
        let said = String::from_utf8_lossy(&checked.get_output().stderr);
        assert!(!said.contains("generated"), "the copy of {from} has warnings:\n{said}");
    }
}

#[test]
fn a_copy_has_the_new_name_and_what_it_imports() {
    let lab = Lab::empty();
    lab.run("new a --name MyImmix --from stickyimmix").success();
    let read = |path| fs::read_to_string(lab.path(path)).unwrap();
    let source = read("a/src/my_immix.rs");
    assert!(source.contains(r#"name: "MyImmix""#) && source.contains(r#""UseMyImmixGC""#), "{source}");
    let library = read("a/src/lib.rs");
    let modules: Vec<_> = library.lines().filter_map(|line| line.strip_prefix("pub mod ")).collect();
    assert_eq!(modules, ["gen_immix;", "immix;", "my_immix;"]);

    assert!(stdout(&lab.run("new b --name Mine").success()).contains("--gc Mine,GenCopy"));
}

#[test]
fn a_bad_request_writes_nothing() {
    let lab = Lab::empty();
    for (options, cause) in [
        ("--name mine", "a capital first"),
        ("--name 'My\"GC'", "ASCII letters and digits"),
        ("--name SERIAL", "the collector Serial"),
        ("--name CMS", "the collector ConcMarkSweep"),
        ("--name ParallelOld", "UseParallelOldGC"),
        ("--name Gen", "a keyword"),
        ("--name Main", "Rust, Cargo or Midden uses"),
        ("--name Mine --from Z", "there is no collector 'Z'"),
        ("--name Mine --midden missing", "neither a checkout"),
    ] {
        assert_says(&lab.run(&format!("new mine {options}")).failure(), cause);
        assert!(!lab.path("mine").exists(), "{options}");
    }

    fs::write(lab.path("README.md"), "notes").unwrap();
    assert_says(&lab.run("new . --name Mine").failure(), "README.md exists");
    assert_eq!(fs::read_to_string(lab.path("README.md")).unwrap(), "notes");
    assert_eq!(fs::read_dir(&lab.folder).unwrap().count(), 1);
}

#[test]
fn the_place_of_midden_stays_text_in_the_manifest() {
    let lab = Lab::empty();
    let odd = lab.path("a \"b\" 'c' \\ {{name}}\n[d]");
    fs::create_dir_all(odd.join("vm/link")).unwrap();
    fs::write(odd.join("vm/link/Cargo.toml"), "").unwrap();
    for (folder, place, key, expected) in [
        ("path", odd.to_str().unwrap(), "path", format!("{}/vm/launcher", odd.canonicalize().unwrap().display())),
        ("url", "file:///a\"b", "git", "file:///a\"b".to_owned()),
        ("revision", "file:///midden#v'1\"", "rev", "v'1\"".to_owned()),
    ] {
        lab.command(&format!("new {folder} --name Mine --midden")).arg(place).assert().success();
        let manifest: toml::Table = fs::read_to_string(lab.path(folder).join("Cargo.toml")).unwrap().parse().unwrap();
        assert_eq!(manifest["dependencies"]["midden"][key].as_str(), Some(&*expected));
    }
}

/// Commits the checkout's files, as they are now, to a new repository, and returns the commit's short name. The same
/// files give the same commit, so Cargo can use its last build again.
fn commit_checkout(repository: &Path) -> String {
    if repository.exists() {
        fs::remove_dir_all(repository).unwrap();
    }
    Command::new("git").args(["init", "--quiet", "--bare"]).arg(repository).assert().success();
    let git = |line: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]).args(line.split(' '));
        git.current_dir(checkout()).env("GIT_DIR", repository).env("GIT_WORK_TREE", checkout());
        git.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2020-01-01T00:00:00Z")));
        stdout(&git.assert().success())
    };
    git("add --all");
    git("commit --quiet --no-gpg-sign --message=Snapshot");
    git("rev-parse --short=7 HEAD").trim().to_owned()
}

#[test]
#[ignore = "needs git, and builds the whole VM once more"]
fn an_installed_midden_makes_projects_that_run_java() {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (repository, target) = (kept.join("midden.git"), kept.join("installed-target"));
    let (url, revision) = (format!("file://{}", repository.display()), commit_checkout(&repository));
    // `cargo install` would take what it built from an earlier revision to be fresh.
    for fingerprint in glob::glob(&format!("{}/release/.fingerprint/midden*", target.display())).unwrap() {
        fs::remove_dir_all(fingerprint.unwrap()).unwrap();
    }
    let lab = Lab::with_tiny();
    // Cargo builds Midden's crates once to install them, and once more for all the projects. With the projects' feature,
    // the other crates serve both. To save time, only the heap and the interpreter of the second build are optimised.
    let unoptimised = "--config profile.release.opt-level=0 --config profile.release.debug=false";
    let optimised =
        ["gc", "runtime"].map(|part| format!("--config profile.release.package.midden-{part}.opt-level=1")).join(" ");
    let line = format!("{unoptimised} install --locked --root . --features midden-gc/testkit midden");
    let mut install = cargo(lab.folder.path(), &target, &line);
    install.args(["--git", &url]).assert().success();

    for from in ["G1", "CMS", "GenImmix"] {
        let (name, project) = (format!("My{from}"), lab.path(from));
        let mut new = Command::new(lab.path("bin/midden"));
        new.args(["lab", "new", "--name", &name, "--from", from]).arg(&project).assert().success();
        let manifest = fs::read_to_string(project.join("Cargo.toml")).unwrap();
        assert!(manifest.contains(&format!(r#"git = "{url}", rev = "{revision}""#)), "{manifest}");

        let in_project = |line: &str| {
            let mut command = cargo(&project, &target, &format!("{unoptimised} {optimised} --offline {line}"));
            stdout(&command.env("XDG_CACHE_HOME", lab.path("cache")).env("CLASSPATH", lab.path("")).assert().success())
        };
        assert!(in_project("test --release").contains("collectors_agree_with_the_model ... ok"));
        let log = in_project(&format!("run --release -- -XX:+Use{name}GC -Xmx16m -Xlog:gc Tiny churn"));
        assert!(log.contains(&format!("Using {name}")) && log.contains("Pause Young"), "{log}");
        in_project(&format!("run --release -- lab hunt --seeds 1 -- -XX:+Use{name}GC -Xmx32m Tiny churn"));

        in_project(&format!(
            "run --release -- lab compare --gc {name},{from} --workload BinaryTrees --heap 5x --runs 1 --iterations 1 --out out"
        ));
        let runs = lab.runs(&format!("{from}/out"));
        assert!(runs.iter().all(|run| run["outcome"]["kind"] == "success"), "{runs:?}");
        assert!(runs.len() == 2 && runs.iter().any(|run| run["collector"] == name), "{runs:?}");
    }
}
