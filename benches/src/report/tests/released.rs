//! What users stored with each release still opens whole.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Desk, assert_has, rows};
use crate::record::RUNS_FILE;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/7c64759").join(name)
}

#[test]
fn results_give_the_figures_that_they_gave() {
    let desk = Desk::new();
    assert!(!desk.try_report(&[sample("results")]).unwrap().contains("warning"));
    let (then, now) = (rows(&sample("results/summary.csv")), rows(&desk.path("out/summary.csv")));
    for (then, now) in then.iter().zip_eq(&now) {
        // It had too few pauses for one.
        for (heading, cell) in then.iter().filter(|(heading, _)| *heading != "pause_p99_ms") {
            assert_eq!(&now[heading], cell, "{heading}");
        }
    }
}

#[test]
fn results_without_their_logs_conclude_nothing_from_the_loss() {
    let desk = Desk::new();
    fs::copy(sample("results").join(RUNS_FILE), desk.path(RUNS_FILE)).unwrap();
    let text = desk.try_report(&[desk.path(RUNS_FILE)]).unwrap();
    assert!(text.contains("Some figures are missing") && !text.contains("Nothing collected"), "{text}");
    assert_eq!(desk.column("verdict"), ["within noise", "fastest"]);
    assert_eq!([desk.column("pauses"), desk.column("wall_lbo_ms")], [["", ""]; 2]);
}

#[test]
fn an_event_file_and_a_lifetime_file_have_reports() {
    let desk = Desk::new();
    desk.try_report(&[sample("results/logs/BinaryTrees-Midden-G1-200m-acd1d992253369aa/0/events.jsonl")]).unwrap();
    assert_eq!(desk.column("pauses"), ["13"]);
    assert_has(&desk.try_report(&[sample("lifetimes.jsonl")]).unwrap(), &["die"]);
    let cohorts = fs::read_to_string(sample("lifetimes.jsonl")).unwrap().lines().count() - 1;
    assert_eq!(rows(&desk.path("out/lifetimes.csv")).len(), cohorts);
}
