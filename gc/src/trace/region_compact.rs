//! The full collection of a heap of regions: [compaction](super::compact) in which no object crosses a region's end.

use super::Compaction;
use super::parallel_compact::{carry_out, mark_in_parallel};
use crate::memory::{Bytes, Region};
use crate::space::RegionSpace;
use crate::workers::Workers;
use crate::world::Stopped;

/// Has the phases of [`mark_compact`](super::mark_compact), and leaves only old and humongous regions. Humongous objects
/// do not move. Those of a region with at most `dead_wood` bytes of garbage stay within it.
pub fn compact_regions(world: &Stopped, workers: &Workers, space: &RegionSpace, dead_wood: Bytes) {
    let heap = space.reserved();
    let marked = mark_in_parallel(world, workers, heap, Region::at(heap.start, Bytes::ZERO));
    let parts = space.parts(world, &marked.live, dead_wood);
    space.whole.forget_starts();
    carry_out(
        world,
        workers,
        || Compaction::plan_parts(world, marked, &space.whole, &parts),
        |compaction| space.refill(world, &parts, compaction.tops()),
    );
}
