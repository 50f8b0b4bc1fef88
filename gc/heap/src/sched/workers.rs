//! The threads that share a parallel phase. This is the one module that calls rayon.
//!
//! Parallel work is a state for each worker, and a function that takes one bounded step. So a scheduler can also have
//! the workers take turns on one thread, in an order that a seed decides.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Bytes, Extent, Scheduler, StartError};

/// A worker with nothing to do looks again this often before it gives up its processor.
const SPINS: usize = 256;

/// What came of a worker's step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Worked,
    /// It has nothing to do until another worker has got further.
    Waiting,
    Done,
}

/// A team of threads, for a collector to pass to the [parallel traces](crate::trace). The caller is its first member.
#[derive(Clone)]
pub struct Workers {
    count: usize,
    /// The other members.
    pool: Option<Arc<ThreadPool>>,
    scheduler: Arc<dyn Scheduler>,
}

impl Workers {
    pub(crate) fn new(count: usize, name: &'static str, scheduler: Arc<dyn Scheduler>) -> Result<Workers, StartError> {
        let count = count.max(1);
        let builder =
            ThreadPoolBuilder::new().num_threads(count - 1).thread_name(move |it| format!("{name}#{}", it + 1));
        let needs_threads = count > 1 && scheduler.pick_worker(count).is_none();
        let pool = needs_threads.then(|| builder.build().map(Arc::new)).transpose();
        Ok(Workers { count, pool: pool.map_err(|error| StartError::NoThreads(error.to_string()))?, scheduler })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// See [`Scheduler::grain`].
    pub(crate) fn grain(&self) -> usize {
        self.scheduler.grain()
    }

    /// Has each of at most [`Workers::count`] states take steps until it is done.
    pub(crate) fn run<W: Send>(&self, states: &mut [W], step: impl Fn(&mut W) -> Step + Sync) {
        let (Some(pool), [first, others @ ..]) = (&self.pool, &mut *states) else {
            return self.take_turns(states.iter_mut().collect(), step);
        };
        let finish = |state: &mut W| {
            let mut waits = 0;
            loop {
                match step(state) {
                    Step::Worked => waits = 0,
                    Step::Waiting if waits < SPINS => {
                        waits += 1;
                        std::hint::spin_loop();
                    }
                    Step::Waiting => self.scheduler.yield_now(),
                    Step::Done => return,
                }
            }
        };
        pool.in_place_scope(|scope| {
            others.iter_mut().for_each(|state| scope.spawn(|_| finish(state)));
            finish(first);
        });
    }

    fn take_turns<W>(&self, mut unfinished: Vec<&mut W>, step: impl Fn(&mut W) -> Step) {
        while !unfinished.is_empty() {
            let turn = self.scheduler.pick_worker(unfinished.len()).unwrap_or(0);
            if step(unfinished[turn]) == Step::Done {
                unfinished.swap_remove(turn);
            }
        }
    }

    /// Has the states share the tasks numbered below `tasks`, which are taken in rising order.
    pub(crate) fn share<W: Send>(&self, states: &mut [W], tasks: usize, task: impl Fn(&mut W, usize) + Sync) {
        let next = AtomicUsize::new(0);
        self.run(states, |state| {
            let number = next.fetch_add(1, Relaxed);
            if number >= tasks {
                return Step::Done;
            }
            task(state, number);
            Step::Worked
        });
    }

    /// The same, with a task for each stripe of `size` in `extent`.
    pub(crate) fn share_stripes<W: Send>(
        &self,
        states: &mut [W],
        extent: Extent,
        size: Bytes,
        task: impl Fn(&mut W, Extent) + Sync,
    ) {
        let stripes = extent.size().get().div_ceil(size.get());
        self.share(states, stripes, |state, number| task(state, extent.stripe(size, number)));
    }
}
