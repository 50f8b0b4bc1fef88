//! The stack that the operating system gives a thread, which holds the frames of Rust, C and compiled code.

use std::mem::MaybeUninit;
use std::ptr;

/// An address in the caller's frame.
pub(super) fn pointer() -> usize {
    let local = 0u8;
    ptr::from_ref(std::hint::black_box(&local)) as usize
}

/// Keeps transparent huge pages off the calling thread's stack, as Linux does by itself from 6.7 on. Where they are
/// `always` on, a thread that uses a few kilobytes of it would cost two megabytes.
pub(super) fn avoid_huge_pages() {
    /// More than the frames of the calls below, and a multiple of the page size.
    const MARGIN: usize = 16 << 10;

    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once they are initialised. The first advice changes no contents. The second
    // zeroes a part of this thread's stack that is below every frame.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        libc::madvise(low, size, libc::MADV_NOHUGEPAGE);
        // Starting the thread touched the top of the stack, which may have brought in a huge page already.
        let unused = (pointer() - low.addr()).saturating_sub(MARGIN);
        libc::madvise(low, unused - unused % MARGIN, libc::MADV_DONTNEED);
    }
}
