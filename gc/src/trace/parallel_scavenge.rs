//! The scavenge, by a team of workers (Flood, Detlefs, Shavit and Zhang, 2001).
//!
//! It is [`Scavenger`](super::Scavenger)'s algorithm, with three changes. Workers copy into buffers of their own, and
//! [race](super::protocols) to forward each object. They [steal](super::stealing) each other's slots and pieces of
//! arrays. And all cards are read, in stripes, before anything is promoted, so no worker walks over half-made objects.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::protocols::propose_forwarding;
use super::scavenge::PREFETCH_DEPTH;
use super::stealing::{Grey, drain_together};
use super::{Discovered, Scavenged, Tracer};
use crate::alloc::Block;
use crate::events::Promotions;
use crate::memory::{Address, Bytes, Region, Span, arch};
use crate::object::Kind;
use crate::space::{BumpSpace, OldGeneration, YoungGeneration};
use crate::workers::Workers;
use crate::world::Stopped;
use crate::{Mark, ObjectRef, PhaseInfo, Slot};

const CARDS: PhaseInfo = PhaseInfo { name: "Scan dirty cards", detail: true };
const EVACUATE: PhaseInfo = PhaseInfo { name: "Evacuate", detail: true };
const REFERENCES: PhaseInfo = PhaseInfo { name: "Reference Processing", detail: true };

/// The phases of [`scavenge_in_parallel`].
pub const PARALLEL_SCAVENGE_PHASES: [PhaseInfo; 3] = [CARDS, EVACUATE, REFERENCES];

/// Workers take the old generation's cards so much at a time.
const STRIPE: Bytes = Bytes::kib(512);
/// A survivor buffer is so small that all workers' last ones waste at most one part in this many of to-space.
const BUFFERS_IN_SPACE: usize = 32;
const LARGEST_BUFFER: Bytes = Bytes::kib(32);

/// Copies what is live in eden and from-space to to-space, which must be empty, or into `old`: a
/// [`Tenured`](crate::space::Tenured) or a [`FreeListSpace`](crate::space::FreeListSpace). It frees nothing.
#[allow(private_bounds, reason = "only a mechanism can be promoted into")]
pub fn scavenge_in_parallel(
    world: &Stopped,
    workers: &Workers,
    young: &YoungGeneration,
    old: &impl OldGeneration,
) -> Scavenged {
    assert!(young.to().is_empty(), "a scavenge needs an empty to-space");
    let to = young.to();
    let plan = Plan {
        young: Span::of(young.reserved()),
        to_span: Span::of(Region { start: to.start(), end: to.end() }),
        old_memory: old.memory(),
        to,
        old,
        threshold: if world.must_fail_promotion() { 0 } else { young.tenuring_threshold() },
        may_promote: !world.must_fail_promotion(),
        buffer_size: (to.capacity() / (workers.count() * BUFFERS_IN_SPACE)).min(LARGEST_BUFFER).round_down(Bytes::WORD),
        is_alone: workers.count() == 1,
    };
    let discovered = Discovered::new(world);
    let team = (0..workers.count()).map(|_| Worker::new(plan, discovered.another())).collect();
    let mut scavenge = Scavenge { workers, team };
    world.phase(CARDS, || scavenge.visit_dirty_cards(old.extent()));
    world.phase(EVACUATE, || {
        world.visit_roots(&mut scavenge);
        scavenge.drain();
    });
    world.phase(REFERENCES, || world.process_references(&mut scavenge));
    scavenge.finish(world, young.max_threshold())
}

/// What all workers go by.
struct Plan<'a, O> {
    young: Span,
    to_span: Span,
    old_memory: Region,
    to: &'a BumpSpace,
    old: &'a O,
    threshold: usize,
    may_promote: bool,
    buffer_size: Bytes,
    is_alone: bool,
}

impl<O> Clone for Plan<'_, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O> Copy for Plan<'_, O> {}

impl<O> Plan<'_, O> {
    #[inline(always)]
    fn is_condemned(&self, bits: u32) -> bool {
        self.young.holds(bits) && !self.to_span.holds(bits)
    }
}

/// Aligned so that no two share a cache line.
#[repr(align(128))]
struct Worker<'a, O: OldGeneration> {
    plan: Plan<'a, O>,
    grey: Grey<Slot, PREFETCH_DEPTH>,
    survivors: Block,
    promotions: O::Buffer,
    discovered: Discovered,
    failures: Vec<ObjectRef>,
    /// Those that went to to-space, and those that were promoted.
    bytes_by_age: [[Bytes; Mark::MAX_AGE + 1]; 2],
    objects_copied: u64,
    cards_scanned: u64,
}

impl<'a, O: OldGeneration> Worker<'a, O> {
    fn new(plan: Plan<'a, O>, discovered: Discovered) -> Self {
        let (survivors, promotions, failures) = (Block::empty(), plan.old.buffer(), Vec::new());
        let (bytes_by_age, objects_copied, cards_scanned) = Default::default();
        Worker {
            plan,
            grey: Grey::new(),
            survivors,
            promotions,
            discovered,
            failures,
            bytes_by_age,
            objects_copied,
            cards_scanned,
        }
    }

    #[inline(always)]
    fn stack_if_young(&mut self, slot: Slot) {
        let bits = slot.cell().load(Relaxed);
        if self.plan.young.holds(bits) {
            arch::prefetch(Address::expand(bits));
            self.grey.stack.push(slot);
        }
    }

    fn step(&mut self, items: usize) {
        for _ in 0..items {
            match self.grey.stack.pop(|slot| arch::prefetch(Address::expand(slot.cell().load(Relaxed)))) {
                Some(slot) => self.forward(slot),
                None => {
                    return self
                        .grey
                        .arrays
                        .next()
                        .into_iter()
                        .for_each(|it| it.each_slot(|slot| self.stack_if_young(slot)));
                }
            }
        }
    }

    /// Points a stacked slot at its object's new home, and keeps the card table true (C2).
    #[inline(always)]
    fn forward(&mut self, slot: Slot) {
        let Some(mut object) = slot.load() else { return };
        if self.plan.is_condemned(object.bits()) {
            let mark = Mark::from_bits(object.mark_word().load(Acquire));
            object = mark.forwardee(object).unwrap_or_else(|| self.evacuate(object, mark));
            slot.store(Some(object));
        }
        if self.plan.young.holds(object.bits()) && self.plan.old_memory.contains(slot.address()) {
            self.plan.old.card_table().dirty(slot);
        }
    }

    /// Moves an object that had not been reached, unless another worker does first.
    #[inline(always)]
    fn evacuate(&mut self, object: ObjectRef, mark: Mark) -> ObjectRef {
        let size = object.size();
        let (target, new_mark, is_promoted) = match (mark.age() < self.plan.threshold)
            .then(|| self.survive(size))
            .flatten()
        {
            Some(block) => (block, mark.older(), false),
            None => match self.plan.may_promote.then(|| self.plan.old.promote(&mut self.promotions, size)).flatten() {
                Some(block) => (block, mark, true),
                None => return self.leave_in_place(object, mark),
            },
        };
        // SAFETY: the world is stopped, and the block is this worker's. If another is changing the original, that one
        // has won the race, and this copy is dropped unread.
        let copy = unsafe { object.copy_to(target.region().start, size) };
        copy.set_mark_in_pause(new_mark);
        if self.plan.is_alone {
            object.set_mark_in_pause(Mark::forwarding_to(copy));
        } else if let Err(found) = propose_forwarding(object.mark_word(), mark.bits(), Mark::forwarding_to(copy).bits())
        {
            self.drop_copy(target, is_promoted);
            return Mark::from_bits(found).forwardee(object).unwrap_or(object);
        }
        self.bytes_by_age[usize::from(is_promoted)][new_mark.age()] += size;
        self.objects_copied += 1;
        self.scan(copy);
        copy
    }

    #[inline(always)]
    fn scan(&mut self, object: ObjectRef) {
        let shape = object.shape();
        shape.each_mapped_slot(object, |slot| self.stack_if_young(slot));
        match shape.kind() {
            Kind::Plain => {}
            Kind::ReferenceArray => {
                // SAFETY: that is what it is, and it does not move again.
                unsafe { self.grey.arrays.begin(object) }.each_slot(|slot| self.stack_if_young(slot))
            }
            Kind::Irregular => self.scan_irregular(object),
        }
    }

    #[inline(never)]
    fn scan_irregular(&mut self, object: ObjectRef) {
        let referent = self.discovered.strong_referent(object);
        object.shape().unmapped_slots(object).chain(referent).for_each(|slot| self.stack_if_young(slot));
    }

    #[inline(always)]
    fn survive(&mut self, size: Bytes) -> Option<Block> {
        match self.survivors.take(size) {
            None if self.plan.to.free() >= size => self.survive_slowly(size),
            block => block,
        }
    }

    /// An object that is large beside a buffer goes outside it, so that little of one is ever given up.
    #[cold]
    fn survive_slowly(&mut self, size: Bytes) -> Option<Block> {
        let Plan { to, buffer_size, .. } = self.plan;
        if size * 8 > buffer_size {
            return to.allocate(size);
        }
        to.take_back(std::mem::replace(&mut self.survivors, Block::empty()));
        self.survivors = to.allocate_between(size, buffer_size)?;
        self.survivors.take(size)
    }

    #[cold]
    fn drop_copy(&mut self, copy: Block, is_promoted: bool) {
        if is_promoted {
            self.plan.old.unpromote(&mut self.promotions, copy);
        } else if let Some(outside) = self.survivors.put_back(copy) {
            self.plan.to.take_back(outside);
        }
    }

    #[cold]
    fn leave_in_place(&mut self, object: ObjectRef, mark: Mark) -> ObjectRef {
        if let Err(found) =
            propose_forwarding(object.mark_word(), mark.bits(), mark.with_failed_evacuation(true).bits())
        {
            return Mark::from_bits(found).forwardee(object).unwrap_or(object);
        }
        self.failures.push(object);
        self.scan(object);
        object
    }
}

/// The team as one [`Tracer`]. What it is shown goes to the first worker.
struct Scavenge<'a, O: OldGeneration> {
    workers: &'a Workers,
    team: Vec<Worker<'a, O>>,
}

impl<O: OldGeneration> Scavenge<'_, O> {
    /// An old reference object's referent counts as strong.
    fn visit_dirty_cards(&mut self, extent: Region) {
        self.workers.share(&mut self.team, extent.size().get().div_ceil(STRIPE.get()), |worker, number| {
            let (old, start) = (worker.plan.old, extent.start.plus(STRIPE * number));
            let stripe = Region { start, end: start.plus(STRIPE).min(extent.end) };
            let scanned = old
                .card_table()
                .take_remembered(stripe, |dirty| old.each_slot_in(dirty, |slot| worker.stack_if_young(slot)));
            worker.cards_scanned += scanned;
        });
    }

    fn finish(self, world: &Stopped, max_threshold: usize) -> Scavenged {
        let (mut totals, mut report) = ([[Bytes::ZERO; Mark::MAX_AGE + 1]; 2], world.report());
        let threshold = self.team[0].plan.threshold;
        for worker in self.team {
            worker.plan.to.take_back(worker.survivors);
            worker.plan.old.retire(worker.promotions);
            for object in &worker.failures {
                object.set_mark_in_pause(object.mark_in_pause().with_failed_evacuation(false));
            }
            totals.iter_mut().flatten().zip(worker.bytes_by_age.into_iter().flatten()).for_each(|(sum, it)| *sum += it);
            report.promotion_failed |= !worker.failures.is_empty();
            report.work.objects_copied += worker.objects_copied;
            report.work.cards_scanned += worker.cards_scanned;
        }
        let [bytes_by_age, promoted_by_age] = totals;
        let promoted = promoted_by_age.into_iter().sum();
        report.promotions = Some(Promotions::new(&promoted_by_age, threshold, max_threshold));
        report.work.bytes_copied += totals.into_iter().flatten().sum();
        report.work.bytes_promoted += promoted;
        Scavenged { bytes_by_age, promoted, failed: report.promotion_failed }
    }
}

impl<O: OldGeneration> Tracer for Scavenge<'_, O> {
    const WHOLE_HEAP: bool = false;

    fn visit(&mut self, slot: Slot) {
        self.team[0].stack_if_young(slot);
    }

    fn drain(&mut self) {
        drain_together((self.workers, &mut self.team), |worker| &mut worker.grey, Worker::step, || false);
    }

    fn is_alive(&self, object: ObjectRef) -> bool {
        !self.team[0].plan.is_condemned(object.bits()) || object.forwardee().is_some()
    }

    fn discovered(&mut self) -> &mut Discovered {
        let (first, others) = self.team.split_first_mut().expect("a team has a worker");
        others.iter_mut().for_each(|other| first.discovered.absorb(&mut other.discovered));
        &mut first.discovered
    }

    fn is_young(&self, object: ObjectRef) -> bool {
        self.team[0].plan.young.holds(object.bits())
    }
}
