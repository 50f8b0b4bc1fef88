//! The faults that flags inject, to take a collector down its rare paths.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::Extent;
use crate::flags::{FAIL_CONCURRENT_MODE_EVERY, FAIL_PROMOTION_EVERY, Flags, GC_STRESS_INTERVAL};

/// What a collector should pretend has gone wrong.
pub struct Faults {
    promotion: Every,
    cycle: Every,
    poisons: bool,
}

/// One occasion in so many, or none for 0.
struct Every {
    period: usize,
    count: AtomicUsize,
}

impl Every {
    fn is_due(&self) -> bool {
        self.count.load(Relaxed).checked_rem(self.period) == Some(0)
    }
}

impl Faults {
    pub(crate) fn new(flags: &Flags) -> Faults {
        let every = |flag| Every { period: flags.number(flag), count: AtomicUsize::new(0) };
        let poisons = flags.number(&GC_STRESS_INTERVAL) != 0;
        Faults { promotion: every(&FAIL_PROMOTION_EVERY), cycle: every(&FAIL_CONCURRENT_MODE_EVERY), poisons }
    }

    pub(super) fn count_young_pause(&self) {
        self.promotion.count.fetch_add(1, Relaxed);
    }

    pub(super) fn count_cycle(&self) {
        self.cycle.count.fetch_add(1, Relaxed);
    }

    /// Whether `FailPromotionEvery` wants the young collection in progress to find no room for any survivor.
    pub fn must_fail_promotion(&self) -> bool {
        self.promotion.is_due()
    }

    /// Whether `FailConcurrentModeEvery` wants the cycle in progress to end in a full collection.
    pub fn must_fail_cycle(&self) -> bool {
        self.cycle.is_due()
    }

    /// Whether `GCStressInterval` wants freed memory to be poisoned.
    pub fn poisons(&self) -> bool {
        self.poisons
    }

    /// Fills `freed` with poison if it does. Every mechanism that frees memory calls this.
    ///
    /// # Safety
    /// The extent is in this heap, word-aligned, and nothing live is in it.
    pub(crate) unsafe fn poison(&self, freed: Extent) {
        if self.poisons {
            // SAFETY: the same contract.
            unsafe { crate::object::poison(freed) }
        }
    }
}
