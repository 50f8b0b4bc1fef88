//! A thread's Java stack.
//!
//! One mapping holds it. Registers grow up from the low end, and a callee's first registers are the ones in which its
//! caller put the arguments. Frame records grow down from the high end. The stack overflows when the two meet.
//!
//! Every activation has a record, whoever runs it, so traces, security checks and the collector walk one array and
//! never the machine stack.

use std::cell::Cell;
use std::{fmt, io};

use memmap2::{MmapMut, MmapOptions};
use midden_classfile::BasicType;
use midden_gc::{Root, Slot};

use super::ThreadState;
use crate::Method;
use crate::interpreter::Insn;

/// The record of one activation.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Frame {
    pub method: &'static Method,
    /// The instruction it is executing, saved whenever anything else may look. Null if the method is native.
    pub pc: *const Insn,
    pub registers: *mut u64,
}

pub(crate) struct Stack {
    _memory: MmapMut,
    first_register: *mut u64,
    /// One past the outermost frame.
    end: *mut Frame,
    /// The innermost frame; `end` if there is none.
    pub top: Cell<*mut Frame>,
    /// The address below which the machine stack is too deep to call Java from.
    machine_limit: Cell<usize>,
}

fn machine_stack_address() -> usize {
    let local = 0u8;
    std::ptr::from_ref(std::hint::black_box(&local)) as usize
}

impl Stack {
    pub fn new(size: usize) -> io::Result<Self> {
        let size = size.next_multiple_of(align_of::<Frame>());
        let mut memory = MmapOptions::new().len(size).no_reserve_swap().map_anon()?;
        let range = memory.as_mut_ptr_range();
        let (first_register, end) = (range.start.cast(), range.end.cast());
        Ok(Self { _memory: memory, first_register, end, top: Cell::new(end), machine_limit: Cell::new(0) })
    }

    /// Allows the machine stack to grow by `usable` bytes from where the caller is.
    pub fn limit_machine_stack(&self, usable: usize) {
        self.machine_limit.set(machine_stack_address().saturating_sub(usable));
    }

    pub fn is_machine_stack_exhausted(&self) -> bool {
        machine_stack_address() < self.machine_limit.get()
    }

    /// The frames, innermost first.
    pub(super) fn frames(&self) -> &[Frame] {
        let top = self.top.get();
        // SAFETY: the records from `top` to `end` are initialised, and callers push and pop only above them.
        unsafe { std::slice::from_raw_parts(top, self.end.offset_from_unsigned(top)) }
    }

    /// The first register that no frame uses.
    pub fn free_registers(&self) -> *mut u64 {
        let past = |frame: &Frame| frame.registers.wrapping_add(frame.method.register_count());
        self.frames().first().map_or(self.first_register, past)
    }

    /// Whether one more frame fits, with `count` registers that begin at `registers`.
    #[inline(always)]
    pub fn has_room(&self, registers: *mut u64, count: usize) -> bool {
        registers.wrapping_add(count).cast() <= self.top.get().wrapping_sub(1)
    }

    /// # Safety
    /// The stack [has room](Self::has_room) for the frame, and its arguments are in its registers.
    #[inline(always)]
    pub unsafe fn push(&self, frame: Frame) {
        // SAFETY: the caller's promise.
        unsafe {
            let top = self.top.get().sub(1);
            top.write(frame);
            self.top.set(top);
        }
    }

    /// # Safety
    /// There is a frame.
    #[inline(always)]
    pub unsafe fn pop(&self) {
        // SAFETY: the caller's promise.
        self.top.set(unsafe { self.top.get().add(1) });
    }

    pub fn each_root(&self, visit: &mut dyn FnMut(Root)) {
        // From here up, registers belong to the callee, which may have reused its arguments for something else.
        let mut callee_registers = self.end.cast::<u64>();
        for frame in self.frames() {
            if frame.method.holder.is_unloadable() {
                visit(Root::Shape(frame.method.holder.shape()));
            }
            let mut visit_register = |index: usize| {
                let register = frame.registers.wrapping_add(index);
                if register < callee_registers {
                    // SAFETY: the reference map or the descriptor says that its low half holds a reference.
                    visit(Root::Slot(unsafe { Slot::from_ptr(register.cast()) }));
                }
            };
            match frame.method.code() {
                Some(code) => code.each_reference(frame.method, frame.pc, visit_register),
                None => {
                    let references = frame.method.argument_registers().filter(|&(_, ty)| ty == BasicType::Reference);
                    references.for_each(|(index, _)| visit_register(index));
                }
            }
            callee_registers = frame.registers;
        }
    }
}

/// A method and a place in it.
#[derive(Clone, Copy)]
pub struct StackFrame {
    /// The method.
    pub method: &'static Method,
    /// The bytecode index; 0 in a native method.
    pub bci: u16,
}

impl StackFrame {
    /// The source line, if the class file has it.
    pub fn line(self) -> Option<u16> {
        self.method.bytecode().ok()??.line_at(&self.method.holder.file.pool, self.bci)
    }
}

impl fmt::Display for StackFrame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.method.holder.java_name(), self.method.name)?;
        match (self.method.holder.source_file(), self.line()) {
            _ if self.method.is_native() => write!(formatter, "(Native Method)"),
            (Some(file), Some(line)) => write!(formatter, "({file}:{line})"),
            (Some(file), None) => write!(formatter, "({file})"),
            (None, _) => write!(formatter, "(Unknown Source)"),
        }
    }
}

impl ThreadState {
    /// The frames, innermost first, hidden ones included. The thread is the caller, or is stopped.
    pub fn frames(&self) -> impl Iterator<Item = StackFrame> + '_ {
        self.stack.frames().iter().map(|frame| StackFrame {
            method: frame.method,
            bci: frame.method.code().map_or(0, |code| code.bci_at(frame.pc)),
        })
    }
}

impl crate::Thread {
    /// The object in a local variable of the frame at `depth`, the innermost being 0; `None` if it holds no object.
    pub fn local_reference(&self, depth: usize, local: usize) -> Option<crate::Handle> {
        let frame = self.stack.frames().get(depth)?;
        let mut is_reference = false;
        frame.method.code()?.each_reference(frame.method, frame.pc, |register| is_reference |= register == local);
        // SAFETY: the reference map has the register, so it is in the frame, and the collector keeps it current.
        let object = is_reference.then(|| unsafe { self.object_from_bits(*frame.registers.add(local)) })?;
        object.map(crate::Object::handle)
    }
}
