//! A way for any thread to wake a collector's own.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use super::Scheduler;

/// Wakes a collector's own thread, as when an allocation finds that a cycle is due.
#[derive(Clone)]
pub struct Alarm {
    pub(crate) signal: Arc<AtomicU32>,
    pub(crate) scheduler: Arc<dyn Scheduler>,
}

impl Alarm {
    /// Has it take a step soon.
    pub fn ring(&self) {
        self.signal.fetch_add(1, SeqCst);
        self.scheduler.wake(&self.signal);
    }
}
