//! `compare`, `run` and `list`.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use assert_cmd::assert::OutputAssertExt;

use crate::{Lab, assert_says, jdk_tool, stdout};

#[test]
fn a_workload_runs_on_midden_and_a_peer() {
    let lab = Lab::empty();
    let line = "compare --workload binarytrees --gc serial --heap 3x --runs 1 --iterations 1 --out out --peer";
    let assert = lab.command(line).arg(format!("{} -XX:+UseG1GC", jdk_tool("java").display())).assert().success();
    assert!(stdout(&assert).contains("G1"));
    let runs = lab.runs("out");
    assert_eq!(runs.len(), 2);
    for run in runs {
        assert_eq!(run["outcome"]["kind"], "success");
        assert_eq!(run["iteration_ms"].as_array().unwrap().len(), 1);
        assert!(run["cpu_ms"].as_f64().unwrap() > 0.0 && run["peak_rss_bytes"].as_u64().unwrap() > 1 << 20);
        assert_eq!(run["events"].is_string(), run["vm"] == "Midden");
        assert!(fs::read_to_string(lab.path("out").join(run["gc_log"].as_str().unwrap())).unwrap().contains("Pause"));
    }
    assert!(lab.path("out/report.html").is_file());
}

#[test]
fn an_experiment_resumes_and_refuses_another() {
    let lab = Lab::with_tiny();
    let line = "compare --gc Serial --heap 16m --vary NewRatio=1,2 --runs 2 --out out -- Tiny echo hello";
    lab.run(line).success();
    let before = lab.runs("out");
    let whole = fs::read(lab.path("out/runs.jsonl")).unwrap();
    fs::write(lab.path("out/runs.jsonl"), &whole[..whole.len() - 20]).unwrap();

    assert_says(&lab.run(line).success(), "1 of 4 runs to make");
    let after = lab.runs("out");
    assert_eq!((&after[..3], after.len()), (&before[..3], 4));
    assert_eq!(after[3]["varied"], before[3]["varied"]);
    assert_says(&lab.run(&line.replace("16m", "32m")).failure(), "it differs in: heaps");
}

#[test]
fn a_multiple_is_of_the_minimum_that_bisection_finds() {
    let lab = Lab::with_tiny();
    lab.run("compare --gc Serial --heap 2x --runs 1 --out out -- Tiny hold 6").success();
    let minimum: u64 = fs::read_to_string(lab.path("out/min-heap-mb.json")).unwrap().trim().parse().unwrap();
    assert!((7..=12).contains(&minimum), "{minimum}");
    assert_eq!(lab.runs("out")[0]["heap_bytes"], (2 * minimum) << 20);
}

#[test]
fn only_a_crash_fails_the_experiment() {
    let lab = Lab::with_tiny();
    for (kind, rest, status) in [
        ("out_of_memory", "-- Tiny hold 40", 0),
        ("timeout", "--timeout 0.5 -- Tiny sleep", 0),
        ("crash", "-- Tiny throw", 1),
    ] {
        lab.run(&format!("compare --gc Serial --heap 16m --runs 1 --out {kind} {rest}")).code(status);
        assert_eq!(lab.runs(kind)[0]["outcome"]["kind"], kind);
    }
}

#[test]
fn a_jdk_8_peer_logs_in_its_own_way() {
    let lab = Lab::with_tiny();
    fs::write(lab.path("java8"), "#!/bin/sh\necho 'openjdk version \"1.8.0_402\"' >&2\n").unwrap();
    fs::set_permissions(lab.path("java8"), fs::Permissions::from_mode(0o755)).unwrap();
    lab.run("compare --gc Serial --heap 16m --runs 1 --peer ./java8 --out out -- Tiny echo hello").success();
    let peer = lab.runs("out").into_iter().find(|run| run["vm"] == "./java8").unwrap();
    assert!(peer["flags"].to_string().contains("-Xloggc:"));
    assert_says(&lab.run("compare --workload Strings --peer ./java8").failure(), "need 17 or later");
}

#[test]
fn an_interrupt_leaves_no_child() {
    let lab = Lab::with_tiny();
    let mut child = lab.command("compare --gc Serial --heap 16m --out out -- Tiny sleep").spawn().unwrap();
    let start = Instant::now();
    while !lab.path("asleep").exists() && start.elapsed() < Duration::from_secs(30) {
        thread::sleep(Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).assert().success();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let stat = fs::read_to_string(lab.path("asleep")).unwrap();
    assert!(!fs::exists(format!("/proc/{}", stat.split_once(' ').unwrap().0)).unwrap());
    assert!(lab.runs("out").is_empty());
}

#[test]
fn a_file_names_paths_from_its_own_folder() {
    let lab = Lab::with_tiny();
    fs::create_dir(lab.path("study")).unwrap();
    let text = "version = 1\ngc = ['cms']\nheap = ['32M']\nruns = 1\nout = 'out'\n\
                program = ['-cp', '..', 'Tiny', 'hold', '1']\n";
    fs::write(lab.path("study/experiment.toml"), text).unwrap();
    lab.run("run study/experiment.toml").success();
    assert_eq!(lab.runs("study/out")[0]["collector"], "ConcMarkSweep");
}

#[test]
fn a_refusal_names_its_cause() {
    let lab = Lab::empty();
    for (line, cause) in [
        ("compare --heap 1,5x", "decimal point"),
        ("compare --gc Z", "use --peer"),
        ("compare --workload Nothing", "there is no workload 'Nothing'"),
        ("compare --workload H2Orders --jars .", "apt install libh2-java"),
        ("compare --vary NoSuchFlag=1 -- Main", "NoSuchFlag"),
        ("compare --peer no-such-java", "cannot find no-such-java"),
        ("compare --java-home .", "not a JDK"),
        ("compare -- -Xmx1g Main", "use --heap"),
        ("run absent.toml", "cannot read absent.toml"),
        ("tune", "one --workload"),
    ] {
        assert_says(&lab.run(line).failure(), cause);
    }
    assert!(!lab.path("lab-results").exists());
}

#[test]
fn the_list_has_workloads_and_collectors() {
    let list = stdout(&Lab::empty().run("list").success());
    assert!(["BinaryTrees", "libh2-java", "ConcMarkSweep"].iter().all(|name| list.contains(name)), "{list}");
}
