//! Tracing: the trait that every trace implements, the steps that all of them share, and the traces themselves.
//!
//! A collection is the same four steps whatever moves:
//! 1. [`Stopped::visit_roots`], and in a partial collection the remembered set.
//! 2. [`Tracer::drain`], until nothing is grey.
//! 3. [`Stopped::process_references`]: soft, weak, final and phantom references, weak handles, then shapes.
//! 4. Reclaim what was not reached.
//!
//! A copying collection of one [space](crate::space) into another:
//!
//! ```
//! use midden_gc::collector::Stopped;
//! use midden_gc::space::BumpSpace;
//! use midden_gc::trace::{Discovered, Tracer};
//! use midden_gc::{ObjectRef, PauseKind, Slot};
//!
//! struct Copier<'a> {
//!     world: &'a Stopped<'a>,
//!     to: &'a BumpSpace,
//!     grey: Vec<ObjectRef>,
//!     discovered: Discovered,
//! }
//!
//! impl Tracer for Copier<'_> {
//!     const WHOLE_HEAP: bool = true;
//!
//!     fn visit(&mut self, slot: Slot) {
//!         let Some(object) = slot.load().filter(|&object| !self.to.holds(object)) else { return };
//!         let copy = object.forwardee().unwrap_or_else(|| {
//!             let copy = self.to.evacuate(self.world, object);
//!             self.grey.push(copy);
//!             copy
//!         });
//!         slot.store(Some(copy));
//!     }
//!     fn drain(&mut self) {
//!         while let Some(grey) = self.grey.pop() {
//!             self.scan(grey);
//!         }
//!     }
//!     fn is_alive(&self, object: ObjectRef) -> bool {
//!         self.to.holds(object) || object.forwardee().is_some()
//!     }
//!     fn discovered(&mut self) -> &mut Discovered {
//!         &mut self.discovered
//!     }
//! }
//!
//! fn collect(world: &Stopped, from: &BumpSpace, to: &BumpSpace) {
//!     world.pause(PauseKind::Full, || {
//!         let mut copier = Copier { world, to, grey: Vec::new(), discovered: Discovered::new(world) };
//!         world.visit_roots(&mut copier);
//!         world.process_references(&mut copier);
//!         from.clear(world);
//!     });
//! }
//! ```

mod compact;
mod copy;
mod mark;
mod protocols;
mod queue;
mod references;
mod stealing;

pub use compact::{MARK_COMPACT_PHASES, compact_free_list, mark_compact, mark_compact_in_parallel};
pub(crate) use compact::{compact_blocks, compact_regions};
pub(crate) use copy::{
    Evacuated, MARK_REGION_PHASES, REGION_EVACUATION_PHASES, Thresholds, evacuate_regions, trace_all_blocks,
    trace_young_blocks,
};
pub use copy::{PARALLEL_SCAVENGE_PHASES, Scavenger, scavenge_in_parallel};
pub(crate) use mark::{ConcurrentMarker, Reachable, SnapshotMarker};
pub use mark::{Marked, mark_heap};
pub use references::{Discovered, REFERENCE_PHASE};

use crate::heap::Handles;
use crate::object::Kind;
use crate::world::Stopped;
use crate::{ObjectRef, Root, Slot};

/// One traversal of the object graph. The shared steps are generic over it, so its loops are monomorphised.
pub trait Tracer: Sized {
    /// Whether it decides the fate of every object. Only then can shapes be unloaded.
    const WHOLE_HEAP: bool;

    /// Keeps the object in `slot` alive. Once [`Tracer::drain`] returns, the slot has been updated if the object
    /// moved, and remembered if the next collection must find it. The slot may be in the heap or outside it, may be
    /// null, and may have been visited before.
    fn visit(&mut self, slot: Slot);

    /// Scans grey objects until there are none.
    fn drain(&mut self);

    /// With nothing grey: whether `object`, named by an address from before the trace or after, will survive.
    fn is_alive(&self, object: ObjectRef) -> bool;

    /// The reference objects that it has come across.
    fn discovered(&mut self) -> &mut Discovered;

    /// For a partial trace: whether `object` is in the part that is collected. Once out, an object must stay out.
    fn is_young(&self, _object: ObjectRef) -> bool {
        true
    }

    /// For a partial trace: whether it may also move objects that are not young. It is then shown every handle.
    fn moves_old(&self) -> bool {
        false
    }

    /// Blackens `object`: visits its strong slots and its shape's anchor, and defers its referent if it has one.
    #[inline]
    fn scan(&mut self, object: ObjectRef) {
        let shape = object.shape();
        if let Some(anchor) = shape.anchor().filter(|_| Self::WHOLE_HEAP) {
            self.visit(anchor);
        }
        if shape.kind() == Kind::Irregular {
            shape.each_mapped_slot(object, |slot| self.visit(slot));
            scan_irregular(self, object);
        } else {
            object.each_slot(|slot| self.visit(slot));
        }
    }
}

/// The rest of the scan of an object whose shape is [`Kind::Irregular`], after the slots in its bitmap.
#[inline(never)]
fn scan_irregular(tracer: &mut impl Tracer, object: ObjectRef) {
    object.shape().unmapped_slots(object).for_each(|slot| tracer.visit(slot));
    if let Some(referent) = tracer.discovered().strong_referent(object) {
        tracer.visit(referent);
    }
}

/// The slots of a table whose objects a trace may move or find dead.
fn concerning<T: Tracer>(tracer: &T, table: &mut Handles) -> Vec<Slot> {
    if T::WHOLE_HEAP || tracer.moves_old() {
        table.slots().collect()
    } else {
        table.young_slots(|it| tracer.is_young(it)).to_vec()
    }
}

impl Stopped<'_> {
    /// Visits the runtime's roots and the strong handles; and in a partial trace, the anchors of shapes.
    pub fn visit_roots<T: Tracer>(&self, tracer: &mut T) {
        self.heap.runtime.each_root(&mut |root| match root {
            Root::Slot(slot) => tracer.visit(slot),
            Root::Shape(shape) => {
                if T::WHOLE_HEAP
                    && let Some(anchor) = shape.anchor()
                {
                    tracer.visit(anchor);
                }
            }
        });
        self.heap.strong.lock().slots().for_each(|slot| tracer.visit(slot));
        if !T::WHOLE_HEAP {
            let anchors = concerning(tracer, &mut self.heap.anchors.lock());
            anchors.into_iter().for_each(|slot| tracer.visit(slot));
        }
    }

    /// Visits, once each, all slots outside the heap, weak ones too: for updating them after a trace.
    pub(crate) fn each_outside_slot(&self, mut visit: impl FnMut(Slot)) {
        self.heap.runtime.each_root(&mut |root| {
            if let Root::Slot(slot) = root {
                visit(slot);
            }
        });
        for table in [&self.heap.strong, &self.heap.weak, &self.heap.anchors] {
            table.lock().slots().for_each(&mut visit);
        }
    }
}
