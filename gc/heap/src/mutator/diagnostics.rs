//! What `VerifyBarriers`, `DropBarrierEvery` and `DropReadBarrierEvery` add to each access to a reference.
//!
//! A store leaves a number for its place in the program beside its slot. The heap is checked before every pause, so a
//! missed edge is found before its holder moves; and after the pause the numbers are forgotten. A load is checked
//! at once, since a thread that has a stale reference can lose a write before any pause.

use std::num::NonZeroU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::flags::{DROP_BARRIER_EVERY, DROP_READ_BARRIER_EVERY, VERIFY_BARRIERS};
use crate::memory::Shadow;
use crate::object::SLOT_BYTES;
use crate::{Bytes, Extent, Flags, ObjectRef, Slot};

/// What the runtime knows of places in the program.
pub(crate) trait Sites: Send + Sync {
    /// Where the calling thread is.
    fn current(&self) -> u32;

    /// The lines that name an object, and the site that loaded it.
    fn describe_load(&self, object: ObjectRef, site: u32) -> String;
}

/// What compiled code must do at a load or a store, as a [`Mutator`](crate::Mutator) does.
pub struct Diagnostics {
    sites: Option<Shadow>,
    drop_every: Option<NonZeroU32>,
    drop_reads_every: Option<NonZeroU32>,
    program: Box<dyn Sites>,
}

impl Diagnostics {
    /// None if all the flags are off.
    pub(crate) fn new(flags: &Flags, heap: Extent, program: Box<dyn Sites>) -> std::io::Result<Option<Diagnostics>> {
        let sites = if flags.is_on(&VERIFY_BARRIERS) { Some(Shadow::new(heap)?) } else { None };
        let [drop_every, drop_reads_every] =
            [&DROP_BARRIER_EVERY, &DROP_READ_BARRIER_EVERY].map(|flag| NonZeroU32::new(flags.number(flag) as u32));
        if sites.is_none() && drop_every.is_none() && drop_reads_every.is_none() {
            return Ok(None);
        }
        Ok(Some(Diagnostics { sites, drop_every, drop_reads_every, program }))
    }

    /// Whether the result of each read but a peek goes to [`Mutator::check_read`](crate::Mutator::check_read).
    pub fn checks_reads(&self) -> bool {
        self.sites.is_some()
    }

    /// As [`Diagnostics::drop_every`], for strong reads.
    pub fn drop_reads_every(&self) -> Option<NonZeroU32> {
        self.drop_reads_every
    }

    #[cold]
    pub(crate) fn report_stale(&self, object: ObjectRef, site: Option<u32>) -> ! {
        let load = self.program.describe_load(object, site.unwrap_or_else(|| self.program.current()));
        panic!("VerifyBarriers failed: V7: a load missed its barrier, and gave a thread a stale reference{load}");
    }

    /// If stores are recorded: what to add to a slot's address to get the 32-bit cell for its [site](crate::Runtime::access_site).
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
            let site = self.program.current();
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
