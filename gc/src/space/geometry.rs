//! How a heap is divided between a young and an old generation. The results are HotSpot 17's, to the byte.

use super::SPACE_ALIGNMENT;
use crate::events::Warning;
use crate::flags::{MAX_NEW_SIZE, NEW_RATIO, NEW_SIZE, SURVIVOR_RATIO};
use crate::setup::{DEFAULT_OLD_SIZE, Setup};
use crate::{Bytes, StartError};

/// The sizes of two generations. The old one may grow to all that the young one may not.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Geometry {
    /// The young generation at start, and at its smallest.
    pub initial_young: Bytes,
    /// The young generation at its largest.
    pub max_young: Bytes,
    /// The old generation at start, and at its smallest.
    pub initial_old: Bytes,
    new_ratio: usize,
    survivor_ratio: usize,
}

fn down(size: Bytes) -> Bytes {
    size.round_down(SPACE_ALIGNMENT)
}

impl Geometry {
    /// Works the sizes out from `NewSize`, `MaxNewSize`, `NewRatio` and `SurvivorRatio`, and settles the first two.
    pub fn new(setup: &mut Setup) -> Result<Geometry, StartError> {
        Geometry::with_young_limit(setup, setup.max)
    }

    /// The same, but unless `NewRatio` or a size says otherwise, the young generation grows only to `limit`.
    pub fn with_young_limit(setup: &mut Setup, limit: Bytes) -> Result<Geometry, StartError> {
        let Setup { flags, warnings, initial, max, .. } = setup;
        let (initial, max) = (*initial, *max);
        let new_ratio = flags.number(&NEW_RATIO);
        if new_ratio == 0 {
            return Err(StartError::ZeroNewRatio);
        }
        let share_of = |heap: Bytes| down(heap / (new_ratio + 1));
        let three_spaces = SPACE_ALIGNMENT * 3;

        // The young size that was asked for, leaving the old generation something.
        let mut asked = down(flags.size(&NEW_SIZE)).max(three_spaces);
        if flags.is_given(&NEW_SIZE) && flags.size(&NEW_SIZE) >= initial {
            warnings.push(Warning::NewSizeTooLarge);
            asked = initial - SPACE_ALIGNMENT;
        }
        let asked_max = flags.is_given(&MAX_NEW_SIZE).then(|| {
            let (given, most) = (flags.size(&MAX_NEW_SIZE), max - SPACE_ALIGNMENT);
            if given >= max {
                warnings.push(Warning::MaxNewSizeTooLarge { given, heap: max, chosen: most });
            }
            down(given).min(most).max(asked)
        });

        // If that and a modest old generation do not fit together, both give way in proportion.
        let both = asked + down(DEFAULT_OLD_SIZE);
        if both > max {
            let scaled = asked.get() as u128 * max.get() as u128 / both.get() as u128;
            asked = down(Bytes::new(scaled as usize)).max(three_spaces);
        }

        let limit = if flags.is_given(&NEW_RATIO) { max } else { down(limit) };
        let mut max_young = asked_max.unwrap_or(share_of(max).min(limit).max(asked));
        let mut young = if flags.is_given(&NEW_SIZE) { asked } else { share_of(initial).clamp(asked, max_young) };
        if initial == max {
            // Neither generation can grow, so one size serves for both ends.
            young = if flags.is_given(&NEW_SIZE) { young } else { max_young };
            max_young = young;
        } else if initial - young > max - max_young {
            warnings.push(Warning::InconsistentGenerations);
            young = initial - (max - max_young);
        }

        flags.settle_size(&NEW_SIZE, young);
        flags.settle_size(&MAX_NEW_SIZE, max_young);
        let survivor_ratio = flags.number(&SURVIVOR_RATIO);
        Ok(Geometry { initial_young: young, max_young, initial_old: initial - young, new_ratio, survivor_ratio })
    }

    /// The sizes of eden and of one survivor space in a young generation of `size`.
    pub fn divide_young(&self, size: Bytes) -> (Bytes, Bytes) {
        let survivor = down(size / (self.survivor_ratio + 2)).max(SPACE_ALIGNMENT);
        (size - survivor * 2, survivor)
    }

    /// The size of the young generation that goes with an old one of `old_capacity`.
    pub fn young_beside(&self, old_capacity: Bytes) -> Bytes {
        (old_capacity / self.new_ratio).round_up(SPACE_ALIGNMENT).clamp(self.initial_young, self.max_young)
    }
}
