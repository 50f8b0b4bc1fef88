//! Metadata beside the heap: mark bits, reference counts, line marks, or a byte for each block.

use std::iter;
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::{Emitter, Operator, Width};
use crate::memory::Mapping;
use crate::setup::Setup;
use crate::{Address, Bytes, Extent, StartError};

/// An entry of `BITS` bits (1, 2, 4 or 8) for each granule of an extent. All are zero at first, and only the pages of
/// the table that are written take memory. Every access is atomic, so workers and mutators can share it.
///
/// A `SideTable<1>` with a granule of [`Bytes::WORD`] serves as mark bits. If a trace [fills](SideTable::fill) each live
/// object's extent, the [runs of zeros](SideTable::zeros_in) are the garbage.
///
/// # Panics
/// Its methods do on an address outside the extent. The steps that it emits for a barrier do not check.
#[derive(Debug)]
pub struct SideTable<const BITS: usize> {
    mapping: Mapping,
    covered: Extent,
    /// The base-2 logarithm of the granule.
    shift: u32,
}

impl<const BITS: usize> SideTable<BITS> {
    /// The greatest value of an entry.
    pub const MAX: u8 = u8::MAX >> (8 - BITS);
    const PER_BYTE: usize = 8 / BITS;

    /// A table for `covered`, whose `granule` is a power of two.
    pub fn new(setup: &Setup, covered: Extent, granule: Bytes) -> Result<Self, StartError> {
        const { assert!(BITS.is_power_of_two() && BITS <= 8, "an entry has 1, 2, 4 or 8 bits") };
        assert!(granule.get().is_power_of_two(), "a granule is a power of two");
        let size = Bytes::new(covered.size().get().div_ceil(granule.get()).div_ceil(Self::PER_BYTE));
        let mapping = Mapping::anywhere(size).map_err(setup.cannot_reserve())?;
        Ok(SideTable { mapping, covered, shift: granule.get().ilog2() })
    }

    #[inline(always)]
    fn index_of(&self, address: Address) -> usize {
        assert!(self.covered.contains(address), "the address is outside the side table");
        address.since(self.covered.start).get() >> self.shift
    }

    /// The byte that has the entry with this index, and where in it the entry starts.
    #[inline(always)]
    fn place_of(&self, index: usize) -> (&AtomicU8, usize) {
        let byte = self.mapping.extent().start.plus(Bytes::new(index / Self::PER_BYTE));
        // SAFETY: every index is from `index_of`, so the byte is in the mapping, which is only accessed atomically.
        (unsafe { AtomicU8::from_ptr(byte.as_ptr()) }, index % Self::PER_BYTE * BITS)
    }

    /// The entry for the granule that has `address`.
    #[inline(always)]
    pub fn get(&self, address: Address) -> u8 {
        self.get_at(self.index_of(address))
    }

    #[inline(always)]
    fn get_at(&self, index: usize) -> u8 {
        let (byte, offset) = self.place_of(index);
        byte.load(Acquire) >> offset & Self::MAX
    }

    /// The indices of the entries whose granules overlap `extent`.
    fn indices_of(&self, extent: Extent) -> Range<usize> {
        if extent.size() == Bytes::ZERO {
            return 0..0;
        }
        self.index_of(extent.start)..self.index_of(Address::new(extent.end.get() - 1)) + 1
    }

    /// The longest runs within `extent` whose entries are all zero, in order.
    pub fn zeros_in(&self, extent: Extent) -> impl Iterator<Item = Extent> {
        let Range { start: mut next, end } = self.indices_of(extent);
        let address_of = move |index: usize| {
            self.covered.start.plus(Bytes::new(index << self.shift)).clamp(extent.start, extent.end)
        };
        iter::from_fn(move || {
            let first = (next..end).find(|&index| self.get_at(index) == 0)?;
            next = first;
            while next < end && self.get_at(next) == 0 {
                let is_byte_zero = self.place_of(next).0.load(Relaxed) == 0;
                next = if is_byte_zero { (next + 1).next_multiple_of(Self::PER_BYTE) } else { next + 1 };
            }
            Some(Extent { start: address_of(first), end: address_of(next) })
        })
    }

    /// Replaces an entry by what `change` makes of it, cut to its width, and returns the value that it had. `change` is
    /// called again if another thread gets there first.
    #[inline(always)]
    pub fn update(&self, address: Address, change: impl Fn(u8) -> u8) -> u8 {
        self.update_at(self.index_of(address), change)
    }

    #[inline(always)]
    fn update_at(&self, index: usize, change: impl Fn(u8) -> u8) -> u8 {
        let (byte, offset) = self.place_of(index);
        let change_byte = |bits: u8| {
            let changed = bits & !(Self::MAX << offset) | (change(bits >> offset & Self::MAX) & Self::MAX) << offset;
            if changed == bits { None } else { Some(changed) }
        };
        let (Ok(before) | Err(before)) = byte.fetch_update(AcqRel, Acquire, change_byte);
        before >> offset & Self::MAX
    }

    /// Sets an entry, and returns the value that it had. So of the workers that race to mark, one gets 0.
    #[inline(always)]
    pub fn swap(&self, address: Address, value: u8) -> u8 {
        self.update(address, |_| value)
    }

    /// Sets the entry of every granule that overlaps `extent`.
    pub fn fill(&self, extent: Extent, value: u8) {
        let Range { start: mut index, end } = self.indices_of(extent);
        let whole_byte = (value & Self::MAX) * (u8::MAX / Self::MAX);
        while index < end {
            if index.is_multiple_of(Self::PER_BYTE) && index + Self::PER_BYTE <= end {
                self.place_of(index).0.store(whole_byte, Relaxed);
                index += Self::PER_BYTE;
            } else {
                self.update_at(index, |_| value);
                index += 1;
            }
        }
    }

    /// For a barrier: the address of the entry's byte, and where in it the entry starts.
    #[inline(always)]
    fn emit_place<E: Emitter>(&self, emit: &mut E, address: E::Word) -> (E::Word, E::Word) {
        let distance = emit.apply_constant(Operator::Subtract, address, self.covered.start.get());
        let index = emit.apply_constant(Operator::ShiftRight, distance, self.shift as usize);
        let byte = emit.apply_constant(Operator::ShiftRight, index, Self::PER_BYTE.ilog2() as usize);
        let byte = emit.apply_constant(Operator::Add, byte, self.mapping.extent().start.get());
        let within = emit.apply_constant(Operator::And, index, Self::PER_BYTE - 1);
        (byte, emit.apply_constant(Operator::ShiftLeft, within, BITS.ilog2() as usize))
    }

    /// For a barrier: [`SideTable::get`].
    #[inline(always)]
    pub fn emit_get<E: Emitter>(&self, emit: &mut E, address: E::Word) -> E::Word {
        let (byte, offset) = self.emit_place(emit, address);
        let bits = emit.load(Width::U8, byte);
        if BITS == 8 {
            return bits;
        }
        let entry = emit.apply(Operator::ShiftRight, bits, offset);
        emit.apply_constant(Operator::And, entry, Self::MAX.into())
    }

    /// For a barrier: one attempt to set an entry to `value`, which fits it. The result is 1 if that worked, and 0 if
    /// another thread changed the same byte meanwhile. A slow path can then [`SideTable::update`] it.
    #[inline(always)]
    pub fn emit_try_set<E: Emitter>(&self, emit: &mut E, address: E::Word, value: E::Word) -> E::Word {
        let (byte, offset) = self.emit_place(emit, address);
        let before = emit.load(Width::U8, byte);
        let entry = emit.apply(Operator::ShiftRight, before, offset);
        let entry = emit.apply_constant(Operator::And, entry, Self::MAX.into());
        let difference = emit.apply(Operator::Xor, entry, value);
        let difference = emit.apply(Operator::ShiftLeft, difference, offset);
        let after = emit.apply(Operator::Xor, before, difference);
        let found = emit.compare_exchange(Width::U8, byte, before, after);
        emit.apply(Operator::Equal, found, before)
    }
}
