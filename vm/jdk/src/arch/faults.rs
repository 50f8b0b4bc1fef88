//! Surviving SIGBUS, which is what touching a mapped file beyond its end raises, and the SIGSEGV of a null check.
//!
//! For Rust's own accesses this is `setjmp` and `longjmp`, less the part that Rust cannot express: [`guard`] returns only once. It saves the
//! registers that a callee must keep, and the signal handler has the thread resume where they are restored.

use std::arch::naked_asm;
use std::cell::Cell;

use iced_x86::{Decoder, DecoderOptions};

thread_local! {
    /// The stack pointer at which [`leave`] finds the saved registers; zero outside [`guard`].
    static SAVED: Cell<usize> = const { Cell::new(0) };
}

/// Runs `access`, or as much of it as comes before a bus error; the result is then `None`.
///
/// # Safety
/// `access` may be abandoned wherever it touches memory: it holds no lock, owns nothing with a destructor, and does
/// not call this function.
#[inline]
pub(crate) unsafe fn guard<T, F: Fn() -> T>(access: F) -> Option<T> {
    extern "C" fn run<T, F: Fn() -> T>(call: *mut ()) {
        // SAFETY: it is the pair below, which nothing else borrows.
        let (access, result) = unsafe { &mut *call.cast::<(F, Option<T>)>() };
        *result = Some(access());
    }
    let mut call = (access, None::<T>);
    // SAFETY: `run` takes this pair, and the cell lasts as long as the thread.
    unsafe { enter((&raw mut call).cast(), run::<T, F>, SAVED.with(Cell::as_ptr)) };
    SAVED.set(0);
    call.1
}

/// For the handler of SIGBUS. If the thread is inside [`guard`], that returns when the handler does.
pub(crate) fn abandon_guarded(context: &mut libc::ucontext_t) -> bool {
    let saved = SAVED.get();
    if saved != 0 {
        context.uc_mcontext.gregs[libc::REG_RSP as usize] = saved as i64;
        context.uc_mcontext.gregs[libc::REG_RIP as usize] = leave as *const () as i64;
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

#[unsafe(naked)]
unsafe extern "C" fn enter(argument: *mut (), function: extern "C" fn(*mut ()), saved: *mut usize) {
    naked_asm!(
        // The seventh word aligns the stack.
        ".irp register, rbx, rbp, r12, r13, r14, r15, rax",
        r"push \register",
        ".endr",
        "mov [rdx], rsp",
        "call rsi",
        "jmp {leave}",
        leave = sym leave,
    )
}

/// The end of [`enter`]. It is jumped to, and never called.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(".irp register, rax, r15, r14, r13, r12, rbp, rbx", r"pop \register", ".endr", "ret")
}
