//! What a heap asks of the VM above it.

use std::sync::Arc;

use crate::events::lifetimes::AllocationSite;
use crate::{Mutator, ObjectRef, Shape, Slot, Usage};

/// The VM, as its heap sees it: threads to stop, and roots.
///
/// # Safety
/// Between `stop_mutators` and `resume_mutators` no other thread touches an object, a root or a [`Mutator`], and all
/// their earlier writes are visible. `each_root_in` shows every reference that will be used after the pause, apart from
/// the heap's own handles; `each_mutator` shows every mutator that is attached.
pub unsafe trait Runtime: Send + Sync {
    /// Returns once every other mutator is stopped. Pauses exclude one another: while it waits for another thread's
    /// pause, the caller counts as stopped. It may be a mutator, or a thread of the collector's.
    fn stop_mutators(&self);

    /// The runtime's own work at the end of a stop of the heap's, such as freeing code. It counts as part of the last
    /// pause.
    fn clean_up(&self) {}

    /// Ends the pause. A caller that is a mutator counts as running from here on.
    fn resume_mutators(&self);

    /// Runs `wait`, which blocks. Meanwhile a caller that is a mutator counts as stopped.
    fn while_stopped(&self, wait: &mut dyn FnMut());

    /// How many sets the roots are in: one for each thread, say. It does not change during a stop.
    fn root_sets(&self) -> usize;

    /// Visits each root of one set exactly once. Workers take different sets at once. A slot may hold null, and must
    /// stay valid until the mutators resume.
    fn each_root_in(&self, set: usize, visit: &mut dyn FnMut(Root));

    /// Visits each attached mutator, the caller's included.
    fn each_mutator(&self, visit: &mut dyn FnMut(&Mutator));

    /// The clock, in milliseconds, that soft references' timestamps were read from.
    fn soft_clock(&self) -> i64;

    /// The size of class metadata, for events. It is asked when the heap starts and closes, and in pauses.
    fn metadata(&self) -> Usage;

    /// Called in a pause, after a whole-heap trace, with the shapes whose anchors died. They have no objects left, and
    /// the VM may [release](crate::Heap::release_shape) them once the pause is over.
    fn unload(&self, dead: &[Shape]);

    /// A name for the shape's objects, for the verifier's reports.
    fn describe(&self, shape: Shape) -> String {
        format!("object of shape {}", shape.tag())
    }

    /// A name for what is at `offset` in `holder`, for the same.
    fn describe_part(&self, _holder: ObjectRef, offset: usize) -> String {
        format!("offset {offset}")
    }

    /// For `VerifyBarriers`: a number for the place in the program where the calling thread is storing a reference;
    /// or 0 if it has none.
    fn store_site(&self) -> u32 {
        0
    }

    /// A name for such a place.
    fn describe_site(&self, site: u32) -> String {
        format!("site {site}")
    }

    /// For [`lifetimes`](crate::lifetimes): where the calling thread has just allocated an object of this shape. It
    /// must not let a pause run.
    fn allocation_site(&self, shape: Shape) -> Arc<AllocationSite> {
        Arc::new(AllocationSite { class: self.describe(shape), ..AllocationSite::default() })
    }
}

/// Something that the VM keeps alive.
#[derive(Clone, Copy, Debug)]
pub enum Root {
    /// The object in this slot, which is updated if it moves.
    Slot(Slot),
    /// This shape's anchor, because code of its class is running.
    Shape(Shape),
}
