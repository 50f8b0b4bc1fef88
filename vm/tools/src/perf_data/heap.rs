//! The heap in `jstat`'s terms: eden, two survivor spaces, an old generation, and three kinds of pause.
//!
//! They are worked out from a collector's registry entry. Its pools that support a usage threshold make up the old
//! generation; of the rest, the first is eden and a second holds survivors. A counter for which the collector has
//! nothing is left out, and `jstat` prints a dash.

use std::time::Duration;

use midden_gc::events::{Declaration, Pause, Snapshot, Space, Startup};
use midden_gc::flags::{MAX_HEAP_SIZE, MAX_TENURING_THRESHOLD};
use midden_gc::{Bytes, PauseKind, Usage};

use super::table::{Table, Units, Variability};

const YOUNG: &str = "sun.gc.generation.0";
const EDEN: &str = "sun.gc.generation.0.space.0";
const SURVIVORS: [&str; 2] = ["sun.gc.generation.0.space.1", "sun.gc.generation.0.space.2"];
const OLD: &str = "sun.gc.generation.1";
const OLD_SPACE: &str = "sun.gc.generation.1.space.0";
/// In the order of [`Column`].
const COLLECTORS: [&str; 3] = ["sun.gc.collector.0", "sun.gc.collector.1", "sun.gc.collector.2"];
const POLICY: &str = "sun.gc.policy";
const NO_CAUSE: &str = "No GC";

/// `jstat`'s YGC, FGC and CGC.
#[derive(Clone, Copy)]
enum Column {
    Young,
    Full,
    Concurrent,
}

pub(super) struct HeapCounters {
    collector: Declaration,
    max_heap: Bytes,
    /// For each column, how many there have been and how long they took.
    pauses: [(u64, Duration); 3],
}

impl HeapCounters {
    pub fn start(table: &mut Table, startup: &Startup) -> Self {
        let Startup { collector, flags, heap, .. } = startup;
        let counters = Self { collector: *collector, max_heap: flags.size(&MAX_HEAP_SIZE), pauses: Default::default() };
        counters.show(table, heap);
        table.constant_text((POLICY, "name"), collector.name);
        // Events tell of a pause only when it is over, so none is ever seen in progress.
        table.variable_text(("sun.gc", "cause"), NO_CAUSE);
        table.variable_text(("sun.gc", "lastCause"), NO_CAUSE);
        for &kind in collector.managers.iter().flat_map(|manager| manager.pauses) {
            counters.show_pauses(table, counters.column_of(kind));
        }
        if collector.reads(&MAX_TENURING_THRESHOLD) {
            let most = flags.number(&MAX_TENURING_THRESHOLD);
            table.number((POLICY, "maxTenuringThreshold"), Units::None, Variability::Constant, most as u64);
            show_tenuring(table, most, Bytes::ZERO);
        }
        counters
    }

    pub fn count(&mut self, table: &mut Table, pause: &Pause) {
        self.show(table, &pause.after);
        if let Some(tenuring) = &pause.tenuring {
            show_tenuring(table, tenuring.threshold, tenuring.desired_survivor_size);
        }
        table.variable_text(("sun.gc", "lastCause"), &pause.cause.to_string());
        let column = self.column_of(pause.kind);
        let (count, time) = &mut self.pauses[column as usize];
        *count += 1;
        *time += pause.duration;
        self.show_pauses(table, column);
    }

    /// Shows the sizes of the generations and their spaces.
    pub fn show(&self, table: &mut Table, heap: &Snapshot) {
        let pools = |is_old: bool| {
            let pools = self.collector.pools.iter().zip(&heap.pools);
            pools.filter(move |(info, _)| info.usage_threshold == is_old).map(|(_, pool)| pool.usage)
        };
        let old = self.total(pools(true));
        show_generation(table, OLD, old);
        show_space(table, OLD_SPACE, old);

        let mut young = pools(false);
        let Some(eden) = young.next() else { return };
        let survivors = young.next().map(|pool| survivor_spaces(pool, heap));
        show_generation(table, YOUNG, self.total(survivors.into_iter().flatten().chain([eden])));
        for (space, usage) in SURVIVORS.into_iter().zip(survivors.into_iter().flatten()).chain([(EDEN, eden)]) {
            show_space(table, space, self.total([usage]));
        }
    }

    /// A pool without a limit of its own can grow to fill the heap.
    fn total(&self, pools: impl IntoIterator<Item = Usage>) -> Usage {
        pools.into_iter().fold(Usage::default(), |sum, pool| Usage {
            initial: sum.initial + pool.initial,
            used: sum.used + pool.used,
            committed: sum.committed + pool.committed,
            max: Some(pool.max.map_or(self.max_heap, |max| self.max_heap.min(sum.max.unwrap_or_default() + max))),
        })
    }

    /// Any pause that the bean for young collections counts is one of them.
    fn column_of(&self, kind: PauseKind) -> Column {
        let mut of_beans = self.collector.managers.iter().map(|manager| manager.pauses);
        match kind {
            PauseKind::Full => Column::Full,
            _ if of_beans.any(|kinds| kinds.contains(&kind) && kinds.contains(&PauseKind::Young)) => Column::Young,
            _ => Column::Concurrent,
        }
    }

    fn show_pauses(&self, table: &mut Table, column: Column) {
        let (collector, (count, time)) = (COLLECTORS[column as usize], self.pauses[column as usize]);
        table.time((collector, "time"), time);
        table.count((collector, "invocations"), count);
    }
}

/// S0 and S1: from-space and to-space, whichever is lower first. Without those, all survivors are in S1.
fn survivor_spaces(pool: Usage, heap: &Snapshot) -> [Usage; 2] {
    let named = |name| heap.generations.first()?.spaces.iter().find(|space| space.name == name);
    let Some((from, to)) = named(Space::FROM).zip(named(Space::TO)) else {
        return [Usage { max: Some(Bytes::ZERO), ..Usage::default() }, pool];
    };
    let spaces = if from.start < to.start { [from, to] } else { [to, from] };
    spaces.map(|space| Usage { used: space.used(), committed: space.capacity(), ..pool })
}

fn show_generation(table: &mut Table, generation: &'static str, usage: Usage) {
    table.size((generation, "minCapacity"), usage.initial);
    table.size((generation, "maxCapacity"), usage.max.unwrap_or_default());
    table.size((generation, "capacity"), usage.committed);
}

fn show_space(table: &mut Table, space: &'static str, usage: Usage) {
    table.size((space, "initCapacity"), usage.initial);
    table.size((space, "maxCapacity"), usage.max.unwrap_or_default());
    table.size((space, "capacity"), usage.committed);
    table.size((space, "used"), usage.used);
}

fn show_tenuring(table: &mut Table, threshold: usize, desired_survivor_size: Bytes) {
    table.number((POLICY, "tenuringThreshold"), Units::None, Variability::Variable, threshold as u64);
    table.size((POLICY, "desiredSurvivorSize"), desired_survivor_size);
}
