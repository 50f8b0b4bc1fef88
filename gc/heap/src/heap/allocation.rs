//! Allocation beyond a thread's buffer: refilling it, and collecting until there is room.

use std::sync::atomic::Ordering;

use super::{Heap, Stress};
use crate::alloc::Block;
use crate::collector::Goal;
use crate::world::Stopped;
use crate::{Bytes, Cause, Mutator, ObjectRef, OutOfMemory, Shape};

/// A collection that lets the program allocate less than this has achieved nothing.
const LEAST_PROGRESS: Bytes = Bytes::kib(4);
/// So many of those in a row mean that the heap is full, whatever crumbs the collector can still find.
const PATIENCE: usize = 32;

/// Counts the collections in a row that have achieved nothing.
#[derive(Default)]
pub(super) struct Starvation {
    allocated_at_last: Bytes,
    futile: usize,
}

impl Starvation {
    /// Takes in a collection for an allocation, and says whether patience has run out.
    fn note(&mut self, allocated: Bytes) -> bool {
        let progress = allocated - std::mem::replace(&mut self.allocated_at_last, allocated);
        self.futile = if progress < LEAST_PROGRESS { self.futile + 1 } else { 0 };
        self.futile >= PATIENCE
    }
}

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
            None => self.allocate_beyond_fence(mutator, shape, length),
        }
    }

    /// The rest of [`Heap::allocate`], which has checked the length.
    pub(crate) fn allocate_beyond_fence(
        &self,
        mutator: &Mutator,
        shape: Shape,
        length: u32,
    ) -> Result<ObjectRef, OutOfMemory> {
        mutator.lift_fence();
        // SAFETY: the shape admits the length.
        if let Some(object) = unsafe { mutator.try_allocate_array(shape, length) } {
            return Ok(object);
        }
        self.count_allocation(mutator);
        let size = shape.size_for(length);
        if let Some(goal) = self.stress.as_ref().and_then(Stress::take_due) {
            self.stop_world(self.operation(goal), |world| self.run_collector(world, Cause::Stress, goal));
        }
        let new_buffer = |desired: Bytes| {
            self.collector.allocate_buffer(size.max(self.collector.least_buffer()).min(desired), desired)
        };
        let buffer = if self.tlabs.enabled { mutator.refill(size, &self.tlabs, new_buffer) } else { None };
        if let Some(stress) = &self.stress {
            stress.count(buffer.unwrap_or(size));
        }
        if buffer.is_some() {
            // SAFETY: the shape admits the length.
            let object = unsafe { mutator.try_allocate_array(shape, length) };
            return Ok(object.expect("a new buffer has room for its first object"));
        }
        let block = match self.collector.allocate(size).or_else(|| self.stall(mutator, size)) {
            Some(block) => block,
            None => self.collect_for(size)?,
        };
        if !self.collector.is_young(block.extent().start) {
            self.born_old.fetch_add(size.get(), Ordering::Relaxed);
        }
        Ok(mutator.allocate_in(block, shape, length))
    }

    /// The block is claimed before the other threads resume, or they could use up what the collection freed.
    #[cold]
    fn collect_for(&self, size: Bytes) -> Result<Block, OutOfMemory> {
        self.stop_world(self.operation(Goal::Room(size)), |world| {
            // Another thread may have collected while this one waited to stop the world.
            if let Some(block) = self.collector.allocate(size) {
                return Ok(block);
            }
            let used_before = self.used();
            self.run_collector(world, Cause::AllocationFailure, Goal::Room(size));
            let is_starved = self.starvation.lock().note(self.allocated());
            if !is_starved && let Ok(block) = self.find_room(world, size) {
                return Ok(block);
            }
            self.run_collector(world, Cause::AllocationFailure, Goal::LastResort);
            // A handler may need those crumbs, so the count starts again.
            self.starvation.lock().futile = 0;
            if is_starved && self.used() + LEAST_PROGRESS > used_before {
                return Err(OutOfMemory::HeapSpace);
            }
            self.find_room(world, size)
        })
    }

    fn used(&self) -> Bytes {
        self.collector.pools().iter().map(|pool| pool.used).sum()
    }

    fn find_room(&self, world: &Stopped, size: Bytes) -> Result<Block, OutOfMemory> {
        if self.collector.exceeds_overhead_limit() {
            return Err(OutOfMemory::OverheadLimit);
        }
        let block = self.collector.allocate(size).or_else(|| self.collector.allocate_anywhere(world, size));
        block.ok_or(OutOfMemory::HeapSpace)
    }
}
