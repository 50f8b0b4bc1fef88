//! A thread's handles: a stack of root slots that is cut back when a scope or a native call ends.

use std::cell::{Cell, RefCell};
use std::io;

use memmap2::{MmapMut, MmapOptions};
use midden_gc::{ObjectRef, Slot};

use crate::{Handle, Object, Thread, fatal};

/// Only the pages in use take memory.
const CAPACITY: usize = 4 << 20;

pub(super) struct HandleStack {
    _memory: MmapMut,
    base: *mut u32,
    len: Cell<usize>,
    /// The length when the innermost scope began.
    floor: Cell<usize>,
    /// The indices of deleted handles, latest last. One may be stale, so each is checked before it is used again.
    holes: RefCell<Vec<usize>>,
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
        let base = memory.as_mut_ptr().cast();
        Ok(Self { base, _memory: memory, len: Cell::new(0), floor: Cell::new(0), holes: RefCell::default() })
    }

    fn slot(&self, index: usize) -> Slot {
        debug_assert!(index < CAPACITY);
        // SAFETY: the index is below the capacity, and a slot below `len` holds null or a reference.
        unsafe { Slot::from_ptr(self.base.add(index)) }
    }

    /// A slot of the innermost scope whose handle has been deleted.
    fn take_hole(&self) -> Option<Slot> {
        let mut holes = self.holes.borrow_mut();
        let of_this_scope = std::iter::from_fn(|| holes.pop_if(|index| *index >= self.floor.get()));
        let in_use = of_this_scope.filter(|&index| index < self.len.get());
        in_use.map(|index| self.slot(index)).find(|slot| slot.load().is_none())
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

    /// A handle in the place of a deleted one if there is any, so that foreign code which deletes its local
    /// references, in whatever order, needs room only for those that it holds at once.
    #[inline]
    pub fn recycle_handle(&self, object: Object<'_>) -> Handle {
        let Some(slot) = self.handles.take_hole() else { return object.handle() };
        slot.store(Some(object.raw()));
        // SAFETY: the slot is in the innermost scope, and was just given an object.
        unsafe { Handle::from_ptr(slot.as_ptr()).unwrap_unchecked() }
    }

    /// Releases one handle early. A global or an argument is left alone.
    pub fn delete_handle(&self, handle: Handle) {
        let stack = &self.handles;
        let index = handle.as_ptr().addr().wrapping_sub(stack.base.addr()) / size_of::<u32>();
        if index < stack.len.get() {
            stack.slot(index).store(None);
            if index >= stack.floor.get() {
                stack.holes.borrow_mut().push(index);
            }
        }
    }
}
