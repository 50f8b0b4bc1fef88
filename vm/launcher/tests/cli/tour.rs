//! docs/tour.md shows what its commands print.

use std::path::Path;
use std::{env, fs};

use regex::Regex;

use crate::support;

#[test]
fn midden_prints_what_the_tour_shows() {
    let (docs, folder) = (support::path("../../docs"), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(docs.join("tour"), folder.path().join("tour")).unwrap();
    let tour = fs::read_to_string(docs.join("tour.md")).unwrap();
    let blocks = tour.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
    let steps =
        blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(|step| step.split_once('\n').unwrap_or((step, "")));
    let (commands, shown): (Vec<_>, Vec<_>) = steps.unzip();
    assert!(commands.len() > 15);

    // One shell runs them all, since some set variables. A form feed ends each one's output.
    let script: String = commands.iter().map(|command| format!("{command}\nprintf '\\f'\n")).collect();
    let tools =
        [Path::new(env!("CARGO_BIN_EXE_midden")).parent().unwrap().to_owned(), support::java_home().join("bin")];
    let mut shell = assert_cmd::Command::new("/bin/sh");
    shell.args(["-ec", &script]).current_dir(&folder).env("PATH", env::join_paths(tools).unwrap());
    let output = String::from_utf8(shell.assert().success().get_output().stdout.clone()).unwrap();
    for ((command, shown), printed) in commands.iter().zip(shown).zip(output.split('\x0c')) {
        let pattern = regex::escape(shown.trim_end()).replace('…', "(?s:.*)");
        assert!(
            Regex::new(&format!("^{pattern}$")).unwrap().is_match(printed.trim_end()),
            "{command} printed\n{printed}"
        );
    }
}
