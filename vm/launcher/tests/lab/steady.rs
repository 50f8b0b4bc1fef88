//! The steady state: the last of the iterations that a harness marks.

use crate::{Lab, assert_says, jdk_tool, stdout};

#[test]
fn the_pauses_of_the_last_iteration_are_told_from_the_rest() {
    let lab = Lab::with_tiny();
    let peer = format!("--peer '{} -XX:+UseSerialGC'", jdk_tool("java").display());
    for (out, options, format) in [
        ("own", &*peer, "iteration %d %d ms"),
        ("dacapo", "", "===== DaCapo 23.11 tiny completed warmup %d in %d msec ====="),
        ("seeded", "--seed 1", "iteration %d %d ms"),
    ] {
        let line = format!("compare --gc Serial --heap 64m --runs 1 --iterations 3 --out {out} {options}");
        lab.run(&format!("{line} -- Tiny iterate '{format}'")).success();
        for (heading, count) in [("pauses", "8"), ("steady_pauses", "3")] {
            assert!(lab.column(out, heading).iter().all(|it| it == count), "{out}: {:?}", lab.column(out, heading));
        }
    }
    let last = lab.runs("dacapo")[0]["iteration_ms"][2].as_f64().unwrap();
    assert_eq!(lab.column("dacapo", "steady_ms"), [last.to_string()]);
}

#[test]
fn a_seeded_run_places_its_pauses_however_fast_it_prints() {
    let lab = Lab::with_tiny();
    lab.run("compare --gc Serial --heap 16m --runs 1 --iterations 50 --seed 1 --out out -- Tiny rush").success();
    assert_eq!(lab.column("out", "pauses"), ["51"]);
    assert_eq!(lab.column("out", "steady_pauses"), ["1"]);
}

#[test]
fn a_harness_that_fails_or_marks_too_little_is_not_taken_for_steady() {
    let lab = Lab::with_tiny();
    let compare = |out: &str, printed: &str| {
        lab.run(&format!("compare --gc Serial --heap 16m --runs 1 --iterations 2 --out {out} -- Tiny echo '{printed}'"))
    };
    for (kind, printed) in [("wrong_output", "===== DaCapo 9.12 fop FAILED ====="), ("incomplete", "iteration 1 5 ms")]
    {
        compare(kind, printed).failure();
        assert_eq!(lab.runs(kind)[0]["outcome"]["kind"], kind);
    }
    assert_says(&compare("two", "# Benchmark: a\n# Benchmark: b").failure(), "several benchmarks");
    assert!(stdout(&compare("plain", "hello").success()).contains("those of the whole process"));
    assert_eq!(lab.column("plain", "steady_ms"), [""]);
}
