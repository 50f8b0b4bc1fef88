//! The two races of a parallel trace: to forward an object, and to agree that all work is done.
//!
//! Both are generic over the atomic word, so that a model checker runs this very code.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, SeqCst};

use crate::sched::Step;

/// What the protocols need of an atomic word.
pub(super) trait Word {
    fn new(value: u64) -> Self;
    /// Sequentially consistent.
    fn get(&self) -> u64;
    /// Sequentially consistent, and wraps.
    fn add(&self, amount: u64);
    /// Stores `new` if it holds `old`, releasing and acquiring; or else acquires what it holds.
    fn replace(&self, old: u64, new: u64) -> Result<(), u64>;
}

impl Word for AtomicU64 {
    fn new(value: u64) -> Self {
        AtomicU64::new(value)
    }

    fn get(&self) -> u64 {
        self.load(SeqCst)
    }

    fn add(&self, amount: u64) {
        self.fetch_add(amount, SeqCst);
    }

    #[inline(always)]
    fn replace(&self, old: u64, new: u64) -> Result<(), u64> {
        self.compare_exchange(old, new, AcqRel, Acquire).map(drop)
    }
}

/// Flood, Detlefs, Shavit and Zhang (2001): each worker that finds an object unforwarded makes a copy, or fails to, and
/// proposes the mark that says so. The first proposal stands. Its maker gets `Ok`, and alone scans the object; the
/// others get that mark, and drop their copies. In a pause a mark word changes in no other way.
#[inline(always)]
pub(super) fn propose_forwarding(mark_word: &impl Word, unforwarded: u64, proposal: u64) -> Result<(), u64> {
    mark_word.replace(unforwarded, proposal)
}

/// Counts the workers that are active.
///
/// Only an active worker has work, privately or in its deque, and an idle one becomes active before it steals. So when
/// none is active, there is no work and never will be.
pub(super) struct Termination<W = AtomicU64> {
    active: W,
    workers: u64,
}

impl<W: Word> Termination<W> {
    /// All begin as active.
    pub(super) fn new(workers: usize) -> Self {
        Termination { active: W::new(workers as u64), workers: workers as u64 }
    }

    pub(super) fn has_idle_worker(&self) -> bool {
        self.active.get() < self.workers
    }

    /// The step of a worker with no private work. `take` tries its own deque and then the others; `is_any_offered` says
    /// whether that seems worth trying.
    pub(super) fn seek(
        &self,
        is_idle: &mut bool,
        take: impl FnOnce() -> bool,
        is_any_offered: impl FnOnce() -> bool,
    ) -> Step {
        if !*is_idle {
            if take() {
                return Step::Worked;
            }
            *is_idle = true;
            self.active.add(1u64.wrapping_neg());
        }
        if self.active.get() == 0 {
            return Step::Done;
        }
        if !is_any_offered() {
            return Step::Waiting;
        }
        self.active.add(1);
        *is_idle = false;
        Step::Worked
    }
}

#[cfg(test)]
mod model_check;
