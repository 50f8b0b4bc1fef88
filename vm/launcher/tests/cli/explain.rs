//! `-Xlog:gc+explain`, beyond what the tour shows.

use regex::Regex;

use crate::{assert_has, churn, run};

#[test]
fn midden_explains_sizes_that_were_not_given() {
    let log = run("-XX:MaxRAM=1g -XX:NewRatio=3 -Xlog:gc+explain -version").exits_with(0).stdout;
    assert_has(&log, "may grow to 262144K, 25% (MaxRAMPercentage) of 1048576K of memory.");
    assert_has(&log, "starts at 16384K, 1.5625% (InitialRAMPercentage) of 1048576K of memory.");
    assert_has(&log, "gets 4096K, one part in 4 (NewRatio=3); the old one gets the other 12288K.");
}

#[test]
fn midden_explains_a_full_collection_that_follows_a_young_one() {
    let log = churn("-Xlog:gc+explain", "promotion").stdout;
    assert_has(&log, "GC(1) A full collection ran because a survivor found no room to be promoted to: Tenured holds");
}

#[test]
fn midden_gives_each_promoted_byte_one_reason() {
    let figures = Regex::new(r"promoted (\d+)K: (\d+)K by age .*?, (\d+)K by the .*? and (\d+)K by surv").unwrap();
    for collector in ["Serial", "Parallel", "ConcMarkSweep"] {
        let log =
            run(&format!("-Xms20m -Xmx20m -Xmn10m -XX:+Use{collector}GC -Xlog:gc+explain Churn promotion")).stdout;
        let rows = figures.captures_iter(&log).map(|it| it.extract::<4>().1.map(|it| it.parse::<usize>().unwrap()));
        let rows: Vec<_> = rows.collect();
        assert!(rows.iter().any(|row| row[0] > 0), "{log}");
        // Each figure is rounded down.
        assert!(rows.iter().all(|[total, parts @ ..]| total - parts.iter().sum::<usize>() < 3), "{log}");
    }
}

#[test]
fn midden_keeps_explanations_out_of_hotspots_log() {
    assert!(!churn("-Xlog:gc*", "basic").stdout.contains("explain"));
}
