//! A parallel collector in a crate of its own, which declares its own cause, counter and header bit.
//! docs/writing-a-collector.md shows parts of it.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use midden_gc::alloc::{Block, BufferSpace};
use midden_gc::barrier::{Barriers, NoBarrier};
use midden_gc::collector::{Collector, CollectorInfo, Goal, ManagerInfo, PhaseInfo, PoolInfo, Setup, Stopped, Workers};
use midden_gc::events::Generation;
use midden_gc::policy::Resizer;
use midden_gc::space::BumpSpace;
use midden_gc::testkit::{Rig, Turns};
use midden_gc::trace::{ParallelTrace, Plan, Span};
use midden_gc::{Bytes, Cause, Flag, HeaderBits, Mark, ObjectRef, PauseKind, Slot, StartError, Usage, flags};
use parking_lot::Mutex;

const COPY: PhaseInfo = PhaseInfo { name: "Copy", detail: false };
const HALF_FULL: Cause = Cause::declare("Half Full", "the active half of the heap is full");

static INFO: CollectorInfo = CollectorInfo {
    name: "ParallelCopy",
    flag: &Flag::boolean("UseParallelCopyGC", false, "Copy between two halves of the heap, in parallel"),
    flags: &[&flags::PARALLEL_GC_THREADS],
    pools: &[PoolInfo { name: "Halves", usage_threshold: true }],
    managers: &[ManagerInfo { name: "ParallelCopy", pools: &[0], pauses: &[PauseKind::Full] }],
    phases: &[&[COPY]],
    create: ParallelCopy::create,
};

struct ParallelCopy {
    halves: [BumpSpace; 2],
    active: AtomicUsize,
    workers: Workers,
    has_survived: HeaderBits,
    resizer: Mutex<Resizer>,
}

struct Copying<'a> {
    from: Span,
    to: &'a BumpSpace,
    has_survived: HeaderBits,
    veterans: u64,
}

impl Plan for Copying<'_> {
    const WHOLE_HEAP: bool = true;

    fn concerns(&mut self, _: Slot, object: Option<ObjectRef>) -> bool {
        self.from.holds(object)
    }

    fn is_condemned(&self, object: ObjectRef) -> bool {
        self.from.holds(object)
    }

    fn room_for(&mut self, _: ObjectRef, size: Bytes, mark: Mark) -> Option<(Block, Mark)> {
        self.veterans += u64::from(self.has_survived.get(mark));
        Some((self.to.allocate(size)?, self.has_survived.with(mark, 1)))
    }
}

impl ParallelCopy {
    fn create(setup: &mut Setup) -> Result<Box<dyn Collector>, StartError> {
        let (low, high) = setup.reserve()?.split(setup.max / 2);
        Ok(Box::new(ParallelCopy {
            halves: [low, high].map(|memory| BumpSpace::new(memory, setup.initial / 2)),
            active: AtomicUsize::new(0),
            workers: setup.parallel_workers()?,
            has_survived: setup.claim_header_bits(1),
            resizer: Mutex::new(Resizer::new(&setup.flags, setup.initial / 2)),
        }))
    }

    fn active(&self) -> &BumpSpace {
        &self.halves[self.active.load(Relaxed)]
    }

    fn copy(&self, world: &Stopped, from: &BumpSpace, to: &BumpSpace) {
        let plan = || Copying { from: Span::of(from.reserved()), to, has_survived: self.has_survived, veterans: 0 };
        let mut trace = ParallelTrace::new(world, &self.workers, plan);
        world.phase(COPY, || trace.trace(world));
        world.process_references(&mut trace);
        let (plans, _) = trace.finish(world);
        world.journal().count("veterans", plans.iter().map(|plan| plan.veterans).sum());
        from.clear(world);
    }
}

impl Collector for ParallelCopy {
    fn barriers(&self) -> Barriers {
        Barriers::new(Arc::new(NoBarrier))
    }

    fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<Block> {
        self.active().allocate_between(least, desired)
    }

    fn allocate(&self, size: Bytes) -> Option<Block> {
        self.active().allocate(size)
    }

    fn allocate_anywhere(&self, _: &Stopped, size: Bytes) -> Option<Block> {
        for half in &self.halves {
            half.grow_to(self.active().used() + size);
        }
        self.allocate(size)
    }

    fn collect(&self, world: &Stopped, _: Goal) {
        if world.cause() == Cause::AllocationFailure {
            world.set_cause(HALF_FULL);
        }
        world.pause(PauseKind::Full, || {
            let from = &self.halves[self.active.fetch_xor(1, Relaxed)];
            self.copy(world, from, self.active());
            let capacity = self.resizer.lock().next_capacity(self.active().used(), from.capacity());
            for half in &self.halves {
                half.resize(world, capacity);
            }
        });
    }

    fn buffer_space(&self) -> BufferSpace {
        self.active().as_buffer_space()
    }

    fn generations(&self) -> Vec<Generation> {
        vec![self.active().describe_generation("Halves", "active half")]
    }

    fn pools(&self) -> Vec<Usage> {
        vec![self.active().usage()]
    }
}

midden_gc::conformance_suite!([&INFO]);

#[test]
fn what_it_declares_reaches_its_events() {
    let rig = Rig::on(Turns::new(1), &[&INFO], "-Xmx8m").unwrap();
    for root in 0..2 {
        rig.root(root).store(rig.thread().new_bytes(8).ok());
        rig.collect(Cause::AllocationFailure);
    }
    let pauses = rig.take_pauses();
    assert_eq!([&pauses[0].counters[..], &pauses[1].counters], [[("veterans", 0)], [("veterans", 1)]]);
    assert_eq!(pauses[0].cause.to_string(), "Half Full");
}

#[test]
fn the_critical_path_is_short_for_a_wide_graph_and_as_long_as_the_work_for_a_list() {
    let speedup = |is_list: bool| {
        let rig = Rig::on(Turns::new(1), &[&INFO], "-Xms8m -Xmx8m -XX:ParallelGCThreads=16").unwrap();
        let thread = rig.thread();
        rig.root(0).store(thread.new_array(if is_list { 1 } else { 20_000 }).ok());
        for index in 0..20_000 {
            let (node, head) = (thread.new_array(1).unwrap(), rig.root(0).load().unwrap());
            if is_list {
                thread.set(node, 0, Some(head));
                rig.root(0).store(Some(node));
            } else {
                thread.set(head, index, Some(node));
            }
        }
        rig.collect(Cause::SystemGc);
        let steps = rig.take_pauses().remove(0).steps;
        (steps.by_worker.iter().sum::<u64>() + steps.alone) as f64 / steps.critical_path as f64
    };
    assert!(speedup(false) > 10.0 && speedup(true) < 1.1, "{} and {}", speedup(false), speedup(true));
}
