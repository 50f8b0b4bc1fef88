//! MarkCompact: allocate by bumping a pointer; when the heap is full, mark what is reachable and slide it to the
//! bottom. Objects keep the order in which they were allocated, and no memory is held in reserve.

use std::sync::Arc;

use midden_gc::alloc::{Block, BufferSpace};
use midden_gc::barrier::{Barriers, NoBarrier};
use midden_gc::collector::{Collector, CollectorInfo, Goal, ManagerInfo, PoolInfo, Setup, Stopped};
use midden_gc::events::Generation;
use midden_gc::policy::Resizer;
use midden_gc::space::Tenured;
use midden_gc::trace::{MARK_COMPACT_PHASES, mark_compact};
use midden_gc::{Bytes, Flag, PauseKind, StartError, Usage};
use parking_lot::Mutex;

/// Its entry in the registry.
pub static INFO: CollectorInfo = CollectorInfo {
    name: "MarkCompact",
    flag: &Flag::boolean("UseMarkCompactGC", false, "Mark the whole heap and slide what is live to the bottom"),
    flags: &[],
    pools: &[PoolInfo { name: "MarkCompact Heap", usage_threshold: true }],
    managers: &[ManagerInfo { name: "MarkCompact", pools: &[0], pauses: &[PauseKind::Full] }],
    phases: &[&MARK_COMPACT_PHASES],
    create: MarkCompact::create,
};

struct MarkCompact {
    space: Tenured,
    resizer: Mutex<Resizer>,
}

impl MarkCompact {
    fn create(setup: &mut Setup) -> Result<Box<dyn Collector>, StartError> {
        let space = Tenured::whole_heap(setup)?;
        Ok(Box::new(MarkCompact { space, resizer: Mutex::new(Resizer::new(&setup.flags, setup.initial)) }))
    }
}

impl Collector for MarkCompact {
    fn barriers(&self) -> Barriers {
        Barriers::new(Arc::new(NoBarrier))
    }

    fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<Block> {
        self.space.allocate_buffer(least, desired)
    }

    fn allocate(&self, size: Bytes) -> Option<Block> {
        self.space.allocate(size)
    }

    fn allocate_anywhere(&self, _: &Stopped, size: Bytes) -> Option<Block> {
        self.space.grow_and_allocate(size)
    }

    fn collect(&self, world: &Stopped, _: Goal) {
        let space = &self.space;
        world.pause(PauseKind::Full, || {
            mark_compact(world, space.reserved(), space, &[], Bytes::ZERO);
            space.resize(world, self.resizer.lock().next_capacity(space.used(), space.capacity()));
        });
    }

    fn buffer_space(&self) -> BufferSpace {
        BufferSpace { used: self.space.used(), capacity: self.space.capacity() }
    }

    fn generations(&self) -> Vec<Generation> {
        vec![self.space.describe("MarkCompact", "mark-compact heap")]
    }

    fn pools(&self) -> Vec<Usage> {
        vec![self.space.usage()]
    }
}
