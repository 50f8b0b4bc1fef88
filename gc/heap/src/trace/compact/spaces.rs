//! [Compaction](super) of the spaces that hand out their memory in pieces, and must take stock afterwards.

use super::parallel::{carry_out, mark_compact_in_parallel, mark_in_parallel};
use super::plan::{Compaction, mark_compact};
use crate::memory::{Bytes, Extent};
use crate::sched::Workers;
use crate::space::{BumpSpace, FreeListSpace, ImmixSpace, RegionSpace};
use crate::world::Stopped;

/// Collects the whole heap by [`mark_compact`], and leaves `old` with one free block. `resize` is given the bytes in
/// use and the capacity, and returns the new capacity. Any marking or sweep in progress is abandoned.
pub fn compact_free_list(
    world: &Stopped,
    heap: Extent,
    old: &FreeListSpace,
    young: &[&BumpSpace],
    resize: impl FnOnce(Bytes, Bytes) -> Bytes,
) {
    old.compact_with(world, |whole| {
        mark_compact(world, heap, whole, young, Bytes::ZERO);
        whole.resize(world, resize(whole.used(), whole.capacity()));
    });
}

/// After a sweep: slides all objects of an Immix space to the bottom, large ones too.
pub(crate) fn compact_blocks(world: &Stopped, workers: &Workers, space: &ImmixSpace) {
    space.compact_with(world, |whole| {
        mark_compact_in_parallel(world, workers, space.reserved(), whole, &[], Bytes::ZERO)
    });
}

/// Leaves only old and humongous regions, and no object across a region's end. Humongous objects do not move. Those of
/// a region with at most `dead_wood` bytes of garbage stay within it.
pub(crate) fn compact_regions(world: &Stopped, workers: &Workers, space: &RegionSpace, dead_wood: Bytes) {
    let heap = space.reserved();
    let marked = mark_in_parallel(world, workers, heap, Extent::at(heap.start, Bytes::ZERO));
    let parts = space.parts(world, &marked.live, dead_wood);
    space.whole.forget_starts();
    carry_out(
        world,
        workers,
        || Compaction::plan_parts(world, marked, &space.whole, &parts),
        |compaction| space.refill(world, &parts, compaction.tops()),
    );
}
