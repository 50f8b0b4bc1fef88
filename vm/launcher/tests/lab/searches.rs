//! `minheap` and `tune`.

use crate::{Lab, assert_says, stdout};

#[test]
fn the_minimum_heap_is_a_little_above_the_live_set() {
    let lab = Lab::with_tiny();
    let table = stdout(&lab.run("minheap --gc MarkCompact -- Tiny hold 20").success());
    let megabytes: u32 = table.split_whitespace().last().unwrap().trim_end_matches('m').parse().unwrap();
    assert!((21..=24).contains(&megabytes), "{table}");
    assert_says(&lab.run("minheap -- Tiny throw").failure(), "on purpose");
}

#[test]
fn tuning_tries_the_values_that_a_collector_offers() {
    let assert = Lab::with_tiny().run("tune --gc Immix --heap 16m --budget 3 --runs 4 -- Tiny echo hello").success();
    assert_says(&assert, "Immix 16m -XX:ImmixHeadroomPercentage=");
}

#[test]
fn tuning_ends_with_flags_that_work() {
    let lab = Lab::with_tiny();
    let assert =
        lab.run("tune --goal footprint --gc Serial,MarkCompact --heap 64m --budget 4 --runs 4 -- Tiny hold 30");
    let assert = assert.success();
    assert_says(&assert, "[4/4]");
    let text = stdout(&assert);
    let mut midden = assert_cmd::Command::new(crate::MIDDEN);
    midden.args(text.lines().last().unwrap().split(' ')).arg("-cp").arg(lab.path(""));
    midden.args(["Tiny", "hold", "30"]).assert().success();
}
