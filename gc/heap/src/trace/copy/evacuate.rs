//! A trace that moves objects, by a team of workers (Flood, Detlefs, Shavit and Zhang, 2001).
//!
//! Workers copy into buffers of their own, [race](crate::trace::protocols) to forward each object, and
//! [steal](crate::trace::stealing) each other's slots and pieces of arrays. An object that finds no room stays where it
//! is. A [`Plan`] says which objects move, where to, and what must be remembered.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::scavenge::PREFETCH_DEPTH;
use crate::alloc::Block;
use crate::memory::{Address, Bytes, Extent, arch};
use crate::object::Kind;
use crate::sched::Workers;
use crate::trace::protocols::propose_forwarding;
use crate::trace::stealing::{Grey, drain_together};
use crate::trace::{Discovered, Tracer};
use crate::world::Stopped;
use crate::{Mark, ObjectRef, Slot};

/// One worker's policy and buffers. A reference is given as its bits where it may be null.
pub(super) trait Plan: Send {
    /// See [`Tracer::WHOLE_HEAP`].
    const WHOLE_HEAP: bool = false;

    /// Whether the trace has anything to do for the reference in `slot`.
    fn concerns(&mut self, slot: Slot, bits: u32) -> bool;

    /// Whether the object should move.
    fn is_condemned(&self, bits: u32) -> bool;

    /// Keeps an object that is not condemned, and says whether this worker must scan it.
    #[inline(always)]
    fn keep(&mut self, _object: ObjectRef) -> bool {
        false
    }

    /// A place for an object, which has this size and mark, and its mark there.
    fn room_for(&mut self, object: ObjectRef, size: Bytes, mark: Mark) -> Option<(Block, Mark)>;

    /// Undoes the last [`Plan::room_for`]: another worker has won the object.
    fn give_back(&mut self, object: ObjectRef, block: Block, mark: Mark);

    /// Notes that a condemned object has found no room.
    fn stay(&mut self, _object: ObjectRef) {}

    /// Notes that `slot`, which was of concern, refers to `object` from now on.
    #[inline(always)]
    fn remember(&mut self, _slot: Slot, _object: ObjectRef) {}

    /// Whether an object that is not condemned survives.
    fn is_kept(&self, _object: ObjectRef) -> bool {
        true
    }

    /// See [`Tracer::is_young`].
    fn is_young(&self, object: ObjectRef) -> bool;

    /// See [`Tracer::moves_old`].
    fn moves_old(&self) -> bool {
        false
    }
}

/// Aligned so that no two share a cache line.
#[repr(align(128))]
pub(super) struct Worker<P> {
    pub(super) plan: P,
    pub(super) cards_scanned: u64,
    grey: Grey<Slot, PREFETCH_DEPTH>,
    discovered: Discovered,
    stayers: Vec<ObjectRef>,
    objects_copied: u64,
    is_alone: bool,
}

impl<P: Plan> Worker<P> {
    #[inline(always)]
    pub(super) fn visit(&mut self, slot: Slot) {
        let bits = slot.cell().load(Relaxed);
        if self.plan.concerns(slot, bits) {
            arch::prefetch(Address::expand(bits));
            self.grey.stack.push(slot);
        }
    }

    fn step(&mut self, items: usize) {
        for _ in 0..items {
            let Some(slot) = self.grey.stack.pop(|slot| arch::prefetch(Address::expand(slot.cell().load(Relaxed))))
            else {
                if let Some(chunk) = self.grey.arrays.next() {
                    chunk.each_slot(|slot| self.visit(slot));
                }
                return;
            };
            self.forward(slot);
        }
    }

    /// Points a stacked slot at its object's new home.
    #[inline(always)]
    fn forward(&mut self, slot: Slot) {
        let Some(mut object) = slot.load() else { return };
        if self.plan.is_condemned(object.bits()) {
            let mark = Mark::from_bits(object.mark_word().load(Acquire));
            object = mark.forwardee(object).unwrap_or_else(|| self.evacuate(object, mark));
            slot.store(Some(object));
        } else if self.plan.keep(object) {
            self.scan(object);
        }
        self.plan.remember(slot, object);
    }

    /// Moves an object that had not been reached, unless another worker does first.
    #[inline(always)]
    fn evacuate(&mut self, object: ObjectRef, mark: Mark) -> ObjectRef {
        let size = object.size();
        let Some((target, new_mark)) = self.plan.room_for(object, size, mark) else {
            return self.leave_in_place(object, mark);
        };
        // SAFETY: the world is stopped, and the block is this worker's. Another worker writes to the original only by
        // winning the race below, or after it has. Then this worker loses, and drops its copy unread.
        let copy = unsafe { object.copy_to(target.extent().start, size) };
        // No other worker knows of the copy yet.
        copy.set_mark_in_pause(new_mark);
        let forwarding = Mark::forwarding_to(copy);
        if self.is_alone {
            object.set_mark_in_pause(forwarding);
        } else if let Err(found) = propose_forwarding(object.mark_word(), mark.bits(), forwarding.bits()) {
            self.plan.give_back(object, target, new_mark);
            return Mark::from_bits(found).forwardee(object).unwrap_or(object);
        }
        self.objects_copied += 1;
        self.scan(copy);
        copy
    }

    #[inline(never)]
    fn leave_in_place(&mut self, object: ObjectRef, mark: Mark) -> ObjectRef {
        let failed = mark.with_failed_evacuation(true);
        if let Err(found) = propose_forwarding(object.mark_word(), mark.bits(), failed.bits()) {
            return Mark::from_bits(found).forwardee(object).unwrap_or(object);
        }
        self.stayers.push(object);
        self.plan.stay(object);
        self.scan(object);
        object
    }

    #[inline(always)]
    fn scan(&mut self, object: ObjectRef) {
        let shape = object.shape();
        if let Some(anchor) = shape.anchor().filter(|_| P::WHOLE_HEAP) {
            self.visit(anchor);
        }
        shape.each_mapped_slot(object, |slot| self.visit(slot));
        match shape.kind() {
            Kind::Plain => {}
            // SAFETY: its kind is `ReferenceArray`, and it does not move again.
            Kind::ReferenceArray => unsafe { self.grey.arrays.begin(object) }.each_slot(|slot| self.visit(slot)),
            Kind::Irregular => self.scan_irregular(object),
        }
    }

    #[inline(never)]
    fn scan_irregular(&mut self, object: ObjectRef) {
        let referent = self.discovered.strong_referent(object);
        object.shape().unmapped_slots(object).chain(referent).for_each(|slot| self.visit(slot));
    }
}

/// The team as one [`Tracer`]. What it is shown goes to the first worker.
pub(super) struct Evacuation<'a, P> {
    workers: &'a Workers,
    team: Vec<Worker<P>>,
}

impl<'a, P: Plan> Evacuation<'a, P> {
    pub(super) fn new(world: &Stopped, workers: &'a Workers, plan: impl Fn() -> P) -> Self {
        let discovered = Discovered::new(world);
        let worker = |_| Worker {
            plan: plan(),
            cards_scanned: 0,
            grey: Grey::new(),
            discovered: discovered.another(),
            stayers: Vec::new(),
            objects_copied: 0,
            is_alone: workers.count() == 1,
        };
        Evacuation { workers, team: (0..workers.count()).map(worker).collect() }
    }

    /// Has the workers read a remembered set, in so many parts. They move nothing yet, so none of them walks over a
    /// half-made object.
    pub(super) fn share(&mut self, parts: usize, read: impl Fn(&mut Worker<P>, usize) + Sync) {
        self.workers.share(&mut self.team, parts, read);
    }

    /// The same, for the cards of `extent` in stripes of `size`.
    pub(super) fn share_stripes(&mut self, extent: Extent, size: Bytes, read: impl Fn(&mut Worker<P>, Extent) + Sync) {
        self.workers.share_stripes(&mut self.team, extent, size, read);
    }

    /// Traces from the roots, and from what has been shared.
    pub(super) fn trace(&mut self, world: &Stopped) {
        world.visit_roots(self);
        self.drain();
    }

    /// Returns the plans, and the condemned objects that stayed.
    pub(super) fn finish(self, world: &Stopped) -> (Vec<P>, Vec<ObjectRef>) {
        let (mut plans, mut stayers, work) = (Vec::new(), Vec::new(), &mut world.report().work);
        for worker in self.team {
            work.objects_copied += worker.objects_copied;
            work.cards_scanned += worker.cards_scanned;
            plans.push(worker.plan);
            stayers.extend(worker.stayers);
        }
        for object in &stayers {
            object.set_mark_in_pause(object.mark_in_pause().with_failed_evacuation(false));
        }
        (plans, stayers)
    }
}

impl<P: Plan> Tracer for Evacuation<'_, P> {
    const WHOLE_HEAP: bool = P::WHOLE_HEAP;

    fn visit(&mut self, slot: Slot) {
        self.team[0].visit(slot);
    }

    fn drain(&mut self) {
        drain_together((self.workers, &mut self.team), |worker| &mut worker.grey, Worker::step, || false);
    }

    fn is_alive(&self, object: ObjectRef) -> bool {
        let plan = &self.team[0].plan;
        if plan.is_condemned(object.bits()) { object.forwardee().is_some() } else { plan.is_kept(object) }
    }

    fn discovered(&mut self) -> &mut Discovered {
        Discovered::gather(self.team.iter_mut().map(|worker| &mut worker.discovered))
    }

    fn is_young(&self, object: ObjectRef) -> bool {
        self.team[0].plan.is_young(object)
    }

    fn moves_old(&self) -> bool {
        self.team[0].plan.moves_old()
    }
}
