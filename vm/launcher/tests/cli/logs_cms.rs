//! The logs of CMS and of free lists, against the shapes of JDK 8's and of JDK 9 to 13's.

use crate::support::Outcome;
use crate::{assert_has, run};

const HEAP: &str = "-Xms20m -Xmx20m -Xmn10m -XX:+UseConcMarkSweepGC -XX:+UseCMSInitiatingOccupancyOnly";
const TIMES: &str = "[Times: user=#.# sys=#.#, real=#.# secs] \n";

/// Two young collections and an explicit full one, with no cycle.
fn basic(options: &str) -> Outcome {
    run(&format!("{HEAP} {options} Churn basic")).exits_with(0)
}

/// Young collections, and then one whole cycle.
fn cycle(options: &str) -> Outcome {
    basic(&format!("-XX:+ExplicitGCInvokesConcurrent {options}"))
}

fn overrun(options: &str, scenario: &str) -> String {
    let always_due = "-XX:CMSInitiatingOccupancyFraction=0 -XX:CMSWaitDuration=1 -XX:PretenureSizeThreshold=1m";
    run(&format!("{HEAP} {always_due} {options} Overrun {scenario}")).exits_with(0).stdout
}

/// The number that follows the last `prefix`.
fn number_after(log: &str, prefix: &str) -> usize {
    let (_, rest) = log.rsplit_once(prefix).unwrap_or_else(|| panic!("no {prefix:?} in\n{log}"));
    rest.split(|letter: char| !letter.is_ascii_digit()).next().unwrap().parse().unwrap()
}

#[test]
fn midden_logs_a_cycle_under_one_number() {
    let log = cycle("-XX:ParallelGCThreads=3 -Xlog:gc*::none").stdout;
    assert_has(&log, "Using Concurrent Mark Sweep\n…Parallel Workers: 3\nConcurrent Workers: 1\n");
    let id = number_after(&log, "GC(");
    let cpu = format!("GC({id}) User=#.#s Sys=#.#s Real=#.#s\n");
    let pause = |name| format!("GC({id}) Pause {name}\nGC({id}) Pause {name} #M->#M(19M) #.#ms\n{cpu}");
    let phase = |name| format!("GC({id}) Concurrent {name}\nGC({id}) Concurrent {name} #.#ms\n{cpu}");
    let end = format!("GC({id}) Old: #K->#K(10240K)\nGC({id}) CMS: free #B, blocks #, largest #B\n");
    let steps =
        [pause("Initial Mark"), phase("Mark"), phase("Preclean"), pause("Remark"), phase("Sweep"), phase("Reset"), end];
    assert_has(&log, &steps.concat());
    assert!(!log.contains("Pause Full"), "{log}");
}

#[test]
fn midden_logs_a_cycle_as_jdk8() {
    let log = cycle("-XX:+PrintGCDetails -XX:+PrintGCTimeStamps").stdout;
    let phase =
        |name| format!("#.#: [CMS-concurrent-{name}-start]\n#.#: [CMS-concurrent-{name}: #.#/#.# secs] {TIMES}");
    let steps = [
        format!("#.#: [GC (System.gc()) #.#: [ParNew: #K->#K(9216K), #.# secs] #K->#K(19456K), #.# secs] {TIMES}"),
        format!("#.#: [GC (CMS Initial Mark) [1 CMS-initial-mark: #K(10240K)] #K(19456K), #.# secs] {TIMES}"),
        phase("mark"),
        phase("preclean"),
        format!(
            "#.#: [GC (CMS Final Remark) [YG occupancy: # K (9216 K)]#.#: [Rescan (parallel) , #.# secs]\
             #.#: [weak refs processing, #.# secs][1 CMS-remark: #K(10240K)] #K(19456K), #.# secs] {TIMES}"
        ),
        phase("sweep"),
        phase("reset"),
        "Heap\n par new generation   total 9216K, used #K [@, @, @)\n".to_owned(),
    ];
    assert_has(&log, &steps.concat());
    assert_has(&log, "@)\n concurrent mark-sweep generation total 10240K, used #K [@, @, @)\n Metaspace ");
}

#[test]
fn midden_logs_only_a_cycles_pauses_in_brief() {
    assert_has(
        &cycle("-XX:+PrintGC").stdout,
        "[GC (CMS Initial Mark)  #K(19456K), #.# secs]\n[GC (CMS Final Remark)  #K(19456K), #.# secs]\n",
    );
}

#[test]
fn midden_logs_a_scavenge_before_remark_by_itself() {
    let outcome = cycle("-XX:+CMSScavengeBeforeRemark -XX:+PrintGCDetails -Xlog:gc,gc+heap:gc.log:none");
    assert_has(
        &outcome.stdout,
        &format!(
            "[GC (CMS Final Remark) [ParNew: #K->#K(9216K), #.# secs] #K->#K(19456K), #.# secs] {TIMES}\
             [GC (CMS Final Remark) [YG occupancy: "
        ),
    );
    assert_has(
        &outcome.file("gc.log"),
        "GC(#) CMS: #K(10240K)->#K(10240K)\nGC(#) Pause Young (CMS Final Remark) #M->#M(19M) #.#ms\n\
         GC(#) Pause Remark ",
    );
}

#[test]
fn midden_logs_ages_and_full_collections_as_jdk8() {
    let log = basic("-XX:+PrintGCDetails -XX:+PrintTenuringDistribution").stdout;
    assert_has(&log, "[ParNew\nDesired survivor size 524288 bytes, new threshold # (max 6)\n- age   1: ");
    assert_has(&log, "[Full GC (System.gc()) [CMS: #K->#K(10240K), #.# secs] #K->#K(19456K), [Metaspace: ");
    assert_has(
        &basic("-XX:+PrintGCDetails -XX:-UseCMSCompactAtFullCollection").stdout,
        "[Full GC (System.gc()) [CMS[YG occupancy: # K (9216 K)][Rescan (parallel) , #.# secs]\
         [weak refs processing, #.# secs]: #K->#K(10240K), #.# secs] ",
    );
}

#[test]
fn midden_logs_a_failed_promotion_as_jdk8() {
    let line = format!("{HEAP} -XX:CMSInitiatingOccupancyFraction=100 -XX:+PrintGCDetails Churn promotion");
    assert_has(
        &run(&line).exits_with(0).stdout,
        "[GC (Allocation Failure) [ParNew (promotion failed): #K->#K(9216K), #.# secs][CMS: #K->#K(10240K), #.# secs] ",
    );
}

#[test]
fn midden_logs_what_cut_a_cycle_short() {
    for (scenario, cause, outcome) in
        [("allocation", "Allocation Failure", "failure"), ("explicit", "System.gc()", "interrupted")]
    {
        let log = overrun("-Xlog:gc::none -XX:+PrintGCDetails", scenario);
        assert_has(&log, &format!("GC(#) Concurrent mode {outcome}\nGC(#) Pause Full ({cause}) "));
        assert_has(&log, &format!("[Full GC ({cause}) [CMS (concurrent mode {outcome}): #K->#K(10240K), #.# secs] "));
    }
}

#[test]
fn midden_logs_one_free_block_after_compaction() {
    let log = basic("-XX:+PrintGCDetails -XX:PrintFLSStatistics=1 -Xlog:gc+freelist::none").stdout;
    let free = number_after(&log, "CMS: free ");
    assert_has(&log, &format!("CMS: free {free}B, blocks 1, largest {free}B\n"));
    let (heading, words) = ("Statistics for BinaryTreeDictionary:\n------------------------------------\n", free / 8);
    assert_has(
        &log,
        &format!(
            "[Full GC (System.gc()) Before GC:\n{heading}…[Metaspace: #K->#K(#K)]After GC:\n{heading}\
             Total Free Space: {words}\nMax   Chunk Size: {words}\nNumber of Blocks: 1\nAv.  Block  Size: {words}\n\
             , #.# secs] {TIMES}"
        ),
    );
    assert_eq!(number_after(&log, "generation total 10240K, used "), ((10 << 20) - free) >> 10);
}

#[test]
fn midden_logs_the_holes_that_a_sweep_leaves() {
    let log = run("-Xms20m -Xmx20m -XX:+UseMarkSweepGC -Xlog:gc*::none Churn basic").exits_with(0).stdout;
    assert!(number_after(&log, ", blocks ") > 1, "{log}");
    assert!(number_after(&log, ", largest ") < number_after(&log, "MarkSweep: free "), "{log}");
    assert_has(&log, "Heap\n mark-sweep heap      total 20480K, used #K [@, @, @)\n Metaspace ");
}

#[test]
fn midden_draws_a_cycles_pauses() {
    let chart = cycle("-XX:+PrintPauseHistogram").stderr;
    assert_has(&chart, "Young: count #, …\nInitial Mark: count 1, …\nRemark: count 1, ");
}

#[test]
fn midden_warns_only_of_the_tuning_that_it_ignores() {
    let already_true = "-XX:+CMSParallelRemarkEnabled -XX:+CMSClassUnloadingEnabled -XX:-ParallelRefProcEnabled";
    let quiet = basic(&format!("{already_true} -XX:+UseCMSCompactAtFullCollection -XX:CMSFullGCsBeforeCompaction=1"));
    assert_eq!(quiet.stdout + &quiet.stderr, "");
    for flag in ["-CMSClassUnloadingEnabled", "+ParallelRefProcEnabled", "CMSMaxAbortablePrecleanTime=500"] {
        assert_has(&basic(&format!("-XX:{flag}")).stderr, &format!("warning: ignoring option {flag}; "));
    }
}
