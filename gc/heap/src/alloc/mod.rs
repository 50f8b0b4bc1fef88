//! Allocation as a thread sees it: a cursor to bump, and blocks from the collector when that runs out.

mod sizing;
mod tlab;

pub(crate) use sizing::{TlabHistory, TlabPolicy};
pub(crate) use tlab::Tlab;

use crate::memory::{Address, Bytes, Extent};
use crate::object::write_gap;

/// Heap memory that a space has handed out, and that holds nothing yet. Only a space can make one.
#[derive(Debug)]
#[must_use = "a block that is dropped leaves a hole that its space cannot be walked over"]
pub struct Block(Extent);

impl Block {
    /// # Safety
    /// The extent is word-aligned, in a heap, and used by nothing else until the next collection.
    pub(crate) unsafe fn new(extent: Extent) -> Block {
        Block(extent)
    }

    /// Its addresses.
    pub fn extent(&self) -> Extent {
        self.0
    }

    /// One of no size.
    pub fn empty() -> Block {
        Block(Extent::at(Address::new(0), Bytes::ZERO))
    }

    /// Cuts `size` bytes off its start, if it has so many.
    #[inline(always)]
    pub fn take(&mut self, size: Bytes) -> Option<Block> {
        debug_assert_eq!(size, size.round_down(Bytes::WORD), "blocks are whole words");
        let first = Extent::at(self.0.start, size);
        if first.end > self.0.end {
            return None;
        }
        self.0.start = first.end;
        Some(Block(first))
    }

    /// Leaves it unused, as a gap that a walk of its space steps over.
    pub fn into_gap(self) {
        // SAFETY: the block owns its extent, which holds nothing.
        unsafe { write_gap(self.0) };
    }

    /// Fills it with zeros, and gives up the claim on it to the object that will be made there.
    pub(crate) fn into_zeroed(self) -> Address {
        // SAFETY: the block owns its extent.
        unsafe { zero(self.0) };
        self.0.start
    }
}

/// # Safety
/// The extent is the caller's to overwrite.
unsafe fn zero(extent: Extent) {
    // SAFETY: the caller's promise.
    unsafe { extent.start.as_ptr::<u8>().write_bytes(0, extent.size().get()) };
}

/// The space that threads take their buffers from, whose size decides theirs.
#[derive(Clone, Copy, Debug)]
pub struct BufferSpace {
    /// How much can be allocated between two collections.
    pub capacity: Bytes,
    /// How much has been.
    pub used: Bytes,
}
