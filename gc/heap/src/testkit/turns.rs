//! A scheduler with no threads, under which a seed decides how a collector's workers interleave.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use crate::Scheduler;
use crate::events::CpuTime;

/// Workers take turns in steps of two objects, and concurrent work advances only by
/// [`Heap::step_concurrently`](crate::Heap::step_concurrently). Each look at the clock takes a microsecond.
#[derive(Debug)]
pub struct Turns {
    state: AtomicU64,
    nanoseconds: AtomicU64,
    is_coarse: bool,
}

impl Turns {
    /// The same seed gives the same turns.
    pub fn new(seed: u64) -> Turns {
        Turns { state: seed.into(), nanoseconds: 0.into(), is_coarse: false }
    }

    /// The same with steps of the usual size, and a clock that counts work too: for a test of policy, not of races.
    #[must_use]
    pub fn coarse(self) -> Turns {
        Turns { is_coarse: true, ..self }
    }
}

impl Scheduler for Turns {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.fetch_add(1000, Relaxed))
    }

    fn spend(&self, time: Duration) {
        if self.is_coarse {
            self.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
        }
    }

    fn cpu_time(&self) -> CpuTime {
        CpuTime::default()
    }

    fn spawn(&self, _: std::thread::Builder, _: Box<dyn FnOnce() + Send>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn block(&self, _: &AtomicU32, _: u32, _: Option<Duration>) {
        unreachable!("there is no other thread to wait for")
    }

    fn wake(&self, _: &AtomicU32) {}

    fn yield_now(&self) {}

    /// Knuth's linear congruential generator, whose high bits are the good ones.
    fn pick_worker(&self, count: usize) -> Option<usize> {
        let state = self.state.load(Relaxed).wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.state.store(state, Relaxed);
        Some((state >> 33) as usize % count)
    }

    fn grain(&self) -> usize {
        if self.is_coarse { 128 } else { 2 }
    }
}
