//! `compare --seed` and `hunt`.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use midden_collectors::COLLECTORS;

use crate::{Lab, MIDDEN, assert_says, stdout};

#[test]
fn a_seeded_comparison_gives_the_same_counts_again_and_no_time() {
    let lab = Lab::with_tiny();
    let [first, again] = ["a", "b"].map(|out| {
        let table = stdout(
            &lab.run(&format!("compare --seed 7 --gc Parallel,GenCopy --heap 16m --out {out} -- Tiny churn")).success(),
        );
        assert!(table.contains("Bytes copied") && !table.contains(" ms"), "{table}");
        fs::read_to_string(lab.path(out).join("summary.csv")).unwrap()
    });
    assert_eq!(first, again);
    assert_eq!(lab.runs("a").len(), 2);
    assert_says(&lab.run("compare --seed 7 --peer java").failure(), "a peer has no seed");
}

#[test]
fn two_builds_are_compared_under_a_seed() {
    let lab = Lab::with_tiny();
    let builds = format!("--vm 'old={MIDDEN}' --vm 'new={MIDDEN}'");
    lab.run(&format!("compare --seed 7 {builds} --gc Serial --heap 16m --out out -- Tiny churn")).success();
    assert_eq!(lab.column("out", "series"), ["new Serial Seed=7", "old Serial Seed=7"]);
    let copied = lab.column("out", "copied_bytes");
    assert!(copied[0] == copied[1] && copied[0].parse::<u64>().unwrap() > 100_000, "{copied:?}");
}

#[test]
fn a_hunt_finds_no_fault_in_any_collector() {
    let lab = Lab::with_tiny();
    for collector in COLLECTORS {
        let hunt = lab.run(&format!("hunt --seeds 2 -- -XX:+{} -Xmx32m Tiny churn", collector.flag.name));
        assert_eq!(stdout(&hunt.success()), "No failure in 2 seeds.\n");
    }
}

#[test]
fn a_hunt_prints_a_command_that_fails_the_same_way() {
    let lab = Lab::with_tiny();
    let found = lab.run("hunt --seeds 3 -- -XX:+UseGenCopyGC -XX:DropBarrierEvery=1 Tiny churn 'a b'").failure();
    assert_says(&found, "VerifyBarriers failed");
    let words = shlex::split(&stdout(&found)).unwrap();
    assert_eq!(words.last().unwrap(), "a b");
    let replay = Command::new(&words[0]).args(&words[1..]).current_dir(&lab.folder).output().unwrap();
    assert_eq!(replay.status.signal(), Some(6));
    let stderr = String::from_utf8_lossy(&replay.stderr);
    assert_says(&found, stderr.lines().find(|line| line.contains("stored at")).unwrap());
}
