//! Metadata beside the heap, with one entry for every 512 bytes.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use super::{Address, Bytes, Extent, Mapping};

/// A type whose every value, zero included, is just its bytes.
///
/// # Safety
/// All-zero bytes must be a value of the type, and it must need no drop.
pub(crate) unsafe trait Entry {}

// SAFETY: an integer.
unsafe impl Entry for u32 {}
// SAFETY: laid out as an integer.
unsafe impl Entry for AtomicU64 {}
// SAFETY: laid out as an integer.
unsafe impl Entry for AtomicU8 {}
// SAFETY: laid out as an integer.
unsafe impl Entry for AtomicU32 {}

/// A slice with an entry for each card of an extent. It is zero at first, and only the pages of it that are written
/// take memory, so a table for a vast `-Xmx` is free.
#[derive(Debug)]
pub(crate) struct CardArray<T> {
    mapping: Mapping,
    covered: Address,
    len: usize,
    entries: PhantomData<T>,
}

pub(crate) const CARD_SHIFT: usize = 9;
/// The heap that one entry of a card table covers, and one `u64` of a bitmap.
pub const CARD: Bytes = Bytes::new(1 << CARD_SHIFT);

impl<T: Entry> CardArray<T> {
    pub(crate) fn new(covered: Extent) -> io::Result<CardArray<T>> {
        assert_eq!(covered.start.get() % CARD.get(), 0, "tables start at a card");
        // One spare entry lets the end of the extent be looked up too.
        let len = (covered.size().get() >> CARD_SHIFT) + 1;
        let mapping = Mapping::anywhere(Bytes::new(len * size_of::<T>()))?;
        Ok(CardArray { mapping, covered: covered.start, len, entries: PhantomData })
    }

    /// For a table that is read at random, and of which much will be written.
    pub(crate) fn prefer_huge_pages(&self) {
        self.mapping.prefer_huge_pages();
    }

    /// Gives back the pages of these entries, which are whole pages and which no other thread is writing.
    pub(crate) fn zero(&self, indices: Range<usize>) {
        let entries = self[indices].as_ptr_range();
        self.mapping.zero_part(Extent { start: Address::of(entries.start), end: Address::of(entries.end) });
    }

    /// The card that holds `address`.
    #[inline(always)]
    pub(crate) fn index_of(&self, address: Address) -> usize {
        address.get().wrapping_sub(self.covered.get()) >> CARD_SHIFT
    }

    /// The cards that overlap `extent`.
    #[inline]
    pub(crate) fn indices_of(&self, extent: Extent) -> Range<usize> {
        self.index_of(extent.start)..self.index_of(extent.end.plus(CARD - Bytes::new(1)))
    }

    /// Where a card starts.
    #[inline(always)]
    pub(crate) fn address_of(&self, index: usize) -> Address {
        self.covered.plus(CARD * index)
    }
}

impl<T: Entry> Deref for CardArray<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned, holds `len` entries (M1), and zeros are entries.
        unsafe { std::slice::from_raw_parts(self.mapping.extent().start.as_ptr(), self.len) }
    }
}

impl<T: Entry> DerefMut for CardArray<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the table owns the mapping, so `&mut self` excludes all other access.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.extent().start.as_ptr(), self.len) }
    }
}
