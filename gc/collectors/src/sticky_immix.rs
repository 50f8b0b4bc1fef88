//! Sticky Immix: generations without a nursery space (Demers et al., 1990; Blackburn and McKinley, 2008).
//!
//! Objects are born in the holes between old ones, as in [Immix](crate::immix). A young collection leaves the marks as
//! they were, so it stops at every object that has survived before, and marks the survivors where they are. Only a full
//! collection clears the marks, or moves anything. The barrier and the policy are [GenImmix](crate::gen_immix)'s.

use midden_gc::{CollectorInfo, Flag};

use crate::gen_immix::{FLAGS, GenImmix, MANAGERS, POOLS, Survivors};
use crate::immix::PHASES;

/// Its entry in the registry.
pub static INFO: CollectorInfo = CollectorInfo {
    name: "StickyImmix",
    flag: &Flag::boolean(
        "UseStickyImmixGC",
        false,
        "Collect the young objects of an Immix heap in place, by sticky marks",
    ),
    flags: FLAGS,
    pools: POOLS,
    managers: MANAGERS,
    phases: PHASES,
    create: |setup| GenImmix::create(setup, Survivors::Stay),
};
