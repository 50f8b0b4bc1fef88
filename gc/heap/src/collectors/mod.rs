//! The collectors, one to a file, and their registry.

mod cms;
mod epsilon;
mod g1;
mod gen_copy;
mod gen_immix;
mod immix;
mod mark_compact;
mod mark_sweep;
mod par_new;
mod parallel;
mod semispace;
mod serial;
mod sticky_immix;

use crate::flags::Value;
use crate::{CollectorInfo, Flag, Flags, HEAP_FLAGS, StartError};

/// Every built-in collector. The first is the default.
pub static COLLECTORS: &[&CollectorInfo] = &[
    &serial::INFO,
    &par_new::INFO,
    &parallel::INFO,
    &cms::INFO,
    &g1::INFO,
    &immix::INFO,
    &gen_immix::INFO,
    &sticky_immix::INFO,
    &gen_copy::INFO,
    &semispace::INFO,
    &mark_sweep::INFO,
    &mark_compact::INFO,
    &epsilon::INFO,
];

/// Every flag of the heap and of the built-in collectors, once each, sorted by name.
pub fn all_flags() -> Vec<&'static Flag> {
    flags_of(COLLECTORS)
}

/// The same, for the heap and these collectors.
pub fn flags_of(collectors: &[&CollectorInfo]) -> Vec<&'static Flag> {
    let of_collectors = collectors.iter().flat_map(|info| info.flags.iter().copied().chain([info.flag]));
    let mut flags: Vec<_> = HEAP_FLAGS.iter().copied().chain(of_collectors).collect();
    flags.sort_by_key(|flag| flag.name);
    flags.dedup_by_key(|flag| flag.name);
    flags
}

/// The collector whose flag is on, or else the first of `candidates`.
pub(crate) fn choose_collector(
    flags: &Flags,
    candidates: &[&'static CollectorInfo],
) -> Result<&'static CollectorInfo, StartError> {
    let flags = merge_pairs(flags.clone());
    let mut chosen = candidates.iter().filter(|info| flags.is_on(info.flag));
    match (chosen.next(), chosen.next()) {
        (Some(_), Some(_)) => Err(StartError::MultipleCollectors),
        (Some(info), None) => Ok(info),
        (None, _) => {
            candidates.first().copied().filter(|info| !flags.is_given(info.flag)).ok_or(StartError::NoCollector)
        }
    }
}

/// JDK 8 has a flag for each generation's collector. This leaves on only the flag of the pair that they name.
fn merge_pairs(mut flags: Flags) -> Flags {
    if flags.is_on(&parallel::PARALLEL_OLD) {
        flags.settle(parallel::INFO.flag, Value::Bool(true));
    }
    if flags.is_on(cms::INFO.flag) {
        flags.forget(par_new::INFO.flag);
    }
    flags
}
