//! Running out of things, and fatal errors.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use crate::support::Vm;
use crate::{assert_has, programs, run};

#[test]
fn a_full_heap_can_end_the_process() {
    assert_eq!(run("-Xmx16m Probe exhaust").exits_with(0).stdout, "caught\n");
    let printed = run("-Xmx16m -XX:+ExitOnOutOfMemoryError Probe exhaust").exits_with(3).stdout;
    assert_eq!(printed, "Terminating due to java.lang.OutOfMemoryError: Java heap space\n");
}

#[test]
fn a_full_heap_that_is_never_collected_ends_the_process_by_default() {
    let epsilon = "-Xmx16m -XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC -Xlog:disable";
    let printed = run(&format!("{epsilon} Flagged exhaust-together")).exits_with(3).stdout;
    assert_eq!(printed, "Terminating due to java.lang.OutOfMemoryError: Java heap space\n");
    assert_eq!(run(&format!("{epsilon} -XX:-ExitOnOutOfMemoryError Probe exhaust")).exits_with(0).stdout, "caught\n");
}

#[test]
fn midden_runs_the_commands_for_a_full_heap_once_while_other_threads_wait() {
    let commands = "sleep 0.2; false;test %p = $PPID && echo 100%%";
    let outcome = run(&format!("-Xmx16m '-XX:OnOutOfMemoryError={commands}' Flagged exhaust-together")).exits_with(0);
    let expected = format!(
        "#\n# java.lang.OutOfMemoryError: Java heap space\n# -XX:OnOutOfMemoryError=\"{commands}\"\n\
         #   Executing /bin/sh -c \"sleep 0.2\"...\n#   Executing /bin/sh -c \"false\"...\n\
         #   Executing /bin/sh -c \"test "
    );
    assert!(outcome.stdout.starts_with(&expected), "{outcome}");
    assert!(outcome.stdout.ends_with("echo 100%\"...\n100%\ncaught\ncaught\ncaught\ncaught\n"), "{outcome}");
    assert_eq!(outcome.stdout.matches("Executing").count(), 3, "{outcome}");
}

#[test]
fn midden_dumps_then_runs_commands_then_crashes() {
    let outcome = run("-Xmx16m -XX:+ExitOnOutOfMemoryError -XX:+CrashOnOutOfMemoryError '-XX:OnError=echo last' \
                       '-XX:OnOutOfMemoryError=ls *.hprof' -XX:+HeapDumpOnOutOfMemoryError Probe exhaust");
    assert_eq!(outcome.status.signal(), Some(6), "{outcome}");
    assert_has(
        &outcome.stdout,
        "Heap dump file created …\njava_pid#.hprof\nAborting due to java.lang.OutOfMemoryError: Java heap space\n…\nlast\n",
    );
    assert_has(&outcome.stderr, "OutOfMemory encountered: Java heap space\nJava stack:\n\tat Probe.main(");
}

#[test]
fn a_crash_runs_the_commands_for_an_error() {
    let outcome = run("'-XX:OnError=echo %p > process;echo $PPID > parent' Probe crash");
    assert_eq!(outcome.status.signal(), Some(6), "{outcome}");
    assert_has(&outcome.stdout, " -XX:OnError=\"echo %p > process;…Executing /bin/sh -c \"echo # > process\" ...\n");
    assert_eq!(outcome.file("process"), outcome.file("parent"));
}

#[test]
fn a_closed_stdout_does_not_change_the_status() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(Vm::executable());
    command.args(["-cp", &programs(), "-Xmx16m", "-XX:+ExitOnOutOfMemoryError", "Probe", "exhaust"]);
    assert_eq!(command.stdout(writer).status().unwrap().code(), Some(3));
}

#[test]
fn a_thread_that_cannot_start_is_an_out_of_memory_error() {
    let limited = Vm::with_address_space(64 << 30).arguments(["-cp", &programs()]);
    assert_has(
        &limited.line("-Xmx16m Probe threads").run().exits_with(0).stdout,
        "unable to create native thread: possibly out of memory or process/resource limits reached in start0",
    );
}

#[test]
fn midden_reports_a_fatal_error_with_the_stack_flags_and_collections() {
    let outcome = run("-Xmx16m Probe crash");
    assert_eq!(outcome.status.signal(), Some(6), "{outcome}");
    assert_has(
        &outcome.stderr,
        "Fatal error in Midden: SIGSEGV at address 0x8\nJava stack:\n…\tat Probe.main(Probe.java:#)\n\
         Flags: -Xmx16m\nLast collections:\n…Pause Full (System.gc())",
    );
}
