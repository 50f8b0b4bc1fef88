//! What would mislead: runs that differ from their labels, spoilt runs, and wrong output.

use std::fs;

use assert_cmd::assert::OutputAssertExt;

use crate::{Lab, assert_says, signal, stdout};

#[test]
fn an_argument_file_hides_no_heap_and_an_edit_stops_a_resume() {
    let lab = Lab::with_tiny();
    let compare = |arguments: &str| {
        fs::write(lab.path("arguments"), arguments).unwrap();
        lab.run("compare --gc Serial --heap 16m --runs 1 --out out -- @arguments")
    };
    assert_says(&compare("-Xmx1g\r\nTiny echo a\r\n").failure(), "use --heap");
    compare("-cp . Tiny echo a").success();
    assert_says(&compare("# The same\r\n-cp .\r\n\r\nTiny echo a").success(), "0 of 1 runs to make");
    assert_says(&compare("-cp . Tiny echo b").failure(), "it differs in: programs");
    fs::write(lab.path("Other.class"), "").unwrap();
    assert_says(&compare("-cp . Tiny echo a").failure(), "it differs in: program files");
}

#[test]
fn a_suspended_run_is_made_again() {
    let lab = Lab::with_tiny();
    let child = lab.put_to_sleep();
    signal("STOP", &child);
    signal("CONT", &child);
    assert_says(&child.wait_with_output().unwrap().assert().success(), "was suspended");
    assert_eq!(lab.column("out", "successful_runs"), ["1"]);
}

#[test]
fn a_run_whose_log_is_cut_short_is_no_success() {
    let lab = Lab::with_tiny();
    lab.script("start", r#"java Tiny churn; log=$(echo out/logs/*/0/*gc.log); sed -i '/Pause Young/q' "$log""#);
    lab.run("compare --gc Serial --heap 16m --runs 1 --out out --command ./start").failure();
    assert!(lab.runs("out")[0]["outcome"]["detail"].as_str().unwrap().contains("gc.log was cut short"));
}

#[test]
fn output_that_goes_by_the_collector_has_no_verdict_and_a_report_needs_no_logs() {
    let lab = Lab::with_tiny();
    let compare = |option| {
        stdout(
            &lab.run(&format!("compare --gc Serial,G1 --heap 32m --runs 2 --out out {option} -- Tiny collector"))
                .success(),
        )
    };
    assert!(compare("").contains("output differs between collectors"));
    assert_eq!(lab.column("out", "verdict"), ["", ""]);
    compare("--output-varies");
    assert!(lab.column("out", "verdict").contains(&"fastest".to_owned()));

    fs::remove_dir_all(lab.path("out/logs")).unwrap();
    lab.run("report out --out again").success();
    let [first, again] = ["out", "again"].map(|out| fs::read_to_string(lab.path(out).join("summary.csv")).unwrap());
    assert_eq!(first, again);
}

#[test]
fn a_flag_that_a_collector_ignores_makes_no_rivals() {
    let lab = Lab::with_tiny();
    let line = "compare --gc Serial,SemiSpace --heap 16m --runs 1 --vary NewRatio=1,2 --out out -- Tiny echo hello";
    assert!(stdout(&lab.run(line).success()).contains("NewRatio is ignored by SemiSpace"));
    assert_eq!(lab.column("out", "series"), ["SemiSpace", "Serial NewRatio=1", "Serial NewRatio=2"]);
}
