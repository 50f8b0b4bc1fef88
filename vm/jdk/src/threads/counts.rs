//! How many threads there are, and how many of them keep the VM alive.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use midden_runtime::{Thread, vm};
use parking_lot::Mutex;

static STATISTICS: Mutex<ThreadStatistics> = Mutex::new(ThreadStatistics { live: 0, daemon: 0, peak: 0, started: 0 });
/// The threads that the VM waits for. A thread leaves [`STATISTICS`] before its joiners wake, and this count after.
static NON_DAEMONS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// How the current thread was counted, until it finishes.
    pub(super) static MEMBERSHIP: Cell<Option<Membership>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub(super) struct Membership {
    pub is_daemon: bool,
    /// Whether the VM made the operating-system thread, and so may name it.
    pub is_spawned: bool,
}

/// The figures of `ThreadMXBean`.
#[derive(Clone, Copy)]
pub struct ThreadStatistics {
    /// Alive now.
    pub live: u64,
    /// The daemons among those.
    pub daemon: u64,
    /// The most that have been alive at once.
    pub peak: u64,
    /// All there have been.
    pub started: u64,
}

impl Membership {
    pub fn count_in(self) {
        let mut statistics = STATISTICS.lock();
        statistics.live += 1;
        statistics.started += 1;
        statistics.daemon += u64::from(self.is_daemon);
        statistics.peak = statistics.peak.max(statistics.live);
        NON_DAEMONS.fetch_add(u32::from(!self.is_daemon), SeqCst);
    }

    pub fn count_out(self, announce: impl FnOnce()) {
        let mut statistics = STATISTICS.lock();
        statistics.live -= 1;
        statistics.daemon -= u64::from(self.is_daemon);
        drop(statistics);
        announce();
        if !self.is_daemon {
            NON_DAEMONS.fetch_sub(1, SeqCst);
            vm().sched.wake(&NON_DAEMONS);
        }
    }
}

/// The figures as they are now.
pub fn statistics() -> ThreadStatistics {
    *STATISTICS.lock()
}

pub(crate) fn reset_peak() {
    let mut statistics = STATISTICS.lock();
    statistics.peak = statistics.live;
}

/// Waits until every other thread is a daemon or has finished.
pub(crate) fn await_non_daemons(thread: &mut Thread) {
    let own = u32::from(MEMBERSHIP.get().is_some_and(|membership| !membership.is_daemon));
    thread.outside_heap(|| {
        let mut count = NON_DAEMONS.load(SeqCst);
        while count > own {
            vm().sched.wait_while(&NON_DAEMONS, count);
            count = NON_DAEMONS.load(SeqCst);
        }
    });
}
