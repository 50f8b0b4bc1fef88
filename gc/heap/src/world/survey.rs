//! What a check of a stopped heap is given, and what it gives back.

use std::sync::Arc;

use bitvec::vec::BitVec;

use crate::{Address, Bytes, Diagnostics, Extent, ObjectRef, Shape, Slot};

/// The objects of a stopped heap, reachable or not: see [`Heap::survey`](crate::Heap::survey).
///
/// What a marking has already found dead is not among them, even if it has yet to be swept, so each has a live shape.
/// But a reference in an unreachable object may be stale: ask [`Survey::holds`] before following one.
#[derive(Default)]
pub struct Survey {
    pub(crate) spaces: Vec<Surveyed>,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) strongly_held: Vec<ObjectRef>,
    pub(crate) diagnostics: Option<Arc<Diagnostics>>,
}

/// One space, with a bit for each word in use that is set where an object starts.
pub(crate) struct Surveyed {
    pub(crate) name: String,
    pub(crate) occupied: Extent,
    pub(crate) starts: BitVec,
}

impl Surveyed {
    pub(crate) fn word_of(&self, address: Address) -> usize {
        address.since(self.occupied.start).get() / Bytes::WORD.get()
    }
}

impl Survey {
    /// Every object, space by space and in order of address.
    pub fn objects(&self) -> impl Iterator<Item = ObjectRef> {
        (0..self.spaces.len()).flat_map(|index| self.objects_in(index))
    }

    /// Those of one space. Spaces are numbered as the generations list them.
    pub(crate) fn objects_in(&self, index: usize) -> impl Iterator<Item = ObjectRef> {
        let Surveyed { occupied, starts, .. } = &self.spaces[index];
        // SAFETY: the walk found a whole object at each of these words.
        starts.iter_ones().map(|word| unsafe { ObjectRef::at(occupied.start.plus(Bytes::WORD * word)) })
    }

    /// Whether `object` is one of them.
    pub fn holds(&self, object: ObjectRef) -> bool {
        let address = object.address();
        self.space_of(address)
            .map(|index| &self.spaces[index])
            .is_some_and(|space| space.starts[space.word_of(address)])
    }

    /// Whether the program is known to have written `slot` since the last pause. Only `VerifyBarriers` keeps that record.
    pub fn was_written(&self, slot: Slot) -> bool {
        self.diagnostics.as_ref().and_then(|it| it.last_store(slot)).is_some_and(|site| site != 0)
    }

    /// Every shape that has not been released.
    pub fn shapes(&self) -> Vec<Shape> {
        self.shapes.clone()
    }

    /// The object of each strong handle.
    pub fn strongly_held(&self) -> Vec<ObjectRef> {
        self.strongly_held.clone()
    }

    /// The index of the space whose occupied part has `address`.
    pub(crate) fn space_of(&self, address: Address) -> Option<usize> {
        self.spaces.iter().position(|space| space.occupied.contains(address))
    }
}

/// What a collector has found wrong with itself, in [`Collector::check`](crate::collector::Collector::check).
#[derive(Debug)]
pub struct Fault {
    pub(crate) problem: String,
    pub(crate) reference: Option<(ObjectRef, Slot)>,
}

impl Fault {
    /// One that is said in full.
    pub fn new(problem: impl Into<String>) -> Fault {
        Fault { problem: problem.into(), reference: None }
    }

    /// One of the reference in `slot`. The report names both its ends, and the store that made it.
    pub fn of_reference(problem: impl Into<String>, holder: ObjectRef, slot: Slot) -> Fault {
        Fault { problem: problem.into(), reference: Some((holder, slot)) }
    }
}
