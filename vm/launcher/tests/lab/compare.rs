//! `compare`, `run` and `list`.

use std::fs;

use assert_cmd::assert::OutputAssertExt;

use crate::{Lab, assert_says, jdk_tool, signal, stdout};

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
fn precision_adds_rounds_until_it_is_met_or_the_budget_is_spent() {
    let lab = Lab::with_tiny();
    let compare =
        |rest| lab.run(&format!("compare --gc Serial,G1 --heap 16m --out out {rest} -- Tiny echo hello")).success();
    assert_says(&compare("--runs 2 --precision 0.001% --budget 9"), "The budget is spent");
    assert_eq!(lab.column("out", "successful_runs"), ["4", "4"]);
    assert_says(&compare("--runs 2 --precision 100% --baseline Serial"), "Each interval is within 100.00%");
    assert_eq!(lab.column("out", "ratio")[1], "1");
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
    lab.script("java8", "echo 'openjdk version \"1.8.0_402\"' >&2");
    lab.run("compare --gc Serial --heap 16m --runs 1 --peer ./java8 --out out -- Tiny echo hello").success();
    let peer = lab.runs("out").into_iter().find(|run| run["vm"] == "./java8").unwrap();
    assert!(peer["flags"].to_string().contains("-Xloggc:"));
    assert_says(&lab.run("compare --workload Strings --peer ./java8").failure(), "need 17 or later");
}

#[test]
fn an_interrupt_leaves_no_child() {
    let lab = Lab::with_tiny();
    let mut child = lab.put_to_sleep();
    signal("INT", &child);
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
        ("compare --baseline Z -- Main", "--baseline Z is none of the series"),
        ("compare --vm old=absent", "cannot find absent"),
        ("compare --duration 5s", "for your own program"),
        ("compare --seed 1 --duration 5s -- Main", "go by real time"),
        ("run absent.toml", "cannot read absent.toml"),
        ("tune", "one --workload"),
    ] {
        assert_says(&lab.run(line).failure(), cause);
    }
    let varied: String = (0..10).map(|flag| format!(" --vary Flag{flag}=0,1,2,3,4,5,6,7,8,9")).collect();
    assert_says(&lab.run(&format!("compare {varied} -- Main")).failure(), "the limit is 200000");
    assert!(!lab.path("lab-results").exists());
}

#[test]
fn the_list_has_workloads_and_collectors() {
    let list = stdout(&Lab::empty().run("list").success());
    assert!(["BinaryTrees", "libh2-java", "ConcMarkSweep"].iter().all(|name| list.contains(name)), "{list}");
}
