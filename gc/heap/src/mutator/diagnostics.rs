//! What `VerifyBarriers` and `DropBarrierEvery` add to each store of a reference.
//!
//! A store leaves a number for its place in the program beside its slot. The heap is checked before every pause, so a
//! missed edge is found before its holder moves; and after the pause the numbers are forgotten.

use std::num::NonZeroU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::flags::{DROP_BARRIER_EVERY, VERIFY_BARRIERS};
use crate::memory::Shadow;
use crate::object::SLOT_BYTES;
use crate::{Bytes, Extent, Flags, Slot};

/// What compiled code must do at a store, as a [`Mutator`](crate::Mutator) does.
pub struct Diagnostics {
    sites: Option<Shadow>,
    drop_every: Option<NonZeroU32>,
    /// Where in the program the calling thread is.
    current_site: Box<dyn Fn() -> u32 + Send + Sync>,
}

impl Diagnostics {
    /// None if both flags are off.
    pub(crate) fn new(
        flags: &Flags,
        heap: Extent,
        current_site: impl Fn() -> u32 + Send + Sync + 'static,
    ) -> std::io::Result<Option<Diagnostics>> {
        let sites = if flags.is_on(&VERIFY_BARRIERS) { Some(Shadow::new(heap)?) } else { None };
        let drop_every = NonZeroU32::new(flags.number(&DROP_BARRIER_EVERY) as u32);
        if sites.is_none() && drop_every.is_none() {
            return Ok(None);
        }
        Ok(Some(Diagnostics { sites, drop_every, current_site: Box::new(current_site) }))
    }

    /// If stores are recorded: what to add to a slot's address to get the 32-bit cell for its [site](crate::Runtime::store_site).
    pub fn site_bias(&self) -> Option<usize> {
        self.sites.as_ref().map(Shadow::bias)
    }

    /// If barriers are dropped: what the count at [`Mutator::UNTIL_DROP_OFFSET`](crate::Mutator::UNTIL_DROP_OFFSET)
    /// starts from. Each store lowers it, and the one that takes it to 0 has no barrier.
    pub fn drop_every(&self) -> Option<NonZeroU32> {
        self.drop_every
    }

    /// Notes that the calling thread is about to write so many slots.
    pub(crate) fn record(&self, first: Slot, count: usize) {
        if let Some(sites) = &self.sites {
            let site = (self.current_site)();
            let cells = (0..count).filter_map(|index| sites.cell(first.address().plus(Bytes::new(index * SLOT_BYTES))));
            for cell in cells {
                cell.store(site, Relaxed);
            }
        }
    }

    /// If stores are recorded: the site of the last one to `slot`, or 0 if there has been none since the last pause.
    pub(crate) fn last_store(&self, slot: Slot) -> Option<u32> {
        Some(self.sites.as_ref()?.cell(slot.address())?.load(Relaxed))
    }

    pub(crate) fn forget(&self) {
        if let Some(sites) = &self.sites {
            sites.clear();
        }
    }
}
