//! A trace that only looks: it moves, ages, clears and frees nothing, so no collector can tell that it ran.

use super::serial::{NO_TABLES, PREFETCH_DEPTH, prefetch};
use crate::memory::LiveMap;
use crate::object::Kind;
use crate::trace::queue::{PartialArrays, PrefetchStack};
use crate::world::Stopped;
use crate::{Layout, ObjectRef, Root, Slot, Strength};

/// The objects that are strongly or softly reachable, or that await a finalizer. It holds until the world resumes.
pub(crate) struct Reachable {
    /// Only an object's first word is marked.
    found: LiveMap,
    pub(crate) objects: u64,
    grey: PrefetchStack<ObjectRef, PREFETCH_DEPTH>,
    arrays: PartialArrays,
}

impl Reachable {
    pub(crate) fn find(world: &Stopped) -> Reachable {
        let heap = world.heap;
        let found = LiveMap::new(heap.reserved).expect(NO_TABLES);
        let mut this = Reachable { found, objects: 0, grey: PrefetchStack::new(), arrays: PartialArrays::default() };
        heap.runtime.each_root(&mut |root| match root {
            Root::Slot(slot) => this.visit(slot),
            Root::Shape(shape) => {
                if let Some(anchor) = shape.anchor() {
                    this.visit(anchor);
                }
            }
        });
        heap.strong.lock().slots().for_each(|slot| this.visit(slot));
        loop {
            while let Some(object) = this.grey.pop(prefetch) {
                this.scan(object);
            }
            let Some(chunk) = this.arrays.next() else { return this };
            chunk.each_slot(|slot| this.visit(slot));
        }
    }

    pub(crate) fn contains(&self, object: ObjectRef) -> bool {
        self.found.is_live(object.address())
    }

    #[inline(always)]
    fn visit(&mut self, slot: Slot) {
        if let Some(object) = slot.load().filter(|object| self.found.claim(object.address())) {
            self.grey.push(object);
        }
    }

    #[inline(always)]
    fn scan(&mut self, object: ObjectRef) {
        let shape = object.shape();
        self.objects += 1;
        if let Some(anchor) = shape.anchor() {
            self.visit(anchor);
        }
        shape.each_mapped_slot(object, |slot| self.visit(slot));
        match shape.kind() {
            Kind::Plain => {}
            // SAFETY: its kind is `ReferenceArray`, and nothing moves.
            Kind::ReferenceArray => unsafe { self.arrays.begin(object) }.each_slot(|slot| self.visit(slot)),
            Kind::Irregular => {
                let keeps_referent = matches!(
                    shape.layout(),
                    Layout::Reference { strength: Strength::Soft { .. } | Strength::Final { .. }, .. }
                );
                let referent = shape.referent_slot(object).filter(|_| keeps_referent);
                shape.unmapped_slots(object).chain(referent).for_each(|slot| self.visit(slot));
            }
        }
    }
}
