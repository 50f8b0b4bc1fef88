//! What is reachable, but not strongly: reference objects, weak handles and the anchors of shapes.
//!
//! A trace sets each reference object aside without following its referent. Once the strong graph is done, they are
//! settled from strongest to weakest, as `java.lang.ref` specifies. Keeping an object for its finalizer can reach
//! more reference objects, so that much repeats until none are left; only then is anything phantom reachable.

use std::collections::HashSet;
use std::mem::take;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use super::Tracer;
use crate::world::Stopped;
use crate::{Layout, ObjectRef, PhaseInfo, Slot, Strength};

/// The phase for [`Stopped::process_references`].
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
        Discovered { soft_cutoff: world.soft_reference_cutoff(), weak: vec![], finals: vec![], phantom: vec![] }
    }

    /// None yet, for another worker of the same trace.
    pub(super) fn another(&self) -> Discovered {
        Discovered { soft_cutoff: self.soft_cutoff, weak: vec![], finals: vec![], phantom: vec![] }
    }

    /// Moves all that a team has found to its first member.
    pub(super) fn gather<'a>(mut team: impl Iterator<Item = &'a mut Discovered>) -> &'a mut Discovered {
        let first = team.next().expect("a team has a worker");
        for other in team {
            first.weak.append(&mut other.weak);
            first.finals.append(&mut other.finals);
            first.phantom.append(&mut other.phantom);
        }
        first
    }

    /// The slot of a reference object's referent, if that is to be treated as strong. If not, sets the object aside.
    pub(super) fn strong_referent(&mut self, object: ObjectRef) -> Option<Slot> {
        object.shape().referent_slot(object).filter(|_| !self.defer(object))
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

impl Stopped<'_> {
    /// Finishes a trace: settles reference objects, clears weak handles, and unloads shapes.
    pub fn process_references<T: Tracer>(&self, tracer: &mut T) {
        tracer.drain();
        let mut enqueued = Vec::new();
        while !(tracer.discovered().weak.is_empty() && tracer.discovered().finals.is_empty()) {
            let weak = take(&mut tracer.discovered().weak);
            enqueued.extend(weak.into_iter().filter(|reference| clear_if_dead(tracer, reference.referent)));

            // All are judged before any is revived, so objects that refer to each other are finalized together.
            let mut finals = take(&mut tracer.discovered().finals);
            // A concurrent trace finds one again on a modified card.
            let mut seen = HashSet::new();
            finals.retain(|reference| seen.insert(reference.object));
            let is_due = |reference: &&Reference| reference.referent.load().is_some_and(|it| !tracer.is_alive(it));
            enqueued.extend(finals.iter().filter(is_due));
            finals.iter().for_each(|reference| tracer.visit(reference.referent));
            tracer.drain();
        }
        let phantom = take(&mut tracer.discovered().phantom);
        enqueued.extend(phantom.into_iter().filter(|reference| clear_if_dead(tracer, reference.referent)));

        self.enqueue(tracer, &enqueued);
        self.clear_weak_handles(tracer);
        if T::WHOLE_HEAP {
            self.unload_shapes(tracer);
        }
        tracer.drain();
    }

    /// Chains the references onto the pending list. These stores bypass the barrier, so the tracer is shown each.
    fn enqueue(&self, tracer: &mut impl Tracer, references: &[Reference]) {
        for reference in references {
            reference.link.store(self.heap.pending.load());
            tracer.visit(reference.link);
            self.heap.pending.store(Some(reference.object));
            if let Some(next) = reference.next() {
                next.store(Some(reference.object));
                tracer.visit(next);
            }
        }
        self.report().work.references_enqueued += references.len() as u64;
    }

    fn clear_weak_handles<T: Tracer>(&self, tracer: &mut T) {
        let weak = &mut self.heap.weak.lock();
        let cleared = super::concerning(tracer, weak).into_iter().filter(|&slot| clear_if_dead(tracer, slot)).count();
        self.report().work.weak_handles_cleared += cleared as u64;
    }

    fn unload_shapes(&self, tracer: &mut impl Tracer) {
        let dead = {
            let mut anchors = self.heap.anchors.lock();
            anchors.slots().for_each(|slot| _ = clear_if_dead(tracer, slot));
            anchors.take_unanchored()
        };
        self.report().work.shapes_unloaded += dead.len() as u64;
        if !dead.is_empty() {
            self.heap.runtime.unload(&dead);
        }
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
