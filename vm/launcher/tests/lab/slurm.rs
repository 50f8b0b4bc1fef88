//! `--executor slurm`, against a real Slurm.

use std::fs;
use std::process::Command;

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
