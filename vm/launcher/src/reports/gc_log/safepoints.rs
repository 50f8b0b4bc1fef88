//! A line for each stop of the world: `-Xlog:safepoint`.

use std::sync::Arc;

use midden_gc::events::{Goal, Pause, Safepoint};
use midden_gc::{Cause, Event, EventSink};
use parking_lot::Mutex;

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

/// HotSpot's name for a stop that begins with this pause, if the heap has not given it.
fn operation(pause: &Pause) -> Option<&'static str> {
    if matches!(pause.goal, Goal::Room(_)) {
        return None;
    }
    let (style, cause) = (pause.after.style, pause.cause.to_string());
    match pause.cause {
        Cause::HeapDump => Some("HeapDumper"),
        Cause::MetadataThreshold | Cause::MetadataClearSoftReferences => Some("CollectForMetadataAllocation"),
        _ => [pause.kind.name(), pause.variant.unwrap_or_default(), &cause]
            .into_iter()
            .find_map(|name| style.other_operation(name)),
    }
}
