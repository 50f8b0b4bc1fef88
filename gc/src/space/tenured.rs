//! An old generation that is one contiguous space, with the tables that let a young collection skip most of it.

use std::sync::Arc;

use super::starts::ObjectStarts;
use super::{BumpSpace, CardTable};
use crate::alloc::Block;
use crate::events::Generation;
use crate::memory::{Bytes, Memory, Region};
use crate::setup::Setup;
use crate::world::Stopped;
use crate::{ObjectRef, Slot, StartError, Usage};

/// A contiguous old generation.
#[derive(Debug)]
pub struct Tenured {
    pub(crate) space: BumpSpace,
    pub(crate) starts: ObjectStarts,
    pub(crate) cards: Arc<CardTable>,
}

impl Tenured {
    /// An empty generation with `capacity` committed, which can grow to fill `memory`.
    pub fn new(setup: &Setup, memory: Memory, capacity: Bytes, cards: Arc<CardTable>) -> Result<Tenured, StartError> {
        let starts = ObjectStarts::new(memory.region()).map_err(setup.cannot_reserve())?;
        Ok(Tenured { space: BumpSpace::new(memory, capacity), starts, cards })
    }

    /// The card table.
    pub fn cards(&self) -> &Arc<CardTable> {
        &self.cards
    }

    /// Whether `object` is in it.
    pub fn holds(&self, object: ObjectRef) -> bool {
        self.space.holds(object)
    }

    /// What is in use.
    pub fn occupied(&self) -> Region {
        self.space.occupied()
    }

    /// The bytes in use.
    pub fn used(&self) -> Bytes {
        self.space.used()
    }

    /// The bytes committed.
    pub fn capacity(&self) -> Bytes {
        self.space.capacity()
    }

    /// The bytes that are free, counting those that it may still grow by.
    pub fn available(&self) -> Bytes {
        self.space.reserved().size() - self.used()
    }

    /// Exactly `size` bytes for one object, if they are free.
    pub fn allocate(&self, size: Bytes) -> Option<Block> {
        self.space.allocate(size).inspect(|block| self.starts.record(block.region()))
    }

    /// Exactly `size` bytes for one object, if it can grow to have them.
    pub fn grow_and_allocate(&self, size: Bytes) -> Option<Block> {
        self.space.grow_for(size).then(|| self.allocate(size)).flatten()
    }

    /// See [`BumpSpace::resize`].
    pub fn resize(&self, world: &Stopped, capacity: Bytes) {
        self.space.resize(world, capacity);
    }

    /// Its figures, as a pool.
    pub fn usage(&self) -> Usage {
        self.space.usage()
    }

    /// Its figures, for events.
    pub fn describe(&self, name: &'static str, title: &'static str) -> Generation {
        self.space.describe_generation(name, title)
    }

    /// Visits the slots in `region`, referents included. The region starts at a card and ends at or below the top.
    #[inline(always)]
    pub(crate) fn each_slot_in(&self, _: &Stopped, region: Region, mut visit: impl FnMut(Slot)) {
        debug_assert!(region.start < region.end && region.end <= self.space.top());
        let mut next = self.starts.covering(region.start);
        while next < region.end {
            // SAFETY: the walk starts at an object or a gap (S1), and they tile the space (B2).
            let object = unsafe { ObjectRef::at(next) };
            next = next.plus(object.mark_in_pause().gap_size().unwrap_or_else(|| {
                let shape = object.shape();
                shape.each_slot_within(object, region, &mut visit);
                shape.size_for(object.length())
            }));
        }
    }
}
