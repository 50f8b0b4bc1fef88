//! A thread's handles: a stack of root slots that is cut back when a scope or a native call ends.
//!
//! A handle is its slot's address, so slots never move. The stack begins with one small segment, and each further
//! segment doubles it.
//!
//! In a debug build each handle also has a serial number, which its slot remembers. So one that has outlived its scope
//! is caught even if the slot has been given to another.

use std::cell::{Cell, OnceCell, RefCell};
use std::iter;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;

use midden_gc::{ObjectRef, Slot};

use super::root_slot;
use crate::{Handle, Object, Thread, fatal};

/// The slots in the first segment, which is all that most threads need.
const FIRST: usize = 256;
const DOUBLINGS: usize = 14;
const CAPACITY: usize = FIRST << DOUBLINGS;

pub(crate) struct HandleStack {
    first: Box<[AtomicU32; FIRST]>,
    /// Segment `n` has `FIRST << n` slots, which is also the index of its first.
    further: Box<[OnceCell<Box<[AtomicU32]>>; DOUBLINGS]>,
    len: Cell<usize>,
    /// The length when the innermost scope began.
    floor: Cell<usize>,
    /// The indices of deleted handles, latest last. One may be stale, so each is checked before it is used again.
    holes: RefCell<Vec<usize>>,
    /// For each slot, how many handles it has been given to. That is the serial number of the last.
    #[cfg(any(debug_assertions, test))]
    serials: RefCell<Vec<u64>>,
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
            #[cfg(any(debug_assertions, test))]
            serials: RefCell::default(),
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

    /// A new handle on a slot, in which the caller must put an object.
    #[inline]
    fn issue(&self, index: usize) -> (Handle, Slot) {
        let slot = self.slot(index);
        let handle = Handle {
            // SAFETY: it is the address of a cell in one of the segments.
            slot: unsafe { NonNull::new_unchecked(slot.as_ptr()) },
            #[cfg(any(debug_assertions, test))]
            serial: Some(self.next_serial(index)),
        };
        (handle, slot)
    }

    /// The same on a further slot, which is in the innermost scope.
    #[inline]
    fn push(&self) -> (Handle, Slot) {
        let index = self.len.get();
        let issued = self.issue(index);
        self.len.set(index + 1);
        issued
    }

    #[inline]
    fn open_scope(&self) -> HandleMark {
        let len = self.len.get();
        HandleMark { len, floor: self.floor.replace(len) }
    }

    #[inline]
    fn close_scope(&self, mark: HandleMark) {
        self.len.set(mark.len);
        self.floor.set(mark.floor);
    }

    /// The index of a slot of the innermost scope whose handle has been deleted.
    fn take_hole(&self) -> Option<usize> {
        let mut holes = self.holes.borrow_mut();
        while let Some(index) = holes.pop_if(|index| *index >= self.floor.get()) {
            if index < self.len.get() && self.slot(index).load().is_none() {
                return Some(index);
            }
        }
        None
    }

    pub fn each_slot(&self, visit: impl FnMut(Slot)) {
        self.segments().flatten().take(self.len.get()).map(root_slot).for_each(visit);
    }
}

#[cfg(any(debug_assertions, test))]
impl HandleStack {
    fn next_serial(&self, index: usize) -> u64 {
        let mut serials = self.serials.borrow_mut();
        if index >= serials.len() {
            serials.resize(index + 1, 0);
        }
        serials[index] += 1;
        serials[index]
    }

    pub fn assert_in_scope(&self, handle: Handle) {
        let Some(serial) = handle.serial else { return };
        let is_in_scope = self.index_of(handle.as_ptr()).is_some_and(|index| self.serials.borrow()[index] == serial);
        assert!(is_in_scope, "a handle has outlived its scope");
    }
}

impl Thread {
    #[inline]
    pub(crate) fn new_handle(&self, object: ObjectRef) -> Handle {
        let (handle, slot) = self.handles.push();
        slot.store(Some(object));
        handle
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
        self.handles.open_scope()
    }

    /// Releases the handles made since `mark`.
    #[inline]
    pub fn close_scope(&self, mark: HandleMark) {
        self.handles.close_scope(mark);
    }

    /// A handle in the place of a deleted one if there is any, so that foreign code which deletes its local
    /// references, in whatever order, needs room only for those that it holds at once.
    #[inline]
    pub fn recycle_handle(&self, object: Object<'_>) -> Handle {
        let Some(index) = self.handles.take_hole() else { return object.handle() };
        let (handle, slot) = self.handles.issue(index);
        slot.store(Some(object.raw()));
        handle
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

    fn escaped_handle(stack: &HandleStack) -> Handle {
        let mark = stack.open_scope();
        let (handle, _) = stack.push();
        stack.assert_in_scope(handle);
        stack.close_scope(mark);
        handle
    }

    #[test]
    #[should_panic = "a handle has outlived its scope"]
    fn a_handle_is_caught_once_its_scope_has_closed() {
        let stack = HandleStack::new();
        stack.assert_in_scope(escaped_handle(&stack));
    }

    #[test]
    #[should_panic = "a handle has outlived its scope"]
    fn a_handle_is_caught_though_its_slot_is_in_use_again() {
        let stack = HandleStack::new();
        let escaped = escaped_handle(&stack);
        let (successor, _) = stack.push();
        assert_eq!(successor.as_ptr(), escaped.as_ptr());
        stack.assert_in_scope(escaped);
    }

    #[test]
    fn handles_of_open_scopes_pass_the_check() {
        let stack = HandleStack::new();
        let mut handles = Vec::new();
        for _ in 0..3 * FIRST {
            escaped_handle(&stack);
            handles.push(stack.push().0);
        }
        for handle in handles {
            stack.assert_in_scope(handle);
        }
    }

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
