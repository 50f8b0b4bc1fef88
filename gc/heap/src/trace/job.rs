//! A bounded item for a [`Backlog`](super::Backlog) of objects.

use super::WorkList;
use crate::{Bytes, Extent, Layout, ObjectRef, Slot};

/// One job reads so much of an array, which bounds the time that a pause waits for it.
const PIECE: Bytes = Bytes::kib(2);

/// An object, or a piece of a long array. It may wait while its object is freed, if whoever takes it checks for that.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// The object, or the whole array.
    pub object: ObjectRef,
    piece: u32,
}

impl Job {
    /// The first for this object.
    #[inline(always)]
    pub fn of(object: ObjectRef) -> Job {
        Job { object, piece: 0 }
    }

    /// Whether it is the first for its object.
    #[inline(always)]
    pub fn is_first(self) -> bool {
        self.piece == 0
    }

    /// Visits its slots and any referent, given the object's `extent`, and lists a job for the rest. Returns whether none is left.
    #[inline(always)]
    pub fn scan(
        self,
        extent: Extent,
        list: &mut WorkList<Job>,
        mut visit: impl FnMut(&mut WorkList<Job>, Slot),
    ) -> bool {
        let mut part = extent;
        if extent.size() > PIECE && matches!(self.object.shape().layout(), Layout::ReferenceArray) {
            part = extent.stripe(PIECE, self.piece as usize);
        }
        let is_last = part.end == extent.end;
        if !is_last {
            list.push(Job { piece: self.piece + 1, ..self });
        }
        self.object.each_slot_within(
            part,
            #[inline(always)]
            |slot| visit(list, slot),
        );
        is_last
    }
}
