//! G1's logs, against the shapes of JDK 17's and JDK 8's.

use crate::{assert_has, run, support};

fn basic(options: &str) -> String {
    run(&format!("-Xms32m -Xmx32m -Xmn6m -XX:+UseG1GC {options} Churn basic")).exits_with(0).stdout
}

#[test]
fn midden_logs_regions() {
    let log = basic("-Xlog:gc*::none");
    assert_has(&log, "Using G1\n…Heap Region Size: 1M\n");
    assert_has(
        &log,
        "GC(0) Pause Young (Normal) (G1 Evacuation Pause)\nGC(0)   Pre Evacuate Collection Set: #.#ms\n…\
         GC(0) Eden regions: 6->0(#)\nGC(0) Survivor regions: 0->1(1)\nGC(0) Old regions: 0->#\n\
         GC(0) Humongous regions: 0->0\n…GC(0) Pause Young (Normal) (G1 Evacuation Pause) #M->#M(32M) #.#ms\n",
    );
    assert_has(&log, "Pause Full (System.gc()) #M->#M(32M)");
    let total = if support::release() < 25 { "32768K" } else { "reserved 32768K, committed 32768K" };
    assert_has(
        &log,
        &format!(
            "Heap\n garbage-first heap   total {total}, used #K …\n  region size 1024K, # young (#K), 0 survivors"
        ),
    );
}

#[test]
fn midden_logs_a_cycle_with_a_number_of_its_own() {
    let log = basic("-XX:+ExplicitGCInvokesConcurrent -Xlog:gc,gc+marking::tags");
    let start = log.lines().find(|line| line.contains("Pause Young (Concurrent Start) (System.gc())")).expect(&log);
    let id = start.split(['(', ')']).nth(1).unwrap().parse::<u32>().unwrap() + 1;
    let steps = [
        format!("] GC({id}) Concurrent Mark Cycle\n"),
        format!("[gc,marking] GC({id}) Concurrent Mark #.#ms\n"),
        format!("] GC({id}) Pause Remark #M->#M(32M) #.#ms\n"),
        format!("] GC({id}) Pause Cleanup #M->#M(32M) #.#ms\n"),
        format!("] GC({id}) Concurrent Mark Cycle #.#ms\n"),
    ];
    assert_has(&log, &steps.join("…"));
}

#[test]
fn midden_logs_failures() {
    let failure = match support::release() {
        ..21 => "GC(0) To-space exhausted\n",
        21..25 => "(G1 Evacuation Pause) (Evacuation Failure) #M",
        25.. => "(G1 Evacuation Pause) (Evacuation Failure: Allocation) #M",
    };
    assert_has(&basic("-XX:FailPromotionEvery=1 -Xlog:gc"), failure);
    let log = basic("-XX:+ExplicitGCInvokesConcurrent -XX:FailConcurrentModeEvery=1 -Xlog:gc,gc+marking");
    assert_has(&log, "Pause Full (G1 Compaction Pause)…Concurrent Mark Abort\n…Concurrent Mark Cycle #.#ms\n");
}

#[test]
fn midden_logs_as_jdk8() {
    let log = basic("-XX:+ExplicitGCInvokesConcurrent -XX:+PrintGC");
    assert_has(&log, "[GC pause (G1 Evacuation Pause) (young) #K->#K(32M), #.# secs]\n");
    assert_has(
        &log,
        "(System.gc()) (young) (initial-mark) …[GC concurrent-mark-end, #.# secs]\n[GC remark, #.# secs]\n",
    );
}

#[test]
fn midden_explains_regions() {
    let log = basic("-XX:InitiatingHeapOccupancyPercent=0 -Xlog:gc+explain");
    assert_has(&log, "That is 32 regions of 1024K (G1HeapRegionSize), of which eden may take 6.");
    assert_has(&log, "because eden has filled its 6 regions.…It began a concurrent cycle because 0 of 32 regions");
}
