//! A thread's Java stack.
//!
//! One mapping holds it. Registers grow up from the low end, and a callee's first registers are the ones in which its
//! caller put the arguments. Frame records grow down from the high end. The stack overflows when the two meet.
//!
//! Every activation of an interpreted, builtin or native method has a record. Compiled frames are on the machine stack.

use std::cell::Cell;
use std::io;

use memmap2::{Advice, MmapMut, MmapOptions};
use midden_classfile::BasicType;
use midden_gc::{Root, Slot};

use super::machine_stack;
use crate::Method;
use crate::compiled::layout::MAX_DEOPT_REGISTERS;
use crate::interpreter::Insn;

/// The record of one activation.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Frame {
    pub method: &'static Method,
    /// The instruction it is executing, saved whenever anything else may look. Null unless it is being interpreted.
    pub pc: *const Insn,
    pub registers: *mut u64,
}

impl Frame {
    /// Whether compiled code has taken the activation over, so that the record only keeps its place.
    pub fn is_handed_over(&self) -> bool {
        self.pc.is_null() && self.method.code().is_some()
    }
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

impl Stack {
    pub fn new(size: usize) -> io::Result<Self> {
        let size = size.next_multiple_of(align_of::<Frame>()) + MAX_DEOPT_REGISTERS * size_of::<u64>();
        let mut memory = MmapOptions::new().len(size).no_reserve_swap().map_anon()?;
        // Only a few pages at each end are ever touched. A kernel that has no huge pages refuses the advice.
        _ = memory.advise(Advice::NoHugePage);
        let range = memory.as_mut_ptr_range();
        let (first_register, end) = (range.start.cast(), range.end.cast());
        Ok(Self { _memory: memory, first_register, end, top: Cell::new(end), machine_limit: Cell::new(0) })
    }

    /// Allows the machine stack to grow by `usable` bytes from where the caller is.
    pub fn limit_machine_stack(&self, usable: usize) {
        self.machine_limit.set(machine_stack::pointer().saturating_sub(usable));
    }

    pub fn machine_limit(&self) -> usize {
        self.machine_limit.get()
    }

    pub fn is_machine_stack_exhausted(&self) -> bool {
        machine_stack::pointer() < self.machine_limit.get()
    }

    /// The frames, innermost first.
    pub fn frames(&self) -> &[Frame] {
        let top = self.top.get();
        // SAFETY: the records from `top` to `end` are initialised, and callers push and pop only above them.
        unsafe { std::slice::from_raw_parts(top, self.end.offset_from_unsigned(top)) }
    }

    /// The first register that no frame uses.
    pub fn free_registers(&self) -> *mut u64 {
        let past = |frame: &Frame| frame.registers.wrapping_add(frame.method.register_count());
        self.frames().first().map_or(self.first_register, past)
    }

    /// Whether one more frame fits, with `count` registers that begin at `registers`, and leaves room for the frames
    /// of a deoptimisation, which cannot fail.
    #[inline(always)]
    pub fn has_room(&self, registers: *mut u64, count: usize) -> bool {
        registers.wrapping_add(count + MAX_DEOPT_REGISTERS).cast() <= self.top.get().wrapping_sub(1)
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
                Some(_) if frame.is_handed_over() => {}
                Some(code) => code.each_reference(frame.method, code.index_of(frame.pc), visit_register),
                None => {
                    let references = frame.method.argument_registers().filter(|&(_, ty)| ty == BasicType::Reference);
                    for (index, _) in references {
                        visit_register(index);
                    }
                }
            }
            callee_registers = frame.registers;
        }
    }
}
