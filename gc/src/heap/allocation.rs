//! Allocation beyond a thread's buffer: refilling it, and collecting until there is room.

use std::sync::atomic::Ordering;

use super::Heap;
use crate::alloc::Block;
use crate::collector::Goal;
use crate::debug::stress::Stress;
use crate::world::Stopped;
use crate::{Bytes, Cause, Mutator, ObjectRef, OutOfMemory, Shape};

impl Heap {
    /// A zeroed object; `length` is 0 for an instance. This may collect, and fails only after the collector's most
    /// thorough collection, with soft references cleared.
    ///
    /// # Panics
    /// If an instance is given a length.
    pub fn allocate(&self, mutator: &Mutator, shape: Shape, length: u32) -> Result<ObjectRef, OutOfMemory> {
        assert!(shape.admits(length), "an instance has no length");
        // SAFETY: that has just been checked.
        if let Some(object) = unsafe { mutator.try_allocate_array(shape, length) } {
            return Ok(object);
        }
        match &self.lifetimes {
            Some(profiler) => profiler.allocate(self, mutator, shape, length),
            None => self.allocate_beyond_buffer(mutator, shape, length),
        }
    }

    /// The rest of [`Heap::allocate`], which has checked the length.
    pub(crate) fn allocate_beyond_buffer(
        &self,
        mutator: &Mutator,
        shape: Shape,
        length: u32,
    ) -> Result<ObjectRef, OutOfMemory> {
        self.count_allocation(mutator);
        let size = shape.size_for(length);
        if let Some(goal) = self.stress.as_ref().and_then(Stress::take_due) {
            Stopped::run(self, |world| world.collect(Cause::Stress, goal));
        }
        let buffer = if self.tlabs.enabled { mutator.refill(size, &*self.collector) } else { None };
        if let Some(stress) = &self.stress {
            stress.count(buffer.unwrap_or(size));
        }
        if buffer.is_some() {
            // SAFETY: the shape admits the length.
            let object = unsafe { mutator.try_allocate_array(shape, length) };
            return Ok(object.expect("a new buffer has room for its first object"));
        }
        let block = self.collector.allocate(size).map_or_else(|| self.collect_for(size), Ok)?;
        if !self.collector.is_young(block.extent().start) {
            self.born_old.fetch_add(size.get(), Ordering::Relaxed);
        }
        Ok(mutator.allocate_in(block, shape, length))
    }

    /// The block is claimed before the other threads resume, or they could use up what the collection freed.
    #[cold]
    fn collect_for(&self, size: Bytes) -> Result<Block, OutOfMemory> {
        Stopped::run(self, |world| {
            let after = |goal| {
                world.collect(Cause::AllocationFailure, goal);
                if self.collector.exceeds_overhead_limit() {
                    return Err(OutOfMemory::OverheadLimit);
                }
                let block = self.collector.allocate(size).or_else(|| self.collector.allocate_anywhere(world, size));
                block.ok_or(OutOfMemory::HeapSpace)
            };
            // Another thread may have collected while this one waited to stop the world.
            self.collector
                .allocate(size)
                .map_or_else(|| after(Goal::Room(size)).or_else(|_| after(Goal::LastResort)), Ok)
        })
    }
}
