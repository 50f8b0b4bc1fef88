//! Epsilon (JEP 318): allocate until `-Xmx` is reached, and never collect. It shows what a program costs with no
//! barrier and no pause, and how little a collector must do.

use std::sync::Arc;

use midden_gc::alloc::{Block, BufferSpace};
use midden_gc::barrier::{Barriers, NoBarrier};
use midden_gc::collector::{Collector, CollectorInfo, Goal, ManagerInfo, PoolInfo, Setup, Stopped};
use midden_gc::events::Generation;
use midden_gc::space::BumpSpace;
use midden_gc::{Bytes, Flag, StartError, Usage};

/// The least that the heap grows by.
const GROWTH: Bytes = Bytes::mib(128);

/// Its entry in the registry.
pub static INFO: CollectorInfo = CollectorInfo {
    name: "Epsilon",
    flag: &Flag::boolean("UseEpsilonGC", false, "Allocate and never collect"),
    flags: &[],
    pools: &[PoolInfo { name: "Epsilon Heap", usage_threshold: true }],
    managers: &[ManagerInfo { name: "Epsilon Heap", pools: &[0], pauses: &[] }],
    phases: &[],
    create: Epsilon::create,
};

struct Epsilon {
    space: BumpSpace,
}

impl Epsilon {
    fn create(setup: &mut Setup) -> Result<Box<dyn Collector>, StartError> {
        Ok(Box::new(Epsilon { space: BumpSpace::new(setup.reserve()?, setup.initial) }))
    }
}

impl Collector for Epsilon {
    fn barriers(&self) -> Barriers {
        Barriers::new(Arc::new(NoBarrier))
    }

    fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<Block> {
        self.space.allocate_between(least, desired)
    }

    fn allocate(&self, size: Bytes) -> Option<Block> {
        self.space.allocate(size)
    }

    fn allocate_anywhere(&self, _: &Stopped, size: Bytes) -> Option<Block> {
        let capacity = self.space.capacity();
        if self.space.grow_for(size) {
            self.space.grow_to(capacity + GROWTH);
        }
        self.allocate(size)
    }

    fn collect(&self, _: &Stopped, _: Goal) {}

    fn buffer_space(&self) -> BufferSpace {
        self.space.as_buffer_space()
    }

    fn generations(&self) -> Vec<Generation> {
        vec![self.space.describe_generation("Epsilon", "epsilon heap")]
    }

    fn pools(&self) -> Vec<Usage> {
        vec![self.space.usage()]
    }
}
