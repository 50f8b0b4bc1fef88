//! The crossings between Rust and compiled code, for x86-64.
//!
//! Compiled code keeps its thread's state in r15. It takes arguments in System V's six registers and returns in rax,
//! but preserves no other register. Each stub builds an ordinary frame, so a [`MachineFrame`] chain runs through it.

use std::arch::naked_asm;
use std::mem::offset_of;

use super::frame::{Landing, MachineFrame};
use super::layout::OPERANDS;
use super::{Linkage, services};
use crate::{Method, ThreadState};

const LANDING: usize = offset_of!(ThreadState, linkage) + offset_of!(Linkage, landing);

/// What a service hands back to its stub, in rax and rdx.
#[repr(C)]
pub(super) struct Reply {
    pub result: u64,
    /// Whether to go to the thread's [`Landing`] instead of returning.
    pub unwinds: bool,
}

/// The entry of every method that has no compiled code.
pub(crate) fn interpreter_entry() -> *mut () {
    interpret as *mut ()
}

/// The size of the code that jumps to a stub from anywhere.
pub(super) const THUNK_BYTES: usize = 14;

/// That code, for each [`Stub`](super::Stub) in turn. A copy in the code cache is within reach of a 32-bit call.
pub(super) fn thunks() -> Vec<u8> {
    const JUMP_THROUGH_NEXT_WORD: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];
    let thunk = |stub: *const ()| [&JUMP_THROUGH_NEXT_WORD[..], &stub.addr().to_le_bytes()].concat();
    [thunk(runtime as _), thunk(leaf as _)].concat()
}

/// The displacement that makes the call whose displacement is at `address` go to `target`.
pub(super) fn call_displacement(address: usize, target: usize) -> [u8; 4] {
    let distance = i32::try_from(target.wrapping_sub(address + 4) as isize);
    distance.expect("the code cache is smaller than 2 GB").to_le_bytes()
}

/// Calls compiled code with the thread's first operands as its arguments. An exception that no compiled frame
/// catches comes back here as a return.
///
/// # Safety
/// `code` is an entry of `method`, the arguments are what it expects, and `thread` is the caller's and is running.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_compiled(method: &Method, thread: &ThreadState, code: *const u8) -> u64 {
    naked_asm!(
        "push rbp", "mov rbp, rsp",
        "push rbx", "push r12", "push r13", "push r14", "push r15", "push rax",
        "mov r15, rsi", "mov rax, rdx",
        "mov rsi, [r15 + {operands}]", "mov rdx, [r15 + {operands} + 8]", "mov rcx, [r15 + {operands} + 16]",
        "mov r8, [r15 + {operands} + 24]", "mov r9, [r15 + {operands} + 32]",
        "call rax",
        "pop rcx", "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx",
        "pop rbp", "ret",
        operands = const OPERANDS,
    )
}

/// Has the calling convention of a compiled method, and runs any method in the interpreter.
#[unsafe(naked)]
unsafe extern "C" fn interpret() {
    naked_asm!(
        "push rbp", "mov rbp, rsp",
        "mov [r15 + {operands}], rsi", "mov [r15 + {operands} + 8], rdx", "mov [r15 + {operands} + 16], rcx",
        "mov [r15 + {operands} + 24], r8", "mov [r15 + {operands} + 32], r9",
        "mov rsi, r15", "mov rdx, rbp",
        "call {service}",
        "test dl, dl", "jnz {land}",
        "pop rbp", "ret",
        operands = const OPERANDS,
        service = sym services::interpret,
        land = sym land,
    )
}

/// Goes on in a compiled frame that was frozen. It reserves `size` bytes for the frame, has `fill` write them, and jumps
/// to `code` with `result` as what the frame's call has returned. It comes back as [`call_compiled`] does.
///
/// # Safety
/// As for [`call_compiled`], and `fill` writes a frame that expects to go on at `code`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn resume_compiled(
    fill: &mut &mut dyn FnMut(*mut u64),
    thread: &ThreadState,
    size: usize,
    code: usize,
    result: u64,
) -> u64 {
    extern "C" fn call_fill(fill: &mut &mut dyn FnMut(*mut u64), place: *mut u64) {
        fill(place);
    }
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        ".irp register, rbx, r12, r13, r14, r15, rax",
        "push \\register",
        ".endr",
        "mov r15, rsi",
        "mov rbx, rcx",
        "mov r12, r8",
        "call 2f",
        ".irp register, rcx, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".endr",
        "ret",
        "2: push rbp",
        "mov rbp, rsp",
        "sub rsp, rdx",
        "mov rsi, rsp",
        "call {fill}",
        "mov rax, r12",
        "jmp rbx",
        fill = sym call_fill,
    )
}

/// The part of a stub that saves registers and calls a service. It leaves the service's result in the first operand.
macro_rules! save_and_call {
    ($registers:literal) => {
        concat!(
            "push rbp; mov rbp, rsp\n",
            ".irp register, ",
            $registers,
            "; push \\register; .endr\n",
            "sub rsp, 256\n",
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movaps [rsp + 16 * \\n], xmm\\n; .endr\n",
            "mov rdi, r15; mov rsi, rbp; call {service}\n",
            "test dl, dl; jnz {land}\n",
            "mov [r15 + {operands}], rax\n",
        )
    };
}

/// The rest of it. The registers are listed in the opposite order.
macro_rules! restore_and_return {
    ($registers:literal) => {
        concat!(
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movaps xmm\\n, [rsp + 16 * \\n]; .endr\n",
            "add rsp, 256\n",
            ".irp register, ",
            $registers,
            "; pop \\register; .endr\n",
            "pop rbp; ret\n",
        )
    };
}

/// What [`runtime`] has under its frame pointer.
pub(super) const SAVED_BYTES: usize = 14 * 8 + 256;

/// Does the action of the call site that it returns to. It saves even the registers that Rust would, so that its frame has
/// all of them if that is frozen.
#[unsafe(naked)]
unsafe extern "C" fn runtime() {
    naked_asm!(
        save_and_call!("rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r11, rbx, r12, r13, r14"),
        "jmp {leave}",
        operands = const OPERANDS,
        service = sym services::serve,
        land = sym land,
        leave = sym leave_stub,
    )
}

/// The end of [`runtime`]. It is jumped to, and never called.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn leave_stub() {
    naked_asm!(restore_and_return!("r14, r13, r12, rbx, r11, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax"))
}

/// Calls a leaf, which needs neither its site nor the stack.
#[unsafe(naked)]
unsafe extern "C" fn leaf() {
    naked_asm!(
        save_and_call!("rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, r11"),
        restore_and_return!("r11, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax"),
        operands = const OPERANDS,
        service = sym services::leaf,
        land = sym land,
    )
}

/// Drops the frames above the thread's [`Landing`], and goes on there. None of them is Rust's.
#[unsafe(naked)]
unsafe extern "C" fn land() {
    naked_asm!(
        "mov rbp, [r15 + {frame}]", "mov rsp, [r15 + {stack}]", "jmp [r15 + {code}]",
        frame = const LANDING + offset_of!(Landing, frame),
        stack = const LANDING + offset_of!(Landing, stack_pointer),
        code = const LANDING + offset_of!(Landing, code),
    )
}

const _: () = assert!(size_of::<MachineFrame>() == 16, "a call pushes the return address, and its callee rbp");
