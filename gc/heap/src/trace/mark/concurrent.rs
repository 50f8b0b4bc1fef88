//! Mostly concurrent marking of an old generation, by incremental update (Boehm, Demers and Shenker, 1991; Printezis
//! and Detlefs, 2000).
//!
//! Old objects are marked while the program runs, and while young collections come and go. Young objects move, so they
//! are traced only in the two pauses. Objects are allocated and promoted white.
//!
//! # Invariant ([`ConcurrentMarker::check`])
//! - I1. If a black object refers strongly to a white old one, the slot's card is modified.
//!
//! So whatever is still white and reachable is found from the roots, from modified cards, or through young objects.

use std::collections::HashSet;
use std::mem::take;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::parallel::{Marks, ParallelMarker, Remembering, Worker};
use super::serial::Marked;
use crate::concurrent::Slice;
use crate::memory::{Address, Bytes, Extent, Span};
use crate::object::write_gap;
use crate::sched::Workers;
use crate::space::{FreeListSpace, OldGeneration, YoungGeneration};
use crate::trace::{Discovered, Tracer};
use crate::verify::Fault;
use crate::world::Stopped;
use crate::{ObjectRef, Slot};

/// One step of precleaning or of the remark reads the cards of so much.
const STRIPE: Bytes = Bytes::kib(256);

/// One cycle's marking.
pub(crate) struct ConcurrentMarker {
    marker: ParallelMarker,
    heap: Extent,
    /// How far the pass of precleaning has come.
    precleaned_to: Address,
    /// How many cards it has found.
    precleaned_cards: u64,
}

impl ConcurrentMarker {
    /// The initial mark: shades the old objects that the roots refer to, directly or through young ones.
    pub(crate) fn start(
        world: &Stopped,
        workers: &Workers,
        young: &YoungGeneration,
        old: &FreeListSpace,
    ) -> ConcurrentMarker {
        let heap = Extent { start: young.reserved().start, end: old.memory().end };
        let mut marker = ParallelMarker::new(world, workers, heap, Extent::at(heap.start, Bytes::ZERO));
        (marker.marks.scope, marker.marks.postponed) = (Span::of(young.reserved()), Span::of(old.memory()));
        world.visit_roots(&mut marker);
        marker.drain();

        // What was found out about young objects is void once they move.
        young.spaces().into_iter().for_each(|space| marker.marks.live.unmark(space.occupied()));
        *marker.discovered() = Discovered::new(world);
        let shaded: Vec<ObjectRef> = marker.team.iter_mut().flat_map(|worker| take(&mut worker.postponed)).collect();
        marker.team.iter_mut().for_each(|worker| worker.passed_anchors.clear());
        shaded.into_iter().for_each(|object| marker.team[0].grey.stack.push(object));
        (marker.marks.scope, marker.marks.postponed) = (Span::of(old.memory()), Span::EMPTY);
        old.begin_marking(world);
        ConcurrentMarker { marker, heap, precleaned_to: old.memory().start, precleaned_cards: 0 }
    }

    /// Traces until the slice should end. Returns whether nothing is grey.
    pub(crate) fn mark(&mut self, slice: &Slice, workers: &Workers) -> bool {
        self.marker.drain_with(workers, slice.interruption())
    }

    /// One step of a pass over the modified cards, which leaves the remark less to do. At the end of a pass, returns
    /// how many it found.
    pub(crate) fn preclean(&mut self, slice: &Slice, workers: &Workers, old: &FreeListSpace) -> Option<u64> {
        if !self.mark(slice, workers) {
            return None;
        }
        let extent = old.extent();
        if self.precleaned_to >= extent.end {
            self.precleaned_to = extent.start;
            return Some(take(&mut self.precleaned_cards));
        }
        let ParallelMarker { marks, team, .. } = &mut self.marker;
        let stripe = Extent { start: self.precleaned_to, ..extent }.stripe(STRIPE, 0);
        self.precleaned_to = stripe.end;
        self.precleaned_cards +=
            old.card_table().take_modified(stripe, false, |cards| rescan(&mut team[0], marks, old, cards));
        None
    }

    /// The first part of the remark: finishes marking the whole heap, from the roots and from black objects' cards.
    pub(crate) fn remark(&mut self, world: &Stopped, old: &FreeListSpace) {
        self.marker.marks.scope = Span::of(self.heap);
        old.end_marking(world);
        let ParallelMarker { marks, team, workers } = &mut self.marker;
        let scanned = AtomicU64::new(0);
        workers.share_stripes(team, old.extent(), STRIPE, |worker, stripe| {
            let found = old.card_table().take_modified(stripe, true, |cards| rescan(worker, marks, old, cards));
            scanned.fetch_add(found, Relaxed);
        });
        world.report().work.cards_scanned += scanned.into_inner();
        let mut anchors: Vec<Slot> = self.marker.team.iter_mut().flat_map(|it| take(&mut it.passed_anchors)).collect();
        // A set's order differs from run to run.
        anchors.sort_by_key(|anchor| anchor.load());
        anchors.into_iter().for_each(|anchor| self.marker.visit(anchor));
        world.visit_roots(&mut self.marker);
        self.marker.drain();
    }

    /// The second part: settles references and unloads shapes. Dead young objects become gaps, since theirs may be
    /// gone.
    pub(crate) fn finish(mut self, world: &Stopped, young: &YoungGeneration, old: &FreeListSpace) -> Marked {
        world.process_references(&mut Remembering { marker: &mut self.marker, cards: old.cards(), heap: self.heap });
        let marked = self.marker.finish(world);
        for garbage in young.spaces().into_iter().flat_map(|space| marked.live.garbage_in(space.occupied())) {
            // SAFETY: nothing live is there, and the pause has retired all buffers.
            unsafe {
                world.poison(garbage);
                write_gap(garbage);
            }
        }
        marked
    }

    /// Checks I1.
    pub(crate) fn check(&self, _: &Stopped, old: &FreeListSpace) -> Result<(), Fault> {
        let ParallelMarker { marks, team, .. } = &self.marker;
        let grey: HashSet<ObjectRef> = team.iter().flat_map(|worker| worker.grey.stack.items()).collect();
        let mut unscanned = HashSet::new();
        let pieces = team.iter().flat_map(|worker| worker.grey.arrays.pieces());
        pieces.for_each(|piece| piece.each_slot(|slot| _ = unscanned.insert(slot)));
        let is_white = |it: &ObjectRef| old.holds(*it) && !marks.live.is_live(it.address()) && !grey.contains(it);
        let mut verdict = Ok(());
        old.each_object_in(&marks.live, old.extent(), |black| {
            black.each_slot(|slot| {
                let is_excused = old.card_table().is_modified(slot)
                    || unscanned.contains(&slot)
                    || black.shape().referent_slot(black) == Some(slot)
                    || old.is_newborn(black);
                if slot.load().filter(|_| !is_excused).is_some_and(|it| is_white(&it)) {
                    let problem = "I1: a black object refers to a white one, from a card that is not modified";
                    verdict = Err(Fault::of_reference(problem, black, slot));
                }
            });
        });
        verdict
    }
}

/// Visits the slots that black objects have on these cards.
fn rescan(worker: &mut Worker, marks: &Marks, old: &FreeListSpace, cards: Extent) {
    old.each_object_in(&marks.live, cards, |object| {
        let shape = object.shape();
        let referent = shape.referent_slot(object);
        shape.each_slot_within(object, cards, |slot| {
            if Some(slot) != referent || worker.discovered.strong_referent(object).is_some() {
                worker.visit(marks, slot);
            }
        });
    });
}
