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
        "dontinline,a.B::c",
        "inline,a.B::e",
        "quiet",
        "exclude,a.B::d",
    ]);
    assert_eq!(
        run(&format!("{commands} Probe arguments")).exits_with(0).stdout,
        "CompileCommand: exclude a/B.c bool exclude = true\n\
         CompileCommand: exclude a/B.c(I)V bool exclude = true\n\
         CompileCommand: compileonly *B.<init>(La/B;)V bool compileonly = false\n\
         CompileCommand: print a/*.*c*(La/B; bool print = true\n\
         CompileCommand: dontinline a/B.c bool dontinline = true\n\
         CompileCommand: inline a/B.e bool inline = true\n[]\n"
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
    let outcome = run("-XX:CompileCommand=break,A::b Probe arguments").exits_with(0);
    assert_eq!(outcome.stdout, "[]\n");
    assert_has(&outcome.stderr, "warning: ignoring option CompileCommand=break,A::b; ");
}

#[test]
fn midden_compiles_only_what_is_chosen() {
    assert_eq!(compiled(&["compileonly,Hot::turn", "compileonly,*ot.mak*"]), ["Hot::make 8", "Hot::turn 13"]);
    assert_eq!(compiled(&["compileonly,Hot::*re", "compileonly,Hot::turn", "exclude,*::square"]), ["Hot::turn 13"]);
    assert_eq!(compiled(&["compileonly,Hot::turn(J)I", "compileonly,Hot::make()"]), ["Hot::make 8"]);
    assert_eq!(compiled(&["compileonly,Hot::turn", "exclude,*::*", "exclude,Hot::turn,false"]), ["Hot::turn 13"]);
}

/// An object that is passed to a call is allocated, and one that is passed to an inlined method is not.
#[test]
fn midden_inlines_as_it_is_told() {
    let cases: [(&[&str], &str); 7] = [
        (&[], "small inlined, large called"),
        (&["dontinline,Callees::small"], "small called, large called"),
        (&["inline,Callees::large"], "small inlined, large inlined"),
        (&["dontinline,Callees::*", "inline,Callees::large"], "small called, large inlined"),
        (&["inline,Callees::*", "dontinline,Callees::small"], "small called, large inlined"),
        (&["dontinline,Callees::*", "dontinline,Callees::small,false"], "small inlined, large called"),
        (&["exclude,Callees::large", "inline,Callees::*"], "small inlined, large called"),
    ];
    for (commands, expected) in cases {
        let outcome = run(&format!("-Xbatch -XX:CompileCommand=quiet {} Callees", options(commands))).exits_with(0);
        assert_eq!((outcome.stdout.trim_end(), &*outcome.stderr), (expected, ""), "{commands:?}");
    }
}

#[test]
fn a_file_holds_a_command_on_each_line() {
    let vm = crate::Vm::new();
    std::fs::write(vm.folder().join("commands"), "# A comment\r\n\r\ndontinline,Some.method\r\n").unwrap();
    let printed = vm.line("-XX:CompileCommandFile=commands -version").run().exits_with(0).stdout;
    assert_eq!(printed, "CompileCommand: dontinline Some.method bool dontinline = true\n");
}
