//! A 32-bit cell for each slot's worth of a heap, for checkers. Only the pages that are written take memory.

use std::io;
use std::sync::atomic::AtomicU32;

use super::{Address, Extent, Mapping};

#[derive(Debug)]
pub(crate) struct Shadow {
    mapping: Mapping,
    covered: Extent,
}

impl Shadow {
    pub(crate) fn new(covered: Extent) -> io::Result<Shadow> {
        Ok(Shadow { mapping: Mapping::anywhere(covered.size())?, covered })
    }

    /// What to add to an address to get that of its cell.
    pub(crate) fn bias(&self) -> usize {
        self.mapping.extent().start.get().wrapping_sub(self.covered.start.get())
    }

    /// None outside the heap.
    pub(crate) fn cell(&self, address: Address) -> Option<&AtomicU32> {
        let cell = Address::new(address.get().wrapping_add(self.bias()) & !(size_of::<u32>() - 1));
        // SAFETY: the mapping is as large as what it covers, began as zeros, and is only used atomically.
        self.covered.contains(address).then(|| unsafe { AtomicU32::from_ptr(cell.as_ptr()) })
    }

    /// Makes every cell zero. No other thread is using it.
    pub(crate) fn clear(&self) {
        self.mapping.zero();
    }
}
