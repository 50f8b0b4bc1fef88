//! Ending the process, with the reports that are due.

use midden_runtime::{Thread, vm};
use parking_lot::Mutex;

use crate::{AtExit, crash};

static AT_EXIT: Mutex<Option<AtExit>> = Mutex::new(None);

pub(crate) fn set_last_reports(reports: AtExit) {
    *AT_EXIT.lock() = Some(reports);
}

/// Ends the process. The caller is running in the VM, so no collection is under way while the last reports are made.
pub(crate) fn exit(thread: &Thread, status: i32) -> ! {
    // It stops the world, which a thread that is waiting for the lock below would never let it do.
    vm().heap.finish_lifetimes();
    // A second thread to get here waits for the first to end the process.
    let mut at_exit = AT_EXIT.lock();
    vm().heap.shut_down();
    if let Some(report) = at_exit.take() {
        report(&vm().metadata_by_loader(thread));
    }
    crash::await_error_commands();
    std::process::exit(status)
}
