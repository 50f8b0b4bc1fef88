//! Options that come from `@files` and from the environment.

use std::fs;

use crate::support::Vm;
use crate::{assert_has, programs};

/// A run whose folder holds the file `args`.
fn with_file(contents: impl AsRef<[u8]>) -> Vm {
    let vm = Vm::new().env("CLASSPATH", programs());
    fs::write(vm.folder().join("args"), contents).unwrap();
    vm
}

#[test]
fn a_file_has_quotes_comments_and_continuations() {
    let lines = [
        "# Isn't read",
        "Probe\targuments  # nor is this",
        r#"'a "b"' c"  "d "" "\t\q\\#" e\tf"#,
        r#""one \"#,
        r#"     word" "\"#,
        r#"   \ indented" "left open"#,
        "@args",
    ];
    for ending in ["\n", "\r\n", "\r"] {
        assert_eq!(
            with_file(lines.join(ending)).line("@args last").run().exits_with(0).stdout,
            "[a \"b\", c  d, , \tq\\#, e\\tf, one word,  indented, left open, @args, last]\n"
        );
    }
}

#[test]
fn files_are_expanded_up_to_the_program() {
    let outcome = with_file("java.sql").line("--add-modules @args Probe options").run();
    assert_eq!(outcome.exits_with(0).stdout, "[--add-modules=java.sql]\n");
    assert_eq!(with_file("").line("@args Probe arguments @args @@").run().exits_with(0).stdout, "[@args, @@]\n");
    for (contents, line) in [("@args", "@args"), ("", "@@args")] {
        let outcome = with_file(contents).line(line).run().exits_with(1);
        assert!(outcome.stderr.contains("load main class @args\n"), "{outcome}");
    }
}

#[test]
fn midden_can_be_told_to_expand_no_files() {
    let outcome = with_file("Probe arguments").line("--disable-@files @args").run().exits_with(1);
    assert!(outcome.stderr.contains("load main class @args\n"), "{outcome}");
}

#[test]
fn midden_skips_a_byte_order_mark_and_warns_of_a_word_lost_to_a_comment() {
    let outcome = with_file("\u{feff}-Da=1 -Db=#fff\nProbe properties a b").line("@args").run().exits_with(0);
    assert_eq!(outcome.stdout, "1\nnull\n");
    assert_has(&outcome.stderr, "warning: '-Db=' is ignored");
}

#[test]
fn midden_says_why_a_file_cannot_be_read() {
    for (contents, line, message) in [
        (&b""[..], "@missing", "Error: could not open `missing': No such file"),
        (b"", "@.", "Error: loading: .: Is a directory"),
        (b"-Da=caf\xe9", "@args", "Error: loading: args: …UTF-8"),
        (b"P\0r\0o\0b\0e\0", "@args", "Error: loading: args: …UTF-8"),
    ] {
        assert_has(&with_file(contents).line(line).run().exits_with(1).stderr, message);
    }
}

#[test]
fn three_variables_surround_the_command_line() {
    let outcome = with_file("-Dc=file")
        .env("JAVA_TOOL_OPTIONS", "-Da='x y'")
        .env("JDK_JAVA_OPTIONS", "--add-modules java.sql @args")
        .env("_JAVA_OPTIONS", "-De")
        .line("-Dd Probe options")
        .run()
        .exits_with(0);
    assert_eq!(outcome.stdout, "[-Da=x y, --add-modules=java.sql, -Dc=file, -Dd, -De]\n");
    assert_eq!(
        outcome.stderr,
        "NOTE: Picked up JDK_JAVA_OPTIONS: --add-modules java.sql @args\n\
         Picked up JAVA_TOOL_OPTIONS: -Da='x y'\nPicked up _JAVA_OPTIONS: -De\n"
    );
}

#[test]
fn the_command_lines_class_path_beats_a_tools() {
    let vm = Vm::new().env("JAVA_TOOL_OPTIONS", "-Djava.class.path=missing").arguments(["-cp", &programs()]);
    assert_eq!(vm.line("Probe arguments").run().exits_with(0).stdout, "[]\n");
}

#[test]
fn a_variable_cannot_choose_the_program() {
    for (name, value, message) in [
        ("JDK_JAVA_OPTIONS", "@args", "Error: Cannot specify main class in environment variable JDK_JAVA_OPTIONS\n"),
        ("JDK_JAVA_OPTIONS", "-jar a", "Error: Option -jar is not allowed in environment variable JDK_JAVA_OPTIONS\n"),
        ("JDK_JAVA_OPTIONS", "'-Da", "Error: Unmatched quote in environment variable JDK_JAVA_OPTIONS\n"),
        ("JAVA_TOOL_OPTIONS", "'-Da", "Unmatched quote in JAVA_TOOL_OPTIONS\n"),
        ("JAVA_TOOL_OPTIONS", "-cp .", "Unrecognized option: -cp\n"),
    ] {
        assert_has(&with_file("Probe").env(name, value).line("Probe arguments").run().exits_with(1).stderr, message);
    }
}
