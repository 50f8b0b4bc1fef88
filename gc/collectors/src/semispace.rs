//! SemiSpace (Fenichel and Yochelson, 1969): allocate in one half of the heap, and when that is full copy what is
//! live to the other. Each half is at most half of `-Xmx`, and the reported totals count only one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use midden_gc::alloc::{Block, BufferSpace};
use midden_gc::barrier::{Barriers, NoBarrier};
use midden_gc::collector::{Collector, CollectorInfo, Goal, ManagerInfo, PhaseInfo, PoolInfo, Setup, Stopped};
use midden_gc::events::Generation;
use midden_gc::policy::Resizer;
use midden_gc::space::BumpSpace;
use midden_gc::trace::{Discovered, REFERENCE_PHASE, Tracer};
use midden_gc::{Bytes, Flag, ObjectRef, PauseKind, Slot, StartError, Usage};
use parking_lot::Mutex;

const COPY: PhaseInfo = PhaseInfo { name: "Copy live objects", detail: false };

/// Its entry in the registry.
pub static INFO: CollectorInfo = CollectorInfo {
    name: "SemiSpace",
    flag: &Flag::boolean("UseSemiSpaceGC", false, "Copy all live objects between two halves of the heap"),
    flags: &[],
    pools: &[PoolInfo { name: "SemiSpace Heap", usage_threshold: true }],
    managers: &[ManagerInfo { name: "SemiSpace", pools: &[0], pauses: &[PauseKind::Full] }],
    phases: &[&[COPY, REFERENCE_PHASE]],
    create: SemiSpace::create,
};

/// The halves always have the same capacity, so whatever is in one fits the other.
struct SemiSpace {
    halves: [BumpSpace; 2],
    active: AtomicUsize,
    resizer: Mutex<Resizer>,
}

impl SemiSpace {
    fn create(setup: &mut Setup) -> Result<Box<dyn Collector>, StartError> {
        let (low, high) = setup.reserve()?.split(setup.max / 2);
        Ok(Box::new(SemiSpace {
            halves: [low, high].map(|memory| BumpSpace::new(memory, setup.initial / 2)),
            active: AtomicUsize::new(0),
            resizer: Mutex::new(Resizer::new(&setup.flags, setup.initial / 2)),
        }))
    }

    fn active(&self) -> &BumpSpace {
        &self.halves[self.active.load(Ordering::Relaxed)]
    }

    fn idle(&self) -> &BumpSpace {
        &self.halves[1 - self.active.load(Ordering::Relaxed)]
    }

    fn flip_and_copy(&self, world: &Stopped) {
        let (from, to) = (self.active(), self.idle());
        self.active.fetch_xor(1, Ordering::Relaxed);
        let mut cheney = Cheney { world, from, to, last_black: None, copied: 0, discovered: Discovered::new(world) };
        world.phase(COPY, || {
            world.visit_roots(&mut cheney);
            cheney.drain();
        });
        world.phase(REFERENCE_PHASE, || world.process_references(&mut cheney));
        from.clear(world);
        world.report().work.objects_copied = cheney.copied;
        world.report().work.bytes_copied = to.used();

        let capacity = self.resizer.lock().next_capacity(to.used(), to.capacity());
        for half in &self.halves {
            half.resize(world, capacity);
        }
    }
}

/// Cheney (1970). To-space is the queue: black up to `last_black`, and grey from there to its top.
struct Cheney<'a> {
    world: &'a Stopped<'a>,
    from: &'a BumpSpace,
    to: &'a BumpSpace,
    last_black: Option<ObjectRef>,
    copied: u64,
    discovered: Discovered,
}

impl Tracer for Cheney<'_> {
    const WHOLE_HEAP: bool = true;

    #[inline]
    fn visit(&mut self, slot: Slot) {
        if let Some(object) = slot.load().filter(|&object| self.from.holds(object)) {
            slot.store(Some(object.forwardee().unwrap_or_else(|| self.to.evacuate(self.world, object))));
        }
    }

    fn drain(&mut self) {
        while let Some(grey) = self.to.object_after(self.world, self.last_black) {
            self.scan(grey);
            self.last_black = Some(grey);
            self.copied += 1;
        }
    }

    fn is_alive(&self, object: ObjectRef) -> bool {
        !self.from.holds(object) || object.forwardee().is_some()
    }

    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }
}

impl Collector for SemiSpace {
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
        self.active().grow_for(size);
        self.idle().grow_to(self.active().capacity());
        self.allocate(size)
    }

    fn collect(&self, world: &Stopped, _: Goal) {
        world.pause(PauseKind::Full, || self.flip_and_copy(world));
    }

    fn buffer_space(&self) -> BufferSpace {
        self.active().as_buffer_space()
    }

    fn generations(&self) -> Vec<Generation> {
        let spaces = vec![self.active().describe("from"), self.idle().describe("to")];
        let [low, high] = &self.halves;
        let (start, committed_end, reserved_end) = (low.start(), high.end(), high.reserved().end);
        let active = self.active().describe_generation("SemiSpace", "semispace heap");
        vec![Generation { start, committed_end, reserved_end, spaces, ..active }]
    }

    fn pools(&self) -> Vec<Usage> {
        vec![self.active().usage()]
    }
}
