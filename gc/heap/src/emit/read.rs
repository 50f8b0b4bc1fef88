//! Reads of references, as a barrier sees them.

use crate::{ObjectRef, Slot};

/// What a read does for the life of its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ReadStrength {
    /// The slot keeps its object alive already.
    Strong,
    /// It is a referent or a weak handle, and the read makes the object strongly reachable.
    Weak,
    /// The thread only compares the object's current address, as for `Reference.refersTo`.
    Peek,
}

/// Where a slot is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In an object.
    Heap,
    /// Outside the heap: a handle, a constant of a class or of compiled code, or another thread's root.
    Root,
}

/// One read of a reference. The words are addresses; null is 0.
#[derive(Clone, Copy, Debug)]
pub struct Read<W> {
    /// It is known when code is compiled, so a barrier tests it with a plain `if`.
    pub strength: ReadStrength,
    /// So is this.
    pub place: Place,
    /// The object that holds the slot, or 0 for a root.
    pub holder: W,
    /// The slot.
    pub slot: W,
    /// The object that was read.
    pub value: W,
}

impl<W> Read<W> {
    /// That of an ordinary field or element.
    #[inline(always)]
    pub fn of_field(holder: W, slot: W, value: W) -> Read<W> {
        Read { strength: ReadStrength::Strong, place: Place::Heap, holder, slot, value }
    }
}

/// A read that has come to [`Barrier::slow_read`](super::Barrier::slow_read).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SlowRead {
    /// As in [`Read`].
    pub strength: ReadStrength,
    /// The reference object, if the slot is its referent.
    pub reference: Option<ObjectRef>,
    /// The slot, which may have changed since the fast path read it.
    pub slot: Slot,
}
