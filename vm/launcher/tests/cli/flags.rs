//! Flags, against tables of what HotSpot 17 does with them.

use std::fs;

use crate::support::Vm;
use crate::{assert_has, churn, programs, run};

fn rows<const COLUMNS: usize>(table: &str) -> Vec<[&str; COLUMNS]> {
    table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>().try_into().unwrap()).collect()
}

#[test]
fn generations_have_hotspots_sizes() {
    for [flags, expected] in rows(include_str!("../tables/geometry.tsv")) {
        let outcome = run(&format!("{flags} Geometry")).exits_with(0);
        assert_eq!((outcome.stdout + &outcome.stderr).trim(), expected, "{flags}");
    }
}

#[test]
fn bad_flags_get_hotspots_messages() {
    for [flags, status, message] in rows(include_str!("../tables/bad-flags.tsv")) {
        let outcome = Vm::new().line(flags).line("Main").run();
        let outcome = outcome.exits_with(status.parse().unwrap());
        assert!(outcome.stdout.contains(message) || outcome.stderr.contains(message), "{message}\n{outcome}");
    }
}

#[test]
fn a_bad_option_is_reported_before_a_missing_jdk() {
    let outcome = Vm::new().env("JAVA_HOME", "missing").line("-XX:SurviveRatio=8 Main").run().exits_with(1);
    assert_has(&outcome.stderr, "Unrecognized VM option 'SurviveRatio=8'");
}

#[test]
fn bad_options_go_to_stderr_and_conflicts_to_stdout() {
    let bad = Vm::new().line("-XX:MinHeapFreeRatio=80 Main").run().exits_with(1);
    assert_eq!(bad.stdout, "");
    assert_has(&bad.stderr, "MinHeapFreeRatio (80) must be…\nError: Could not create the Java Virtual Machine.\n");

    let conflict = Vm::new().line("-XX:+UseSerialGC -XX:NewRatio=0 Main").run().exits_with(1);
    assert_eq!(conflict.stdout, "Error occurred during initialization of VM\nInvalid young gen ratio specified\n");
    assert_eq!(conflict.stderr, "");
}

#[test]
fn midden_has_one_collector_at_a_time() {
    let outcome = Vm::new().line("-XX:+UseSerialGC -XX:+UseSemiSpaceGC Main").run().exits_with(1);
    assert_has(&outcome.stdout, "Multiple garbage collectors selected");
}

#[test]
fn midden_names_the_hotspot_options_that_it_lacks() {
    for (option, message) in [
        ("-XX:+AggressiveHeap", "Unsupported option -XX:+AggressiveHeap: "),
        ("-agentlib:jdwp", "Unsupported option -agentlib:jdwp: Midden has no debugger's interface"),
        ("-XX:-UseCompressedOops", "Unsupported option -XX:-UseCompressedOops: "),
        ("-XX:+UseZGC", "Unsupported option -XX:+UseZGC: "),
        ("-Xbootclasspath/p:b", "Unsupported option -Xbootclasspath/p:b: "),
    ] {
        assert_has(&Vm::new().line(option).line("Main").run().exits_with(1).stderr, message);
    }
}

#[test]
fn midden_warns_of_another_collectors_flag() {
    let outcome = run("-XX:+UseSemiSpaceGC -XX:SurvivorRatio=4 Probe arguments").exits_with(0);
    assert_eq!(outcome.stdout, "[]\n");
    assert_has(&outcome.stderr, "warning: SurvivorRatio is ignored");
}

#[test]
fn midden_collects_at_the_stress_interval() {
    let log = churn("-XX:GCStressInterval=256k -XX:+VerifyBeforeGC -Xlog:gc", "basic").stdout;
    assert_has(&log, "GC(14) Pause Young (GC Stress) …GC(15) Pause Full (GC Stress) …Pause Full (System.gc()) ");
    // The scenario allocates 17M, and starting the VM a little more.
    assert!((60..90).contains(&log.matches("(GC Stress)").count()), "{log}");

    let outcome = run("-XX:+UseEpsilonGC -XX:GCStressInterval=1 Probe arguments").exits_with(0);
    assert_has(&outcome.stderr, "warning: GCStressInterval is ignored: the Epsilon collector has no use for it");
}

#[test]
fn final_flags_show_what_was_worked_out() {
    let outcome =
        run("-XX:+UseSerialGC -Xms64m -Xmx64m -XX:SurvivorRatio=4 -XX:+PrintFlagsFinal -version").exits_with(0);
    assert_has(
        &outcome.stdout,
        "[Global flags]\n…size_t MaxNewSize~= 22347776~{product} {ergonomic}\n…\
         uintx NewRatio~= 2~{product} {default}\n…uintx SurvivorRatio~= 4~{product} {command line}\n",
    );
}

#[test]
fn what_is_already_true_is_accepted_in_silence() {
    let outcome = run("-server -Xshare:auto -XX:+UseCompressedOops -XX:-UseNUMA -XX:-TieredCompilation \
                       -XX:+UnlockDiagnosticVMOptions -XX:-OmitStackTraceInFastThrow Probe arguments");
    let outcome = outcome.exits_with(0);
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("[]\n", ""));
}

#[test]
fn midden_warns_of_what_it_ignores() {
    let outcome = run("-XX:MaxInlineLevel=9 -XX:MaxPermSize=64m -XX:+UseStringDeduplication Probe arguments");
    let outcome = outcome.exits_with(0);
    assert_eq!(outcome.stdout, "[]\n");
    assert_eq!(
        outcome.stderr,
        "Midden warning: ignoring options MaxInlineLevel=9, +UseStringDeduplication; Midden has no such setting. \
         Also MaxPermSize=64m; support was removed in 8.0\n"
    );
}

#[test]
fn unknown_options_can_be_ignored_but_not_bad_values() {
    let outcome = run("-XX:+Unknown -Xunknown -XX:+IgnoreUnrecognizedVMOptions Probe arguments").exits_with(0);
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("[]\n", ""));
    for (options, message) in [
        ("-XX:NewRatio=x", "Improperly specified VM option 'NewRatio=x'"),
        ("-XX:+Unknown -XX:-IgnoreUnrecognizedVMOptions", "Unrecognized VM option 'Unknown'"),
    ] {
        assert_has(&run(&format!("-XX:+IgnoreUnrecognizedVMOptions {options} Probe")).exits_with(1).stderr, message);
    }
}

#[test]
fn midden_never_ignores_the_unsupported_in_silence() {
    let lenient = |option| run(&format!("-XX:+IgnoreUnrecognizedVMOptions {option} Probe arguments"));
    assert_has(&lenient("-XX:+UseZGC").exits_with(0).stderr, "warning: ignoring option +UseZGC; ");
    assert_has(&lenient("-Xrunhprof").exits_with(1).stderr, "Unsupported option -Xrunhprof: ");
}

#[test]
fn midden_reports_a_conflict_before_a_missing_jdk() {
    for (options, message) in [("-Xms64m -Xmx32m", "Initial heap size set to a larger"), ("-Xmx40g", "can be at most")]
    {
        assert_has(
            &Vm::new().env("JAVA_HOME", "missing").line(options).line("Main").run().exits_with(1).stdout,
            message,
        );
    }
}

#[test]
fn default_heap_sizes_are_shares_of_memory() {
    for (options, initial, max) in [
        ("-XX:MaxRAM=1g", 16, 256),
        ("-XX:MaxRAM=1g -XX:InitialRAMPercentage=12.5 -XX:MaxRAMPercentage=75", 128, 768),
        ("-XX:MaxRAM=1g -XX:MaxRAMPercentage=75 -Xmx64m", 16, 64),
        ("-XX:MaxRAM=1g -XX:InitialRAMFraction=8 -XX:MaxRAMFraction=2", 128, 512),
        ("-XX:MaxRAM=1g -XX:MaxRAMPercentage=75 -XX:MaxRAMFraction=2", 16, 768),
        ("-XX:MaxRAM=300m", 8, 126),
        ("-XX:MaxRAM=100m", 8, 50),
    ] {
        let listing = run(&format!("-XX:+UseSerialGC {options} -XX:+PrintFlagsFinal -version")).exits_with(0).stdout;
        assert_has(&listing, &format!("InitialHeapSize~= {} … MaxHeapSize~= {} ", initial << 20, max << 20));
    }
}

#[test]
fn direct_memory_has_a_limit() {
    assert_eq!(run("-XX:MaxDirectMemorySize=2m Probe direct").exits_with(0).stdout, "1048576\n");
    assert_has(&run("-XX:MaxDirectMemorySize=512k Probe direct").exits_with(1).stderr, "limit: 524288");
}

fn flagged(line: &str) -> String {
    run(line).exits_with(0).stdout
}

#[test]
fn the_program_is_told_of_the_active_processors() {
    assert_eq!(flagged("-XX:ActiveProcessorCount=77 Flagged processors"), "77");
    let undone = flagged("-XX:ActiveProcessorCount=77 -XX:ActiveProcessorCount=-1 Flagged processors");
    assert_eq!(undone, flagged("Flagged processors"));
}

#[test]
fn the_cache_of_integers_can_grow() {
    assert_eq!(flagged("Flagged boxes"), "127");
    assert_eq!(flagged("-XX:AutoBoxCacheMax=20000 Flagged boxes"), "20000");
}

#[test]
fn contended_padding_follows_its_flags() {
    // HotSpot's archive of classes has the default layouts.
    let offset = |option| flagged(&format!("-Xshare:off {option} Flagged padding"));
    assert_eq!(["", "-XX:ContendedPaddingWidth=64", "-XX:-EnableContended"].map(offset), ["144", "80", "16"]);
    let outcome = run("-XX:ContendedPaddingWidth=12 Flagged padding").exits_with(1);
    assert_has(&outcome.stderr, "ContendedPaddingWidth (12) must be a multiple of 8");
}

#[test]
fn stack_traces_have_a_greatest_depth() {
    assert_eq!(flagged("Flagged frames"), "1024");
    for (depth, frames) in [(5, "5"), (1500, "1500"), (0, "2000")] {
        assert_eq!(flagged(&format!("-XX:MaxJavaStackTraceDepth={depth} Flagged frames")), frames);
    }
}

#[test]
fn midden_keeps_the_trace_of_a_full_heap_within_its_reserve() {
    for (depth, frames) in [(5, "5"), (0, "1024")] {
        assert_eq!(flagged(&format!("-Xmx16m -XX:MaxJavaStackTraceDepth={depth} Flagged exhausted-frames")), frames);
    }
}

#[test]
fn an_options_file_stands_in_its_place() {
    let with_file = |text: &str| {
        let vm = Vm::new().arguments(["-cp", &programs()]);
        fs::write(vm.folder().join("options"), text).unwrap();
        vm.line("-Da=before -XX:VMOptionsFile=options -Db=after Probe properties a b").run()
    };
    assert_eq!(with_file("'-Da=in file'\n-Db=lost\n").exits_with(0).stdout, "in file\nafter\n");
    assert_has(&with_file("-XX:VMOptionsFile=options").exits_with(1).stderr, "options file");
    assert_has(&run("-XX:VMOptionsFile=missing Probe").exits_with(1).stderr, "Could not open options file 'missing'");
}

#[test]
fn running_unverified_draws_a_warning() {
    assert_has(&run("-noverify Probe arguments").exits_with(0).stderr, "warning: Options -Xverify:none and -noverify");
}
