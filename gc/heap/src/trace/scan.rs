//! How every trace reads an object.

use super::queue::{Chunk, PartialArrays};
use crate::object::Kind;
use crate::{ObjectRef, Shape, Slot};

/// What a trace does with the parts of an object.
pub(super) trait Scanner: Sized {
    /// Whether objects keep their shapes' anchors alive.
    const FOLLOWS_ANCHORS: bool;

    fn visit_slot(&mut self, slot: Slot);

    #[inline(always)]
    fn visit_anchor(&mut self, anchor: Slot) {
        self.visit_slot(anchor);
    }

    /// Where the rest of a long array waits, if it is scanned in pieces. It must then stay put until the trace ends.
    #[inline(always)]
    fn partial_arrays(&mut self) -> Option<&mut PartialArrays> {
        None
    }

    #[inline(always)]
    fn visit_irregular(&mut self, object: ObjectRef) {
        scan_irregular(self, object);
    }

    /// The slot of a reference object's referent, if that is to be followed now.
    fn strong_referent(&mut self, reference: ObjectRef) -> Option<Slot>;
}

/// `shape` is the object's, which a trace has usually read already for its size.
#[inline(always)]
pub(super) fn scan_object<S: Scanner>(scanner: &mut S, object: ObjectRef, shape: Shape) {
    debug_assert_eq!(shape, object.shape());
    if S::FOLLOWS_ANCHORS
        && let Some(anchor) = shape.anchor()
    {
        scanner.visit_anchor(anchor);
    }
    shape.each_mapped_slot(object, |slot| scanner.visit_slot(slot));
    match shape.kind() {
        Kind::Plain => {}
        Kind::ReferenceArray => match scanner.partial_arrays() {
            // SAFETY: it is an array of references, and a scanner that keeps pieces does not move it again.
            Some(arrays) => scan_chunk(unsafe { arrays.begin(object) }, scanner),
            // SAFETY: it is an array of references, of that length.
            None => unsafe { object.each_element(0..object.length() as usize, |slot| scanner.visit_slot(slot)) },
        },
        Kind::Irregular => scanner.visit_irregular(object),
    }
}

/// Scans a piece of an array.
#[inline(always)]
pub(super) fn scan_chunk(chunk: Chunk, scanner: &mut impl Scanner) {
    chunk.each_slot(
        #[inline(always)]
        |slot| scanner.visit_slot(slot),
    );
}

#[inline(never)]
pub(super) fn scan_irregular(scanner: &mut impl Scanner, object: ObjectRef) {
    for slot in object.shape().unmapped_slots(object) {
        scanner.visit_slot(slot);
    }
    if let Some(referent) = scanner.strong_referent(object) {
        scanner.visit_slot(referent);
    }
}
