//! Removes the socket's file however the process ends: by `exit`, even native code's, by a fatal error, or by a signal
//! that nothing handles. SIGKILL alone gives no chance.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::{io, mem, process};

use parking_lot::Mutex;

use crate::jvm::signals;

/// With the id of the process, since a child that native code forks must leave the file alone.
static FILE: OnceLock<(CString, u32)> = OnceLock::new();
/// Held while the file is made, and for good once the process is exiting.
static MAKING: Mutex<()> = Mutex::new(());

/// Calls `create` to make the file. The path is the same each time.
pub(super) fn make<T>(path: &Path, create: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    if FILE.set((CString::new(path.as_os_str().as_bytes())?, process::id())).is_ok() {
        // SAFETY: both functions may run at any time on any thread, and `on_signal` is async-signal-safe.
        unsafe {
            libc::atexit(on_exit);
            signals::handle_deadly(on_signal);
        }
    }
    let _making = MAKING.lock();
    create(path)
}

fn own_file() -> Option<&'static CString> {
    FILE.get().filter(|(_, maker)| *maker == process::id()).map(|(path, _)| path)
}

extern "C" fn on_exit() {
    if let Some(path) = own_file() {
        mem::forget(MAKING.lock());
        _ = rustix::fs::unlink(path.as_c_str());
    }
}

extern "C" fn on_signal(signal: c_int) {
    if let Some(path) = own_file() {
        _ = rustix::fs::unlink(path.as_c_str());
    }
    // SAFETY: a handler may make both calls. The signal is delivered again, to its default action, as this returns.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
