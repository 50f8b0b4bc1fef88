//! The lines that JDK 8's log and the unified one have in common.

use midden_gc::events::{Fragmentation, Generation, LogLayout, Pause, Snapshot, Space, Tenuring, TlabTotals, TlabUse};
use midden_gc::{Bytes, PauseKind};

use super::regions;
use crate::jdk;

pub fn kib(size: Bytes) -> usize {
    size.get() >> 10
}

/// Whether this is a young collection that is reported together with the full one that finishes its job.
pub fn joins_next(pause: &Pause) -> bool {
    let is_followed = pause.kind == PauseKind::Young && pause.followed_by == Some(PauseKind::Full);
    is_followed && pause.after.style.layout == LogLayout::Joined
}

/// What became of the concurrent cycle, if this pause took over from one.
pub fn interruption(pause: &Pause) -> Option<&'static str> {
    pause.interrupted_cycle.then_some(if pause.cause.is_requested() { "interrupted" } else { "failure" })
}

/// The free memory of each space that is not compacted, with the name of its generation.
pub fn free_lists(heap: &Snapshot) -> impl Iterator<Item = (&'static str, Fragmentation)> {
    let generations = heap.generations.iter();
    generations
        .flat_map(|generation| generation.spaces.iter().filter_map(|space| Some((generation.name, space.holes?))))
}

/// One line for each age that has survivors.
pub fn ages(tenuring: &Tenuring) -> Vec<String> {
    let mut total = 0;
    let mut lines = Vec::new();
    for (age, bytes) in tenuring.bytes_by_age.iter().map(|bytes| bytes.get()).enumerate() {
        total += bytes;
        if bytes > 0 {
            lines.push(format!("- age {age:3}: {bytes:10} bytes, {total:10} total"));
        }
    }
    lines
}

pub fn tlab(tlab: &TlabUse) -> String {
    format!(
        "TLAB: gc thread: {id:#018x} [id: {id:2}] desired_size: {}KB slow allocs: {}  refill waste: {}B \
         alloc:{:8.5} {:8}KB refills: {} waste {:4.1}% gc: {}B slow: {}B",
        kib(tlab.desired_size),
        tlab.slow_allocations,
        tlab.refill_waste_limit.get(),
        tlab.share,
        kib(tlab.share_of_eden),
        tlab.refills,
        tlab.waste_percent(),
        tlab.gc_waste.get(),
        tlab.refill_waste.get(),
        id = tlab.thread_id,
    )
}

pub fn tlab_totals(totals: &TlabTotals) -> String {
    let TlabTotals { threads, refills, slow_allocations: slow, waste_percent, gc_waste, refill_waste, .. } = totals;
    format!(
        "TLAB totals: thrds: {threads}  refills: {} max: {} slow allocs: {} max {} waste: {waste_percent:4.1}% \
         gc: {}B max: {}B slow: {}B max: {}B",
        refills.sum, refills.max, slow.sum, slow.max, gc_waste.sum, gc_waste.max, refill_waste.sum, refill_waste.max,
    )
}

/// The summary at exit, between its heading and the line about Metaspace, as the JDK `release` words it.
pub fn heap_summary(heap: &Snapshot, release: u16) -> Vec<String> {
    if let (Some(census), [whole]) = (heap.regions, &heap.generations[..]) {
        return regions::summary(whole, census, release);
    }
    let is_narrow = heap.style.layout == LogLayout::Separate;
    let mut lines = Vec::new();
    for generation in &heap.generations {
        let Generation { name, title, capacity, used, start, committed_end, reserved_end, spaces, .. } = generation;
        let title = match release {
            _ if is_narrow => format!("{name:<15}"),
            25.. if heap.generations.len() > 1 => format!("{name:<10}"),
            _ => format!("{title:<20}"),
        };
        let bounds = addresses(&[start.get(), committed_end.get(), reserved_end.get()], ", ");
        lines.push(format!(" {title} total {}K, used {}K {bounds}", kib(*capacity), kib(*used)));
        let is_alone = spaces.len() == 1;
        // A space's line shows how far its top has come, which says nothing of one with holes.
        for space in spaces.iter().filter(|space| space.holes.is_none()) {
            let line =
                if is_narrow { narrow_space_summary(space, is_alone) } else { space_summary(space, is_alone, release) };
            lines.push(line);
        }
    }
    lines
}

/// The summary under its heading, with the unified log's line about Metaspace.
pub fn heap_info(heap: &Snapshot) -> Vec<String> {
    let (used, committed) = (kib(heap.metadata.used), kib(heap.metadata.committed));
    let metaspace = format!(" Metaspace       used {used}K, committed {committed}K, reserved {committed}K");
    [heap_summary(heap, jdk::feature()), vec![metaspace]].concat()
}

fn space_summary(space: &Space, is_alone: bool, release: u16) -> String {
    const CARD: usize = 512;
    let [start, top, end] = [space.start, space.top, space.end].map(|address| address.get());
    // Before JDK 25, parsers expect a lone space to show a fourth address: the first card boundary at or after its top.
    let (name, bounds) = if is_alone && release < 25 {
        (format!("{:>4}", space.name), addresses(&[start, top, top.next_multiple_of(CARD), end], ", "))
    } else {
        (format!("{:<4}", space.name), addresses(&[start, top, end], ", "))
    };
    format!("  {name} space {}K, {:3}% used {bounds}", kib(space.capacity()), percent_used(space))
}

fn narrow_space_summary(space: &Space, is_alone: bool) -> String {
    let name = if is_alone { "object" } else { space.name };
    let bounds = addresses(&[space.start, space.top, space.end].map(|address| address.get()), ",");
    format!("  {name:<4} space {}K, {}% used {bounds}", kib(space.capacity()), percent_used(space))
}

fn percent_used(space: &Space) -> usize {
    100 * space.used().get() / space.capacity().get().max(1)
}

pub fn addresses(addresses: &[usize], separator: &str) -> String {
    let each: Vec<_> = addresses.iter().map(|address| format!("{address:#018x}")).collect();
    format!("[{})", each.join(separator))
}
