//! A thread's handles: a stack of root slots that is cut back when a scope or a native call ends.
//!
//! A handle is its slot's address, so slots never move. The stack begins with one small segment, and each further
//! segment doubles it.

use std::cell::{Cell, OnceCell, RefCell};
use std::iter;
use std::sync::atomic::AtomicU32;

use midden_gc::{ObjectRef, Slot};

use super::root_slot;
use crate::{Handle, Object, Thread, fatal};

/// The slots in the first segment, which is all that most threads need.
const FIRST: usize = 256;
const DOUBLINGS: usize = 14;
const CAPACITY: usize = FIRST << DOUBLINGS;

pub(super) struct HandleStack {
    first: Box<[AtomicU32; FIRST]>,
    /// Segment `n` has `FIRST << n` slots, which is also the index of its first.
    further: Box<[OnceCell<Box<[AtomicU32]>>; DOUBLINGS]>,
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
    pub fn new() -> Self {
        Self {
            first: Box::new([const { AtomicU32::new(0) }; FIRST]),
            further: Box::default(),
            len: Cell::new(0),
            floor: Cell::new(0),
            holes: RefCell::default(),
        }
    }

    #[inline]
    fn slot(&self, index: usize) -> Slot {
        match self.first.get(index) {
            Some(cell) => root_slot(cell),
            None => self.further_slot(index),
        }
    }

    /// Adds the slot's segment if the stack has never been this deep.
    #[cold]
    fn further_slot(&self, index: usize) -> Slot {
        if index >= CAPACITY {
            fatal(format_args!("a thread holds more than {CAPACITY} local references"));
        }
        let number = (index / FIRST).ilog2() as usize;
        let size = FIRST << number;
        let segment = self.further[number].get_or_init(|| iter::repeat_with(AtomicU32::default).take(size).collect());
        root_slot(&segment[index - size])
    }

    /// The segments so far, in order.
    fn segments(&self) -> impl Iterator<Item = &[AtomicU32]> {
        iter::once(&self.first[..]).chain(self.further.iter().map_while(|segment| Some(&**segment.get()?)))
    }

    /// `None` unless it is a slot of this stack, and in use.
    fn index_of(&self, slot: *mut u32) -> Option<usize> {
        let mut start = 0;
        for segment in self.segments() {
            let offset = slot.addr().wrapping_sub(segment.as_ptr().addr()) / size_of::<AtomicU32>();
            if offset < segment.len() {
                return (start + offset < self.len.get()).then_some(start + offset);
            }
            start += segment.len();
        }
        None
    }

    /// A slot of the innermost scope whose handle has been deleted.
    fn take_hole(&self) -> Option<Slot> {
        let mut holes = self.holes.borrow_mut();
        let of_this_scope = iter::from_fn(|| holes.pop_if(|index| *index >= self.floor.get()));
        let in_use = of_this_scope.filter(|&index| index < self.len.get());
        in_use.map(|index| self.slot(index)).find(|slot| slot.load().is_none())
    }

    pub fn each_slot(&self, visit: impl FnMut(Slot)) {
        self.segments().flatten().take(self.len.get()).map(root_slot).for_each(visit);
    }
}

impl Thread {
    #[inline]
    pub(crate) fn new_handle(&self, object: ObjectRef) -> Handle {
        let index = self.handles.len.get();
        let slot = self.handles.slot(index);
        self.handles.len.set(index + 1);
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
        if let Some(index) = stack.index_of(handle.as_ptr()) {
            stack.slot(index).store(None);
            if index >= stack.floor.get() {
                stack.holes.borrow_mut().push(index);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_distinct_and_stay_put_as_the_stack_grows() {
        let stack = HandleStack::new();
        let room = || stack.segments().map(<[_]>::len).sum::<usize>();
        let mut slots = Vec::new();
        for index in 0..20 * FIRST {
            slots.push(stack.slot(index).as_ptr());
            assert!(room() <= FIRST.max(2 * index));
        }
        stack.len.set(slots.len() - 1);
        for (index, &slot) in slots.iter().enumerate() {
            assert_eq!(stack.index_of(slot), (index < stack.len.get()).then_some(index));
        }
        let mut visited = Vec::new();
        stack.each_slot(|slot| visited.push(slot.as_ptr()));
        assert_eq!(visited, slots[..stack.len.get()]);
    }
}
