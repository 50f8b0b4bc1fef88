//! A thread's activations as the program sees them, whether they are frame records or inlined in compiled frames.

use std::fmt;
use std::iter::Peekable;

use midden_classfile::BasicType;
use midden_gc::{Root, Slot};
use rustc_hash::FxHashMap;

use super::{Frame, Thread, ThreadState};
use crate::compiled::{CompiledFrame, FrameAnchor, Position};
use crate::{Handle, Method, Object};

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

    /// What a stack trace has in parentheses.
    pub fn place(self) -> String {
        match (self.method.holder.source_file(), self.line()) {
            _ if self.method.is_native() => "Native Method".to_owned(),
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (Some(file), None) => file.to_string(),
            (None, _) => "Unknown Source".to_owned(),
        }
    }
}

impl fmt::Display for StackFrame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}({})", self.method.holder.java_name(), self.method.name, self.place())
    }
}

/// One call of a method that has not yet returned.
#[derive(Clone, Copy)]
pub(super) enum Activation<'a> {
    Recorded(&'a Frame),
    Compiled(CompiledFrame, Position),
}

impl Activation<'_> {
    pub fn method(self) -> &'static Method {
        match self {
            Self::Recorded(frame) => frame.method,
            Self::Compiled(_, position) => position.method,
        }
    }

    /// The index of its instruction, if the method has any.
    pub fn index(self) -> Option<u32> {
        match self {
            Self::Recorded(frame) => frame.method.code().map(|code| code.index_of(frame.pc) as u32),
            Self::Compiled(_, position) => Some(position.index),
        }
    }

    /// The object in a register, if it holds one. Compiled code has only those that are
    /// [watched](Method::watched_registers).
    pub fn reference(self, asker: &Thread, register: usize) -> Option<Handle> {
        let slot = match self {
            Self::Recorded(&Frame { method, pc, registers }) => {
                let is_reference = match method.code() {
                    Some(code) => code.holds_reference(method, code.index_of(pc) as u32, register),
                    None => method.argument_registers().any(|argument| argument == (register, BasicType::Reference)),
                };
                if !is_reference {
                    return None;
                }
                // SAFETY: the register is in the frame and holds a reference, which the collector keeps current.
                unsafe { Slot::from_ptr(registers.add(register).cast()) }
            }
            Self::Compiled(frame, position) => frame.watched(position, register)?,
        };
        asker.object_in(slot).map(Object::handle)
    }
}

/// A walk of a stack, from the innermost activation.
struct Walk<'a, Anchors: Iterator<Item = &'a FrameAnchor>> {
    records: &'a [Frame],
    anchors: Peekable<Anchors>,
    /// The next of a run of compiled frames, and its next activation.
    compiled: Option<(CompiledFrame, Option<Position>)>,
}

impl<'a, Anchors: Iterator<Item = &'a FrameAnchor>> Iterator for Walk<'a, Anchors> {
    type Item = Activation<'a>;

    #[inline]
    fn next(&mut self) -> Option<Activation<'a>> {
        let entering = |frame: CompiledFrame| (frame, frame.innermost());
        loop {
            match self.compiled {
                Some((frame, Some(position))) => {
                    self.compiled = Some((frame, frame.caller_position(position)));
                    return Some(Activation::Compiled(frame, position));
                }
                Some((frame, None)) => self.compiled = frame.caller().map(entering),
                None => {
                    // Compiled code is entered only in place of a record, so every run of it has one under it.
                    let (record, older) = self.records.split_first()?;
                    if let Some(anchor) = self.anchors.next_if(|anchor| anchor.records == record) {
                        self.compiled = anchor.innermost().map(entering);
                        continue;
                    }
                    self.records = older;
                    if !record.is_handed_over() {
                        return Some(Activation::Recorded(record));
                    }
                }
            }
        }
    }
}

impl ThreadState {
    /// Innermost first. The thread is the caller, or is stopped.
    pub(super) fn activations(&self) -> impl Iterator<Item = Activation<'_>> {
        Walk { records: self.stack.frames(), anchors: self.linkage.anchors().peekable(), compiled: None }
    }

    /// The frames, innermost first, hidden ones included. The thread is the caller, or is stopped.
    pub fn frames(&self) -> impl Iterator<Item = StackFrame> + '_ {
        self.activations().map(|activation| match activation {
            Activation::Compiled(_, position) => position.frame(),
            Activation::Recorded(&Frame { method, pc, .. }) => {
                StackFrame { method, bci: method.code().map_or(0, |code| code.bci_of(code.index_of(pc) as u32)) }
            }
        })
    }

    /// Visits the slot of each root, with the depth among [`frames`](Self::frames) of the one that it is in, if any.
    /// What inlined methods hold counts as their caller's. The thread is stopped.
    pub(crate) fn each_root_by_frame(&self, mut visit: impl FnMut(Slot, Option<usize>)) {
        let (mut recorded, mut compiled) = (Vec::new(), FxHashMap::default());
        for (depth, activation) in self.activations().enumerate() {
            match activation {
                Activation::Recorded(frame) => {
                    recorded
                        .push((frame.registers..frame.registers.wrapping_add(frame.method.register_count()), depth));
                }
                Activation::Compiled(frame, Position { caller: None, .. }) => frame.each_root(&mut |root| {
                    if let Root::Slot(slot) = root {
                        compiled.insert(slot, depth);
                    }
                }),
                Activation::Compiled(..) => {}
            }
        }
        self.each_root(&mut |root| {
            let Root::Slot(slot) = root else { return };
            // Registers that two frames share are the callee's, which comes first and starts higher.
            let address = slot.as_ptr().cast();
            let record = recorded.get(recorded.partition_point(|(registers, _)| registers.start > address));
            let record = record.filter(|(registers, _)| registers.contains(&address)).map(|(_, depth)| depth);
            visit(slot, record.or(compiled.get(&slot)).copied());
        });
    }
}

impl Thread {
    /// The object in a [watched](Method::watched_registers) local variable of the frame at `depth`, the innermost
    /// being 0; `None` if it holds no object.
    pub fn local_reference(&self, depth: usize, local: usize) -> Option<Handle> {
        self.activations().nth(depth)?.reference(self, local)
    }
}

impl Method {
    /// The register of a [privileged call](Self::is_privileged_call)'s `context`, which the method keeps live.
    pub const PRIVILEGED_CONTEXT: usize = 1;
    /// The same for its `caller`.
    pub const PRIVILEGED_CALLER: usize = 2;

    /// Whether it is `AccessController.executePrivileged(action, context, caller)`.
    pub fn is_privileged_call(&self) -> bool {
        self.name == "executePrivileged" && self.holder.name == "java/security/AccessController"
    }

    /// The registers that others may ask a frame for while it is at an instruction: those of the objects that it has
    /// locked, and the arguments that access control looks for on the stack.
    pub fn watched_registers(&self, index: u32) -> Vec<usize> {
        match self.code() {
            Some(_) if self.is_privileged_call() => vec![Self::PRIVILEGED_CONTEXT, Self::PRIVILEGED_CALLER],
            Some(code) => code.lock_registers(self, index),
            None => Vec::new(),
        }
    }
}
