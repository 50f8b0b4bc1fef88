//! What a young collection counts of the objects that it copies.

use crate::events::Promotions;
use crate::world::Stopped;
use crate::{Bytes, Mark};

/// Bytes, by the age that they have after the copy.
#[derive(Clone, Copy, Default)]
pub(super) struct AgeTables {
    pub(super) survived: [Bytes; Mark::MAX_AGE + 1],
    pub(super) promoted: [Bytes; Mark::MAX_AGE + 1],
}

impl AgeTables {
    pub(super) fn add(&mut self, other: &AgeTables) {
        for age in 0..=Mark::MAX_AGE {
            self.survived[age] += other.survived[age];
            self.promoted[age] += other.promoted[age];
        }
    }

    /// Puts them in the pause's event, and returns all that was promoted.
    pub(super) fn report(&self, world: &Stopped, threshold: usize, max_threshold: usize) -> Bytes {
        let (mut report, promoted) = (world.report(), self.promoted.into_iter().sum());
        report.promotions = Some(Promotions::new(&self.promoted, threshold, max_threshold));
        report.work.bytes_copied += promoted + self.survived.into_iter().sum();
        report.work.bytes_promoted += promoted;
        promoted
    }
}
