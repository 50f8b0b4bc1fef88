//! A walk of every space, which finds where objects start and checks V1. It follows no reference.

use bitvec::vec::BitVec;

use super::Violation;
use crate::events::Space;
use crate::world::Stopped;
use crate::{ARRAY_BASE, Address, Bytes, CLASS_OFFSET, Extent, Mark, ObjectRef, Shape};

/// The objects of a stopped heap, reachable or not: see [`Heap::survey`](crate::Heap::survey).
///
/// What a marking has already found dead is not among them, even if it has yet to be swept, so each has a live shape.
/// But a reference in an unreachable object may be stale: ask [`Survey::holds`] before following one.
pub struct Survey<'world> {
    world: &'world Stopped<'world>,
    pub(super) spaces: Vec<Surveyed>,
}

/// One space, with a bit for each word in use.
pub(super) struct Surveyed {
    pub(super) name: String,
    pub(super) occupied: Extent,
    pub(super) starts: BitVec,
}

impl Surveyed {
    pub(super) fn word_of(&self, address: Address) -> usize {
        word_index(self.occupied, address)
    }
}

impl<'world> Survey<'world> {
    /// Every thread's buffer has been retired.
    pub(crate) fn of(world: &'world Stopped<'world>) -> Result<Survey<'world>, Violation> {
        let mut survey = Survey { world, spaces: Vec::new() };
        for generation in world.heap.collector.generations() {
            for space in generation.spaces {
                survey.walk(format!("{} ({} space)", generation.name, space.name), space)?;
            }
        }
        Ok(survey)
    }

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

    /// Every shape that has not been released.
    pub fn shapes(&self) -> Vec<Shape> {
        self.world.heap.shapes.lock().all().collect()
    }

    /// The object of each strong handle.
    pub fn strongly_held(&self) -> Vec<ObjectRef> {
        self.world.heap.strong.lock().slots().filter_map(|slot| slot.load()).collect()
    }

    /// The index of the space whose occupied part has `address`.
    pub(super) fn space_of(&self, address: Address) -> Option<usize> {
        self.spaces.iter().position(|space| space.occupied.contains(address))
    }

    /// Walks a space, and notes where its objects start.
    fn walk(&mut self, name: String, space: Space) -> Result<(), Violation> {
        let broken = |problem: String| Err(Violation { invariant: 1, evidence: format!("in {name}, {problem}") });
        let occupied = Extent { start: space.start, end: space.top };
        if space.top < space.start || space.end < space.top {
            return broken(format!("the top is out of bounds: {space:?}"));
        }
        if let Some(other) =
            self.spaces.iter().find(|it| it.occupied.start < space.top && space.start < it.occupied.end)
        {
            return broken(format!("{occupied:?} overlaps {}", other.name));
        }

        let shapes = self.world.heap.shapes.lock();
        let mut starts = BitVec::repeat(false, word_index(occupied, occupied.end));
        let after = |previous: Option<ObjectRef>| match previous {
            Some(object) => format!("after the {} at {object:?}", self.world.heap.runtime.describe(object.shape())),
            None => "before any object".to_owned(),
        };
        // The last is the class word and size of the last instance.
        let (mut next, mut previous, mut alike) = (occupied.start, None, None);
        while next < occupied.end {
            if let Some(end) = space.holes.and_then(|_| self.world.heap.collector.hole_at(next)) {
                next = end;
                continue;
            }
            let room = occupied.end.since(next);
            // SAFETY: the word is below the top, and so is mapped.
            let (size, object) = match unsafe { next.as_ptr::<Mark>().read() }.gap_size() {
                Some(gap) => (gap, None),
                None if room.get() < ARRAY_BASE => (Bytes::new(ARRAY_BASE), None),
                None => {
                    // SAFETY: a whole header is below the top.
                    let class_word = unsafe { next.as_ptr::<u8>().add(CLASS_OFFSET).cast::<u32>().read() };
                    // SAFETY: nothing but the header is read, and the shape only once it is known to be one.
                    let object = unsafe { ObjectRef::at(next) };
                    let size = match alike {
                        // A branch that is predicted keeps the next address from waiting for this shape.
                        Some((word, size)) if word == class_word => size,
                        _ if shapes.is_defined(class_word) => {
                            let is_instance = object.shape().size_for(0) == object.shape().size_for(8);
                            alike = is_instance.then(|| (class_word, object.size()));
                            object.size()
                        }
                        _ => {
                            return broken(format!(
                                "{next:?}, {}, has class word {class_word:#x}: not a shape",
                                after(previous)
                            ));
                        }
                    };
                    (size, Some(object))
                }
            };
            if size == Bytes::ZERO || size > room {
                return broken(format!(
                    "{next:?}, {}, claims {} bytes of the {} left",
                    after(previous),
                    size.get(),
                    room.get()
                ));
            }
            if object.is_some() {
                starts.set(word_index(occupied, next), true);
                previous = object;
            }
            next = next.plus(size);
        }
        self.spaces.push(Surveyed { name, occupied, starts });
        Ok(())
    }
}

fn word_index(space: Extent, address: Address) -> usize {
    address.since(space.start).get() / Bytes::WORD.get()
}
