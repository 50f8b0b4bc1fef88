//! When the next trace is due.

use std::time::Duration;

use crate::{Bytes, Scheduler};

/// With no resolution given, traces are about this far apart or more,
const FINEST_BY_DEFAULT: Bytes = Bytes::kib(64);
/// and take at most so many times as long as the program does between them. Sampling and cold caches slow the
/// program too, so the whole run costs more than this suggests.
const TRACING_PER_RUNNING: u32 = 5;
/// A thread adds to the clock at least so many times in a resolution that was given,
const TICKS_PER_TRACE: usize = 64;
/// and always at least this often.
const LONGEST_TICK: Bytes = Bytes::kib(8);

/// Elapsed and processor time. The cost is bounded in both: a program may sleep, or use many processors.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moment([Duration; 2]);

impl Moment {
    pub(crate) fn now(scheduler: &dyn Scheduler) -> Moment {
        let cpu = scheduler.cpu_time();
        Moment([scheduler.now(), cpu.user + cpu.system])
    }
}

pub(crate) struct Pace {
    step: Bytes,
    is_fixed: bool,
    next: Bytes,
    /// When the program will have run for long enough to pay for the last trace.
    paid: Moment,
}

impl Pace {
    pub(crate) fn new(resolution: Option<Bytes>) -> Pace {
        let step = resolution.unwrap_or(FINEST_BY_DEFAULT);
        Pace { step, is_fixed: resolution.is_some(), next: step, paid: Moment::default() }
    }

    /// The most that a thread may allocate without telling the clock.
    pub(crate) fn tick(&self) -> Bytes {
        self.fixed_resolution().map_or(LONGEST_TICK, |step| (step / TICKS_PER_TRACE).min(LONGEST_TICK))
    }

    pub(crate) fn fixed_resolution(&self) -> Option<Bytes> {
        self.is_fixed.then_some(self.step)
    }

    /// Before an allocation of `size`. A trace after a large one would blur the deaths that came before it.
    pub(crate) fn is_due(&mut self, clock: Bytes, size: Bytes, scheduler: &dyn Scheduler) -> bool {
        if clock + size <= self.next {
            return false;
        }
        let is_paid = || Moment::now(scheduler).0.into_iter().zip(self.paid.0).all(|(now, paid)| now >= paid);
        let is_due = self.is_fixed || is_paid();
        if !is_due {
            self.next = clock + self.step;
        }
        is_due
    }

    pub(crate) fn note_trace(&mut self, clock: Bytes, start: Moment, end: Moment) {
        self.next = clock + self.step;
        self.paid = Moment([0, 1].map(|it| end.0[it] + end.0[it].saturating_sub(start.0[it]) / TRACING_PER_RUNNING));
    }
}
