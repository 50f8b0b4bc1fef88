//! A bit for each word of the heap, set for every word of a live object.

use std::io;

use crate::memory::{Address, Bytes, Region, SideTable};

/// One `u64` covers one block of a [`SideTable`]. Because whole objects are marked, counting bits measures live
/// bytes, and runs of clear bits are exactly the garbage.
pub(super) struct LiveMap(SideTable<u64>);

#[inline(always)]
fn bit_of(address: Address) -> usize {
    address.get() / Bytes::WORD.get() % 64
}

impl LiveMap {
    pub(super) fn new(heap: Region) -> io::Result<LiveMap> {
        SideTable::new(heap).map(LiveMap)
    }

    pub(super) fn covered(&self) -> Region {
        Region { start: self.0.address_of(0), end: self.0.address_of(self.0.len() - 1) }
    }

    #[inline(always)]
    pub(super) fn is_live(&self, address: Address) -> bool {
        self.0[self.0.index_of(address)] >> bit_of(address) & 1 != 0
    }

    /// Marks one word, and says whether it was unmarked.
    #[inline(always)]
    pub(super) fn claim(&mut self, address: Address) -> bool {
        let (index, bit) = (self.0.index_of(address), 1 << bit_of(address));
        let word = &mut self.0[index];
        let unmarked = *word & bit == 0;
        if unmarked {
            *word |= bit;
        }
        unmarked
    }

    /// Marks every word of an object.
    #[inline(always)]
    pub(super) fn mark(&mut self, object: Region) {
        let (first, last) = (self.0.index_of(object.start), self.0.index_of(object.end));
        let (from_start, before_end) = (u64::MAX << bit_of(object.start), !(u64::MAX << bit_of(object.end)));
        if first == last {
            self.0[first] |= from_start & before_end;
        } else {
            self.0[first] |= from_start;
            self.0[first + 1..last].fill(u64::MAX);
            self.0[last] |= before_end;
        }
    }

    /// The live bytes in a block.
    #[inline(always)]
    pub(super) fn live_in_block(&self, index: usize) -> Bytes {
        Bytes::WORD * self.0[index].count_ones() as usize
    }

    /// The live bytes between the start of its block and `address`.
    #[inline(always)]
    pub(super) fn live_before(&self, address: Address) -> Bytes {
        Bytes::WORD * (self.0[self.0.index_of(address)] & !(u64::MAX << bit_of(address))).count_ones() as usize
    }

    /// The live bytes in a region that starts at a block, and after which its last block has nothing live.
    pub(super) fn live_in(&self, region: Region) -> Bytes {
        self.0.indices_of(region).map(|index| self.live_in_block(index)).sum()
    }

    /// The first live word from `from` on, or `end` if that comes sooner.
    #[inline(always)]
    pub(super) fn next_live(&self, from: Address, end: Address) -> Address {
        self.next_set(from, end, |word| word)
    }

    /// The first dead word from `from` on, or `end` if that comes sooner.
    #[inline(always)]
    pub(super) fn next_dead(&self, from: Address, end: Address) -> Address {
        self.next_set(from, end, |word| !word)
    }

    /// The first run of garbage from `from` on. It is empty, at `end`, if there is none.
    pub(super) fn next_garbage(&self, from: Address, end: Address) -> Region {
        let start = self.next_dead(from, end);
        Region { start, end: self.next_live(start, end) }
    }

    #[inline(always)]
    fn next_set(&self, from: Address, end: Address, view: impl Fn(u64) -> u64) -> Address {
        let mut index = self.0.index_of(from);
        let mut word = view(self.0[index]) & u64::MAX << bit_of(from);
        while word == 0 {
            index += 1;
            if self.0.address_of(index) >= end {
                return end;
            }
            word = view(self.0[index]);
        }
        self.0.address_of(index).plus(Bytes::WORD * word.trailing_zeros() as usize).min(end)
    }
}
