//! What the VM makes of the limits and the signal mask that it inherits, and what its threads cost.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{mem, ptr};

use crate::support::Vm;
use crate::{assert_has, programs};

/// The text of a file of the VM's own, read while it has so many idle threads.
fn own_file(vm: Vm, threads: usize, file: &str) -> String {
    let line = format!("Surroundings threads {threads} /proc/self/{file}");
    vm.arguments(["-cp", &programs()]).line(&line).run().exits_with(0).stdout
}

fn kilobytes(text: &str, key: &str) -> usize {
    let value = text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    value.trim().trim_end_matches(" kB").parse().unwrap()
}

#[test]
fn the_soft_limit_of_open_files_is_raised() {
    let limits = own_file(Vm::limited("-Sn", 100), 0, "limits");
    let mut files = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap().split_whitespace();
    assert_eq!(files.next(), files.next());
}

#[test]
fn many_threads_start_under_a_limit_on_data() {
    assert_has(&own_file(Vm::limited("-d", 1_500_000), 200, "status"), "Threads:\t2#\n");
}

#[test]
fn midden_maps_little_more_than_its_stacks_for_a_thread() {
    let [few, many] = [100, 200].map(|threads| kilobytes(&own_file(Vm::new(), threads, "status"), "VmData:"));
    assert!((many - few) / 100 < 3 << 10, "{few} kB, then {many} kB");
}

#[test]
fn midden_keeps_huge_pages_off_both_stacks_of_a_thread() {
    if !Path::new("/sys/kernel/mm/transparent_hugepage").exists() {
        return;
    }
    let maps = own_file(Vm::new().line("-Xss8m"), 20, "smaps");
    // A mapping's flags are its last line.
    let (mut size, mut without_huge_pages) = (0, 0);
    for line in maps.lines() {
        if line.starts_with("Size:") {
            size = kilobytes(line, "Size:");
        } else if line.starts_with("VmFlags:") && line.contains(" nh") {
            without_huge_pages += size;
        }
    }
    assert!(without_huge_pages >= 20 * 2 * (8 << 10), "{without_huge_pages} kB");
}

#[test]
fn signals_that_the_parent_blocked_still_run_the_shutdown_hooks() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        let mut command = Command::new(Vm::executable());
        // SAFETY: these calls may follow a fork, and write only to the set, for which all zeros is a value.
        unsafe {
            command.pre_exec(move || {
                let mut all = mem::zeroed();
                libc::sigfillset(&mut all);
                libc::sigprocmask(libc::SIG_BLOCK, &all, ptr::null_mut());
                // It is ignored if the tests run in the background.
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            })
        };
        let vm = Vm::of(command.into()).arguments(["-cp", &programs()]);
        assert_eq!(
            vm.line(&format!("Surroundings terminate {signal}")).run().exits_with(128 + signal).stdout,
            "hook\n"
        );
    }
}
