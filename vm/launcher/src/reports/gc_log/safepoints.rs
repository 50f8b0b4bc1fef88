//! A line for each stop of the world: `-Xlog:safepoint`.

use std::sync::Arc;

use midden_gc::events::{Goal, Pause, Safepoint};
use midden_gc::{Cause, Event, EventSink, PauseKind};
use parking_lot::Mutex;

use super::layout::Layout;
use crate::reports::xlog::{Level, Log, TagSet};

pub struct SafepointLog {
    log: Arc<Log>,
    /// What the first pause of the coming stop calls it.
    operation: Mutex<Option<&'static str>>,
}

impl SafepointLog {
    pub fn new(log: Arc<Log>) -> Self {
        Self { log, operation: Mutex::default() }
    }

    /// Midden has no cleanup of tables at the start of a stop, but parsers expect its time.
    fn write(&self, &Safepoint { operation, previous_end, requested, reached, end, .. }: &Safepoint) {
        let operation = self.operation.lock().take().unwrap_or(operation);
        let [since_last, reaching, stopped, total] =
            [requested - previous_end, reached - requested, end - reached, end - requested].map(|time| time.as_nanos());
        let line = format_args!(
            "Safepoint \"{operation}\", Time since last: {since_last} ns, Reaching safepoint: {reaching} ns, \
             Cleanup: 0 ns, At safepoint: {stopped} ns, Total: {total} ns"
        );
        self.log.write(end, Level::Info, TagSet::SAFEPOINT, line);
    }
}

impl EventSink for SafepointLog {
    fn record(&self, event: &Event) {
        match event {
            Event::Pause(pause) if pause.follows.is_none() => *self.operation.lock() = operation(pause),
            Event::Safepoint(safepoint) => self.write(safepoint),
            _ => {}
        }
    }
}

/// HotSpot's name for a stop that begins with this pause, where that depends on the collector.
fn operation(pause: &Pause) -> Option<&'static str> {
    let is_for_room = matches!(pause.goal, Goal::Room(_));
    Some(match (Layout::of(&pause.after), pause.kind) {
        _ if pause.cause == Cause::HeapDump => "HeapDumper",
        _ if pause.cause == Cause::HeapInspection => return None,
        (Layout::Regions, PauseKind::Remark) => "G1PauseRemark",
        (Layout::Regions, PauseKind::Cleanup) => "G1PauseCleanup",
        (_, PauseKind::InitialMark) => "CMS_Initial_Mark",
        (Layout::ParNew, _) if pause.cause == Cause::ConcurrentCycle => "CMS_Final_Remark",
        _ if matches!(pause.cause, Cause::MetadataThreshold | Cause::MetadataClearSoftReferences) => {
            "CollectForMetadataAllocation"
        }
        (Layout::Regions, _) if is_for_room => "G1CollectForAllocation",
        (Layout::Regions, PauseKind::Young) => "G1TryInitiateConcMark",
        (Layout::Regions, _) => "G1CollectFull",
        (Layout::Parallel, _) if is_for_room => "ParallelGCFailedAllocation",
        (Layout::Parallel, _) => "ParallelGCSystemGC",
        _ => return None,
    })
}
