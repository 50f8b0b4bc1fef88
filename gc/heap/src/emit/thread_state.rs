//! What each thread keeps for its collector's barrier.

use std::any::Any;
use std::cell::{Cell, RefCell};

use super::{ReadStrength, SlowRead};
use crate::{Address, ObjectRef, Slot};

/// One thread's part of a barrier. Only a barrier, a handshake and a pause are shown it.
#[repr(C)]
pub struct ThreadState {
    /// The barrier's own, zero at first: a flag for the phase, say. [`Emitter::thread_state`](super::Emitter::thread_state)
    /// is their address.
    pub words: [Cell<usize>; ThreadState::WORDS],
    /// Calls of the slow path since the last pause.
    pub(crate) slow_paths: Cell<u64>,
    /// Its part of each [`ThreadLog`](crate::barrier::ThreadLog).
    pub(crate) logs: RefCell<Vec<Option<Box<dyn Any + Send>>>>,
}

impl ThreadState {
    /// How many words it has.
    pub const WORDS: usize = 4;

    pub(crate) fn new() -> ThreadState {
        ThreadState { words: Default::default(), slow_paths: Cell::new(0), logs: RefCell::default() }
    }

    pub(crate) fn for_slow_path(&self) -> &ThreadState {
        self.slow_paths.set(self.slow_paths.get() + 1);
        self
    }

    pub(crate) fn begin_slow_read(&self, strength: ReadStrength, holder: usize, slot: usize) -> SlowRead {
        let reference = if strength == ReadStrength::Strong { None } else { self.object_at(holder) };
        SlowRead { strength, reference, slot: self.for_slow_path().slot_at(slot) }
    }

    /// For a slow path: the object whose address it was passed, or none for 0.
    #[inline]
    pub fn object_at(&self, argument: usize) -> Option<ObjectRef> {
        // SAFETY: only a collector has a thread's state, and it is trusted to pass what its barrier was given or loaded.
        unsafe { ObjectRef::from_bits(Address::new(argument).compress()) }
    }

    /// The same for a slot.
    #[inline]
    pub fn slot_at(&self, argument: usize) -> Slot {
        assert_ne!(argument, 0, "a slot is not at address 0");
        // SAFETY: as for `object_at`.
        unsafe { Slot::from_ptr(Address::new(argument).as_ptr()) }
    }
}
