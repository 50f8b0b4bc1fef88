//! C functions that are made at run time. Each passes a pointer of its own, and its arguments, to a Rust function.

use std::arch::naked_asm;

use parking_lot::Mutex;

use super::Incoming;

pub(crate) type Receiver = unsafe extern "C" fn(data: *mut (), call: &mut Incoming);

/// All have the same code, which finds the rest by its own address.
#[repr(C)]
struct Thunk {
    code: [u8; 16],
    entry: unsafe extern "C" fn(),
    receiver: Receiver,
    data: *mut (),
    _padding: [usize; 3],
}

/// `lea r10, [rip - 7]`, `jmp [r10 + 16]`, and breakpoints.
const CODE: [u8; 16] = [0x4c, 0x8d, 0x15, 0xf9, 0xff, 0xff, 0xff, 0x41, 0xff, 0x62, 0x10, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc];
const BLOCK_BYTES: usize = 16 << 10;

/// The addresses of those that are not in use. Their memory is never unmapped.
static FREE: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// The address of a new function; `None` if there is no memory.
pub(crate) fn new(receiver: Receiver, data: *mut ()) -> Option<usize> {
    let mut free = FREE.lock();
    if free.is_empty() {
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping replaces nothing.
        let block = unsafe { libc::mmap(std::ptr::null_mut(), BLOCK_BYTES, access, kind, -1, 0) };
        if block == libc::MAP_FAILED {
            return None;
        }
        free.extend((block as usize..block as usize + BLOCK_BYTES).step_by(size_of::<Thunk>()));
    }
    let address = free.pop()?;
    // SAFETY: the place is mapped and aligned, and nothing runs there.
    unsafe { (address as *mut Thunk).write(Thunk { code: CODE, entry, receiver, data, _padding: [0; 3] }) };
    Some(address)
}

/// Gives back its pointer.
///
/// # Safety
/// The address came from [`new`], is freed once, and is not called again.
pub(crate) unsafe fn free(address: usize) -> *mut () {
    // SAFETY: the caller's promise.
    let data = unsafe { (*(address as *const Thunk)).data };
    FREE.lock().push(address);
    data
}

/// Has its thunk in r10. It builds an [`Incoming`] on the stack.
#[unsafe(naked)]
unsafe extern "C" fn entry() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 136",
        ".cfi_adjust_cfa_offset 136",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        r"movq qword ptr [rsp + 48 + 8 * \n], xmm\n",
        ".endr",
        "lea rax, [rsp + 144]",
        "mov [rsp + 120], rax",
        "mov rdi, [r10 + 32]",
        "mov rsi, rsp",
        "call [r10 + 24]",
        "mov rax, [rsp + 112]",
        "mov rdx, [rsp + 16]",
        "movq xmm0, qword ptr [rsp + 48]",
        "movq xmm1, qword ptr [rsp + 56]",
        "add rsp, 136",
        ".cfi_adjust_cfa_offset -136",
        "ret",
        ".cfi_endproc",
    )
}
