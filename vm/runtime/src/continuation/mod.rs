//! One-shot delimited continuations (`jdk.internal.vm.Continuation`), of which the library makes virtual threads.
//!
//! A continuation runs on its *carrier's* stacks. To yield, it [freezes](freeze) its frames into a [chunk] in the heap,
//! and [escapes](crate::escape) to the call that entered it. To go on, that call [thaws](thaw) one frame, runs it until
//! it returns, and gives the result to the next. So a switch costs what has run since the last, at any depth.
//!
//! # Invariants
//! - CONT1. A chunk is made of ordinary arrays, and every reference goes in and out through the barriers. No collector
//!   knows of it, and it is no root.
//! - CONT2. A frame that is frozen holds no address of a stack or of a thread, so it can thaw on any carrier.
//! - CONT3. Only the interpreter's and the compiled code's own Rust frames, which own nothing, lie between the frames
//!   that are frozen. Any other calls Java through [`Thread::call`], and *pins* the continuation to its carrier.
//! - CONT4. A chunk keeps alive the classes and the compiled code of its frames.

mod chunk;
mod freeze;
mod monitors;
mod thaw;

use std::cell::Cell;
use std::sync::atomic::AtomicU32;

pub(crate) use chunk::{Chunk, FrozenFrame, copy_image};
use chunk::{TAIL, Top, fields};
pub(crate) use freeze::Piece;
pub use freeze::Pinned;
use midden_gc::{Root, Slot};
pub use monitors::Unmounting;
pub(crate) use monitors::{Sleepers, Unblocker};

use crate::compiled::FrameAnchor;
use crate::escape::escapable;
use crate::known::KnownMethod;
use crate::thread::{Frame, root_slot};
use crate::{Handle, JavaValue, Result, StackFrame, Thread, ThreadState, errors};

static ENTER: KnownMethod =
    KnownMethod::new("jdk/internal/vm/Continuation", "enter", "(Ljdk/internal/vm/Continuation;Z)V");

/// A continuation that is running, and the state of its carrier when it was entered.
pub(crate) struct Mount {
    continuation: Handle,
    /// Whether it is a virtual thread's. Its stack then ends where its carrier's begins.
    pub is_virtual: bool,
    /// The arrays of its chunk, as roots, and how much of them has yet to be thawed.
    words: AtomicU32,
    references: AtomicU32,
    top: Cell<Top>,
    /// The record of the call that entered it.
    pub record: *mut Frame,
    pub anchor: *const FrameAnchor,
    calls_from_rust: u32,
    held_monitors: u32,
    /// The critical sections that the library has open in it.
    pins: Cell<u32>,
    escape_point: Cell<usize>,
    previous: *const Mount,
}

impl Mount {
    /// The frames that lie under those on the carrier's stacks.
    pub fn frozen(&self) -> Chunk {
        Chunk { words: root_slot(&self.words), references: root_slot(&self.references), top: self.top.get() }
    }

    /// The continuation that entered it.
    pub fn previous(&self) -> Option<&Self> {
        // SAFETY: mounts nest, so that one outlasts this.
        unsafe { self.previous.as_ref() }
    }

    #[inline]
    fn adopt(&self, thread: &Thread, chunk: Handle) {
        for (cell, field) in [(&self.words, &fields::WORDS), (&self.references, &fields::REFERENCES)] {
            root_slot(cell).store(field.follow(chunk.get(thread)).map(crate::Object::raw));
        }
        self.top.set(Top::of(chunk.get(thread)));
    }

    pub fn each_root(&self, visit: &mut dyn FnMut(Root)) {
        visit(Root::Slot(root_slot(&self.words)));
        visit(Root::Slot(root_slot(&self.references)));
    }
}

impl ThreadState {
    /// The continuations that it is running, innermost first. The thread is the caller, or is stopped.
    pub(crate) fn mounts(&self) -> impl Iterator<Item = &Mount> {
        // SAFETY: a mount is on the list only while the frame that holds it lasts.
        std::iter::successors(unsafe { self.mount.get().as_ref() }, |mount| mount.previous())
    }

    /// Whether a virtual thread's frames lie on top of its own.
    pub fn is_carrying(&self) -> bool {
        self.mounts().any(|mount| mount.is_virtual)
    }
}

impl Thread {
    /// `Continuation.enterSpecial`, whose record is on top: runs a continuation until it yields or ends.
    #[inline]
    pub fn enter_continuation(&mut self, continuation: Handle, has_begun: bool, is_virtual: bool) -> Result<()> {
        let state = self.state();
        let mount = Mount {
            continuation,
            is_virtual,
            words: AtomicU32::new(0),
            references: AtomicU32::new(0),
            top: Cell::default(),
            record: state.stack.top.get(),
            anchor: state.linkage.anchor.get(),
            calls_from_rust: state.calls_from_rust.get(),
            held_monitors: state.linkage.held_monitors.get(),
            pins: Cell::new(0),
            escape_point: Cell::new(0),
            previous: state.mount.get(),
        };
        let scope = self.open_scope();
        state.mount.set(&raw const mount);
        let run = || if has_begun { self.go_on(&mount) } else { self.begin(continuation) };
        let outcome = escapable(&mount.escape_point, run);
        state.mount.set(mount.previous);
        state.stack.top.set(mount.record);
        state.linkage.anchor.set(mount.anchor);
        self.close_scope(scope);
        outcome.unwrap_or(Ok(()))
    }

    fn begin(&mut self, continuation: Handle) -> Result<()> {
        let enter = ENTER.load(self)?;
        // SAFETY: the method takes a continuation and a boolean, and `call_with` has made room for them.
        let fill = |thread: &Self, registers: *mut u64| unsafe {
            registers.write(continuation.to_bits(thread));
            registers.add(1).write(0);
        };
        // SAFETY: as above.
        unsafe { self.call_with(enter, fill) }.map(drop)
    }

    #[inline(always)]
    fn go_on(&mut self, mount: &Mount) -> Result<()> {
        self.check_machine_stack()?;
        let chunk = self.non_null(TAIL.get(self, mount.continuation))?;
        mount.adopt(self, chunk);
        match self.regain_monitors(chunk) {
            Some(outcome) => self.thaw_all(mount, chunk, outcome),
            None => Ok(()),
        }
    }

    /// `Continuation.doYield`. It returns here only if the continuation is pinned; otherwise its caller is given 0
    /// when it is next entered.
    pub fn yield_continuation(&mut self) -> Result<Pinned> {
        match self.plan_freeze(freeze::Cause::Yield)? {
            Ok(plan) => self.freeze(plan),
            Err(pinned) => Ok(pinned),
        }
    }

    /// `Continuation.pin` for a `change` of 1, and `unpin` for -1.
    pub fn pin_continuation(&mut self, change: i32) -> Result<()> {
        let Some(mount) = self.state().mounts().next() else { return Ok(()) };
        let message = if change > 0 { "Pin overflow" } else { "Not pinned" };
        let pins = mount.pins.get().checked_add_signed(change);
        mount.pins.set(pins.ok_or_else(|| self.throw(errors::ILLEGAL_STATE, message))?);
        Ok(())
    }

    /// The frames of a continuation that is not running, innermost first. They are valid while it has them.
    pub fn frozen_frames(&self, continuation: Handle) -> Vec<StackFrame> {
        self.chunk_of(continuation).into_iter().flat_map(Chunk::activations).map(|it| it.frame()).collect()
    }

    /// The monitors that those frames have entered, each with its frame's depth.
    pub fn frozen_monitors(&self, continuation: Handle) -> Vec<(Handle, Option<usize>)> {
        let frames = self.chunk_of(continuation).into_iter().flat_map(Chunk::activations).enumerate();
        frames.flat_map(|(depth, frame)| frame.locks(self).into_iter().map(move |it| (it, Some(depth)))).collect()
    }

    /// The monitor that it waits to enter, or waits on.
    pub fn awaited_monitor(&self, continuation: Handle) -> Option<Handle> {
        fields::AWAITED.get(self, TAIL.get(self, continuation)?)
    }

    fn chunk_of(&self, continuation: Handle) -> Option<Chunk> {
        let chunk = TAIL.get(self, continuation)?;
        // SAFETY: a handle is the address of a root slot.
        let slot = |array: Handle| unsafe { Slot::from_ptr(array.as_ptr()) };
        let (words, references) = (fields::WORDS.get(self, chunk)?, fields::REFERENCES.get(self, chunk)?);
        Some(Chunk { words: slot(words), references: slot(references), top: Top::of(chunk.get(self)) })
    }
}
