//! `--executor slurm`, against a real Slurm, and against scripts that play a cluster with limits.

use std::process::Command;
use std::{env, fs};

use assert_cmd::assert::OutputAssertExt;

use crate::{Lab, MIDDEN, assert_says};

#[test]
#[ignore = "needs Debian's slurm-wlm"]
fn an_array_is_gathered_and_resumed_and_text_stays_text() {
    let lab = Lab::with_tiny();
    let text = "$(touch made) `touch made` 'a\" \n#SBATCH --partition=absent";
    let out = "out $(touch made) 'x";
    let script = r#"
        compare() {
            "$MIDDEN" lab compare --executor slurm --gc Serial,SemiSpace --heap 16m --out "$OUT" "$@" \
                -- -cp . Tiny echo "$TEXT"
        }
        ! compare --sbatch=--partition=absent && compare --runs 1 --sbatch=--time=5 && compare --runs 2
    "#;
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/with-slurm"));
    command.args(["sh", "-c", script]).envs([("MIDDEN", MIDDEN), ("OUT", out), ("TEXT", text)]);
    let assert = command.current_dir(lab.path("")).assert().success();
    assert_says(&assert, "invalid partition");
    assert_says(&assert, "2 of 4 runs to make");

    let runs = lab.runs(out);
    assert_eq!(runs.len(), 4);
    for run in runs {
        let log = lab.path(out).join(run["gc_log"].as_str().unwrap());
        assert_eq!(fs::read_to_string(log.with_file_name("stdout")).unwrap(), text);
    }
    assert_eq!(glob::glob(lab.path("**/made").to_str().unwrap()).unwrap().count(), 0);
}

/// Takes two tasks at a time for the cluster `far`. They run when the queue is next asked.
const SBATCH: &str = r#"
    echo "$@" >>asked
    for word; do case $word in --array=0-*) last=${word#--array=0-};; esac; done
    if [ -e queued ] || [ "$last" -ge 2 ]; then echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1; fi
    shift $(($# - 3))
    for task in $(seq 0 "$last"); do echo "SLURM_ARRAY_TASK_ID=$task sh '$1' '$2' '$3'"; done >queued
    echo '7;far'"#;
const SQUEUE: &str = r#"
    case "$SQUEUE_PARTITION $*" in ' '*--clusters=far) ;; *) exit 0;; esac
    if [ ! -e woken ]; then touch woken; echo 'Socket timed out' >&2; exit 1; fi
    echo 'CLUSTER: far'
    if [ -e waited ]; then sh queued; rm queued waited; else touch waited; echo 7; fi"#;

#[test]
fn arrays_go_to_their_cluster_as_it_has_room() {
    let lab = Lab::with_tiny();
    lab.script("sbatch", SBATCH);
    lab.script("squeue", SQUEUE);
    let mut command =
        lab.command("compare --executor slurm --gc Serial --heap 16m --runs 5 --out out -- Tiny echo hello");
    let path = format!("{}:{}", lab.path("").display(), env::var("PATH").unwrap());
    command.env("PATH", path).env("SQUEUE_PARTITION", "other").assert().success();
    assert_eq!(lab.column("out", "successful_runs"), ["5"]);
    assert!(fs::read_to_string(lab.path("asked")).unwrap().lines().all(|line| line.contains("--mem=1044M")));
}
