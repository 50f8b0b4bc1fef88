//! `GCStressInterval`: frequent collections, and poison in what they free, to expose a reference that was missed.
//!
//! Nothing here is on a fast path. Memory is counted as the heap hands it out, and buffers are kept so small that
//! every thread, interpreted or compiled, comes back for more several times in an interval.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::Bytes;
use crate::collector::Goal;
use crate::flags::{Flags, GC_STRESS_INTERVAL};

/// A buffer is at most one part in so many of the interval, or each thread that wakes would start a collection.
const BUFFERS_IN_INTERVAL: usize = 8;
/// One stress collection in so many is of the whole heap.
const WHOLE_HEAP_PERIOD: usize = 16;

/// The clock of stress collections, which all threads share. It orders nothing, so its counters are relaxed.
pub(crate) struct Stress {
    interval: Bytes,
    handed_out: AtomicUsize,
    collections: AtomicUsize,
}

impl Stress {
    /// None if the flag is off.
    pub(crate) fn new(flags: &Flags) -> Option<Stress> {
        let interval = flags.size(&GC_STRESS_INTERVAL);
        (interval != Bytes::ZERO).then(|| Stress { interval, handed_out: 0.into(), collections: 0.into() })
    }

    pub(crate) fn largest_buffer(&self) -> Bytes {
        (self.interval / BUFFERS_IN_INTERVAL).round_down(Bytes::WORD)
    }

    /// Counts a buffer, or an object outside one.
    pub(crate) fn count(&self, size: Bytes) {
        self.handed_out.fetch_add(size.get(), Relaxed);
    }

    /// Once an interval has passed, starts the next and tells one thread what to collect.
    pub(crate) fn take_due(&self) -> Option<Goal> {
        self.handed_out.fetch_update(Relaxed, Relaxed, |bytes| (bytes >= self.interval.get()).then_some(0)).ok()?;
        let number = self.collections.fetch_add(1, Relaxed) + 1;
        Some(if number.is_multiple_of(WHOLE_HEAP_PERIOD) { Goal::WholeHeap } else { Goal::Room(Bytes::ZERO) })
    }
}
