//! `GCStressInterval`: frequent collections, and poison in what they free, to expose a reference that was missed.
//!
//! Nothing here is on a fast path. Memory is counted as the heap hands it out, and buffers are kept so small that
//! every thread, interpreted or compiled, comes back for more several times in an interval.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::collector::Goal;
use crate::flags::{Flags, GC_STRESS_INTERVAL};
use crate::memory::{Bytes, COMPRESSIBLE, Extent};
use crate::world::Stopped;

/// A buffer is at most one part in so many of the interval, or each thread that wakes would start a collection.
const BUFFERS_IN_INTERVAL: usize = 8;
/// One stress collection in so many is of the whole heap.
const WHOLE_HEAP_PERIOD: usize = 16;

/// Each 32 bits of freed memory. Read as a class word or as a reference, it points past every heap and shape (M2),
/// so following it faults. Read as a mark it is not forwarded, so a tracer goes on to the class word.
const POISON: u32 = 0xFFFD_EAD0;
const _: () = assert!((POISON as usize) << 3 >= COMPRESSIBLE.end.get());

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

impl Stopped<'_> {
    /// Fills `freed` with poison if the heap is under stress. Every mechanism that frees memory calls this.
    ///
    /// # Safety
    /// The extent is in this heap, word-aligned, and nothing live is in it.
    pub(crate) unsafe fn poison(&self, freed: Extent) {
        if self.heap.stress.is_some() {
            // SAFETY: the same contract.
            unsafe { poison(freed) }
        }
    }
}

/// For a mechanism that frees memory outside a pause, and has seen that the flag is on.
///
/// # Safety
/// As for [`Stopped::poison`].
pub(crate) unsafe fn poison(freed: Extent) {
    let cells = freed.size().get() / size_of::<u32>();
    // SAFETY: the extent is mapped (M1) and aligned, and no thread can reach anything in it.
    unsafe { std::slice::from_raw_parts_mut(freed.start.as_ptr::<u32>(), cells) }.fill(POISON);
}
