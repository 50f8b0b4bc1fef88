//! Concurrent marking of a heap of regions, from a snapshot at the beginning (Yuasa, 1990; Detlefs et al., 2004).
//!
//! It starts just after an evacuation. All but the old objects are black from then on, so the marker never looks at one
//! that may move. The roots are read once, and the survivors of that evacuation before the next can move them. The
//! [barrier](crate::barrier::SnapshotBarrier) reports each reference that the program removes.
//!
//! # Invariant ([`SnapshotMarker::check`])
//! - I2. A white object that a black one refers to can be reached from a grey one, through white ones.

use std::collections::HashSet;
use std::sync::Arc;

use super::parallel::{ParallelMarker, Remembering};
use crate::barrier::SnapshotBarrier;
use crate::concurrent::Slice;
use crate::memory::{Bytes, Extent};
use crate::sched::Workers;
use crate::space::RegionSpace;
use crate::trace::Tracer;
use crate::verify::Fault;
use crate::world::Stopped;
use crate::{ObjectRef, Slot, Survey};

/// One step reads so much of the survivors.
const STRIPE: Bytes = Bytes::kib(128);

/// One cycle's marking.
pub(crate) struct SnapshotMarker {
    marker: ParallelMarker,
    barrier: Arc<SnapshotBarrier>,
    /// Those that have yet to be read.
    survivors: Vec<Extent>,
}

impl SnapshotMarker {
    /// In the pause of an evacuation, after it: shades what the roots refer to, and turns the barrier on.
    pub(crate) fn start(
        world: &Stopped,
        workers: &Workers,
        space: &RegionSpace,
        barrier: Arc<SnapshotBarrier>,
    ) -> Self {
        let heap = space.reserved();
        let mut marker = ParallelMarker::new(world, workers, heap, Extent::at(heap.start, Bytes::ZERO));
        let survivors = space.begin_marking(world, Arc::clone(&marker.marks.live));
        barrier.switch(world, Some(Arc::clone(&marker.marks.live)));
        world.visit_roots(&mut marker);
        SnapshotMarker { marker, barrier, survivors }
    }

    /// Whether any of the survivors have yet to be read.
    pub(crate) fn has_unread_survivors(&self) -> bool {
        !self.survivors.is_empty()
    }

    /// One step of reading them.
    pub(crate) fn scan_survivors(&mut self) {
        let Some(part) = self.survivors.pop() else { return };
        let mut next = part.start;
        while next < part.end.min(part.start.plus(STRIPE)) {
            // SAFETY: objects and gaps tile a survivor region, and no evacuation has come since.
            let object = unsafe { ObjectRef::at(next) };
            next = next.plus(object.mark().gap_size().unwrap_or_else(|| {
                each_edge(object, |slot| self.marker.visit(slot));
                object.size()
            }));
        }
        if next < part.end {
            self.survivors.push(Extent { start: next, ..part });
        }
    }

    /// Lets go of all young objects, which are about to move.
    pub(crate) fn before_evacuation(&mut self, world: &Stopped) {
        while self.has_unread_survivors() {
            self.scan_survivors();
        }
        self.barrier.flush(world);
    }

    /// Traces until the slice should end. Returns whether nothing was grey.
    pub(crate) fn mark(&mut self, slice: &Slice, workers: &Workers) -> bool {
        self.marker.drain_with(workers, slice.interruption()) && !self.take_logged()
    }

    fn take_logged(&mut self) -> bool {
        let logged = self.barrier.with_grey(std::mem::take);
        logged.iter().for_each(|&object| self.marker.team[0].grey.stack.push(object));
        !logged.is_empty()
    }

    /// The remark: finishes the trace, settles references, unloads shapes, and frees the garbage.
    pub(crate) fn finish(mut self, world: &Stopped, space: &RegionSpace) {
        self.before_evacuation(world);
        self.take_logged();
        self.barrier.switch(world, None);
        // A class may have come into use with no reference to its anchor read, as when its code is called directly.
        world.visit_roots(&mut self.marker);
        world.process_references(&mut Remembering {
            marker: &mut self.marker,
            cards: space.cards(),
            heap: space.reserved(),
        });
        space.end_marking(world);
        self.marker.finish(world);
    }

    /// Gives the marking up.
    pub(crate) fn abandon(self, world: &Stopped, space: &RegionSpace) {
        self.barrier.switch(world, None);
        space.abandon_marking(world);
    }

    /// Checks I2.
    pub(crate) fn check(&self, world: &Stopped) -> Result<(), Fault> {
        self.barrier.flush(world);
        let survey = Survey::of(world).map_err(|violation| Fault::new(violation.evidence))?;
        let ParallelMarker { marks, team, .. } = &self.marker;
        let is_white = |object: &ObjectRef| !marks.live.is_live(object.address());
        let is_unread = |object: &ObjectRef| self.survivors.iter().any(|part| part.contains(object.address()));

        let mut grey = self.barrier.with_grey(|logged| logged.clone());
        grey.extend(team.iter().flat_map(|worker| worker.grey.stack.items()).chain(survey.objects().filter(is_unread)));
        for piece in team.iter().flat_map(|worker| worker.grey.arrays.pieces()) {
            piece.each_slot(|slot| grey.extend(slot.load().filter(is_white)));
        }
        let mut protected: HashSet<ObjectRef> = grey.iter().copied().collect();
        while let Some(object) = grey.pop() {
            each_edge(object, |slot| grey.extend(slot.load().filter(|it| is_white(it) && protected.insert(*it))));
        }

        let mut verdict = Ok(());
        for black in survey.objects().filter(|object| !is_white(object)) {
            black.each_slot(|slot| {
                let is_lost = slot.load().is_some_and(|target| is_white(&target) && !protected.contains(&target));
                if is_lost && black.shape().referent_slot(black) != Some(slot) {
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
