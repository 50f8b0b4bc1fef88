//! HotSpot's collectors each wrote their own lines, and log parsers expect the differences.

use midden_gc::PauseKind;
use midden_gc::events::{Pause, Snapshot};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Also for every collector that HotSpot does not have.
    Serial,
    /// Serial's, but for the spaces around `(promotion failed)`.
    ParNew,
    /// Each pause stands alone, there is no age table, and the summary at exit is narrower.
    Parallel,
    /// G1's: each pause stands alone, and regions are counted in place of generations.
    Regions,
}

impl Layout {
    /// Parsers tell them apart by the young generation's name, and so does this.
    pub fn of(heap: &Snapshot) -> Self {
        match heap.generations.first().map(|young| young.name) {
            _ if heap.regions.is_some() => Self::Regions,
            Some("ParNew") => Self::ParNew,
            Some("PSYoungGen") => Self::Parallel,
            _ => Self::Serial,
        }
    }
}

/// Whether this is a young collection that is reported together with the full one that finishes its job.
pub fn joins_next(pause: &Pause) -> bool {
    pause.kind == PauseKind::Young
        && pause.followed_by == Some(PauseKind::Full)
        && matches!(Layout::of(&pause.after), Layout::Serial | Layout::ParNew)
}
