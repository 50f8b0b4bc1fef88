//! The logs of ParNew and Parallel, against the shapes of HotSpot's.

use crate::{assert_has, run, support};

const PARALLEL_AT_EXIT: &str = "\
Heap
 PSYoungGen      total 9216K, used #K [@, @, @)
  eden space 8192K, #% used [@,@,@)
  from space 1024K, 0% used [@,@,@)
  to   space 1024K, 0% used [@,@,@)
 ParOldGen       total 10240K, used #K [@, @, @)
  object space 10240K, #% used [@,@,@)
 Metaspace       used #K, ";

fn churn(collector: &str, options: &str, scenario: &str) -> String {
    run(&format!("-Xms20m -Xmx20m -Xmn10m -XX:+Use{collector}GC {options} Churn {scenario}")).exits_with(0).stdout
}

/// Parallel with sizes that stay as they began.
fn fixed(options: &str, scenario: &str) -> String {
    churn("Parallel", &format!("-XX:-UseAdaptiveSizePolicy {options}"), scenario)
}

#[test]
fn adaptive_parallel_has_a_threshold_but_no_age_table() {
    let log = churn("Parallel", "-Xlog:gc+age=trace::none -XX:+PrintGCDetails -XX:+PrintTenuringDistribution", "basic");
    assert_has(&log, "GC(0) Desired survivor size # bytes, new threshold # (max threshold 15)\n");
    assert_has(
        &log,
        "[GC (Allocation Failure) \nDesired survivor size # bytes, new threshold # (max 15)\n[PSYoungGen: ",
    );
    assert!(!log.contains("Age table") && !log.contains("- age"), "{log}");
}

#[test]
fn parallel_reports_the_generations_of_each_pause() {
    let log = fixed("-XX:ParallelGCThreads=3 -Xlog:gc*::none", "basic");
    assert_has(&log, "Using Parallel\n…Pre-touch: Disabled\nParallel Workers: 3\n");
    let generations = "\
GC(#) PSYoungGen: #K(9216K)->#K(9216K) Eden: #K(8192K)->0K(8192K) From: #K(1024K)->#K(1024K)
GC(#) ParOldGen: #K(10240K)->#K(10240K)
GC(#) Metaspace: ";
    let (young, full) = log.split_once("Pause Full (System.gc())\n").expect("there was a full collection");
    assert_has(young, &format!("GC(#) Pause Young (Allocation Failure)\n…{generations}"));
    assert_eq!(young.contains("Pause Young (System.gc())"), support::release() < 25, "{young}");
    assert_has(full, generations);
    assert_has(full, PARALLEL_AT_EXIT);
}

#[test]
fn jdk8_parallel_gives_each_pause_a_line() {
    let log = fixed("-XX:+ScavengeBeforeFullGC -XX:+PrintGCDetails -XX:+PrintGCTimeStamps", "basic");
    assert_has(
        &log,
        "#.#: [GC (System.gc()) [PSYoungGen: #K->#K(9216K)] #K->#K(19456K), #.# secs] \
         [Times: user=#.# sys=#.#, real=#.# secs] \n\
         #.#: [Full GC (System.gc()) [PSYoungGen: #K->0K(9216K)] [ParOldGen: #K->#K(10240K)] #K->#K(19456K), \
         [Metaspace: #K->#K(#K)], #.# secs] [Times: user=#.# sys=#.#, real=#.# secs] \n",
    );
    assert_has(&log, PARALLEL_AT_EXIT);
}

#[test]
fn jdk8_parallel_marks_a_failed_promotion_with_dashes() {
    assert_has(
        &fixed("-XX:+PrintGCDetails", "promotion"),
        "[GC (Allocation Failure) --[PSYoungGen: #K->#K(9216K)] #K->#K(19456K), #.# secs] \
         [Times: user=#.# sys=#.#, real=#.# secs] \n[Full GC (Ergonomics) [PSYoungGen: ",
    );
    assert_has(&fixed("-XX:+PrintGC", "promotion"), "[GC (Allocation Failure) -- #K->#K(19456K), ");
}

#[test]
fn jdk8_parnew_details_and_ages() {
    let log = churn("ParNew", "-XX:+PrintGCDetails -XX:+PrintTenuringDistribution", "basic");
    assert_has(
        &log,
        "[GC (Allocation Failure) [ParNew\n\
         Desired survivor size 524288 bytes, new threshold # (max 15)\n\
         - age   1: ~# bytes, ~# total\n\
         : #K->#K(9216K), #.# secs] #K->#K(19456K), #.# secs] [Times: ",
    );
    assert_has(&log, "[Full GC (System.gc()) [Tenured: #K->#K(10240K), #.# secs] #K->#K(19456K), [Metaspace: ");
    assert_has(&log, "Heap\n par new generation   total 9216K, …\n tenured generation   total 10240K, ");
}

#[test]
fn jdk8_parnew_failed_promotion() {
    assert_has(
        &churn("ParNew", "-XX:+PrintGCDetails", "promotion"),
        "[GC (Allocation Failure) [ParNew (promotion failed): #K->#K(9216K), #.# secs][Tenured: #K->#K(10240K), ",
    );
}
