//! Turns a panic, or a fault in the VM or in native code, into a fatal error with a report, and runs `OnError`'s commands.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io::{Write, stdout};

use midden_runtime::compiled::layout::NULL_PAGE;
use midden_runtime::{fatal, report_panic};
use parking_lot::ReentrantMutex;

use crate::arch::faults;
use crate::error_commands;
use crate::settings::installed_settings;

const FAULTS: [(c_int, &str); 4] =
    [(libc::SIGSEGV, "SIGSEGV"), (libc::SIGBUS, "SIGBUS"), (libc::SIGILL, "SIGILL"), (libc::SIGFPE, "SIGFPE")];

/// Whether `OnError`'s commands have begun. The thread that runs them keeps the lock until it has aborted the process, so
/// that no other ends the process under them. It is reentrant because that thread may fail again.
static COMMANDS: ReentrantMutex<Cell<bool>> = ReentrantMutex::new(Cell::new(false));

pub(crate) fn report_crashes() {
    std::panic::set_hook(Box::new(report_panic));
    for (signal, _) in FAULTS {
        // SAFETY: all zeroes is an action with no flags and an empty mask, and the handler has SA_SIGINFO's signature.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_fault as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            for (blocked, _) in FAULTS {
                libc::sigaddset(&mut action.sa_mask, blocked);
            }
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// The last step of a fatal error.
pub(crate) fn run_error_commands() {
    let Some(commands) = installed_settings().and_then(|it| it.controls.error_commands().on_error.as_ref()) else {
        return;
    };
    // A command, such as a debugger, may take any time; and the report, which the alarm guards, has been made.
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(0) };
    let have_begun = COMMANDS.lock();
    if !have_begun.replace(true) {
        _ = writeln!(stdout(), "#");
        error_commands::run("OnError", commands, " ...");
    }
    std::mem::forget(have_begun);
}

/// Never returns if another thread is running `OnError`'s commands.
pub(crate) fn await_error_commands() {
    drop(COMMANDS.lock());
}

/// The report allocates, which a signal handler should not; but the process is lost anyway, and a second fault ends it,
/// because faults are blocked meanwhile.
extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    /// In case the fault was inside the allocator, whose lock the report would then wait for.
    const SECONDS_TO_REPORT: u32 = 10;
    /// `SEGV_MAPERR`.
    const UNMAPPED: c_int = 1;
    // SAFETY: the kernel passes the fault's description, and the thread's context for the handler to change.
    let (address, code, context) = unsafe { ((*info).si_addr(), (*info).si_code, &mut *context.cast()) };
    let is_survived = match signal {
        // Every heap lies below 32 GB, and only accesses outside it have guards.
        libc::SIGBUS => {
            faults::abandon_guarded(context) || address.addr() >> 35 != 0 && faults::skip_in_compiled_code(context)
        }
        libc::SIGSEGV => code == UNMAPPED && address.addr() < NULL_PAGE && faults::fail_null_check(context),
        _ => false,
    };
    if is_survived {
        return;
    }
    let name = FAULTS.iter().find(|fault| fault.0 == signal).map_or("a signal", |fault| fault.1);
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(SECONDS_TO_REPORT) };
    fatal(format_args!("{name} at address {address:p}"))
}
