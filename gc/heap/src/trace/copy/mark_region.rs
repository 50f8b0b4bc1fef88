//! The one trace of an Immix space: it marks objects where they are, but moves those of condemned blocks while there
//! is room. A whole-heap trace clears the marks first; a young one does not, and so stops at old objects.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::evacuate::{Evacuation, Plan};
use crate::alloc::Block;
use crate::barrier::LoggingBarrier;
use crate::memory::{Address, Bytes, Extent};
use crate::sched::Workers;
use crate::space::ImmixSpace;
use crate::trace::REFERENCE_PHASE;
use crate::trace::mark::prefetch;
use crate::world::Stopped;
use crate::{Mark, ObjectRef, PhaseInfo, Slot};

const LOGGED: PhaseInfo = PhaseInfo { name: "Scan logged objects", detail: true };
const TRACE: PhaseInfo = PhaseInfo { name: "Mark and evacuate", detail: true };

/// The phases of [`trace_all_blocks`] and [`trace_young_blocks`].
pub(crate) const MARK_REGION_PHASES: [PhaseInfo; 3] = [LOGGED, TRACE, REFERENCE_PHASE];

/// Workers take the log so many objects at a time.
const LOG_BATCH: usize = 64;

/// Marks all that is reachable. If the space has a `barrier`, every survivor is left armed for it.
pub(crate) fn trace_all_blocks(
    world: &Stopped,
    workers: &Workers,
    space: &ImmixSpace,
    barrier: Option<&LoggingBarrier>,
) {
    if let Some(barrier) = barrier {
        // A trace of everything has no use for the log.
        barrier.take_logged(world);
    }
    space.clear_marks(world);
    let plan = || MarkRegion::<true>::new(world, space, workers, barrier.is_some());
    finish(world, space, Evacuation::new(world, workers, plan));
}

/// Marks the young objects that the roots and the logged objects lead to, which makes them old.
pub(crate) fn trace_young_blocks(world: &Stopped, workers: &Workers, space: &ImmixSpace, barrier: &LoggingBarrier) {
    let mut evacuation = Evacuation::new(world, workers, || MarkRegion::<false>::new(world, space, workers, true));
    world.phase(LOGGED, || {
        let logged = barrier.take_logged(world);
        evacuation.share(logged.len().div_ceil(LOG_BATCH), |worker, number| {
            let batch = &logged[number * LOG_BATCH..logged.len().min((number + 1) * LOG_BATCH)];
            batch.iter().for_each(|&object| prefetch(object));
            for &object in batch {
                let scanned = barrier.rescan(object, |slot| worker.visit(slot));
                worker.cards_scanned += scanned;
            }
        });
    });
    finish(world, space, evacuation);
}

fn finish<const WHOLE_HEAP: bool>(
    world: &Stopped,
    space: &ImmixSpace,
    mut evacuation: Evacuation<MarkRegion<WHOLE_HEAP>>,
) {
    world.phase(TRACE, || evacuation.trace(world));
    world.phase(REFERENCE_PHASE, || world.process_references(&mut evacuation));
    for plan in evacuation.finish(world).0 {
        space.retire(plan.hole);
        space.retire(plan.overflow);
        let work = &mut world.report().work;
        work.bytes_copied += plan.copied;
        work.objects_marked += plan.marked;
    }
}

struct MarkRegion<'a, const WHOLE_HEAP: bool> {
    space: &'a ImmixSpace,
    start: Address,
    condemned: &'a [AtomicBool],
    is_alone: bool,
    arms: bool,
    /// Where copies go.
    hole: Block,
    /// A piece of a free block, for the objects that are too large for the hole.
    overflow: Block,
    /// The space has had no room for an object of this size.
    refused: Bytes,
    copied: Bytes,
    marked: u64,
}

impl<'a, const WHOLE_HEAP: bool> MarkRegion<'a, WHOLE_HEAP> {
    fn new(world: &Stopped, space: &'a ImmixSpace, workers: &Workers, arms: bool) -> Self {
        MarkRegion {
            space,
            start: space.reserved().start,
            condemned: &space.condemned,
            is_alone: workers.count() == 1,
            arms,
            hole: Block::empty(),
            overflow: Block::empty(),
            refused: if world.must_fail_promotion() && !WHOLE_HEAP { Bytes::ZERO } else { Bytes::new(usize::MAX) },
            copied: Bytes::ZERO,
            marked: 0,
        }
    }

    #[inline(never)]
    fn room_slowly(&mut self, size: Bytes) -> Option<Block> {
        let is_small = size <= ImmixSpace::LINE;
        let buffer = if is_small { &mut self.hole } else { &mut self.overflow };
        if let Some(block) = buffer.take(size) {
            return Some(block);
        }
        if size >= self.refused {
            return None;
        }
        let new = self.space.take_for_copies(size, is_small).or_else(|| self.space.take_for_copies(size, true));
        let Some(new) = new else {
            self.refused = size;
            return None;
        };
        self.space.retire(std::mem::replace(buffer, new));
        buffer.take(size)
    }
}

impl<const WHOLE_HEAP: bool> Plan for MarkRegion<'_, WHOLE_HEAP> {
    const WHOLE_HEAP: bool = WHOLE_HEAP;

    #[inline(always)]
    fn concerns(&mut self, _: Slot, bits: u32) -> bool {
        bits != 0 && (self.is_condemned(bits) || !self.space.marks.is_live(Address::expand(bits)))
    }

    #[inline(always)]
    fn is_condemned(&self, bits: u32) -> bool {
        self.condemned[Address::expand(bits).since(self.start).get() / ImmixSpace::BLOCK.get()].load(Relaxed)
    }

    #[inline(always)]
    fn keep(&mut self, object: ObjectRef) -> bool {
        let extent = Extent::at(object.address(), object.size());
        if !self.space.marks.try_mark(extent, self.is_alone) {
            return false;
        }
        self.marked += 1;
        if self.arms {
            let mark = Mark::from_bits(object.mark_word().load(Relaxed));
            // Most are armed already in a whole-heap trace, and then their cache lines stay clean.
            if mark.bits() & Mark::UNLOGGED == 0 {
                object.mark_word().store(LoggingBarrier::armed(mark, extent.size()).bits(), Relaxed);
            }
        }
        true
    }

    #[inline(always)]
    fn room_for(&mut self, _: ObjectRef, size: Bytes, mark: Mark) -> Option<(Block, Mark)> {
        let block = self.hole.take(size).or_else(|| self.room_slowly(size))?;
        self.copied += size;
        Some((block, if self.arms { LoggingBarrier::armed(mark, size) } else { mark }))
    }

    #[cold]
    fn give_back(&mut self, _: ObjectRef, block: Block, _: Mark) {
        self.copied -= block.extent().size();
        let Some(block) = self.hole.put_back(block) else { return };
        if let Some(outside) = self.overflow.put_back(block) {
            self.space.retire(outside);
        }
    }

    fn stay(&mut self, object: ObjectRef) {
        self.keep(object);
    }

    fn is_kept(&self, object: ObjectRef) -> bool {
        self.space.marks.is_live(object.address())
    }

    fn is_young(&self, object: ObjectRef) -> bool {
        !self.is_kept(object)
    }
}
