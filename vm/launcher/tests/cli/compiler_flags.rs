//! Whether and when methods are compiled, and how much code is kept.

use crate::support::Vm;
use crate::{assert_has, hot, run};

/// Keeps a run under `-Xcomp` short.
const ONLY_HOT: &str = "-XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Hot::*";

#[test]
fn the_last_mode_wins() {
    for (options, mode) in [
        ("", "mixed"),
        ("-Xcomp -Xint", "interpreted"),
        ("-Xint -Xcomp", "compiled"),
        ("-Xcomp -Xint -Xmixed", "mixed"),
    ] {
        let outcome = run(&format!("{ONLY_HOT} {options} -showversion Probe properties java.vm.info")).exits_with(0);
        assert_has(&outcome.stdout, &format!("{mode} mode"));
        assert_has(&outcome.stderr, &format!(", {mode} mode"));
    }
}

#[test]
fn midden_compiles_nothing_without_a_compiler() {
    for options in ["-Xint", "-XX:-UseCompiler", "-XX:TieredStopAtLevel=0"] {
        assert_eq!(hot(options, "loop"), "499999500000\n", "{options}");
    }
    let outcome = run("-Xint -XX:+UseCompiler Probe properties java.vm.info").exits_with(0);
    assert_eq!(outcome.stdout, "interpreted mode\n");
    assert_has(&outcome.stderr, "warning: UseCompiler disabled due to -Xint.");
}

#[test]
fn a_hot_loop_allocates_nothing_for_the_objects_that_it_drops() {
    for (options, objects) in
        [("", 0), ("-XX:-EliminateLocks", 1), ("-XX:-EliminateAllocations", 3), ("-XX:-DoEscapeAnalysis", 3)]
    {
        let outcome = run(&format!("-Xbatch {options} Hot points")).exits_with(0);
        assert_eq!((outcome.stdout, outcome.stderr), (format!("{}\n", objects * 24_000), String::new()), "{options}");
    }
}

/// Only compiled code does without the objects, and a side exit makes them.
#[test]
fn midden_runs_a_hot_static_initializer_as_compiled_code() {
    let outcome = run("-Xbatch HotTable").exits_with(0);
    assert_eq!(outcome.stdout, "while initialising: 0 bytes a turn\nafterwards: 0 bytes a turn\n");
}

#[test]
fn tiers_are_accepted_in_silence() {
    for options in ["-XX:+TieredCompilation -XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"] {
        let outcome = run(&format!("{options} {ONLY_HOT} -Xbatch -XX:+PrintCompilation Hot loop")).exits_with(0);
        assert_has(&outcome.stdout, "Hot::loop");
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn midden_compiles_at_the_threshold() {
    let is_compiled = |options: &str, calls| hot(&format!("{ONLY_HOT} {options}"), calls).contains("Hot::turn");
    assert!(!is_compiled("-XX:CompileThreshold=300", "calls 200"));
    assert!(is_compiled("-XX:CompileThreshold=300", "calls 400"));
    assert!(hot(&format!("{ONLY_HOT} -Xcomp -XX:CompileThreshold=300"), "calls 1").contains("Hot::main"));
}

#[test]
fn midden_shows_the_flags_that_it_settled_on() {
    let names = "UseCompiler BackgroundCompilation CompileThreshold ReservedCodeCacheSize";
    for (options, values) in [
        ("-XX:CompileThreshold=7", "true true 7 251658240 "),
        ("-XX:CompileThreshold=7 -Xbatch -Xmaxjitcodesize8m", "true false 7 8388608 "),
        ("-XX:CompileThreshold=7 -Xcomp -Xint -XX:ReservedCodeCacheSize=64k", "false true 7 65536 "),
        ("-Xcomp -XX:ReservedCodeCacheSize=2g", "true false 0 2147479552 "),
    ] {
        assert_eq!(run(&format!("{ONLY_HOT} {options} Hot flags {names}")).exits_with(0).stdout, values);
    }
    assert_has(
        &run(&format!("{ONLY_HOT} -Xbatch -XX:+PrintFlagsFinal -version")).exits_with(0).stdout,
        "bool BackgroundCompilation~= false~{product} {command line}\n…\
         ccstrlist CompileCommand~= quiet\n~CompileCommand~+= compileonly,Hot::*~{product} {command line}\n",
    );
    assert_has(&run("--help-extra").exits_with(0).stdout, "-XX:CompileCommand=<command>…-XX:CompileThreshold=<0..#>");
}

#[test]
fn bad_values_are_refused() {
    for (option, message) in [
        ("-XX:ReservedCodeCacheSize=32k", "Invalid ReservedCodeCacheSize: 32K. Must be at least "),
        ("-XX:ReservedCodeCacheSize=3g", "Invalid ReservedCodeCacheSize=3072M. Must be at most 2048M.\n"),
        ("-XX:ReservedCodeCacheSize=x", "Invalid maximum code cache size: -XX:ReservedCodeCacheSize=x.\n"),
        ("-Xmaxjitcodesize0", "Invalid maximum code cache size: -Xmaxjitcodesize0.\n"),
        ("-XX:TieredStopAtLevel=5", "TieredStopAtLevel=5 is outside the allowed range [ 0 ... 4 ]"),
        ("-XX:CompileThreshold=3g", "CompileThreshold…1073741823"),
    ] {
        assert_has(&Vm::new().line(option).line("Main").run().exits_with(1).stderr, message);
    }
}

#[test]
fn midden_goes_on_when_the_code_cache_is_full() {
    let outcome = run("-Xcomp -XX:ReservedCodeCacheSize=64k Hot loop").exits_with(0);
    assert_eq!(outcome.stdout, "499999500000\n");
    assert_eq!(
        outcome.stderr,
        "Midden warning: CodeCache is full. Compiler has been disabled.\n\
         Midden warning: Try increasing the code cache size using -XX:ReservedCodeCacheSize=\n"
    );
    let log = hot("-Xcomp -XX:ReservedCodeCacheSize=64k", "loop");
    assert_has(&log, " bytes)   COMPILE SKIPPED: code cache is full\n499999500000\n");
}

#[test]
fn midden_compiles_again_when_unloading_has_made_room() {
    let only = "-XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Crowd*::work";
    let options = format!("-Xbatch -XX:+PrintCompilation -XX:ReservedCodeCacheSize=64k {only}");
    let outcome = run(&format!("{options} Crowd")).exits_with(0);
    let stretches: Vec<&str> = outcome.stdout.split("unloaded\n").collect();
    assert_eq!(stretches.len(), 3, "{outcome}");
    for stretch in &stretches[..2] {
        assert_has(stretch, "::work (# bytes)\n…COMPILE SKIPPED: code cache is full\n");
    }
    // It was the first that did not fit, and has been hot since.
    assert_has(stretches[0], "Crowd::work (# bytes)   COMPILE SKIPPED");
    assert_has(stretches[1], "Crowd::work (# bytes)\n");
    assert_eq!(outcome.stderr.matches("CodeCache is full").count(), 1, "{outcome}");
}

#[test]
fn midden_has_beans_for_a_compiler_only_if_it_has_one() {
    let beans = |options: &str| run(&format!("-Xbatch {options} Hot beans")).exits_with(0).stdout;
    assert_eq!(beans("-Xint"), "no compiler\nin the total: true\n");

    let [idle, busy] = ["None", "Hot"].map(|class| {
        let text = beans(&format!("-XX:ReservedCodeCacheSize=1m -XX:CompileCommand=compileonly,{class}::*"));
        assert_has(
            &text,
            "Midden Cranelift\nNon-heap memory [CodeCacheManager]\n# of 1048576, true\nin the total: true\n",
        );
        text.lines().find_map(|line| line.split_once(" of ")?.0.parse::<u32>().ok()).unwrap()
    });
    assert!(idle < busy, "{idle} bytes of code with nothing compiled, and {busy} with Hot");
}
