//! GenCopy: a nursery in front of two semispaces (Lieberman and Hewitt, 1983; Appel, 1989), with a barrier that
//! remembers objects. docs/writing-a-collector.md builds it step by step.
//!
//! A young collection copies the nursery's survivors into the active semispace. A full one copies both into the other.
//!
//! # Invariants
//! - R1. A mature object that refers to a young one is in the log.
//! - R2. The nursery's capacity and the mature objects together fit one semispace, so a copy never runs out of room.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use midden_gc::alloc::{Block, BufferSpace};
use midden_gc::barrier::{Access, Barrier, Barriers, Emitter, Needless, ObjectLog, Operator, ThreadState};
use midden_gc::collector::{Collector, CollectorInfo, Goal, ManagerInfo, PoolInfo, Setup, Stopped};
use midden_gc::events::Generation;
use midden_gc::policy::Resizer;
use midden_gc::space::{BumpSpace, SPACE_ALIGNMENT};
use midden_gc::trace::{Discovered, Tracer};
use midden_gc::{Address, Bytes, Extent, Flag, ObjectRef, PauseKind, Slot, StartError, Usage};
use parking_lot::Mutex;

static NURSERY_PERCENT: Flag =
    Flag::integer("GenCopyNurseryPercent", 15, (1, 30), "Percentage of the heap that is GenCopy's nursery");

/// Its entry in the registry.
pub static INFO: CollectorInfo = CollectorInfo {
    name: "GenCopy",
    flag: &Flag::boolean("UseGenCopyGC", false, "Copy a nursery into a pair of semispaces"),
    flags: &[&NURSERY_PERCENT],
    pools: &[PoolInfo { name: "Nursery", usage_threshold: false }, PoolInfo { name: "Mature", usage_threshold: true }],
    managers: &[
        ManagerInfo { name: "GenCopy Young", pools: &[0], pauses: &[PauseKind::Young] },
        ManagerInfo { name: "GenCopy Full", pools: &[0, 1], pauses: &[PauseKind::Full] },
    ],
    phases: &[],
    create: GenCopy::create,
};

struct GenCopy {
    nursery: BumpSpace,
    halves: [BumpSpace; 2],
    active: AtomicUsize,
    barrier: Arc<ObjectBarrier>,
    nursery_percent: usize,
    resizer: Mutex<Resizer>,
}

struct ObjectBarrier {
    nursery: Extent,
    log: ObjectLog,
}

impl ObjectBarrier {
    fn is_young<E: Emitter>(&self, emit: &mut E, address: E::Word) -> E::Word {
        let offset = emit.apply_constant(Operator::Subtract, address, self.nursery.start.get());
        emit.apply_constant(Operator::Less, offset, self.nursery.size().get())
    }
}

/// Keeps R1.
impl Barrier for ObjectBarrier {
    const NEEDLESS: Needless = Needless::NONE.and_null_value();

    fn after_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {
        let is_value_young = self.is_young(emit, write.value);
        let is_holder_young = self.is_young(emit, write.holder);
        let is_holder_mature = emit.apply_constant(Operator::Equal, is_holder_young, 0);
        let is_mature_to_young = emit.apply(Operator::And, is_holder_mature, is_value_young);
        emit.when(is_mature_to_young, |emit| {
            let is_unlogged = self.log.is_unlogged(emit, write.holder);
            emit.when(is_unlogged, |emit| {
                // A slow path takes two arguments, and this one needs only the first.
                emit.slow_path([write.holder, write.holder]);
            });
        });
    }

    fn slow_path(&self, _: &ThreadState, [holder, _]: [usize; 2]) -> usize {
        self.log.log(holder);
        0
    }
}

/// Copies what it reaches into `to`: from the nursery, and in a full collection from all that is not `to`.
struct Copier<'a, const IS_FULL: bool> {
    world: &'a Stopped<'a>,
    nursery: Extent,
    to: &'a BumpSpace,
    grey: Vec<ObjectRef>,
    discovered: Discovered,
}

impl<const IS_FULL: bool> Copier<'_, IS_FULL> {
    fn is_condemned(&self, object: ObjectRef) -> bool {
        if IS_FULL { !self.to.reserved().contains(object.address()) } else { self.is_young(object) }
    }
}

impl<const IS_FULL: bool> Tracer for Copier<'_, IS_FULL> {
    const WHOLE_HEAP: bool = IS_FULL;

    fn visit(&mut self, slot: Slot) {
        let Some(object) = slot.load().filter(|&object| self.is_condemned(object)) else { return };
        let copy = match object.forwardee() {
            Some(copy) => copy,
            None => {
                let copy = self.to.evacuate(self.world, object);
                self.grey.push(copy);
                copy
            }
        };
        slot.store(Some(copy));
    }

    fn drain(&mut self) {
        let mut count = 0;
        while let Some(grey) = self.grey.pop() {
            self.scan(grey);
            count += 1;
        }
        self.world.report().work.objects_copied += count;
    }

    fn is_alive(&self, object: ObjectRef) -> bool {
        !self.is_condemned(object) || object.forwardee().is_some()
    }

    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn is_young(&self, object: ObjectRef) -> bool {
        self.nursery.contains(object.address())
    }
}

impl GenCopy {
    fn create(setup: &mut Setup) -> Result<Box<dyn Collector>, StartError> {
        let nursery_percent = setup.flags.number(&NURSERY_PERCENT);
        // The sizes of the nursery and of one semispace.
        let divide = |heap: Bytes| {
            let nursery = (heap * nursery_percent / 100).round_up(SPACE_ALIGNMENT * 2);
            (nursery, (heap - nursery) / 2)
        };
        let (max_nursery, max_half) = divide(setup.max);
        let (initial_nursery, initial_half) = divide(setup.initial);

        let (nursery, mature) = setup.reserve()?.split(max_nursery);
        let barrier = Arc::new(ObjectBarrier { nursery: nursery.extent(), log: ObjectLog::new(setup, &mature)? });
        let (low, high) = mature.split(max_half);
        Ok(Box::new(GenCopy {
            nursery: BumpSpace::new(nursery, initial_nursery),
            halves: [BumpSpace::new(low, initial_half), BumpSpace::new(high, initial_half)],
            active: AtomicUsize::new(0),
            barrier,
            nursery_percent,
            resizer: Mutex::new(Resizer::new(&setup.flags, initial_half)),
        }))
    }

    fn mature(&self) -> &BumpSpace {
        &self.halves[self.active.load(Relaxed)]
    }

    /// Traces from the roots and from `remembered` into the active semispace, and empties the nursery.
    fn copy<const IS_FULL: bool>(&self, world: &Stopped, remembered: Vec<ObjectRef>) {
        let (to, nursery) = (self.mature(), self.barrier.nursery);
        let used_before = to.used();
        let mut copier = Copier::<IS_FULL> { world, nursery, to, grey: Vec::new(), discovered: Discovered::new(world) };
        for object in remembered {
            copier.scan(object);
        }
        world.visit_roots(&mut copier);
        world.process_references(&mut copier);
        self.nursery.clear(world);
        world.report().work.bytes_copied = to.used() - used_before;
    }

    fn collect_young(&self, world: &Stopped) {
        self.copy::<false>(world, self.barrier.log.drain(world));
        self.fit_nursery(world, Bytes::ZERO);
        let work = &mut world.report().work;
        work.bytes_promoted = work.bytes_copied;
    }

    fn collect_full(&self, world: &Stopped) {
        self.barrier.log.drain(world);
        let from = &self.halves[self.active.fetch_xor(1, Relaxed)];
        self.copy::<true>(world, Vec::new());
        from.clear(world);
        // Whatever the free ratios say, a whole nursery must fit, or each young collection would need a full one.
        let (used, percent) = (self.mature().used(), self.nursery_percent);
        let least = used * (100 - percent) / (100 - 3 * percent);
        let capacity = self.resizer.lock().next_capacity(used, from.capacity()).max(least);
        for half in &self.halves {
            half.resize(world, capacity);
        }
        self.fit_nursery(world, Bytes::ZERO);
    }

    /// The nursery's share, beside semispaces of their present size.
    fn usual_nursery(&self) -> Bytes {
        self.mature().capacity() * 2 * self.nursery_percent / (100 - self.nursery_percent)
    }

    /// Keeps R2 for an empty nursery, with `extra` bytes to spare.
    fn fit_nursery(&self, world: &Stopped, extra: Bytes) {
        let room = self.mature().free().saturating_sub(extra).round_down(SPACE_ALIGNMENT);
        self.nursery.resize(world, self.usual_nursery().min(room));
    }

    fn is_large(&self, size: Bytes) -> bool {
        size > self.usual_nursery() / 4
    }
}

impl Collector for GenCopy {
    fn barriers(&self) -> Barriers {
        Barriers::new(Arc::clone(&self.barrier))
    }

    fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<Block> {
        self.nursery.allocate_between(least, desired)
    }

    fn allocate(&self, size: Bytes) -> Option<Block> {
        if let Some(block) = self.nursery.allocate(size) {
            return Some(block);
        }
        // One thread at a time, for R2.
        let _alone = self.resizer.lock();
        let fits = size + self.nursery.capacity() <= self.mature().free();
        // With no room left for a nursery, small objects go there too.
        let is_born_mature = self.is_large(size) || self.nursery.capacity() == Bytes::ZERO;
        if is_born_mature && fits { self.mature().allocate(size) } else { None }
    }

    fn allocate_anywhere(&self, world: &Stopped, size: Bytes) -> Option<Block> {
        // With room for a whole nursery too if that is possible, and if not, without.
        self.mature().grow_for(size + self.usual_nursery());
        self.mature().grow_for(size);
        for half in &self.halves {
            half.grow_to(self.mature().capacity());
        }
        self.fit_nursery(world, size);
        self.mature().allocate(size)
    }

    fn collect(&self, world: &Stopped, goal: Goal) {
        if matches!(goal, Goal::Room(size) if !self.is_large(size)) {
            world.pause(PauseKind::Young, || self.collect_young(world));
            if self.nursery.capacity() >= self.usual_nursery() / 2 {
                return;
            }
        }
        world.pause(PauseKind::Full, || self.collect_full(world));
    }

    fn buffer_space(&self) -> BufferSpace {
        self.nursery.as_buffer_space()
    }

    fn generations(&self) -> Vec<Generation> {
        let (start, reserved_end) = (self.halves[0].start(), self.halves[1].reserved().end);
        let mature = Generation { start, reserved_end, ..self.mature().describe_generation("Mature", "mature space") };
        vec![self.nursery.describe_generation("Nursery", "nursery"), mature]
    }

    fn pools(&self) -> Vec<Usage> {
        vec![self.nursery.usage(), self.mature().usage()]
    }

    fn is_young(&self, address: Address) -> bool {
        self.nursery.reserved().contains(address)
    }

    fn remembers(&self, holder: ObjectRef, _: Slot, target: ObjectRef) -> bool {
        self.nursery.holds(holder) || !self.nursery.holds(target) || self.barrier.log.holds(holder)
    }
}
