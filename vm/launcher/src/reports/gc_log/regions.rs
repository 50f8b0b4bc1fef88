//! The lines that only a heap of regions has, as HotSpot's G1 words them.

use midden_gc::events::{Generation, Pause, RegionCensus, YoungKind};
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
pub fn summary(heap: &Generation, census: RegionCensus) -> Vec<String> {
    let (total, used) = (kib(heap.capacity), kib(heap.used));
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

/// JDK 8's words for a pause, up to its time: `GC pause (G1 Evacuation Pause) (young) 24M->3456K(64M)`.
pub fn jdk8_pause(pause: &Pause) -> String {
    let [before, after, capacity] = [pause.before.used(), pause.after.used(), pause.after.capacity()].map(rounded);
    let (cause, change) = (pause.cause, format!("{before}->{after}({capacity})"));
    let sort = match pause.young_kind {
        Some(YoungKind::ConcurrentStart) => "(young) (initial-mark)",
        Some(YoungKind::Mixed) => "(mixed)",
        _ => "(young)",
    };
    match pause.kind {
        PauseKind::Remark => "GC remark".to_owned(),
        PauseKind::Cleanup => format!("GC cleanup {change}"),
        PauseKind::Full => format!("Full GC ({cause})  {change}"),
        _ => format!("GC pause ({cause}) {sort}{} {change}", if pause.promotion_failed { "--" } else { "" }),
    }
}

/// JDK 8's name for a concurrent phase, if it had that phase.
pub fn jdk8_phase(name: &str) -> Option<&'static str> {
    match name {
        "Concurrent Scan Root Regions" => Some("GC concurrent-root-region-scan"),
        "Concurrent Mark" => Some("GC concurrent-mark"),
        _ => None,
    }
}

/// In the largest unit of which it has ten.
fn rounded(size: Bytes) -> String {
    let power = (1..=3).rfind(|power| size.get() >> (10 * power) >= 10).unwrap_or(0);
    format!("{}{}", size.get() >> (10 * power), ["B", "K", "M", "G"][power])
}
