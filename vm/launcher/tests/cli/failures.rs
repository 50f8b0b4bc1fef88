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
