//! Threads' use of their allocation buffers.

use crate::Bytes;

/// One thread's use of allocation buffers between two stops.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TlabUse {
    /// The number that the thread was attached with.
    pub thread_id: u64,
    /// The size it asked for at each refill.
    pub desired_size: Bytes,
    /// How many buffers it took.
    pub refills: usize,
    /// How many objects it allocated outside its buffer, in order to keep that.
    pub slow_allocations: usize,
    /// The most it would throw away in order to refill (the logs' `refill waste`).
    pub refill_waste_limit: Bytes,
    /// Its share of all allocation, averaged over collections (the logs' `alloc`).
    pub share: f64,
    /// That share of the bytes in eden.
    pub share_of_eden: Bytes,
    /// The sum of its buffers' sizes.
    pub allocated: Bytes,
    /// Left in its buffer at the stop (the logs' `gc`).
    pub gc_waste: Bytes,
    /// Left in the buffers that it gave up (the logs' `slow`).
    pub refill_waste: Bytes,
}

impl TlabUse {
    /// The percentage of its buffers that held no object.
    pub fn waste_percent(&self) -> f64 {
        percent((self.gc_waste + self.refill_waste).get(), self.allocated.get())
    }
}

/// One figure over several threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// Over all of them.
    pub sum: usize,
    /// Of the one with most.
    pub max: usize,
}

/// All threads' use of allocation buffers between two stops.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TlabTotals {
    /// How many threads took a buffer.
    pub threads: usize,
    /// Of [`TlabUse::refills`].
    pub refills: Tally,
    /// Of [`TlabUse::slow_allocations`].
    pub slow_allocations: Tally,
    /// The percentage of all buffers that held no object.
    pub waste_percent: f64,
    /// Of [`TlabUse::gc_waste`], in bytes.
    pub gc_waste: Tally,
    /// Of [`TlabUse::refill_waste`], in bytes.
    pub refill_waste: Tally,
}

impl TlabTotals {
    /// None if no thread took a buffer.
    pub(super) fn of(tlabs: &[TlabUse]) -> Option<TlabTotals> {
        let tally = |figure: fn(&TlabUse) -> usize| Tally {
            sum: tlabs.iter().map(figure).sum(),
            max: tlabs.iter().map(figure).max().unwrap_or(0),
        };
        let gc_waste = tally(|tlab| tlab.gc_waste.get());
        let refill_waste = tally(|tlab| tlab.refill_waste.get());
        (!tlabs.is_empty()).then(|| TlabTotals {
            threads: tlabs.len(),
            refills: tally(|tlab| tlab.refills),
            slow_allocations: tally(|tlab| tlab.slow_allocations),
            waste_percent: percent(gc_waste.sum + refill_waste.sum, tally(|tlab| tlab.allocated.get()).sum),
            gc_waste,
            refill_waste,
        })
    }
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
