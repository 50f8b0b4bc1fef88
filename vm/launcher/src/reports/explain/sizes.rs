//! How the flags became the sizes that the heap starts with.

use midden_gc::events::{Generation, Startup};
use midden_gc::flags::{
    FlagKind, INITIAL_HEAP_SIZE, INITIAL_RAM_PERCENTAGE, INITIAL_SURVIVOR_RATIO, MAX_HEAP_SIZE, MAX_NEW_SIZE, MAX_RAM,
    MAX_RAM_PERCENTAGE, MAX_TENURING_THRESHOLD, MIN_RAM_PERCENTAGE, NEW_RATIO, NEW_SIZE, Origin,
    PRETENURE_SIZE_THRESHOLD, SURVIVOR_RATIO, TARGET_SURVIVOR_RATIO,
};
use midden_gc::{Bytes, Flag, Flags};

use super::{setting, size};

/// No size is rounded by more than this.
const ROUNDING: usize = 2 << 20;

pub fn explain(startup: &Startup) -> Vec<String> {
    let flags = &startup.flags;
    let reads = |flag| startup.collector.reads(flag);
    let mut sentences = vec![greatest(startup), initial(startup)];
    match &startup.heap.generations[..] {
        [young, old] if young.spaces.len() == 3 => {
            sentences.push(generations(flags, old));
            let ratio = if reads(&INITIAL_SURVIVOR_RATIO) { &INITIAL_SURVIVOR_RATIO } else { &SURVIVOR_RATIO };
            sentences.push(survivors(flags, young, ratio));
        }
        generations => {
            let each: Vec<_> = generations.iter().map(|it| format!("{} {}", it.name, size(it.capacity))).collect();
            sentences.push(format!(
                "{} begins with this much room for objects: {}.",
                startup.collector.name,
                each.join(", ")
            ));
        }
    }
    if let Some(census) = startup.heap.regions {
        let (count, each, eden) = (census.total(), size(census.size), census.eden_limit);
        let sets_size = |flag: &&&Flag| matches!(flag.kind, FlagKind::Size { .. }) && flags.size(flag) == census.size;
        let flag =
            startup.collector.flags.iter().find(sets_size).map(|flag| format!(" ({})", flag.name)).unwrap_or_default();
        sentences.push(format!("That is {count} regions of {each}{flag}, of which eden may take {eden}."));
    }
    if reads(&MAX_TENURING_THRESHOLD) {
        sentences.push(tenuring(flags, reads(&TARGET_SURVIVOR_RATIO)));
    }
    if reads(&PRETENURE_SIZE_THRESHOLD) && flags.number(&PRETENURE_SIZE_THRESHOLD) > 0 {
        let least = size(flags.size(&PRETENURE_SIZE_THRESHOLD));
        sentences
            .push(format!("An object of {least} or more is born old (PretenureSizeThreshold), unless it fits a TLAB."));
    }
    sentences
}

fn is_near(size: Bytes, other: Bytes) -> bool {
    size.get().abs_diff(other.get()) < ROUNDING
}

/// The reason for a size that the user gave with `option`, if they did.
fn asked(flags: &Flags, flag: &Flag, option: &str) -> Option<String> {
    match flags.origin(flag) {
        Origin::Given | Origin::Changed => Some(format!("as {option} asks")),
        Origin::Adjusted => Some(format!("the nearest to {option} that fits")),
        Origin::Default | Origin::Ergonomic => None,
    }
}

/// The reason for a size that is this flag's share of memory, if it is.
fn share(startup: &Startup, flag: &Flag, size_chosen: Bytes) -> Option<String> {
    let flags = &startup.flags;
    let memory = Some(flags.size(&MAX_RAM)).filter(|&given| given != Bytes::ZERO).unwrap_or(startup.memory);
    let percent = flags.share(flag, Bytes::new(100_000_000)).get() as f64 / 1e6;
    is_near(flags.share(flag, memory), size_chosen)
        .then(|| format!("{percent}% ({}) of {} of memory", flag.name, size(memory)))
}

fn greatest(startup: &Startup) -> String {
    let (flags, max) = (&startup.flags, startup.flags.size(&MAX_HEAP_SIZE));
    let reason = asked(flags, &MAX_HEAP_SIZE, "-Xmx")
        .or_else(|| share(startup, &MAX_RAM_PERCENTAGE, max))
        .or_else(|| share(startup, &MIN_RAM_PERCENTAGE, max))
        .unwrap_or_else(|| match max {
            _ if flags.is_given(&INITIAL_HEAP_SIZE) && max == flags.size(&INITIAL_HEAP_SIZE) => "to hold -Xms".into(),
            _ if max > Bytes::mib(1024) => "all that compressed references can address".into(),
            _ => "the least default for this much memory".into(),
        });
    format!("The heap may grow to {}, {reason}.", size(max))
}

fn initial(startup: &Startup) -> String {
    let (flags, initial) = (&startup.flags, startup.flags.size(&INITIAL_HEAP_SIZE));
    let reason = asked(flags, &INITIAL_HEAP_SIZE, "-Xms")
        .or_else(|| (initial == flags.size(&MAX_HEAP_SIZE)).then(|| "since the default would pass that".into()))
        .or_else(|| share(startup, &INITIAL_RAM_PERCENTAGE, initial))
        .unwrap_or_else(|| "the least that holds both generations".into());
    format!("It starts at {}, {reason}.", size(initial))
}

fn generations(flags: &Flags, old: &Generation) -> String {
    let (young, parts) = (flags.size(&NEW_SIZE), flags.number(&NEW_RATIO).saturating_add(1));
    let by_ratio = format!("one part in {parts} ({})", setting(flags, &NEW_RATIO));
    let reason =
        asked(flags, &NEW_SIZE, "-Xmn or NewSize").unwrap_or_else(|| match flags.size(&INITIAL_HEAP_SIZE) / parts {
            share if is_near(share, young) => by_ratio,
            share if share > young => format!("as MaxNewSize allows no more, though it could have {by_ratio}"),
            _ => format!("which is more than {by_ratio} so that the spaces fit"),
        });
    let growth = match flags.size(&MAX_NEW_SIZE) {
        max if max > young => format!(" The young one may grow to {}.", size(max)),
        _ => String::new(),
    };
    format!(
        "The young generation gets {}, {reason}; the old one gets the other {}.{growth}",
        size(young),
        size(old.capacity)
    )
}

fn survivors(flags: &Flags, young: &Generation, ratio: &Flag) -> String {
    // InitialSurvivorRatio counts the survivor spaces too.
    let parts = flags.number(ratio) - if ratio.name == SURVIVOR_RATIO.name { 0 } else { 2 };
    let [eden, survivor] = [0, 1].map(|index| size(young.spaces[index].capacity()));
    format!(
        "{} divides the young generation {parts}:1:1, which rounds to eden {eden} and two survivor spaces \
         of {survivor}.",
        setting(flags, ratio)
    )
}

fn tenuring(flags: &Flags, has_target: bool) -> String {
    let sooner = if has_target {
        format!("survivors fill over {}% of their space (TargetSurvivorRatio)", flags.number(&TARGET_SURVIVOR_RATIO))
    } else {
        "the size policy lowers the threshold".to_owned()
    };
    let most = flags.number(&MAX_TENURING_THRESHOLD);
    format!(
        "A survivor is promoted at age {most} (MaxTenuringThreshold), or sooner if {sooner}, or if there is no room."
    )
}
