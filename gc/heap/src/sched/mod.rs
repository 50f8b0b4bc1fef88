//! Threads, waiting and clocks, behind one trait so that a seeded scheduler can stand in for the operating system.

mod alarm;
pub(crate) mod protocols;
mod seeded;
mod workers;

use std::io;
use std::sync::atomic::AtomicU32;
use std::thread::Builder;
use std::time::{Duration, Instant};

pub use alarm::Alarm;
pub use seeded::SeededScheduler;
pub(crate) use workers::StepCounts;
pub use workers::{Step, Steps, Workers};

use crate::memory::os::{self, CpuTime};

/// All that the heap knows of time and of other threads.
pub trait Scheduler: Send + Sync {
    /// The time since this scheduler started. It never goes back.
    fn now(&self) -> Duration;

    /// The processor time that the process has used.
    fn cpu_time(&self) -> CpuTime;

    /// A clock that counts at least the caller's processor time, and takes no longer to read for more threads.
    fn own_cpu_time(&self) -> CpuTime {
        self.cpu_time()
    }

    /// Runs `body` on a new thread. If this is [unsupported](io::ErrorKind::Unsupported), a collector's concurrent work
    /// is done only by [`Heap::step_concurrently`](crate::Heap::step_concurrently).
    fn spawn(&self, thread: Builder, body: Box<dyn FnOnce() + Send>) -> io::Result<()>;

    /// Waits while `word` holds `expected`, until a [`Scheduler::wake`] or the timeout. It may also return for no
    /// reason, so the caller checks its condition in a loop.
    fn block(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>);

    /// Wakes every thread that is blocked on `word`. Change the word first.
    fn wake(&self, word: &AtomicU32);

    /// Lets another thread run, because this one waits for it.
    fn yield_now(&self);

    /// For a scheduler that keeps logical time: the caller has done work that stands for so much.
    fn spend(&self, _time: Duration) {}

    /// For a scheduler that never preempts: the caller holds no lock, so another thread may have a turn.
    fn end_step(&self) {}

    /// For a scheduler that never preempts: the caller is about to wait for something outside the process, perhaps
    /// for ever.
    fn leave(&self) {}

    /// The seed that decides the order of threads, if one does. Times are then logical, and not measured.
    fn seed(&self) -> Option<u64> {
        None
    }

    /// Which of `count` parallel workers takes the next step. A scheduler that answers has them take turns on the
    /// thread that needs them, in a repeatable order; with `None`, each has a thread of its own.
    fn pick_worker(&self, _count: usize) -> Option<usize> {
        None
    }

    /// The most objects that a worker traces in one step. Fewer make more interleavings, and a slower trace.
    fn grain(&self) -> usize {
        128
    }
}

/// The operating system's threads and clocks.
#[derive(Debug)]
pub struct OsScheduler {
    start: Instant,
}

impl OsScheduler {
    /// A scheduler whose clock starts now.
    pub fn new() -> OsScheduler {
        OsScheduler { start: Instant::now() }
    }
}

impl Default for OsScheduler {
    fn default() -> OsScheduler {
        OsScheduler::new()
    }
}

impl Scheduler for OsScheduler {
    fn now(&self) -> Duration {
        self.start.elapsed()
    }

    fn cpu_time(&self) -> CpuTime {
        os::cpu_time(libc::RUSAGE_SELF)
    }

    fn own_cpu_time(&self) -> CpuTime {
        os::cpu_time(libc::RUSAGE_THREAD)
    }

    fn spawn(&self, thread: Builder, body: Box<dyn FnOnce() + Send>) -> io::Result<()> {
        thread.spawn(body).map(drop)
    }

    fn block(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        os::futex_wait(word, expected, timeout);
    }

    fn wake(&self, word: &AtomicU32) {
        os::futex_wake_all(word);
    }

    fn yield_now(&self) {
        std::thread::yield_now();
    }
}
