//! Does the kit catch a read barrier that is wrong? Each test plants one classic bug in a small collector that copies beside
//! the program, and that leaves the roots to a handshake.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use midden_collectors::{baker, shenandoah};
use midden_gc::alloc::{Block, BufferSpace};
use midden_gc::barrier::{Barrier, Barriers, Emitter, Place, Read, ReadStrength, SlowRead, ThreadState};
use midden_gc::collector::{Advance, Background, Collector, Concurrent, Goal, Next, PauseRole, Setup, Stopped};
use midden_gc::events::Generation;
use midden_gc::space::BumpSpace;
use midden_gc::testkit::{conformance, conformance_of_pinning, conformance_with};
use midden_gc::trace::{Discovered, Forwarder, Tracer};
use midden_gc::{Bytes, CollectorInfo, Flag, ManagerInfo, ObjectRef, PauseKind, PoolInfo, Slot, StartError, Usage};
use parking_lot::Mutex;

const NONE: u8 = 0;
/// A read only follows forwarding, so a thread may write to an object that is copied afterwards.
const WRITE_LOST: u8 = 1;
const ROOT_READ_MISSED: u8 = 2;
/// A referent that the trace has not reached is handed out, and is then cleared and freed.
const REFERENT_RESURRECTED: u8 = 3;
/// A read returns the copy, and leaves the slot as it was for a swap or a bulk copy to use.
const SLOT_NOT_HEALED: u8 = 4;
/// Its own thread flips while native code holds an array.
const PIN_IGNORED: u8 = 5;

const FLIP: PauseKind = PauseKind::declare("Flip", PauseRole::Collection);
const FINISH: PauseKind = PauseKind::declare("Finish", PauseRole::Collection);

struct Heap<const BUG: u8> {
    halves: [BumpSpace; 2],
    flips: AtomicUsize,
    forwarder: Forwarder,
    grey: Mutex<Vec<ObjectRef>>,
}

/// It flips when a half is half full, and only its barrier copies until it is full.
struct Lazy<const BUG: u8>(Arc<Heap<BUG>>);

impl<const BUG: u8> Heap<BUG> {
    fn half(&self, is_to: bool) -> &BumpSpace {
        &self.halves[(self.flips.load(Relaxed) + usize::from(is_to)) % 2]
    }

    fn forward(&self, object: ObjectRef) -> ObjectRef {
        if !self.is_condemned(object) {
            return object;
        }
        self.forwarder.claim(object).map_or_else(std::convert::identity, |claimed| {
            let mark = claimed.mark();
            let copy = claimed.copy_into(self.half(true).allocate(object.size()).unwrap(), mark);
            self.grey.lock().push(copy);
            copy
        })
    }

    fn heal(&self, slot: Slot) {
        slot.store(slot.load().map(|object| self.forward(object)));
    }

    fn room(&self) -> Bytes {
        let (to, from) = (self.half(true), self.half(false));
        if from.is_empty() {
            (to.capacity() / 2).saturating_sub(to.used())
        } else {
            to.free().saturating_sub(from.used())
        }
    }

    fn finish(&self, world: &Stopped) {
        let mut copier = Copier { heap: self, discovered: Discovered::new(world) };
        world.visit_roots(&mut copier);
        world.process_references(&mut copier);
        self.half(false).clear(world);
    }
}

impl<const BUG: u8> Barrier for Heap<BUG> {
    fn after_read<E: Emitter>(&self, emit: &mut E, read: Read<E::Word>) -> E::Word {
        match (BUG, read.strength, read.place) {
            (ROOT_READ_MISSED, ReadStrength::Weak, Place::Root) => read.value,
            (REFERENT_RESURRECTED, ReadStrength::Weak, Place::Heap) => read.value,
            _ => emit.slow_read(read),
        }
    }

    fn slow_read(&self, _: &ThreadState, read: SlowRead) -> Option<ObjectRef> {
        match (BUG, read.strength) {
            (_, ReadStrength::Peek) | (WRITE_LOST, ReadStrength::Strong) => read.slot.load().map(ObjectRef::current),
            (SLOT_NOT_HEALED, _) => read.slot.load().map(|object| self.forward(object)),
            _ => {
                self.heal(read.slot);
                read.slot.load()
            }
        }
    }

    fn is_condemned(&self, object: ObjectRef) -> bool {
        self.half(false).holds(object)
    }
}

struct Copier<'a, const BUG: u8> {
    heap: &'a Heap<BUG>,
    discovered: Discovered,
}

impl<const BUG: u8> Tracer for Copier<'_, BUG> {
    const WHOLE_HEAP: bool = true;

    fn visit(&mut self, slot: Slot) {
        self.heap.heal(slot);
    }

    fn drain(&mut self) {
        loop {
            let Some(grey) = self.heap.grey.lock().pop() else { return };
            self.scan(grey);
        }
    }

    fn is_alive(&self, object: ObjectRef) -> bool {
        !self.heap.is_condemned(object) || object.forwardee().is_some()
    }

    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }
}

impl<const BUG: u8> Lazy<BUG> {
    const INFO: &'static CollectorInfo = &CollectorInfo {
        name: "Lazy",
        flag: &Flag::boolean("UseLazyGC", false, "Copy on reading, perhaps wrongly"),
        flags: &[],
        pools: &[PoolInfo { name: "Heap", usage_threshold: false }],
        managers: &[ManagerInfo { name: "Lazy", pools: &[0], pauses: &[FLIP, FINISH, PauseKind::Full] }],
        phases: &[],
        create: Self::create,
    };

    fn create(setup: &mut Setup) -> Result<Box<dyn Collector>, StartError> {
        let halves = <[_; 2]>::from(setup.reserve()?.split(setup.max / 2)).map(|it| BumpSpace::new(it, setup.max / 2));
        Ok(Box::new(Self(Arc::new(Heap {
            halves,
            flips: 0.into(),
            forwarder: Forwarder::new(setup),
            grey: Mutex::default(),
        }))))
    }
}

impl<const BUG: u8> Collector for Lazy<BUG> {
    fn barriers(&self) -> Barriers {
        Barriers::new(Arc::clone(&self.0))
    }

    fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<Block> {
        if self.0.room() < least { None } else { self.0.half(true).allocate_between(least, desired.min(self.0.room())) }
    }

    fn allocate(&self, size: Bytes) -> Option<Block> {
        self.allocate_buffer(size, size)
    }

    fn allocate_anywhere(&self, _: &Stopped, size: Bytes) -> Option<Block> {
        if self.0.half(false).is_empty() { self.0.half(true).allocate(size) } else { None }
    }

    fn collect(&self, world: &Stopped, goal: Goal) {
        self.settle(world);
        if matches!(goal, Goal::Room(size) if size < self.0.half(true).free()) {
            world.pause(FLIP, || {
                self.0.flips.fetch_add(1, Relaxed);
                let heap = Arc::clone(&self.0);
                world.begin_handshake(move |thread| thread.each_root(|slot| heap.heal(slot)));
            });
        } else {
            world.pause(PauseKind::Full, || {
                self.0.flips.fetch_add(1, Relaxed);
                self.0.finish(world);
            });
        }
    }

    fn settle(&self, world: &Stopped) {
        if !self.0.half(false).is_empty() {
            world.pause(FINISH, || self.0.finish(world));
        }
    }

    fn buffer_space(&self) -> BufferSpace {
        self.0.half(true).as_buffer_space()
    }

    fn generations(&self) -> Vec<Generation> {
        let spaces = vec![self.0.half(true).describe("to"), self.0.half(false).describe("from")];
        vec![Generation { spaces, ..self.0.half(true).describe_generation("Heap", "heap") }]
    }

    fn pools(&self) -> Vec<Usage> {
        vec![self.0.half(true).usage()]
    }

    fn concurrent(&self) -> Option<&dyn Concurrent> {
        if BUG == PIN_IGNORED { Some(self) } else { None }
    }
}

impl<const BUG: u8> Concurrent for Lazy<BUG> {
    fn step(&self, background: &Background) -> Next {
        background.advance(|_| Advance::Pause(()), |world, ()| self.collect(world, Goal::WholeHeap))
    }

    fn has_brief_pauses(&self) -> bool {
        true
    }
}

/// The suite must fail, and with one of these complaints.
#[track_caller]
fn assert_caught<const BUG: u8>(complaints: &[&str]) {
    let failure = conformance(Lazy::<BUG>::INFO, 256).expect_err("the bug went unnoticed");
    assert!(complaints.iter().any(|complaint| failure.contains(complaint)), "{failure}");
}

#[test]
fn with_no_bug_it_conforms() {
    conformance(Lazy::<NONE>::INFO, 64).unwrap();
}

#[test]
fn a_write_that_a_copy_can_lose_is_caught() {
    assert_caught::<WRITE_LOST>(&["V2", "V7", "now refers to", "have changed"]);
}

#[test]
fn a_pinned_object_that_moves_is_caught() {
    let failure = conformance_of_pinning(Lazy::<PIN_IGNORED>::INFO).unwrap_err();
    assert!(failure.contains("which was pinned"), "{failure}");
}

#[test]
fn a_missed_read_of_a_root_is_caught() {
    assert_caught::<ROOT_READ_MISSED>(&["V7"]);
}

#[test]
fn a_resurrected_referent_is_caught() {
    assert_caught::<REFERENT_RESURRECTED>(&["V7"]);
}

#[test]
fn a_slot_that_is_not_healed_is_caught() {
    assert_caught::<SLOT_NOT_HEALED>(&["V2", "V7", "now refers to"]);
}

#[test]
fn a_dropped_read_barrier_is_caught_at_its_load() {
    let flags = "-XX:+VerifyBarriers -XX:DropReadBarrierEvery=1";
    for collector in [&baker::INFO, &shenandoah::INFO] {
        let failure = conformance_with(collector, 256, flags).expect_err(collector.name);
        assert!(failure.contains("V7: a load missed its barrier"), "{failure}");
    }
}
