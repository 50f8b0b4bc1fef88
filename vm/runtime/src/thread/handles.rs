//! A thread's handles: a stack of root slots that is cut back when a scope or a native call ends.

use std::cell::Cell;
use std::io;

use memmap2::{MmapMut, MmapOptions};
use midden_gc::{ObjectRef, Slot};

use crate::{Handle, Thread, fatal};

/// Only the pages in use take memory.
const CAPACITY: usize = 4 << 20;

pub(super) struct HandleStack {
    _memory: MmapMut,
    base: *mut u32,
    len: Cell<usize>,
    /// The length when the innermost scope began. Deleting handles never shrinks the stack below it.
    floor: Cell<usize>,
}

/// A point to cut a thread's handles back to.
#[derive(Clone, Copy)]
pub struct HandleMark {
    len: usize,
    floor: usize,
}

impl HandleStack {
    pub fn new() -> io::Result<Self> {
        let mut memory = MmapOptions::new().len(CAPACITY * size_of::<u32>()).no_reserve_swap().map_anon()?;
        Ok(Self { base: memory.as_mut_ptr().cast(), _memory: memory, len: Cell::new(0), floor: Cell::new(0) })
    }

    fn slot(&self, index: usize) -> Slot {
        debug_assert!(index < CAPACITY);
        // SAFETY: the index is below the capacity, and a slot below `len` holds null or a reference.
        unsafe { Slot::from_ptr(self.base.add(index)) }
    }

    pub fn each_slot(&self, visit: impl FnMut(Slot)) {
        (0..self.len.get()).map(|index| self.slot(index)).for_each(visit);
    }
}

impl Thread {
    #[inline]
    pub(crate) fn new_handle(&self, object: ObjectRef) -> Handle {
        let index = self.handles.len.get();
        if index == CAPACITY {
            fatal(format_args!("a thread holds more than {CAPACITY} local references"));
        }
        self.handles.len.set(index + 1);
        let slot = self.handles.slot(index);
        slot.store(Some(object));
        // SAFETY: the slot is a root until its scope ends, and was just given an object.
        unsafe { Handle::from_ptr(slot.as_ptr()).unwrap_unchecked() }
    }

    /// Runs `body`, then releases the handles it made. Its result must hold none of them.
    #[inline]
    pub fn scope<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.open_scope();
        let result = body(self);
        self.close_scope(mark);
        result
    }

    /// Begins a scope that does not follow Rust's nesting, as JNI's local frames do not.
    #[inline]
    pub fn open_scope(&self) -> HandleMark {
        let len = self.handles.len.get();
        HandleMark { len, floor: self.handles.floor.replace(len) }
    }

    /// Releases the handles made since `mark`.
    #[inline]
    pub fn close_scope(&self, mark: HandleMark) {
        self.handles.len.set(mark.len);
        self.handles.floor.set(mark.floor);
    }

    /// Whether `handle` is one of this thread's, rather than a global or an argument.
    pub fn owns_handle(&self, handle: Handle) -> bool {
        let stack = &self.handles;
        (stack.base..stack.base.wrapping_add(stack.len.get())).contains(&handle.as_ptr())
    }

    /// Releases one handle early, if it belongs to the innermost scope.
    pub fn delete_handle(&self, handle: Handle) {
        let stack = &self.handles;
        let index = (handle.as_ptr() as usize).wrapping_sub(stack.base as usize) / size_of::<u32>();
        if (stack.floor.get()..stack.len.get()).contains(&index) {
            stack.slot(index).store(None);
        }
        while stack.len.get() > stack.floor.get() && stack.slot(stack.len.get() - 1).load().is_none() {
            stack.len.set(stack.len.get() - 1);
        }
    }
}
