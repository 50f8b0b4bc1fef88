//! Marking by a team of workers, which [steal](crate::trace::stealing) from each other.
//!
//! An object is grey while it is on a stack, perhaps on several. The worker that pops it marks all its words with one
//! atomic update, and scans it if that was the first.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::serial::{Marked, PREFETCH_DEPTH, Reach, new_marks, prefetch};
use crate::barrier::CardTable;
use crate::memory::{Bytes, Extent, LiveMap, Span};
use crate::object::Kind;
use crate::sched::Workers;
use crate::trace::stealing::{Grey, drain_together};
use crate::trace::{Discovered, Tracer};
use crate::world::Stopped;
use crate::{ObjectRef, Slot};

/// What all workers share.
pub(super) struct Marks {
    pub(super) live: Arc<LiveMap>,
    reach: Reach,
    /// The objects that are traced.
    pub(super) scope: Span,
    /// Those outside the scope that are noted, to be traced later. The rest are passed over.
    pub(super) postponed: Span,
}

/// Aligned so that no two share a cache line.
#[repr(align(128))]
pub(super) struct Worker {
    pub(super) grey: Grey<ObjectRef, PREFETCH_DEPTH>,
    pub(super) discovered: Discovered,
    pub(super) postponed: Vec<ObjectRef>,
    /// The anchors of marked objects' shapes that were outside the scope. No card tells when one moves into it.
    pub(super) passed_anchors: HashSet<Slot>,
    live_bytes: Bytes,
    live_objects: u64,
}

impl Worker {
    #[inline(always)]
    pub(super) fn visit(&mut self, marks: &Marks, slot: Slot) {
        let bits = slot.cell().load(Relaxed);
        // SAFETY: the bits were in a slot (O2).
        let Some(object) = (unsafe { ObjectRef::from_bits(bits) }) else { return };
        if marks.scope.holds(bits) {
            marks.reach.note_shared(slot, object);
            if !marks.live.is_live(object.address()) {
                self.grey.stack.push(object);
            }
        } else if marks.postponed.holds(bits) {
            self.postponed.push(object);
        }
    }

    fn step(&mut self, marks: &Marks, items: usize, is_alone: bool) {
        for _ in 0..items {
            let Some(object) = self.grey.stack.pop(prefetch) else {
                if let Some(chunk) = self.grey.arrays.next() {
                    chunk.each_slot(|slot| self.visit(marks, slot));
                }
                return;
            };
            self.blacken(marks, object, is_alone);
        }
    }

    #[inline(always)]
    fn blacken(&mut self, marks: &Marks, object: ObjectRef, is_alone: bool) {
        let shape = object.shape();
        let extent = Extent::at(object.address(), shape.size_for(object.length()));
        if !marks.live.try_mark(extent, is_alone) {
            return;
        }
        self.live_bytes += extent.size();
        self.live_objects += 1;

        if let Some(anchor) = shape.anchor() {
            self.visit_anchor(marks, anchor);
        }
        shape.each_mapped_slot(object, |slot| self.visit(marks, slot));
        match shape.kind() {
            Kind::Plain => {}
            // SAFETY: its kind is `ReferenceArray`, and nothing in the scope moves while it is marked.
            Kind::ReferenceArray => unsafe { self.grey.arrays.begin(object) }.each_slot(|slot| self.visit(marks, slot)),
            Kind::Irregular => self.scan_irregular(marks, object),
        }
    }

    #[inline(never)]
    fn visit_anchor(&mut self, marks: &Marks, anchor: Slot) {
        self.visit(marks, anchor);
        if !marks.scope.holds(anchor.cell().load(Relaxed)) {
            self.passed_anchors.insert(anchor);
        }
    }

    #[inline(never)]
    fn scan_irregular(&mut self, marks: &Marks, object: ObjectRef) {
        let referent = self.discovered.strong_referent(object);
        object.shape().unmapped_slots(object).chain(referent).for_each(|slot| self.visit(marks, slot));
    }
}

/// A [`Tracer`] that finds all live objects and moves none, as [`mark_heap`](super::mark_heap) does on one thread.
pub(crate) struct ParallelMarker {
    pub(super) marks: Marks,
    /// What it is shown goes to the first.
    pub(super) team: Vec<Worker>,
    pub(super) workers: Workers,
}

impl ParallelMarker {
    /// Starts marking `heap`, in which `oldest` is the occupied part of the space that compaction fills first. If none
    /// follows, it may be empty.
    pub(crate) fn new(world: &Stopped, workers: &Workers, heap: Extent, oldest: Extent) -> ParallelMarker {
        let (live, reach) = (Arc::new(new_marks(world, heap)), Reach::new(oldest));
        let marks = Marks { live, reach, scope: Span::of(heap), postponed: Span::EMPTY };
        let discovered = Discovered::new(world);
        let worker = |_| Worker {
            grey: Grey::new(),
            discovered: discovered.another(),
            postponed: Vec::new(),
            passed_anchors: HashSet::new(),
            live_bytes: Bytes::ZERO,
            live_objects: 0,
        };
        ParallelMarker { marks, team: (0..workers.count()).map(worker).collect(), workers: workers.clone() }
    }

    /// Has at most as many of the team as there are `workers` drain what they have; see [`drain_together`].
    pub(super) fn drain_with(&mut self, workers: &Workers, should_stop: impl Fn() -> bool + Sync) -> bool {
        let count = workers.count().min(self.team.len());
        let step = |worker: &mut Worker, items: usize| worker.step(&self.marks, items, count == 1);
        drain_together((workers, &mut self.team[..count]), |worker| &mut worker.grey, step, should_stop)
    }

    /// References have been processed.
    pub(crate) fn finish(self, world: &Stopped) -> Marked {
        world.report().work.objects_marked += self.team.iter().map(|worker| worker.live_objects).sum::<u64>();
        let live_bytes = self.team.iter().map(|worker| worker.live_bytes).sum();
        let live = Arc::into_inner(self.marks.live).expect("nothing else has the marks any longer");
        Marked { live, reach: self.marks.reach, live_bytes }
    }
}

impl Tracer for ParallelMarker {
    const WHOLE_HEAP: bool = true;

    fn visit(&mut self, slot: Slot) {
        self.team[0].visit(&self.marks, slot);
    }

    fn drain(&mut self) {
        self.drain_with(&self.workers.clone(), || false);
    }

    fn is_alive(&self, object: ObjectRef) -> bool {
        self.marks.live.is_live(object.address())
    }

    fn discovered(&mut self) -> &mut Discovered {
        Discovered::gather(self.team.iter_mut().map(|worker| &mut worker.discovered))
    }
}

/// Reference processing stores without the barrier, and no young object has moved, so the cards must be told (C2).
pub(super) struct Remembering<'a> {
    pub(super) marker: &'a mut ParallelMarker,
    pub(super) cards: &'a CardTable,
    pub(super) heap: Extent,
}

impl Tracer for Remembering<'_> {
    const WHOLE_HEAP: bool = true;

    fn visit(&mut self, slot: Slot) {
        if self.heap.contains(slot.address()) {
            self.cards.dirty(slot);
        }
        self.marker.visit(slot);
    }

    fn drain(&mut self) {
        self.marker.drain();
    }

    fn is_alive(&self, object: ObjectRef) -> bool {
        self.marker.is_alive(object)
    }

    fn discovered(&mut self) -> &mut Discovered {
        self.marker.discovered()
    }
}
