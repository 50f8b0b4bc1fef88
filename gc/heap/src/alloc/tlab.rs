//! A thread-local allocation buffer.
//!
//! # Invariants
//! - T1. `start <= cursor <= limit <= fence <= end`, and no other thread uses the memory from `cursor` to `end`.
//! - T2. The memory from `cursor` to `limit` is zero.
//! - T3. In a collection every buffer is retired, and what was left of it is a gap, so spaces can be walked.

use std::cell::Cell;

use super::{Block, zero};
use crate::memory::{Address, Bytes, Extent};
use crate::object::write_gap;

/// A buffer is zeroed this far ahead of its cursor, not all at once. Objects are then written to lines that are
/// still in the first-level cache, and a thread that allocates little touches little.
const ZEROING_STEP: Bytes = Bytes::kib(8);

#[derive(Default)]
#[repr(C)]
pub(crate) struct Tlab {
    cursor: Cell<Address>,
    limit: Cell<Address>,
    start: Cell<Address>,
    end: Cell<Address>,
    /// Allocation fails beyond this. It is the end, unless the heap wants to see an allocation before then.
    fence: Cell<Address>,
}

impl Tlab {
    /// Takes `size` bytes of zeros.
    #[inline(always)]
    pub(crate) fn allocate(&self, size: Bytes) -> Option<Address> {
        let start = self.cursor.get();
        let next = start.plus(size);
        if next > self.limit.get() && !self.zero_past(next) {
            return None;
        }
        self.cursor.set(next);
        Some(start)
    }

    #[cold]
    fn zero_past(&self, needed: Address) -> bool {
        if needed > self.fence.get() {
            return false;
        }
        let limit = needed.plus(ZEROING_STEP).min(self.fence.get());
        // SAFETY: the range is between the cursor and the end (T1).
        unsafe { zero(Extent { start: self.limit.replace(limit), end: limit }) };
        true
    }

    /// Lets at most so much more be allocated.
    pub(crate) fn fence(&self, room: Bytes) {
        let fence = self.cursor.get().plus(room.round_down(Bytes::WORD).min(self.free()));
        self.fence.set(self.fence.get().min(fence));
        self.limit.set(self.limit.get().min(fence));
    }

    pub(crate) fn lift_fence(&self) {
        self.fence.set(self.end.get());
    }

    pub(crate) fn used(&self) -> Bytes {
        self.cursor.get().since(self.start.get())
    }

    pub(crate) fn free(&self) -> Bytes {
        self.end.get().since(self.cursor.get())
    }

    /// Starts on a new block. The buffer must be retired.
    pub(crate) fn fill(&self, block: Block) {
        debug_assert_eq!(self.end.get(), Address::default());
        self.point_at(block.extent());
    }

    /// Gives the buffer up, and returns how much of it was left.
    pub(crate) fn retire(&self) -> Bytes {
        let rest = Extent { start: self.cursor.get(), end: self.end.get() };
        // SAFETY: the rest is this thread's, and holds no object (T1).
        unsafe { write_gap(rest) };
        self.point_at(Extent::default());
        rest.size()
    }

    fn point_at(&self, extent: Extent) {
        self.start.set(extent.start);
        self.cursor.set(extent.start);
        self.limit.set(extent.start);
        self.end.set(extent.end);
        self.fence.set(extent.end);
    }
}
