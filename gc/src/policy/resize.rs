//! When a space grows, and when it gives memory back.

use crate::Bytes;
use crate::flags::{Flags, MAX_HEAP_FREE_RATIO, MIN_HEAP_FREE_RATIO, SHRINK_HEAP_IN_STEPS};

/// The percentage of the excess that successive collections give back. A program that calls `System.gc()` between
/// two phases of its work would otherwise lose its heap, only to grow it again.
const SHRINK_STEPS: [usize; 4] = [0, 10, 40, 100];

/// Keeps the free part of a space between `MinHeapFreeRatio` and `MaxHeapFreeRatio`.
#[derive(Debug)]
pub struct Resizer {
    least: Bytes,
    /// The ratios can change while the program runs.
    flags: Flags,
    /// How many collections in a row have found the space too large.
    oversized: usize,
}

impl Resizer {
    /// For a space that never shrinks below `least`.
    pub fn new(flags: &Flags, least: Bytes) -> Resizer {
        Resizer { least, flags: flags.clone(), oversized: 0 }
    }

    /// The capacity that the space should have after a whole-heap collection. It may be more than there is.
    pub fn next_capacity(&mut self, used: Bytes, capacity: Bytes) -> Bytes {
        let leaving_free = |percent: usize| {
            Bytes::new((used * 100).get().checked_div(100 - percent).unwrap_or(usize::MAX)).max(self.least)
        };
        let [floor, ceiling] =
            [&MIN_HEAP_FREE_RATIO, &MAX_HEAP_FREE_RATIO].map(|it| leaving_free(self.flags.number(it)));
        if capacity <= ceiling {
            self.oversized = 0;
            return capacity.max(floor);
        }
        let in_steps = self.flags.is_on(&SHRINK_HEAP_IN_STEPS);
        let percent = SHRINK_STEPS.get(self.oversized).copied().filter(|_| in_steps).unwrap_or(100);
        self.oversized += 1;
        capacity - (capacity - ceiling) * percent / 100
    }
}
