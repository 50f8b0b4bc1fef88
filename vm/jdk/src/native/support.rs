//! Utilities that the JDK's C libraries take from the VM, though they have nothing to do with Java objects.

use std::ffi::{c_char, c_int};

use libc::FILE;
use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use crate::arch::{VaList, variadic};
use crate::jni;

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, list: *mut VaList) -> c_int;
    fn vfprintf(file: *mut FILE, format: *const c_char, list: *mut VaList) -> c_int;
}

/// `vsnprintf`, except that text which does not fit gives -1.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    list: *mut VaList,
) -> c_int {
    // Callers compute the size by subtraction, and it may have wrapped.
    if size.cast_signed() <= 0 {
        return -1;
    }
    // SAFETY: the caller has the same contract.
    let length = unsafe { vsnprintf(buffer, size, format, list) };
    if usize::try_from(length).is_ok_and(|length| length < size) { length } else { -1 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut FILE, format: *const c_char, list: *mut VaList) -> c_int {
    // SAFETY: the caller has the same contract.
    unsafe { vfprintf(file, format, list) }
}

variadic! {
    #[unsafe(no_mangle)]
    fn jio_snprintf(3, ...) => jio_vsnprintf;
    #[unsafe(no_mangle)]
    fn jio_fprintf(2, ...) => jio_vfprintf;
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> u8 {
    jni::supports_version(version).into()
}

/// A Unix path is already in its native form.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

// A raw monitor is a plain mutex. Its user is in foreign code, so waiting for it holds up no pause.

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(monitor: Option<Box<RawMutex>>) {
    drop(monitor);
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> jni::Status {
    monitor.lock();
    jni::Status::OK
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the caller has entered it.
    unsafe { monitor.unlock() }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    fn print(size: usize) -> (c_int, String) {
        type Snprintf = unsafe extern "C" fn(*mut c_char, usize, *const c_char, ...) -> c_int;
        let mut buffer = [0; 32];
        // SAFETY: that is its C signature, the format matches the arguments, and the tests' sizes fit the buffer.
        unsafe {
            let snprintf = std::mem::transmute::<*const (), Snprintf>(jio_snprintf as *const ());
            let format = c"%s %.1f %d %d %d".as_ptr();
            let length = snprintf(buffer.as_mut_ptr(), size, format, c"a".as_ptr(), 0.5, 1, 2, 3);
            (length, CStr::from_ptr(buffer.as_ptr()).to_string_lossy().into_owned())
        }
    }

    #[test]
    fn text_that_does_not_fit_is_cut_and_reported() {
        assert_eq!(print(12), (11, "a 0.5 1 2 3".to_owned()));
        assert_eq!(print(11), (-1, "a 0.5 1 2 ".to_owned()));
        assert_eq!(print(0), (-1, String::new()));
    }
}
