//! The lines that only a heap of regions has, as HotSpot words them.

use midden_gc::events::{Generation, Pause, RegionCensus};
use midden_gc::{Bytes, PauseKind};

use super::lines::{addresses, kib};

/// `Eden regions: 9->0(5)` and its fellows.
pub fn changes(before: RegionCensus, after: RegionCensus) -> [String; 4] {
    [
        format!("Eden regions: {}->{}({})", before.eden, after.eden, after.eden_limit),
        format!("Survivor regions: {}->{}({})", before.survivor, after.survivor, before.survivor_limit),
        format!("Old regions: {}->{}", before.old, after.old),
        format!("Humongous regions: {}->{}", before.humongous, after.humongous),
    ]
}

/// The summary at exit.
pub fn summary(heap: &Generation, census: RegionCensus, release: u16) -> Vec<String> {
    let (committed, used) = (kib(heap.capacity), kib(heap.used));
    let total = match release {
        25.. => format!("reserved {}K, committed {committed}", (heap.reserved_end.get() - heap.start.get()) >> 10),
        _ => committed.to_string(),
    };
    let bounds = addresses(&[heap.start.get(), heap.reserved_end.get()], ", ");
    let (size, young, survivors) = (kib(census.size), census.eden + census.survivor, census.survivor);
    vec![
        format!(" {:<20} total {total}K, used {used}K {bounds}", heap.title),
        format!(
            "  region size {size}K, {young} young ({}K), {survivors} survivors ({}K)",
            young * size,
            survivors * size
        ),
    ]
}

/// JDK 8's words for a pause, up to its time: `GC pause (<cause>) (young) 24M->3456K(64M)`.
pub fn jdk8_pause(pause: &Pause) -> String {
    let [before, after, capacity] = [pause.before.used(), pause.after.used(), pause.after.capacity()].map(rounded);
    let (cause, change) = (pause.cause, format!("{before}->{after}({capacity})"));
    let style = pause.after.style;
    if pause.kind == PauseKind::Full {
        return format!("Full GC ({cause})  {change}");
    }
    if let Some(name) = style.jdk8_name(pause.kind.name()) {
        return name.replace("{}", &change);
    }
    let sort = match pause.variant.and_then(|variant| style.jdk8_name(variant)) {
        Some(name) => name.to_owned(),
        None => format!("({})", pause.kind.name().to_lowercase()),
    };
    format!("GC pause ({cause}) {sort}{} {change}", if pause.promotion_failed { "--" } else { "" })
}

/// In the largest unit of which it has ten.
fn rounded(size: Bytes) -> String {
    let power = (1..=3).rfind(|power| size.get() >> (10 * power) >= 10).unwrap_or(0);
    format!("{}{}", size.get() >> (10 * power), ["B", "K", "M", "G"][power])
}
