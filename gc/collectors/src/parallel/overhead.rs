//! The GC overhead limit: a program that does little but collect a full heap is better off out of memory.

use midden_gc::{Bytes, Flag, Flags};

pub(super) static USE_GC_OVERHEAD_LIMIT: Flag = Flag::boolean(
    "UseGCOverheadLimit",
    true,
    "Throw OutOfMemoryError when full collections keep passing GCTimeLimit and GCHeapFreeLimit",
);
pub(super) static GC_TIME_LIMIT: Flag =
    Flag::integer("GCTimeLimit", 98, (0, 100), "Percentage of time in collections that is too much");
pub(super) static GC_HEAP_FREE_LIMIT: Flag = Flag::integer(
    "GCHeapFreeLimit",
    2,
    (0, 100),
    "Percentage of the heap, free after a full collection, that is too little",
);

/// So many futile collections in a row exceed the limit.
const PATIENCE: usize = 5;

/// Counts the full collections that cost more than `GCTimeLimit` and leave less than `GCHeapFreeLimit`.
#[derive(Debug)]
pub(super) struct OverheadLimit {
    is_on: bool,
    time_percent: usize,
    free_percent: usize,
    futile: usize,
}

impl OverheadLimit {
    /// Before the first collection.
    pub(super) fn new(flags: &Flags) -> OverheadLimit {
        OverheadLimit {
            is_on: flags.is_on(&USE_GC_OVERHEAD_LIMIT),
            time_percent: flags.number(&GC_TIME_LIMIT),
            free_percent: flags.number(&GC_HEAP_FREE_LIMIT),
            futile: 0,
        }
    }

    /// Takes in a full collection that left `free` of `capacity`, with a share of `cost` of all time in collections.
    /// A last resort is a second try for the same allocation, so it can end the count but does not add to it.
    pub(super) fn record(&mut self, cost: f64, free: Bytes, capacity: Bytes, is_last_resort: bool) {
        let is_futile = cost * 100.0 > self.time_percent as f64 && free * 100 < capacity * self.free_percent;
        self.futile = if is_futile { self.futile + usize::from(!is_last_resort) } else { 0 };
    }

    /// Whether the allocation that is waiting should fail.
    pub(super) fn is_exceeded(&self) -> bool {
        self.is_on && self.futile >= PATIENCE
    }

    /// Starts the count again.
    pub(super) fn reset(&mut self) {
        self.futile = 0;
    }
}
