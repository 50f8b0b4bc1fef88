//! The object-start table: lets a walk begin at any card.
//!
//! # Invariant
//! - S1. For each card that starts below its space's top, the entry is the object or gap that covers its first byte.

use std::io;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory::{Address, CARD, CardArray, Extent};

/// A whole compressed address for each card costs 0.8% of what is in use, and makes a look-up one load however
/// large the object is.
#[derive(Debug)]
pub(crate) struct ObjectStarts(CardArray<AtomicU32>);

impl ObjectStarts {
    pub(crate) fn new(space: Extent) -> io::Result<ObjectStarts> {
        CardArray::new(space).map(ObjectStarts)
    }

    /// Notes that one object or gap now fills `extent`.
    #[inline(always)]
    pub(crate) fn record(&self, extent: Extent) {
        // Most objects cover no card's first byte: their last byte is on the card of the byte before them.
        if (extent.start.get() - 1) ^ (extent.end.get() - 1) >= CARD.get() {
            self.record_crossing(extent);
        }
    }

    #[inline(never)]
    fn record_crossing(&self, extent: Extent) {
        let card_from = |address: Address| self.0.indices_of(Extent { start: address, end: address }).end;
        for entry in &self.0[card_from(extent.start)..card_from(extent.end)] {
            entry.store(extent.start.compress(), Relaxed);
        }
    }

    /// The start of the object or gap that covers the first byte of the card of `address`.
    #[inline(always)]
    pub(crate) fn covering(&self, address: Address) -> Address {
        Address::expand(self.0[self.0.index_of(address)].load(Relaxed))
    }
}
