//! Leaving a call from anywhere above it: `setjmp` and `longjmp`, less the part that Rust cannot express, since
//! [`escapable`] returns only once.

use std::arch::naked_asm;
use std::cell::Cell;

/// Runs `body`, or as much of it as comes before an [`escape`]; the result is then `None`. Meanwhile `point` holds what
/// `escape` needs: the stack pointer at which the registers that a callee must keep are saved.
#[inline]
pub fn escapable<T, F: FnMut() -> T>(point: &Cell<usize>, body: F) -> Option<T> {
    extern "C" fn run<T, F: FnMut() -> T>(call: *mut ()) {
        // SAFETY: it is the pair below, which nothing else borrows.
        let (body, result) = unsafe { &mut *call.cast::<(F, Option<T>)>() };
        *result = Some(body());
    }
    let mut call = (body, None::<T>);
    // SAFETY: `run` takes this pair, and the cell outlasts the call.
    unsafe { enter((&raw mut call).cast(), run::<T, F>, point.as_ptr()) };
    point.set(0);
    call.1
}

/// Returns from the call of [`escapable`] that set `point`.
///
/// # Safety
/// That call is this thread's, and no frame above it holds a lock or owns anything with a destructor.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn escape(point: usize) -> ! {
    naked_asm!("mov rsp, rdi", "jmp {leave}", leave = sym leave)
}

/// For a signal handler, which escapes by making this the instruction pointer, and the point the stack pointer.
pub fn landing() -> usize {
    leave as *const () as usize
}

#[unsafe(naked)]
unsafe extern "C" fn enter(argument: *mut (), function: extern "C" fn(*mut ()), point: *mut usize) {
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
