//! What the beans remember of the past: peaks, and each collector's collections.
//!
//! Pools are numbered as in the heap's registry entry, and Metaspace and any code cache follow them.

use std::sync::Arc;
use std::time::Duration;

use midden_gc::events::{Pause, Snapshot};
use midden_gc::{Bytes, Event, EventSink, ManagerInfo, PoolUsage, Usage};
use midden_runtime::vm;
use parking_lot::Mutex;

use super::notifications::{self, Notice};
use super::thresholds;

/// Never held across a call that may collect, because a pause takes it.
pub(super) static HISTORY: Mutex<History> = Mutex::new(History::new());

pub(super) struct History {
    /// The machine's memory.
    pub physical_memory: Bytes,
    /// For each pool, since it was last reset.
    pub peaks: Vec<Usage>,
    /// For each heap pool, its usage after the last collection by one of its managers.
    pub after_collection: Vec<Usage>,
    /// In the order of the registry entry's managers.
    pub collectors: Vec<Collections>,
}

/// What one collector has done.
pub(super) struct Collections {
    manager: &'static ManagerInfo,
    pub count: u64,
    pub time: Duration,
    pub last: Option<Collection>,
    /// Whether its bean is to hear of each.
    pub has_listeners: bool,
}

/// The contents of a `GcInfo`.
#[derive(Clone)]
pub(super) struct Collection {
    /// Among its collector's, from 1.
    pub number: u64,
    pub start: Duration,
    pub end: Duration,
    /// Of every pool.
    pub before: Vec<Usage>,
    pub after: Vec<Usage>,
}

/// The usage of every pool, in order.
pub(super) fn usages(heap: &[PoolUsage], metadata: Usage, code: Option<Usage>) -> Vec<Usage> {
    heap.iter().map(|pool| pool.usage).chain([metadata]).chain(code).collect()
}

/// The code cache's usage, if there is a compiler. It is empty until that has started.
pub(super) fn code_usage() -> Option<Usage> {
    vm().options.compilation.as_ref().map(|_| vm().code_cache_usage().unwrap_or_default())
}

/// A snapshot does not cover the code cache, so both sides of a pause show it as it is afterwards.
fn usages_in(snapshot: &Snapshot) -> Vec<Usage> {
    usages(&snapshot.pools, snapshot.metadata, code_usage())
}

impl History {
    const fn new() -> Self {
        Self { physical_memory: Bytes::new(0), peaks: Vec::new(), after_collection: Vec::new(), collectors: Vec::new() }
    }

    /// Usage only grows between pauses, so looking at each pause and each query misses no peak, but for code that
    /// a pause frees before it is looked at.
    pub fn raise_peaks(&mut self, usages: &[Usage]) {
        for (peak, now) in self.peaks.iter_mut().zip(usages) {
            *peak = Usage { used: peak.used.max(now.used), committed: peak.committed.max(now.committed), ..*now };
        }
    }

    fn record(&mut self, event: &Event) {
        match event {
            Event::Started(startup) => {
                let never_collected =
                    |pool: &PoolUsage| Usage { used: Bytes::new(0), committed: Bytes::new(0), ..pool.usage };
                let idle =
                    |manager| Collections { manager, count: 0, time: Duration::ZERO, last: None, has_listeners: false };
                *self = Self {
                    physical_memory: startup.memory,
                    // There is no VM yet to ask whether it has a code cache. A spare peak is never read.
                    peaks: usages(&startup.heap.pools, startup.heap.metadata, Some(Usage::default())),
                    after_collection: startup.heap.pools.iter().map(never_collected).collect(),
                    collectors: startup.collector.managers.iter().map(idle).collect(),
                };
            }
            Event::Pause(pause) => self.record_pause(pause),
            _ => {}
        }
    }

    fn record_pause(&mut self, pause: &Pause) {
        let (before, after) = (usages_in(&pause.before), usages_in(&pause.after));
        self.raise_peaks(&before);
        self.raise_peaks(&after);
        thresholds::check_usage(&before);
        thresholds::check_usage(&after);
        let collectors = self.collectors.iter_mut().enumerate();
        for (manager, collector) in collectors.filter(|(_, it)| it.manager.pauses.contains(&pause.kind)) {
            for &pool in collector.manager.pools {
                self.after_collection[pool] = after[pool];
                thresholds::check_collection_usage(pool, after[pool]);
            }
            collector.count += 1;
            collector.time += pause.duration;
            let (before, after) = (before.clone(), after.clone());
            let collection =
                Collection { number: collector.count, start: pause.start, end: pause.end(), before, after };
            if collector.has_listeners {
                let (kind, cause, collection) = (pause.kind, pause.cause, collection.clone());
                notifications::post(Notice::Collected { manager, kind, cause, collection });
            }
            collector.last = Some(collection);
        }
    }
}

struct Recorder;

impl EventSink for Recorder {
    fn record(&self, event: &Event) {
        HISTORY.lock().record(event);
    }
}

/// The sink that keeps the history. The heap must have it from the start.
pub(crate) fn sink() -> Arc<dyn EventSink> {
    Arc::new(Recorder)
}
