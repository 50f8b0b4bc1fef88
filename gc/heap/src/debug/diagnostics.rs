//! What `VerifyBarriers` and `DropBarrierEvery` add to each store of a reference.
//!
//! A store leaves a number for its place in the program beside its slot. The heap is checked before every pause, so a
//! missed edge is found before its holder moves; and after the pause the numbers are forgotten.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::flags::{DROP_BARRIER_EVERY, VERIFY_BARRIERS};
use crate::memory::Shadow;
use crate::object::SLOT_BYTES;
use crate::{Bytes, Extent, Flags, Runtime, Slot};

/// What compiled code must do at a store, as a [`Mutator`](crate::Mutator) does.
pub struct Diagnostics {
    sites: Option<Shadow>,
    drop_every: Option<NonZeroU32>,
    runtime: Arc<dyn Runtime>,
}

impl Diagnostics {
    /// None if both flags are off.
    pub(crate) fn new(flags: &Flags, heap: Extent, runtime: Arc<dyn Runtime>) -> std::io::Result<Option<Diagnostics>> {
        let sites = flags.is_on(&VERIFY_BARRIERS).then(|| Shadow::new(heap)).transpose()?;
        let drop_every = NonZeroU32::new(flags.number(&DROP_BARRIER_EVERY) as u32);
        Ok((sites.is_some() || drop_every.is_some()).then_some(Diagnostics { sites, drop_every, runtime }))
    }

    /// If stores are recorded: what to add to a slot's address to get the 32-bit cell for its [`Runtime::store_site`].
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
            let site = self.runtime.store_site();
            let cells = (0..count).filter_map(|index| sites.cell(first.address().plus(Bytes::new(index * SLOT_BYTES))));
            cells.for_each(|cell| cell.store(site, Relaxed));
        }
    }

    /// A line for a report on the reference in `slot`.
    pub(crate) fn blame(&self, slot: Slot) -> Option<String> {
        Some(match self.sites.as_ref()?.cell(slot.address())?.load(Relaxed) {
            0 => "no store to it is on record since the last pause".to_owned(),
            site => format!("stored at {}", self.runtime.describe_site(site)),
        })
    }

    pub(crate) fn forget(&self) {
        if let Some(sites) = &self.sites {
            sites.clear();
        }
    }
}
