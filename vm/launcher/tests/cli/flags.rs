//! Flags, against tables of what HotSpot 17 does with them.

use crate::support::Vm;
use crate::{assert_has, run};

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
        ("-XX:+UseStringDeduplication", "Unrecognized VM option 'UseStringDeduplication'"),
        ("-agentlib:jdwp", "Unrecognized option: -agentlib:jdwp"),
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
fn final_flags_show_what_was_worked_out() {
    let outcome =
        run("-XX:+UseSerialGC -Xms64m -Xmx64m -XX:SurvivorRatio=4 -XX:+PrintFlagsFinal -version").exits_with(0);
    assert_has(
        &outcome.stdout,
        "[Global flags]\n…size_t MaxNewSize~= 22347776~{product} {ergonomic}\n…\
         uintx NewRatio~= 2~{product} {default}\n…uintx SurvivorRatio~= 4~{product} {command line}\n",
    );
}
