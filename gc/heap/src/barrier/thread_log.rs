//! A list of objects for each thread, which a barrier's slow path adds to without a lock.
//!
//! # Invariant
//! - P1. The last word of a thread's state is 0, or owns a boxed vector. Only that thread uses it, or a pause.

use super::ThreadState;
use crate::{Address, ObjectRef};

const WORD: usize = 3;

/// Adds the object at this address, which a barrier was given or has loaded. Returns the length of the list.
#[inline]
pub(super) fn push(thread: &ThreadState, object: usize) -> usize {
    if thread[WORD].get() == 0 {
        thread[WORD].set(Box::into_raw(Box::<Vec<ObjectRef>>::default()).expose_provenance());
    }
    // SAFETY: the word owns a vector that nothing else is using (P1), and a barrier's addresses are of objects.
    unsafe {
        let log = &mut *std::ptr::with_exposed_provenance_mut::<Vec<ObjectRef>>(thread[WORD].get());
        log.push(ObjectRef::at(Address::new(object)));
        log.len()
    }
}

/// Empties the list, and returns what was in it.
pub(super) fn take(thread: &ThreadState) -> Vec<ObjectRef> {
    match thread[WORD].take() {
        0 => Vec::new(),
        // SAFETY: the word owned the box (P1), and no longer does.
        log => *unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut(log)) },
    }
}
