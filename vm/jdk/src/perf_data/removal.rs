//! Removing the counters' file as the process ends, whether by `exit`, which native code may call too, or by `abort`,
//! which is how every fatal error ends.

use std::ffi::c_int;
use std::sync::OnceLock;

use super::file::CounterFile;

static FILE: OnceLock<CounterFile> = OnceLock::new();

/// Keeps the file for as long as the process lasts.
pub(super) fn until_exit(file: CounterFile) -> &'static CounterFile {
    let file = FILE.get_or_init(|| file);
    // SAFETY: both functions can run at any moment, and all zeros is an action with an empty mask.
    unsafe {
        libc::atexit(remove);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_abort as *const () as usize;
        action.sa_flags = libc::SA_RESETHAND;
        libc::sigaction(libc::SIGABRT, &action, std::ptr::null_mut());
    }
    file
}

extern "C" fn remove() {
    FILE.get().into_iter().for_each(CounterFile::remove);
}

extern "C" fn on_abort(signal: c_int) {
    remove();
    // SAFETY: `raise` may be called in a handler. The action is the default again, so this ends the process.
    unsafe { libc::raise(signal) };
}
