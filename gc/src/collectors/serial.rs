//! Serial: two generations, collected by one thread with the world stopped.
//!
//! 1. Objects are born in eden, unless they are too large for it or reach `PretenureSizeThreshold`.
//! 2. When eden is full, a young collection copies its survivors and from-space's to to-space. It promotes those that
//!    are old enough, or do not fit. A card table tells it which old objects refer to young ones.
//! 3. A full collection marks the whole heap and slides it into the old generation. It follows a young collection
//!    that was unlikely to succeed and so did not run, that failed, or that had to grow the old generation.
//! 4. After a full collection the old generation is resized by its free ratios, and the young one follows it.

#![forbid(unsafe_code)]

use std::sync::Arc;

use parking_lot::Mutex;

use crate::alloc::{Block, BufferSpace};
use crate::barrier::Barriers;
use crate::collector::{Collector, CollectorInfo, Goal, ManagerInfo, PhaseInfo, PoolInfo, Setup, Stopped};
use crate::events::{Generation, Guarantee};
use crate::flags::{self, Flag};
use crate::space::{CardTable, Geometry, PromotionEstimate, Resizer, Tenured, YoungGeneration};
use crate::trace::{MARK_COMPACT_PHASES, Scavenger, Tracer, mark_compact};
use crate::{Bytes, ObjectRef, PauseKind, Region, Slot, StartError, Usage};

static DEAD_RATIO: Flag = Flag::integer(
    "MarkSweepDeadRatio",
    5,
    (0, 100),
    "Percentage of the old generation that a full collection may leave as garbage, to move less",
);
static ALWAYS_COMPACT_COUNT: Flag = Flag::integer(
    "MarkSweepAlwaysCompactCount",
    4,
    (1, u32::MAX as u64),
    "One full collection in so many leaves no garbage",
);

const CARDS: PhaseInfo = PhaseInfo { name: "Evacuate from dirty cards", detail: true };
const ROOTS: PhaseInfo = PhaseInfo { name: "Evacuate from roots", detail: true };
const REFERENCES: PhaseInfo = PhaseInfo { name: "Reference Processing", detail: true };

pub(super) static INFO: CollectorInfo = CollectorInfo {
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
        &flags::TARGET_SURVIVOR_RATIO,
        &flags::PRETENURE_SIZE_THRESHOLD,
        &DEAD_RATIO,
        &ALWAYS_COMPACT_COUNT,
    ],
    pools: &[
        PoolInfo { name: "Eden Space", usage_threshold: false },
        PoolInfo { name: "Survivor Space", usage_threshold: false },
        PoolInfo { name: "Tenured Gen", usage_threshold: true },
    ],
    managers: &[
        ManagerInfo { name: "Copy", pools: &[0, 1], pauses: &[PauseKind::Young] },
        ManagerInfo { name: "MarkSweepCompact", pools: &[0, 1, 2], pauses: &[PauseKind::Full] },
    ],
    phases: &[&[CARDS, ROOTS, REFERENCES], &MARK_COMPACT_PHASES],
    create: Serial::create,
};

struct Serial {
    heap: Region,
    young: YoungGeneration,
    old: Tenured,
    pretenure_from: Option<Bytes>,
    policy: Mutex<Policy>,
}

/// What the collections so far mean for the next.
struct Policy {
    promotions: PromotionEstimate,
    resizer: Resizer,
    dead_ratio: usize,
    always_compact_count: usize,
    full_collections: usize,
    /// The last full collection could not empty the young generation, so another would gain little.
    crowded: bool,
}

impl Serial {
    fn create(setup: &mut Setup) -> Result<Box<dyn Collector>, StartError> {
        let geometry = Geometry::new(setup)?;
        let memory = setup.reserve()?;
        let (heap, flags) = (memory.region(), &setup.flags);
        let cards = Arc::new(CardTable::new(setup, &memory)?);
        let (young, old) = memory.split(geometry.max_young);
        Ok(Box::new(Serial {
            heap,
            young: YoungGeneration::new(flags, geometry, young),
            old: Tenured::new(setup, old, geometry.initial_old, cards)?,
            pretenure_from: Some(flags.size(&flags::PRETENURE_SIZE_THRESHOLD)).filter(|&size| size != Bytes::ZERO),
            policy: Mutex::new(Policy {
                promotions: PromotionEstimate::default(),
                resizer: Resizer::new(flags, geometry.initial_old),
                dead_ratio: flags.number(&DEAD_RATIO),
                always_compact_count: flags.number(&ALWAYS_COMPACT_COUNT),
                full_collections: 0,
                crowded: false,
            }),
        }))
    }

    fn is_born_old(&self, size: Bytes) -> bool {
        size > self.young.eden().capacity() || self.pretenure_from.is_some_and(|threshold| size >= threshold)
    }

    /// Returns whether that was enough.
    fn collect_young(&self, world: &Stopped, policy: &mut Policy) -> bool {
        let (young, old) = (&self.young, &self.old);
        let guarantee = Guarantee {
            available: old.available(),
            average_promoted: policy.promotions.padded(),
            young_used: young.used(),
        };
        world.report().guarantee = Some(guarantee);
        if !guarantee.holds() || !young.to().is_empty() {
            // Let the estimate decay, or one burst of promotion would rule out young collections for good.
            policy.promotions.sample(Bytes::ZERO);
            return false;
        }

        let old_capacity = old.capacity();
        let mut scavenger = Scavenger::new(world, young, old);
        world.phase(CARDS, || scavenger.visit_dirty_cards());
        world.phase(ROOTS, || {
            world.visit_roots(&mut scavenger);
            scavenger.drain();
        });
        world.phase(REFERENCES, || world.process_references(&mut scavenger));
        let scavenged = scavenger.finish();
        policy.promotions.sample(scavenged.promoted);
        if scavenged.failed {
            return false;
        }

        young.release(world);
        policy.crowded = false;
        world.report().tenuring = Some(young.adjust_threshold(world, scavenged.bytes_by_age));
        old.capacity() == old_capacity
    }

    fn collect_full(&self, world: &Stopped, policy: &mut Policy, goal: Goal) {
        let (young, old) = (&self.young, &self.old);
        policy.full_collections += 1;
        let thorough = goal == Goal::LastResort || policy.full_collections.is_multiple_of(policy.always_compact_count);
        let dead_wood = if thorough { Bytes::ZERO } else { old.capacity() * policy.dead_ratio / 100 };

        mark_compact(world, self.heap, old, &young.spaces(), dead_wood);
        young.recover(world);
        policy.crowded = !young.is_empty();
        old.resize(world, policy.resizer.next_capacity(old.used(), old.capacity()));
        young.resize(world, old.capacity());
    }

    /// The heap is nearly full, so any free space is better than another full collection.
    fn allocate_in_corners(&self, size: Bytes) -> Option<Block> {
        let young = &self.young;
        self.old.grow_and_allocate(size).or_else(|| young.eden().allocate(size)).or_else(|| young.from().allocate(size))
    }
}

impl Collector for Serial {
    fn barriers(&self) -> Barriers {
        Barriers::new(Arc::clone(self.old.cards()))
    }

    fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<Block> {
        self.young.eden().allocate_between(least, desired)
    }

    fn allocate(&self, size: Bytes) -> Option<Block> {
        let block = if self.is_born_old(size) { self.old.allocate(size) } else { self.young.eden().allocate(size) };
        block.or_else(|| self.policy.lock().crowded.then(|| self.allocate_in_corners(size))?)
    }

    fn allocate_anywhere(&self, _: &Stopped, size: Bytes) -> Option<Block> {
        self.allocate_in_corners(size)
    }

    fn collect(&self, world: &Stopped, goal: Goal) {
        let policy = &mut self.policy.lock();
        let young_may_do = matches!(goal, Goal::Room(size) if !self.is_born_old(size));
        if !(young_may_do && world.pause(PauseKind::Young, || self.collect_young(world, policy))) {
            world.pause(PauseKind::Full, || self.collect_full(world, policy, goal));
        }
    }

    fn buffer_space(&self) -> BufferSpace {
        self.young.eden().as_buffer_space()
    }

    fn generations(&self) -> Vec<Generation> {
        vec![self.young.describe("DefNew", "def new generation"), self.old.describe("Tenured", "tenured generation")]
    }

    fn pools(&self) -> Vec<Usage> {
        let [eden, survivor] = self.young.pools();
        vec![eden, survivor, self.old.usage()]
    }

    fn remembers(&self, holder: ObjectRef, slot: Slot, target: ObjectRef) -> bool {
        !(self.old.holds(holder) && self.young.holds(target)) || self.old.cards().is_dirty(slot)
    }
}
