//! What is reachable, but not strongly: reference objects, weak handles and the anchors of shapes.
//!
//! A trace sets each reference object aside without following its referent. Once the strong graph is done, they are
//! settled from strongest to weakest, as `java.lang.ref` specifies. Keeping an object for its finalizer can reach
//! more reference objects, so that much repeats until none are left; only then is anything phantom reachable.

use std::collections::HashSet;
use std::mem::take;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::Tracer;
use super::roots::concerning;
use crate::events::{Goal, Work};
use crate::memory::LiveMap;
use crate::world::{Roots, Services, Stopped};
use crate::{Layout, ObjectRef, PhaseInfo, Slot, Strength};

/// A phase in which a collector may run [`Stopped::process_references`]. It is a detail, so logs have it at `debug`.
pub const REFERENCE_PHASE: PhaseInfo = PhaseInfo { name: "Reference Processing", detail: true };

/// A reference object, at the address where it stays until references have been processed.
#[derive(Clone, Copy, Debug)]
struct Reference {
    object: ObjectRef,
    strength: Strength,
    referent: Slot,
    link: Slot,
}

impl Reference {
    fn of(object: ObjectRef) -> Option<Reference> {
        let Layout::Reference { strength, referent, link, .. } = *object.shape().layout() else { return None };
        // SAFETY: the layout has references at both offsets.
        let (referent, link) = unsafe { (object.slot(referent as usize), object.slot(link as usize)) };
        Some(Reference { object, strength, referent, link })
    }

    /// The field of a final reference that is null while it is active.
    fn next(self) -> Option<Slot> {
        let Strength::Final { next } = self.strength else { return None };
        // SAFETY: the layout has a reference there.
        Some(unsafe { self.object.slot(next as usize) })
    }

    /// When a soft reference was last used.
    fn timestamp(self) -> Option<i64> {
        let Strength::Soft { timestamp } = self.strength else { return None };
        // SAFETY: the layout has an aligned `i64` there, which a mutator may be writing.
        Some(unsafe { AtomicI64::from_ptr(self.object.as_ptr().add(timestamp as usize).cast()) }.load(Relaxed))
    }
}

/// The reference objects that a trace has found, whose referents it has not followed.
#[derive(Debug)]
pub struct Discovered {
    soft_cutoff: Option<i64>,
    /// With the soft references that have lapsed, which are cleared at the same point.
    weak: Vec<Reference>,
    finals: Vec<Reference>,
    phantom: Vec<Reference>,
}

impl Discovered {
    /// None yet.
    pub fn new(world: &Stopped) -> Discovered {
        world.references().begin()
    }

    /// None yet, for another worker of the same trace.
    #[must_use]
    pub fn another(&self) -> Discovered {
        Discovered { soft_cutoff: self.soft_cutoff, weak: vec![], finals: vec![], phantom: vec![] }
    }

    /// Moves all that a team has found to its first member.
    pub fn gather<'a>(mut team: impl Iterator<Item = &'a mut Discovered>) -> &'a mut Discovered {
        let first = team.next().expect("a team has a worker");
        for other in team {
            first.weak.append(&mut other.weak);
            first.finals.append(&mut other.finals);
            first.phantom.append(&mut other.phantom);
        }
        first
    }

    /// The slot of a reference object's referent, if that is to be treated as strong. If not, sets the object aside.
    pub fn strong_referent(&mut self, object: ObjectRef) -> Option<Slot> {
        let referent = object.referent_slot()?;
        if self.defer(object) { None } else { Some(referent) }
    }

    fn defer(&mut self, object: ObjectRef) -> bool {
        let Some(reference) = Reference::of(object).filter(|it| it.referent.load().is_some()) else { return false };
        let recently_used = reference.timestamp().zip(self.soft_cutoff).is_some_and(|(used, cutoff)| used >= cutoff);
        let awaits_finalizer = reference.next().is_some_and(|next| next.load().is_some());
        if recently_used || awaits_finalizer {
            return false;
        }
        match reference.strength {
            Strength::Soft { .. } | Strength::Weak => self.weak.push(reference),
            Strength::Final { .. } => self.finals.push(reference),
            Strength::Phantom => self.phantom.push(reference),
        }
        true
    }
}

/// How a marker that moves nothing settles references beside the program.
impl Discovered {
    /// The referents of the final references, from the one with this index on; and how many such references there are.
    pub(super) fn finalized_from(&self, first: usize) -> (impl Iterator<Item = ObjectRef>, usize) {
        (self.finals[first..].iter().filter_map(|reference| reference.referent.load()), self.finals.len())
    }

    /// Clears and enqueues those whose referents are not `marked`, of at most `count` soft and weak references, or else of
    /// as many phantom ones. Returns how many it enqueued, or none if no such references are left.
    pub(super) fn clear_some(&mut self, roots: &Roots, marked: &LiveMap, phantom: bool, count: usize) -> Option<usize> {
        let list = if phantom { &mut self.phantom } else { &mut self.weak };
        if list.is_empty() {
            return None;
        }
        let mut batch = list.split_off(list.len().saturating_sub(count));
        // The program may clear one meanwhile, and that is not enqueued.
        batch.retain(|it| {
            it.referent.load().is_some_and(|of| !marked.is_live(of.address()) && it.referent.replace(of, None))
        });
        push_pending(roots, &batch);
        Some(batch.len())
    }

    /// Enqueues the final references whose referents are not `marked`, once `revive` has marked those. Returns how many.
    pub(super) fn finalize(&mut self, roots: &Roots, marked: &LiveMap, revive: impl FnOnce()) -> usize {
        let mut due = take(&mut self.finals);
        due.retain(|reference| reference.referent.load().is_some_and(|it| !marked.is_live(it.address())));
        revive();
        push_pending(roots, &due);
        due.len()
    }
}

/// Chains the references onto the pending list, which a thread may be taking.
fn push_pending(roots: &Roots, references: &[Reference]) {
    for reference in references {
        if let Some(next) = reference.next() {
            next.store(Some(reference.object));
        }
        let link = |head: u32| {
            reference.link.cell().store(head, Relaxed);
            Some(reference.object.bits())
        };
        _ = roots.pending.cell().fetch_update(AcqRel, Acquire, link);
    }
}

/// Settles what a trace has not reached strongly.
pub struct ReferenceProcessor<'a> {
    roots: &'a Roots,
    /// With none, all soft references are cleared.
    soft_cutoff: Option<i64>,
}

impl<'a> ReferenceProcessor<'a> {
    fn new(services: &'a Services, clears_soft: bool) -> Self {
        let soft_cutoff = if clears_soft { None } else { Some(services.soft_reference_cutoff()) };
        ReferenceProcessor { roots: &services.roots, soft_cutoff }
    }

    /// Where a trace that begins now sets reference objects aside.
    pub fn begin(&self) -> Discovered {
        Discovered { soft_cutoff: self.soft_cutoff, weak: vec![], finals: vec![], phantom: vec![] }
    }

    /// Finishes a trace: settles reference objects, and clears weak handles. Adds its counts to `work`, and returns how
    /// many of either it looked at.
    pub fn process<T: Tracer>(&self, tracer: &mut T, work: &mut Work) -> usize {
        tracer.drain();
        let (mut enqueued, mut examined) = (Vec::new(), 0);
        while !(tracer.discovered().weak.is_empty() && tracer.discovered().finals.is_empty()) {
            let weak = take(&mut tracer.discovered().weak);
            examined += weak.len();
            enqueued.extend(weak.into_iter().filter(|reference| clear_if_dead(tracer, reference.referent)));

            // All are judged before any is revived, so objects that refer to each other are finalized together.
            let mut finals = take(&mut tracer.discovered().finals);
            examined += finals.len();
            // A concurrent trace finds one again on a modified card.
            let mut seen = HashSet::new();
            finals.retain(|reference| seen.insert(reference.object));
            let is_due = |reference: &&Reference| reference.referent.load().is_some_and(|it| !tracer.is_alive(it));
            enqueued.extend(finals.iter().filter(is_due));
            for reference in finals {
                tracer.visit(reference.referent);
            }
            tracer.drain();
        }
        let phantom = take(&mut tracer.discovered().phantom);
        examined += phantom.len();
        enqueued.extend(phantom.into_iter().filter(|reference| clear_if_dead(tracer, reference.referent)));
        self.enqueue(tracer, &enqueued);
        work.references_enqueued += enqueued.len() as u64;

        let handles = &mut self.roots.weak.lock();
        for slot in concerning(tracer, handles) {
            examined += 1;
            work.weak_handles_cleared += u64::from(clear_if_dead(tracer, slot));
        }
        tracer.drain();
        examined
    }

    /// Chains the references onto the pending list. These stores bypass the barrier, so the tracer is shown each.
    fn enqueue(&self, tracer: &mut impl Tracer, references: &[Reference]) {
        push_pending(self.roots, references);
        for reference in references {
            tracer.visit_written(reference.link);
            if let Some(next) = reference.next() {
                tracer.visit_written(next);
            }
        }
        if !references.is_empty() {
            tracer.visit_written(self.roots.pending);
        }
    }
}

impl Stopped<'_> {
    /// The reference processor. It clears all soft references if the goal is [`Goal::LastResort`].
    pub fn references(&self) -> ReferenceProcessor<'_> {
        ReferenceProcessor::new(self.services, self.goal() == Goal::LastResort)
    }

    /// Finishes a trace: [settles](ReferenceProcessor::process) references, and after a whole-heap one unloads shapes.
    pub fn process_references<T: Tracer>(&self, tracer: &mut T) {
        // A tracer may add to the report meanwhile.
        let mut counts = Work::default();
        self.count_serial_work(self.references().process(tracer, &mut counts));
        if T::WHOLE_HEAP {
            self.unload_shapes(tracer);
        }
        let work = &mut self.report().work;
        work.references_enqueued += counts.references_enqueued;
        work.weak_handles_cleared += counts.weak_handles_cleared;
    }

    fn unload_shapes(&self, tracer: &mut impl Tracer) {
        let roots = &self.services.roots;
        let dead = {
            let mut anchors = roots.anchors.lock();
            for slot in anchors.slots() {
                clear_if_dead(tracer, slot);
            }
            anchors.take_unanchored()
        };
        self.report().work.shapes_unloaded += dead.len() as u64;
        if !dead.is_empty() {
            roots.runtime.unload(&dead);
        }
        tracer.drain();
    }
}

/// Clears the slot and returns true if its object is dead; otherwise has the tracer update it.
fn clear_if_dead(tracer: &mut impl Tracer, slot: Slot) -> bool {
    let dead = slot.load().is_some_and(|object| !tracer.is_alive(object));
    if dead {
        slot.store(None);
    } else {
        tracer.visit(slot);
    }
    dead
}
