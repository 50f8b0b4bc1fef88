//! The lines that JDK 8 and JDK 17 have in common.

use midden_gc::Bytes;
use midden_gc::events::{Generation, Snapshot, Space, Tenuring, TlabTotals, TlabUse};

pub fn kib(size: Bytes) -> usize {
    size.get() >> 10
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

/// The summary at exit, up to the line about Metaspace.
pub fn heap_summary(heap: &Snapshot) -> Vec<String> {
    let mut lines = vec!["Heap".to_owned()];
    for generation in &heap.generations {
        let Generation { title, capacity, used, start, committed_end, reserved_end, spaces, .. } = generation;
        let bounds = addresses(&[start.get(), committed_end.get(), reserved_end.get()]);
        lines.push(format!(" {title:<20} total {}K, used {}K {bounds}", kib(*capacity), kib(*used)));
        lines.extend(spaces.iter().map(|space| space_summary(space, spaces.len() == 1)));
    }
    lines
}

fn space_summary(space: &Space, is_alone: bool) -> String {
    const CARD: usize = 512;
    let [start, top, end] = [space.start, space.top, space.end].map(|address| address.get());
    // Parsers expect a lone space to show a fourth address: the first card boundary at or after its top.
    let (name, bounds) = if is_alone {
        (format!("{:>4}", space.name), addresses(&[start, top, top.next_multiple_of(CARD), end]))
    } else {
        (format!("{:<4}", space.name), addresses(&[start, top, end]))
    };
    let percent = 100 * space.used().get() / space.capacity().get().max(1);
    format!("  {name} space {}K, {percent:3}% used {bounds}", kib(space.capacity()))
}

fn addresses(addresses: &[usize]) -> String {
    let each: Vec<_> = addresses.iter().map(|address| format!("{address:#018x}")).collect();
    format!("[{})", each.join(", "))
}
