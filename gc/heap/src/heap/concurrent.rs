//! The thread that does a collector's concurrent work.

use std::io;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::thread::Builder;
use std::time::Duration;

use super::Heap;
use crate::StartError;
use crate::world::{Background, Next, Services};

impl Heap {
    pub(super) fn start_thread(self: &Arc<Heap>) -> Result<(), StartError> {
        let Services { scheduler, cycles, .. } = &self.services;
        let (heap, signal) = (Arc::downgrade(self), Arc::clone(&cycles.signal));
        let thread = Builder::new().name("Concurrent GC".to_owned());
        match scheduler.spawn(thread, Box::new(move || serve(&heap, &signal))) {
            Ok(()) => cycles.has_thread.store(true, SeqCst),
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
            Err(error) => return Err(StartError::NoThreads(error.to_string())),
        }
        Ok(())
    }

    /// Takes one step of the collector's concurrent work, if it has any, and says whether another is due at once. This
    /// is for a heap whose [`Scheduler`](crate::Scheduler) makes no threads. It may stop the world.
    pub fn step_concurrently(&self) -> bool {
        self.take_step() == Some(Next::Now)
    }

    fn take_step(&self) -> Option<Next> {
        Some(self.collector.concurrent()?.step(&Background { services: &self.services, driver: self }))
    }

    /// Returns when the cycles that have been asked for so far have ended.
    pub(super) fn await_requested_cycle(&self) {
        let Services { scheduler, cycles, roots, .. } = &self.services;
        let awaited = cycles.requested.load(SeqCst);
        loop {
            let endings = cycles.endings.load(SeqCst);
            if cycles.ended.load(SeqCst) >= awaited {
                // The caller must find the cycle in the logs and beans.
                return self.deliver_events();
            }
            if cycles.has_thread.load(SeqCst) {
                roots.runtime.while_stopped(&mut || scheduler.block(&cycles.endings, endings, None));
            } else {
                self.take_step();
            }
        }
    }
}

/// The body of the thread. It holds the heap only during a step, and ends when that is gone.
fn serve(heap: &Weak<Heap>, signal: &AtomicU32) {
    let Some(scheduler) = heap.upgrade().map(|heap| Arc::clone(&heap.services.scheduler)) else { return };
    // There is nothing to collect yet, and the runtime may still be starting.
    let (mut next, mut seen) = (Next::AfterPause(Duration::from_millis(100)), 0);
    loop {
        match next {
            Next::Now => scheduler.end_step(),
            Next::AfterPause(timeout) => scheduler.block(signal, seen, Some(timeout)),
        }
        seen = signal.load(SeqCst);
        let Some(heap) = heap.upgrade() else { return };
        if heap.services.cycles.is_stop_wanted() {
            next = Next::AfterPause(Duration::from_secs(1));
        } else if let Some(step) = heap.take_step() {
            next = step;
        } else {
            return;
        }
    }
}
