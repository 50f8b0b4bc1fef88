//! Seeded runs, the verifier that names the store, and planted faults.

use std::os::unix::process::ExitStatusExt;

use crate::{assert_has, churn, run};

fn race(options: &str) -> String {
    run(&format!("-Xms12m -Xmx12m -Xlog:gc* -XX:ParallelGCThreads=3 {options} Racer")).exits_with(0).stdout
}

#[test]
fn midden_repeats_a_seeded_run() {
    let cms = "-XX:+UseConcMarkSweepGC -XX:CMSInitiatingOccupancyFraction=5";
    let g1 = "-XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=5";
    let lxr = "-XX:+UseLXRGC -XX:LXRWastagePercentage=1";
    for options in ["-XX:+UseParallelGC", cms, g1, lxr, "-XX:+UseGenImmixGC", "-XX:+UseGenCopyGC -Xint"] {
        let [first, again, other] = [1, 1, 2].map(|seed| race(&format!("{options} -XX:Seed={seed}")));
        assert_eq!(first, again, "{options}");
        assert_has(&first, "Seed 1: all times are logical, not measured\n…Pause Young…slept 3600 s, until 17040708#\n");
        for key in ["counter ", "order ", "secure ", "device "] {
            let [first, other] = [&first, &other].map(|text| text.lines().find(|line| line.starts_with(key)).unwrap());
            assert_ne!(first, other, "{options}");
        }
    }
}

#[test]
fn midden_waits_for_a_subprocess_under_a_seed() {
    assert_eq!(run("-XX:Seed=1 Racer child").exits_with(0).stdout, "true late\n");
}

#[test]
fn midden_names_the_store_that_missed_its_barrier() {
    // The first pause comes before anything is old, so the store that follows it is the first that matters.
    let ways = [
        ("field", "field Stores.field", 10),
        ("element", "element 500", 11),
        ("copy", "element 500", 12),
        ("handle", "element 500", 13),
    ];
    for (way, part, line) in ways {
        let others = ["-Xbatch -XX:+UseGenCopyGC", "-Xbatch -XX:+UseG1GC -Xmn64m", "-Xbatch -XX:+UseLXRGC -Xmn64m"];
        for engine in ["-Xint", "-Xbatch"].into_iter().chain(others) {
            let outcome = run(&format!("{engine} -Xms128m -XX:+VerifyBarriers -XX:DropBarrierEvery=1 Stores {way}"));
            assert_eq!(outcome.status.signal(), Some(6), "{outcome}");
            let report =
                format!("V4: …\n  from {part} of the …\n  to the …\n  stored at Stores.store(Stores.java:{line})\n");
            assert_has(&outcome.stderr, &report);
        }
        assert_eq!(run(&format!("-Xbatch -XX:+VerifyBarriers Stores {way}")).exits_with(0).stdout, "4\n");
    }
}

#[test]
fn midden_names_the_store_that_a_wrong_count_comes_from() {
    let options = "-Xbatch -Xms128m -Xmn64m -XX:+UseLXRGC -XX:+VerifyBarriers";
    let outcome = run(&format!("{options} -XX:DropBarrierEvery=1 Stores field old"));
    assert_eq!(outcome.status.signal(), Some(6), "{outcome}");
    let report = "R1: …not counted\n  from field Stores.field of the …\n  stored at Stores.store(Stores.java:10)\n";
    assert_has(&outcome.stderr, report);
    assert_eq!(run(&format!("{options} Stores field old")).exits_with(0).stdout, "4\n");
}

#[test]
fn midden_names_the_load_that_missed_its_barrier() {
    for engine in ["-Xint", "-Xbatch"] {
        let options = format!("{engine} -Xms32m -Xmx32m -XX:+UseBakerGC -XX:+VerifyBarriers");
        let outcome = run(&format!("{options} -XX:DropReadBarrierEvery=1 Loads 1"));
        assert_eq!(outcome.status.signal(), Some(6), "{outcome}");
        let report =
            "V7: a load missed its barrier…\n  to the java.lang.Object at …\n  loaded at Loads.load(Loads.java:6)\n";
        assert_has(&outcome.stderr, report);
        assert_eq!(run(&format!("{options} Loads 1")).exits_with(0).stdout, "1000000\n");
    }
}

#[test]
fn midden_repeats_a_seeded_run_in_which_objects_move_beside_the_program() {
    let generational = "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational";
    for (options, pause) in [(generational, "Init Update Refs"), ("-XX:+UseBakerGC", "Flip")] {
        let [first, again] = [1, 1].map(|seed| race(&format!("{options} -XX:+VerifyBarriers -XX:Seed={seed}")));
        assert_eq!(first, again, "{options}");
        assert_has(&first, &format!("Pause {pause} "));
    }
}

#[test]
fn midden_logs_a_cycle_of_shenandoah_in_hotspots_words() {
    let log = run("-Xmx20m -Xlog:gc -XX:+UseShenandoahGC Churn basic").exits_with(0).stdout;
    let cycle = "Trigger: Explicit GC request (System.gc())\n…Pause Init Mark (unload classes) #.#ms\n…Concurrent marking #.#ms\n…\
                 Pause Final Mark (unload classes) #.#ms\n…Concurrent cleanup #M->#M(#M) #.#ms\n";
    assert_has(&log, cycle);
    let refusal = run("-XX:+UseShenandoahGC -XX:ShenandoahGCMode=iu Churn basic").exits_with(1).stderr;
    assert_has(&refusal, "Unknown -XX:ShenandoahGCMode option: it is one of satb, generational, passive");
}

#[test]
fn midden_fails_promotions_and_cycles_on_request() {
    let log = churn("-Xlog:gc,gc+promotion -XX:FailPromotionEvery=1 -XX:+VerifyAfterGC", "basic").stdout;
    assert_has(&log, "Promotion failed\n…Pause Full (Allocation Failure)");
    let cms = "-XX:+UseConcMarkSweepGC -XX:+ExplicitGCInvokesConcurrent -XX:FailConcurrentModeEvery=1";
    let log = run(&format!("-Xmx20m -Xlog:gc {cms} Churn basic")).exits_with(0).stdout;
    assert_has(&log, "Concurrent Preclean…Concurrent mode failure");
    assert!(!log.contains("Remark"), "{log}");
}
