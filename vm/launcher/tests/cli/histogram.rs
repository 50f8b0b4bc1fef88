//! The pause histogram agrees with the log.

use crate::support;
use crate::{SMALL_HEAP, assert_has, churn, run};

/// The milliseconds of each pause whose line contains `title`.
fn pauses(log: &str, title: &str) -> Vec<f64> {
    let lines = log.lines().filter(|line| line.contains(title));
    lines.map(|line| line.rsplit(' ').next().unwrap().trim_end_matches("ms").parse().unwrap()).collect()
}

fn longest(pauses: &[f64]) -> f64 {
    pauses.iter().copied().reduce(f64::max).expect("there was a pause")
}

#[test]
fn midden_draws_each_kind_of_pause() {
    let outcome = churn("-Xlog:gc -XX:+PrintPauseHistogram", "basic");
    for kind in ["Young", "Full"] {
        let logged = pauses(&outcome.stdout, &format!("Pause {kind}"));
        let (count, max) = (logged.len(), longest(&logged));
        let figures = format!("{kind}: count {count}, total #.#ms, p50 #.#ms, p90 #.#ms, p99 #.#ms, max {max:.3}ms\n");
        assert_has(&outcome.stderr, &figures);
    }
}

#[test]
fn midden_draws_on_exit_and_halt() {
    for ending in ["exit", "halt"] {
        let outcome = run(&format!("{SMALL_HEAP} -XX:+PrintPauseHistogram -XX:PauseHistogramFile=h Probe {ending}"));
        let outcome = outcome.exits_with(3);
        assert_has(&outcome.stderr, "Full: count 1,");
        assert_has(&outcome.file("h"), "\n#.#,#.#,#.#,HISTF");
    }
}

#[test]
#[ignore = "needs libhdrhistogram-java"]
fn midden_writes_a_file_that_javas_reader_understands() {
    let outcome = churn("-Xlog:gc -XX:PauseHistogramFile=pauses.hlog", "basic");
    let logged = pauses(&outcome.stdout, " Pause ");

    let reader = support::path("tests/programs/hdrhistogram/ReadPauses.java");
    let file = outcome.folder.path().join("pauses.hlog");
    let jar = "/usr/share/java/hdrhistogram.jar";
    let read = support::jdk_tool("java", ["-cp", jar, reader.to_str().unwrap(), file.to_str().unwrap()]);
    let (count, max) = read.split_once(' ').unwrap();
    assert_eq!(count.parse(), Ok(logged.len()));
    // The histogram keeps three digits, and the log three decimals.
    let (max, logged_max) = (max.parse::<f64>().unwrap() / 1e6, longest(&logged));
    assert!((max - logged_max).abs() <= 0.001 * logged_max + 0.001, "{max} against {logged_max}");
}
