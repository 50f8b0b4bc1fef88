//! How often, and for how long, a thread has had to stop.

use std::time::Duration;

use super::{ThreadState, ThreadStatus};
use crate::vm;

/// The stalls of one kind.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// How many have begun.
    pub count: u64,
    /// Their length.
    pub time: Duration,
    /// When the one that is under way began.
    since: Option<Duration>,
}

/// All of a thread's stalls.
#[derive(Clone, Copy, Default)]
pub struct Stalls {
    /// To enter a monitor, or to enter it again after `wait`.
    pub blocked: Tally,
    /// To wait, sleep or park.
    pub waited: Tally,
}

impl Tally {
    /// Ends the stall that is under way, if any, and perhaps begins one.
    fn turn(self, now: Duration, begins: bool) -> Self {
        let time = self.time + self.since.map_or(Duration::ZERO, |since| now - since);
        Self { count: self.count + u64::from(begins), time, since: begins.then_some(now) }
    }
}

impl Stalls {
    pub(super) fn with_status(self, status: ThreadStatus) -> Self {
        use ThreadStatus::{Blocked, New, Runnable, Terminated};
        let (now, waits) = (vm().sched.now(), !matches!(status, New | Runnable | Terminated | Blocked));
        Self { blocked: self.blocked.turn(now, status == Blocked), waited: self.waited.turn(now, waits) }
    }
}

impl ThreadState {
    /// Its stalls up to now. The thread is the caller, or is stopped.
    pub fn stalls(&self) -> Stalls {
        self.stalls.get().with_status(ThreadStatus::Runnable)
    }

    /// Measures the time of its stalls from now. The thread is the caller, or is stopped.
    pub fn reset_stall_times(&self) {
        let reset =
            |tally: Tally| Tally { time: Duration::ZERO, since: tally.since.map(|_| vm().sched.now()), ..tally };
        self.stalls.update(|stalls| Stalls { blocked: reset(stalls.blocked), waited: reset(stalls.waited) });
    }
}
