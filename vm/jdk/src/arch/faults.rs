//! Surviving SIGBUS, which is what touching a mapped file beyond its end raises, and the SIGSEGV of a null check.
//!
//! Rust's own accesses are [escaped](midden_runtime::escape) from.

use std::cell::Cell;

use iced_x86::{Decoder, DecoderOptions};
use midden_runtime::escape::{escapable, landing};

thread_local! {
    /// The point to escape to; zero outside [`guard`].
    static SAVED: Cell<usize> = const { Cell::new(0) };
}

/// Runs `access`, or as much of it as comes before a bus error; the result is then `None`.
///
/// # Safety
/// `access` may be abandoned wherever it touches memory: it holds no lock, owns nothing with a destructor, and does
/// not call this function.
#[inline]
pub(crate) unsafe fn guard<T, F: Fn() -> T>(access: F) -> Option<T> {
    SAVED.with(|point| escapable(point, &access))
}

/// For the handler of SIGBUS. If the thread is inside [`guard`], that returns when the handler does.
pub(crate) fn abandon_guarded(context: &mut libc::ucontext_t) -> bool {
    let saved = SAVED.get();
    if saved != 0 {
        context.uc_mcontext.gregs[libc::REG_RSP as usize] = saved as i64;
        context.uc_mcontext.gregs[libc::REG_RIP as usize] = landing() as i64;
    }
    saved != 0
}

/// For the same handler. If the thread is in compiled code, it goes on after the access, to a guard that deoptimises.
pub(crate) fn skip_in_compiled_code(context: &mut libc::ucontext_t) -> bool {
    let next = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
    let Some(code) = midden_runtime::compiled::note_fault(*next as usize) else { return false };
    // The decoder allocates, which is safe here: compiled code holds no lock of the allocator.
    *next += Decoder::new(64, code, DecoderOptions::NONE).decode().len() as i64;
    true
}

/// For the handler of SIGSEGV. If the access is an implicit null check, the thread goes on as if a test had failed.
pub(crate) fn fail_null_check(context: &mut libc::ucontext_t) -> bool {
    let next = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
    let Some(failure) = midden_runtime::compiled::null_check_at(*next as usize) else { return false };
    *next = failure as i64;
    true
}
