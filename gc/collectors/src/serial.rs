//! Serial: two generations, collected by one thread with the world stopped.
//!
//! 1. Objects are born in eden, unless they are too large for it or reach `PretenureSizeThreshold`.
//! 2. When eden is full, a young collection copies its survivors and from-space's to to-space. It promotes those that
//!    are old enough, or do not fit. A card table tells it which old objects refer to young ones.
//! 3. A full collection marks the whole heap and slides it into the old generation. It follows a young collection
//!    that was unlikely to succeed and so did not run, that failed, or that had to grow the old generation.
//! 4. After a full collection the old generation is resized by its free ratios, and the young one follows it.

use std::sync::Arc;

use midden_gc::alloc::{Block, BufferSpace};
use midden_gc::barrier::Barriers;
use midden_gc::collector::{
    Collector, CollectorInfo, Goal, LogStyle, ManagerInfo, PhaseInfo, PoolInfo, Setup, Stopped,
};
use midden_gc::events::Generation;
use midden_gc::flags::{self, Flag};
use midden_gc::policy::{DeadWood, PromotionEstimate, Resizer};
use midden_gc::space::{Generations, Geometry, Scavenged, Tenured, YoungGeneration};
use midden_gc::trace::{MARK_COMPACT_PHASES, REFERENCE_PHASE, Scavenger, Tracer, mark_compact};
use midden_gc::{Address, Bytes, ObjectRef, PauseKind, Slot, StartError, Usage};
use parking_lot::Mutex;

const CARDS: PhaseInfo = PhaseInfo { name: "Evacuate from dirty cards", detail: true };
const ROOTS: PhaseInfo = PhaseInfo { name: "Evacuate from roots", detail: true };

pub(crate) const OLD_POOL: PoolInfo = PoolInfo { name: "Tenured Gen", usage_threshold: true };
pub(crate) const FULL_MANAGER: ManagerInfo =
    ManagerInfo { name: "MarkSweepCompact", pools: &[0, 1, 2], pauses: &[PauseKind::Full] };

/// Its entry in the registry.
pub static INFO: CollectorInfo = CollectorInfo {
    name: "Serial",
    flag: &Flag::boolean(
        "UseSerialGC",
        false,
        "Copy the young generation and compact the old, on one thread (default)",
    ),
    flags: &[
        &flags::NEW_SIZE,
        &flags::MAX_NEW_SIZE,
        &flags::NEW_RATIO,
        &flags::SURVIVOR_RATIO,
        &flags::MAX_TENURING_THRESHOLD,
        &flags::SCAVENGE_BEFORE_FULL_GC,
        &flags::TARGET_SURVIVOR_RATIO,
        &flags::PRETENURE_SIZE_THRESHOLD,
        &flags::MARK_SWEEP_DEAD_RATIO,
        &flags::MARK_SWEEP_ALWAYS_COMPACT_COUNT,
    ],
    pools: &[
        PoolInfo { name: "Eden Space", usage_threshold: false },
        PoolInfo { name: "Survivor Space", usage_threshold: false },
        OLD_POOL,
    ],
    managers: &[ManagerInfo { name: "Copy", pools: &[0, 1], pauses: &[PauseKind::Young] }, FULL_MANAGER],
    phases: &[&[CARDS, ROOTS, REFERENCE_PHASE], &MARK_COMPACT_PHASES],
    create: |setup| Serial::create(setup, DefNew),
};

/// How the young generation is copied: all that [ParNew](crate::par_new) changes.
pub(crate) trait YoungCollection: Send + Sync + 'static {
    /// The generation's [name](Generation::name) and [title](Generation::title).
    const NAME: &str;
    const TITLE: &str;
    const LOG_STYLE: &LogStyle = &LogStyle::PLAIN;

    fn scavenge(&self, world: &Stopped, young: &YoungGeneration, old: &Tenured) -> Scavenged;
}

struct DefNew;

impl YoungCollection for DefNew {
    const NAME: &str = "DefNew";
    const TITLE: &str = "def new generation";

    fn scavenge(&self, world: &Stopped, young: &YoungGeneration, old: &Tenured) -> Scavenged {
        let mut scavenger = Scavenger::new(world, young, old);
        world.phase(CARDS, || scavenger.visit_dirty_cards());
        world.phase(ROOTS, || {
            world.visit_roots(&mut scavenger);
            scavenger.drain();
        });
        world.phase(REFERENCE_PHASE, || world.process_references(&mut scavenger));
        scavenger.finish()
    }
}

pub(crate) struct Serial<Young> {
    spaces: Generations<Tenured>,
    young_collection: Young,
    scavenges_first: bool,
    policy: Mutex<Policy>,
}

/// What the collections so far mean for the next.
struct Policy {
    promotions: PromotionEstimate,
    resizer: Resizer,
    dead_wood: DeadWood,
}

impl<Young: YoungCollection> Serial<Young> {
    pub(crate) fn create(setup: &mut Setup, young_collection: Young) -> Result<Box<dyn Collector>, StartError> {
        let geometry = Geometry::new(setup)?;
        Ok(Box::new(Serial {
            spaces: Generations::new(setup, geometry, Tenured::new)?,
            young_collection,
            scavenges_first: setup.flags.is_on(&flags::SCAVENGE_BEFORE_FULL_GC),
            policy: Mutex::new(Policy {
                promotions: PromotionEstimate::default(),
                resizer: Resizer::of_old_generation(&setup.flags, geometry),
                dead_wood: DeadWood::new(&setup.flags),
            }),
        }))
    }

    /// Returns whether that was enough.
    fn collect_young(&self, world: &Stopped, policy: &mut Policy) -> bool {
        let Generations { young, old, .. } = &self.spaces;
        let guarantee = self.spaces.guarantee(old.available(), &policy.promotions);
        world.report().guarantee = Some(guarantee);
        if !self.spaces.admit_scavenge(guarantee, &mut policy.promotions) {
            return false;
        }
        let old_capacity = old.capacity();
        let scavenged = self.young_collection.scavenge(world, young, old);
        if !self.spaces.end_scavenge(world, &scavenged, &mut policy.promotions) {
            return false;
        }
        world.report().tenuring = Some(young.adjust_threshold(world, scavenged.bytes_by_age));
        old.capacity() == old_capacity
    }

    fn collect_full(&self, world: &Stopped, policy: &mut Policy, goal: Goal) {
        let Generations { heap, young, old, .. } = &self.spaces;
        let dead_wood = policy.dead_wood.next_allowance(old.capacity(), goal == Goal::LastResort);
        mark_compact(world, *heap, old, &young.spaces(), dead_wood);
        self.spaces.end_compaction(world);
        old.resize(world, policy.resizer.next_capacity(old.used(), old.capacity()));
        young.resize(world, old.capacity());
    }
}

impl<Young: YoungCollection> Collector for Serial<Young> {
    fn barriers(&self) -> Barriers {
        Barriers::new(Arc::clone(self.spaces.old.cards()))
    }

    fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<Block> {
        self.spaces.young.eden().allocate_between(least, desired)
    }

    fn allocate(&self, size: Bytes) -> Option<Block> {
        self.spaces.allocate(size)
    }

    fn allocate_anywhere(&self, world: &Stopped, size: Bytes) -> Option<Block> {
        self.spaces.allocate_anywhere(world, size)
    }

    fn collect(&self, world: &Stopped, goal: Goal) {
        let policy = &mut self.policy.lock();
        let young_may_do = matches!(goal, Goal::Room(size) if !self.spaces.is_born_old(size));
        if young_may_do || self.scavenges_first && world.cause().is_explicit() {
            let was_enough = world.pause(PauseKind::Young, || self.collect_young(world, policy));
            if young_may_do && was_enough {
                return;
            }
        }
        world.pause(PauseKind::Full, || self.collect_full(world, policy, goal));
    }

    fn buffer_space(&self) -> BufferSpace {
        self.spaces.young.eden().as_buffer_space()
    }

    fn generations(&self) -> Vec<Generation> {
        vec![
            self.spaces.young.describe(Young::NAME, Young::TITLE),
            self.spaces.old.describe("Tenured", "tenured generation"),
        ]
    }

    fn pools(&self) -> Vec<Usage> {
        self.spaces.pools()
    }

    fn log_style(&self) -> &'static LogStyle {
        Young::LOG_STYLE
    }

    fn is_young(&self, address: Address) -> bool {
        self.spaces.young.reserved().contains(address)
    }

    fn remembers(&self, holder: ObjectRef, slot: Slot, target: ObjectRef) -> bool {
        self.spaces.remembers(holder, slot, target)
    }
}
