//! When a space grows, and when it gives memory back.

use crate::Bytes;
use crate::flags::{
    Flags, INITIAL_HEAP_SIZE, MAX_HEAP_FREE_RATIO, MAX_HEAP_SIZE, MIN_HEAP_FREE_RATIO, SHRINK_HEAP_IN_STEPS,
    SOFT_MAX_HEAP_SIZE,
};
use crate::space::Geometry;

/// The percentage of the excess that successive collections give back. A program that calls `System.gc()` between
/// two phases of its work would otherwise lose its heap, only to grow it again.
const SHRINK_STEPS: [usize; 4] = [0, 10, 40, 100];
/// Whatever the flags say, a collection leaves room for one part in so many of what it kept, and for the least step.
/// The next one then has allocation to show for its work.
const STEP_SHARE: usize = 16;
const LEAST_STEP: Bytes = Bytes::kib(512);

/// Keeps the free part of a space between `MinHeapFreeRatio` and `MaxHeapFreeRatio`, and the heap within
/// `SoftMaxHeapSize`.
#[derive(Debug)]
pub struct Resizer {
    least: Bytes,
    role: Role,
    /// The ratios and the soft limit can change while the program runs.
    flags: Flags,
    /// How many collections in a row have found the space too large.
    oversized: usize,
}

/// What part of the heap the space is.
#[derive(Debug)]
enum Role {
    /// It keeps the share that it had at start, when it had this size.
    Share(Bytes),
    OldGeneration(Geometry),
}

impl Resizer {
    /// For a space of this `initial` size, which it never shrinks below.
    pub fn new(flags: &Flags, initial: Bytes) -> Resizer {
        Resizer { least: initial, role: Role::Share(initial), flags: flags.clone(), oversized: 0 }
    }

    /// For the old one of two generations. The program goes on in eden, so the ratios alone say what is free in it.
    pub fn of_old_generation(flags: &Flags, geometry: Geometry) -> Resizer {
        Resizer { role: Role::OldGeneration(geometry), ..Resizer::new(flags, geometry.initial_old) }
    }

    /// The same, but it may shrink to `least`.
    #[must_use]
    pub fn down_to(self, least: Bytes) -> Resizer {
        Resizer { least, ..self }
    }

    /// The least that a space with so much in use should grow by.
    pub fn step(used: Bytes) -> Bytes {
        (used / STEP_SHARE).max(LEAST_STEP)
    }

    /// The space's part of `SoftMaxHeapSize`, if that is below `-Xmx`.
    pub fn soft_limit(&self) -> Option<Bytes> {
        let soft = self.flags.size(&SOFT_MAX_HEAP_SIZE);
        if soft >= self.flags.size(&MAX_HEAP_SIZE) {
            return None;
        }
        let part = match self.role {
            Role::Share(initial) => {
                let share = initial.get() as f64 / self.flags.number(&INITIAL_HEAP_SIZE) as f64;
                Bytes::new((soft.get() as f64 * share) as usize)
            }
            Role::OldGeneration(geometry) => soft.saturating_sub(geometry.young_within(soft)),
        };
        Some(part.max(self.least))
    }

    /// The capacity that the space should have after a whole-heap collection. It may be more than there is. Free memory
    /// that the program cannot use, as in holes that are too small, counts as `used`.
    pub fn next_capacity(&mut self, used: Bytes, capacity: Bytes) -> Bytes {
        let workable = used + Resizer::step(used);
        let least = match self.role {
            Role::Share(_) => self.least.max(workable),
            Role::OldGeneration(_) => self.least,
        };
        let leaving_free = |ratio| {
            let percent_used = 100 - self.flags.number(ratio);
            Bytes::new((used * 100).get().checked_div(percent_used).unwrap_or(usize::MAX)).max(least)
        };
        let (floor, ceiling) = (leaving_free(&MIN_HEAP_FREE_RATIO), leaving_free(&MAX_HEAP_FREE_RATIO));
        let by_ratios = if capacity <= ceiling {
            self.oversized = 0;
            capacity.max(floor)
        } else {
            capacity - (capacity - ceiling) * self.next_shrink_percent() / 100
        };
        self.soft_limit().map_or(by_ratios, |limit| by_ratios.min(limit.max(workable)))
    }

    fn next_shrink_percent(&mut self) -> usize {
        let step = self.oversized.min(SHRINK_STEPS.len() - 1);
        self.oversized += 1;
        if self.flags.is_on(&SHRINK_HEAP_IN_STEPS) { SHRINK_STEPS[step] } else { 100 }
    }
}
