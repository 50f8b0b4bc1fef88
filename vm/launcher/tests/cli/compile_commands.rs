//! `-XX:CompileCommand`: its spelling, and the methods that it chooses.

use std::collections::BTreeSet;

use regex::Regex;

use crate::{assert_has, hot, run};

fn options(commands: &[&str]) -> String {
    commands.iter().map(|command| format!("'-XX:CompileCommand={command}' ")).collect()
}

/// The names of the methods that are compiled, each with the size of its bytecode.
fn compiled(commands: &[&str]) -> Vec<String> {
    let log = hot(&format!("-XX:CompileCommand=quiet {}", options(commands)), "calls 20000");
    let methods = Regex::new(r"(\S+::\S+) (?:@ \d+ )?\((\d+) bytes\)").unwrap();
    let methods: BTreeSet<_> = methods.captures_iter(&log).map(|it| format!("{} {}", &it[1], &it[2])).collect();
    methods.into_iter().collect()
}

#[test]
fn commands_are_echoed_until_quiet() {
    let commands = options(&[
        "exclude,a.B::c",
        "Exclude a/B c (I)V",
        "compileonly,*B.<init>,(La/B;)V,false",
        "print,a.*::*c*(La.B;",
        "quiet",
        "exclude,a.B::d",
    ]);
    assert_eq!(
        run(&format!("{commands} Probe arguments")).exits_with(0).stdout,
        "CompileCommand: exclude a/B.c bool exclude = true\n\
         CompileCommand: exclude a/B.c(I)V bool exclude = true\n\
         CompileCommand: compileonly *B.<init>(La/B;)V bool compileonly = false\n\
         CompileCommand: print a/*.*c*(La/B; bool print = true\n[]\n"
    );
}

#[test]
fn midden_reports_a_bad_command_and_goes_on() {
    for (command, error) in [
        ("exclude,A*B::c", "Embedded * not allowed"),
        ("exclud,A::b", "Unrecognized option 'exclud'"),
        ("print,A::b,yes", "Value cannot be read for option 'print' of type 'bool'"),
        ("print,A::b,true,A::c", "Unexpected 'A::c' after the value"),
    ] {
        let outcome = run(&format!("{} Probe arguments", options(&["quiet", command]))).exits_with(0);
        assert_has(&outcome.stdout, &format!("during parsing\nError: {error}\nLine: '{command}'\n…Usage: …\n[]\n"));
    }
}

#[test]
fn midden_warns_of_a_command_that_it_lacks() {
    let outcome = run("-XX:CompileCommand=dontinline,A::b Probe arguments").exits_with(0);
    assert_eq!(outcome.stdout, "[]\n");
    assert_has(&outcome.stderr, "warning: ignoring option CompileCommand=dontinline,A::b; ");
}

#[test]
fn midden_compiles_only_what_is_chosen() {
    assert_eq!(compiled(&["compileonly,Hot::turn", "compileonly,*ot.mak*"]), ["Hot::make 8", "Hot::turn 13"]);
    assert_eq!(compiled(&["compileonly,Hot::*re", "compileonly,Hot::turn", "exclude,*::square"]), ["Hot::turn 13"]);
    assert_eq!(compiled(&["compileonly,Hot::turn(J)I", "compileonly,Hot::make()"]), ["Hot::make 8"]);
    assert_eq!(compiled(&["compileonly,Hot::turn", "exclude,*::*", "exclude,Hot::turn,false"]), ["Hot::turn 13"]);
}
