//! The class histogram: how many objects each class has, and their bytes.

use std::cmp::Reverse;

use midden_gc::Cause;
use midden_runtime::{Census, Class, Thread};
use rustc_hash::FxHashMap;

use super::module_label;

const HEADING: &str = " num     #instances         #bytes  class name (module)\n\
                       -------------------------------------------------------\n";

struct Row {
    label: String,
    instances: usize,
    bytes: usize,
}

/// With `only_live`, the heap is collected in the same pause.
pub(crate) fn take(thread: &mut Thread, only_live: bool) -> String {
    let mut rows = thread.take_census(only_live.then_some(Cause::HeapInspection), count);
    rows.sort_by(|left, right| (Reverse(left.bytes), &left.label).cmp(&(Reverse(right.bytes), &right.label)));
    let mut table = HEADING.to_owned();
    for (rank, Row { label, instances, bytes }) in (1..).zip(&rows) {
        table += &format!("{rank:4}: {instances:13}  {bytes:13}  {label}\n");
    }
    let instances: usize = rows.iter().map(|row| row.instances).sum();
    let bytes: usize = rows.iter().map(|row| row.bytes).sum();
    table + &format!("Total {instances:13}  {bytes:13}\n")
}

/// Classes are named here, since the next collection may unload them.
fn count(census: &Census<'_>) -> Vec<Row> {
    let mut rows: FxHashMap<u64, Row> = FxHashMap::default();
    for object in census.objects() {
        let class = object.class();
        let row = rows.entry(class.number).or_insert_with(|| Row { label: label(class), instances: 0, bytes: 0 });
        row.instances += 1;
        row.bytes += object.raw().size().get();
    }
    rows.into_values().collect()
}

fn label(class: &Class) -> String {
    let name = class.java_name();
    module_label(class).map_or_else(|| name.clone(), |module| format!("{name} ({module})"))
}
