//! Which of the registered collectors the flags choose.

use crate::{CollectorInfo, Flag, Flags, StartError};

/// The collector whose flag is on, or else the first of `candidates`.
pub(super) fn choose(
    flags: &Flags,
    candidates: &[&'static CollectorInfo],
) -> Result<&'static CollectorInfo, StartError> {
    let mut chosen: Vec<_> = candidates.iter().copied().filter(|info| flags.is_on(info.flag)).collect();
    for info in candidates {
        let is_unclaimed = |flag: &&Flag| !chosen.iter().any(|other| other.reads(flag));
        if info.flags.iter().any(|flag| flag.chooses_collector && flags.is_on(flag) && is_unclaimed(flag)) {
            chosen.push(info);
        }
    }
    let is_included = |info: &CollectorInfo| chosen.iter().any(|other| other.reads(info.flag));
    let mut outermost = chosen.iter().filter(|info| !is_included(info));
    match (outermost.next(), outermost.next(), candidates.first()) {
        (Some(_), Some(_), _) => Err(StartError::MultipleCollectors),
        (Some(info), None, _) => Ok(info),
        (None, _, Some(default)) if !flags.is_given(default.flag) => Ok(default),
        (None, ..) => Err(StartError::NoCollector),
    }
}

/// The flags that only some collectors read, apart from those that choose one.
pub(super) fn optional_flags(candidates: &[&CollectorInfo]) -> Vec<&'static Flag> {
    let all = candidates.iter().flat_map(|info| info.flags).chain(crate::flags::COMMON_FLAGS).copied();
    all.filter(|flag| !candidates.iter().any(|info| info.flag.name == flag.name)).collect()
}
