//! How a heap is divided between a young and an old generation. The results are HotSpot 17's, to the byte.

use super::SPACE_ALIGNMENT;
use crate::events::Warning;
use crate::flags::{
    INITIAL_SURVIVOR_RATIO, MAX_NEW_SIZE, MIN_SURVIVOR_RATIO, NEW_RATIO, NEW_SIZE, SURVIVOR_RATIO, Value,
};
use crate::setup::{DEFAULT_OLD_SIZE, Setup};
use crate::{Bytes, StartError};

/// The unit of an adaptable geometry.
const ADAPTABLE_ALIGNMENT: Bytes = Bytes::kib(512);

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
    /// The young generation and its spaces are multiples of this.
    pub alignment: Bytes,
    pub(super) is_adaptable: bool,
    new_ratio: usize,
    /// The young generation over one survivor space.
    survivor_divisor: usize,
}

impl Geometry {
    /// Works the sizes out from `NewSize`, `MaxNewSize`, `NewRatio` and `SurvivorRatio`, and settles the first two.
    pub fn new(setup: &mut Setup) -> Result<Geometry, StartError> {
        Geometry::with_young_limit(setup, setup.max)
    }

    /// The same, but unless `NewRatio` or a size says otherwise, the young generation grows only to `limit`.
    pub fn with_young_limit(setup: &mut Setup, limit: Bytes) -> Result<Geometry, StartError> {
        Geometry::aligned(setup, limit, SPACE_ALIGNMENT)
    }

    /// HotSpot's sizes for a young generation that can be
    /// [reshaped](super::YoungGeneration::reshape). `SurvivorRatio` only stands in for `InitialSurvivorRatio` and
    /// `MinSurvivorRatio`, which this settles.
    pub fn adaptable(setup: &mut Setup) -> Result<Geometry, StartError> {
        let flags = &mut setup.flags;
        let given = flags.is_given(&SURVIVOR_RATIO).then(|| flags.number(&SURVIVOR_RATIO));
        let most = setup.max.get() / ADAPTABLE_ALIGNMENT.get();
        if let Some(given) = given.filter(|&given| given > most) {
            return Err(StartError::SurvivorRatioTooLarge { given, most });
        }
        for flag in [&INITIAL_SURVIVOR_RATIO, &MIN_SURVIVOR_RATIO] {
            if let Some(ratio) = given {
                flags.settle_default(flag, Value::Number(ratio as u64 + 2));
            }
            // Eden is never smaller than a survivor space.
            flags.settle(flag, Value::Number(flags.number(flag).max(3) as u64));
        }
        let survivor_divisor = flags.number(&INITIAL_SURVIVOR_RATIO);
        Ok(Geometry {
            is_adaptable: true,
            survivor_divisor,
            ..Geometry::aligned(setup, setup.max, ADAPTABLE_ALIGNMENT)?
        })
    }

    fn aligned(setup: &mut Setup, limit: Bytes, alignment: Bytes) -> Result<Geometry, StartError> {
        let down = |size: Bytes| size.round_down(alignment);
        let Setup { flags, warnings, initial, max, .. } = setup;
        let (initial, max) = (*initial, *max);
        let new_ratio = flags.number(&NEW_RATIO);
        if new_ratio == 0 {
            return Err(StartError::ZeroNewRatio);
        }
        let share_of = |heap: Bytes| down(heap / (new_ratio + 1));
        let three_spaces = alignment * 3;

        // The young size that was asked for, leaving the old generation something.
        let mut asked = down(flags.size(&NEW_SIZE)).max(three_spaces);
        if flags.is_given(&NEW_SIZE) && flags.size(&NEW_SIZE) >= initial {
            warnings.push(Warning::NewSizeTooLarge);
            asked = initial - alignment;
        }
        let asked_max = flags.is_given(&MAX_NEW_SIZE).then(|| {
            let (given, most) = (flags.size(&MAX_NEW_SIZE), max - alignment);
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
        Ok(Geometry {
            initial_young: young,
            max_young,
            initial_old: initial - young,
            alignment,
            is_adaptable: false,
            new_ratio,
            survivor_divisor: flags.number(&SURVIVOR_RATIO) + 2,
        })
    }

    /// The sizes of eden and of one survivor space in a young generation of `size`.
    pub fn divide_young(&self, size: Bytes) -> (Bytes, Bytes) {
        let survivor = (size / self.survivor_divisor).round_down(self.alignment).max(self.alignment);
        (size - survivor * 2, survivor)
    }

    /// The size of the young generation in a heap of `size`.
    pub fn young_within(&self, size: Bytes) -> Bytes {
        (size / (self.new_ratio + 1)).round_down(self.alignment).clamp(self.initial_young, self.max_young)
    }

    /// The size of the young generation that goes with an old one of `old_capacity`.
    pub fn young_beside(&self, old_capacity: Bytes) -> Bytes {
        (old_capacity / self.new_ratio).round_up(self.alignment).clamp(self.initial_young, self.max_young)
    }
}
