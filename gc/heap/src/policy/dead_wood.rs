//! How much garbage a compaction may leave behind, so as to move less.

use crate::Bytes;
use crate::flags::{Flags, MARK_SWEEP_ALWAYS_COMPACT_COUNT, MARK_SWEEP_DEAD_RATIO};

/// Applies `MarkSweepDeadRatio` and `MarkSweepAlwaysCompactCount`.
#[derive(Debug)]
pub struct DeadWood {
    percent: usize,
    none_in_every: usize,
    compactions: usize,
}

impl DeadWood {
    /// Before the first compaction.
    pub fn new(flags: &Flags) -> DeadWood {
        DeadWood {
            percent: flags.number(&MARK_SWEEP_DEAD_RATIO),
            none_in_every: flags.number(&MARK_SWEEP_ALWAYS_COMPACT_COUNT),
            compactions: 0,
        }
    }

    /// What the next compaction may leave in a space of `capacity`.
    pub fn next_allowance(&mut self, capacity: Bytes, is_thorough: bool) -> Bytes {
        self.compactions += 1;
        let leaves_none = is_thorough || self.compactions.is_multiple_of(self.none_in_every);
        if leaves_none { Bytes::ZERO } else { capacity * self.percent / 100 }
    }
}
