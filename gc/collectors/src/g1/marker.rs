//! Concurrent marking of a heap of regions, from a snapshot at the beginning (SATB; Yuasa, 1990; Detlefs et al., 2004).
//!
//! It starts just after an evacuation. All but the old objects are black from then on, so the marker never looks at one
//! that may move. The roots are read once, and the survivors of that evacuation before the next can move them. The
//! [barrier](SatbBarrier) reports each reference that the program removes.
//!
//! # Invariant ([`SatbMarker::check`])
//! - I2. A white object that a black one refers to can be reached from a grey one, through white ones.

use std::collections::HashSet;
use std::sync::Arc;

use midden_gc::collector::{Fault, Slice, Stopped, Survey, Workers};
use midden_gc::trace::{ParallelMarker, Tracer};
use midden_gc::{Bytes, Extent, ObjectRef, Slot};

use super::barrier::SatbBarrier;
use super::regions::RegionSpace;

/// One step reads so much of the survivors.
const STRIPE: Bytes = Bytes::kib(128);

/// One cycle's marking.
pub(super) struct SatbMarker {
    marker: ParallelMarker,
    barrier: Arc<SatbBarrier>,
    /// Those that have yet to be read.
    survivors: Vec<Extent>,
}

impl SatbMarker {
    /// In the pause of an evacuation, after it: shades what the roots refer to, and turns the barrier on.
    pub(super) fn start(world: &Stopped, workers: &Workers, space: &RegionSpace, barrier: Arc<SatbBarrier>) -> Self {
        let mut marker = ParallelMarker::new(world, workers);
        let survivors = space.begin_marking(world, Arc::clone(marker.marks()));
        barrier.switch(world, Some(Arc::clone(marker.marks())));
        world.visit_roots(&mut marker);
        SatbMarker { marker, barrier, survivors }
    }

    /// Whether any of the survivors have yet to be read.
    pub(super) fn has_unread_survivors(&self) -> bool {
        !self.survivors.is_empty()
    }

    /// One step of reading them.
    pub(super) fn scan_survivors(&mut self, space: &RegionSpace) {
        let Some(part) = self.survivors.pop() else { return };
        // Objects and gaps tile a survivor region, and no evacuation has come since.
        let next = space.arena.walk(part.stripe(STRIPE, 0), |object| each_edge(object, |slot| self.marker.visit(slot)));
        if next < part.end {
            self.survivors.push(Extent { start: next, ..part });
        }
    }

    /// Lets go of all young objects, which are about to move.
    pub(super) fn before_evacuation(&mut self, world: &Stopped, space: &RegionSpace) {
        while self.has_unread_survivors() {
            self.scan_survivors(space);
        }
        self.barrier.flush(world);
    }

    /// Traces until the slice should end. Returns whether nothing was grey.
    pub(super) fn mark(&mut self, slice: &Slice, workers: &Workers) -> bool {
        self.marker.drain_in_slice(slice, workers) && !self.take_logged()
    }

    fn take_logged(&mut self) -> bool {
        let logged = self.barrier.take_grey();
        let has_any = !logged.is_empty();
        self.marker.shade(logged);
        has_any
    }

    /// The remark: finishes the trace, settles references, unloads shapes, and frees the garbage.
    pub(super) fn finish(mut self, world: &Stopped, space: &RegionSpace) {
        self.before_evacuation(world, space);
        self.take_logged();
        self.barrier.switch(world, None);
        // A class may have come into use with no reference to its anchor read, as when its code is called directly.
        world.visit_roots(&mut self.marker);
        self.marker.process_references_with_cards(world, space.cards());
        space.end_marking(world);
        self.marker.finish(world);
    }

    /// Gives the marking up.
    pub(super) fn abandon(self, world: &Stopped, space: &RegionSpace) {
        self.barrier.switch(world, None);
        space.abandon_marking(world);
    }

    /// Checks I2.
    pub(super) fn check(&self, world: &Stopped, survey: &Survey) -> Result<(), Fault> {
        self.barrier.flush(world);
        let is_white = |object: &ObjectRef| !self.marker.marks().is_live(object.address());
        let is_unread = |object: &ObjectRef| self.survivors.iter().any(|part| part.contains(object.address()));

        let (mut grey, unscanned) = self.marker.unfinished();
        grey.extend(self.barrier.grey());
        grey.extend(survey.objects().filter(is_unread));
        grey.extend(unscanned.into_iter().filter_map(Slot::load).filter(is_white));
        let mut protected: HashSet<ObjectRef> = grey.iter().copied().collect();
        while let Some(object) = grey.pop() {
            each_edge(object, |slot| grey.extend(slot.load().filter(|it| is_white(it) && protected.insert(*it))));
        }

        let mut verdict = Ok(());
        for black in survey.objects().filter(|object| !is_white(object)) {
            black.each_slot(|slot| {
                let is_lost = slot.load().is_some_and(|target| is_white(&target) && !protected.contains(&target));
                if is_lost && black.referent_slot() != Some(slot) {
                    let problem = "I2: a black object refers to a white one that the marker can no longer reach";
                    verdict = Err(Fault::of_reference(problem, black, slot));
                }
            });
        }
        verdict
    }
}

/// Its slots, with a referent's, and its shape's anchor.
fn each_edge(object: ObjectRef, mut visit: impl FnMut(Slot)) {
    object.each_slot(&mut visit);
    if let Some(anchor) = object.shape().anchor() {
        visit(anchor);
    }
}
