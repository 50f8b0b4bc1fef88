//! Work beside the program.
//!
//! It comes in *slices*. A slice and a pause never overlap, so a slice sees nothing move and no table change hands; it
//! races only with mutators. When a pause is wanted, the slice in progress soon ends.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::{Driver, Faults, Journal, Services, Stopped};
use crate::events::CycleEnd;
use crate::{Cause, Event, PhaseInfo};

/// What a slice counts as, in logical time.
const LOGICAL_SLICE: Duration = Duration::from_micros(10);

/// When to take the next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// At once.
    Now,
    /// After the next pause, or else after so long.
    AfterPause(Duration),
}

/// What a slice of a cycle has led to.
pub enum Advance<Due> {
    /// Another slice.
    Continue(Next),
    /// A pause, which the cycle cannot go on without.
    Pause(Due),
}

/// What a collector can do from its own thread.
pub struct Background<'heap> {
    pub(crate) services: &'heap Services,
    pub(crate) driver: &'heap dyn Driver,
}

impl Background<'_> {
    /// Runs `work` with no pause in progress.
    pub fn slice<R>(&self, work: impl FnOnce(&Slice) -> R) -> R {
        let Services { scheduler, journal, cycles, .. } = self.services;
        let turn = cycles.turn.lock();
        let start = scheduler.now();
        let result = work(&Slice { services: self.services, driver: self.driver, is_in_pause: false });
        scheduler.spend(LOGICAL_SLICE);
        journal.add_busy_time(start);
        drop(turn);
        journal.outbox.deliver();
        result
    }

    /// Stops the world. Another thread's pause may come first, and change what was due.
    pub fn stop(&self, cause: Cause, work: impl FnOnce(&Stopped)) {
        let mut work = Some(work);
        self.driver.stop(cause, &mut |world| work.take().expect("the world is stopped once")(world));
    }

    /// The usual step of a cycle: a slice, and then any stop that it asks for.
    pub fn advance<Due>(&self, slice: impl FnOnce(&Slice) -> Advance<Due>, stop: impl FnOnce(&Stopped, Due)) -> Next {
        match self.slice(slice) {
            Advance::Continue(next) => next,
            Advance::Pause(due) => {
                self.stop(Cause::ConcurrentCycle, |world| stop(world, due));
                Next::Now
            }
        }
    }
}

/// Proof that no other work of the collector's is in progress, though mutators may run.
pub struct Slice<'heap> {
    pub(crate) services: &'heap Services,
    pub(super) driver: &'heap dyn Driver,
    /// Whether a pause has [lent](Stopped::slice) it.
    pub(super) is_in_pause: bool,
}

impl Slice<'_> {
    /// For the collector's own counters.
    pub fn journal(&self) -> &Journal {
        &self.services.journal
    }

    /// What it should pretend has gone wrong.
    pub fn faults(&self) -> &Faults {
        &self.services.faults
    }

    /// Ends the phase in progress, if there is one, and begins `phase` unless that is the one.
    pub fn enter(&self, phase: PhaseInfo) {
        if !self.is_in_pause {
            self.journal().enter_phase(phase, self.services.cycles.is_running());
        }
    }

    /// Ends the phase in progress.
    pub fn leave(&self) {
        self.journal().leave_phase();
    }

    /// Ends the phase in progress, and with it the cycle.
    pub fn end_cycle(&self) {
        self.leave();
        let (id, heap) = (self.journal().cycle_id(), self.driver.snapshot());
        let (outbox, event) = (&self.journal().outbox, Event::CycleEnd(CycleEnd { id, time: self.now(), heap }));
        if self.is_in_pause {
            outbox.post_after_pause(event)
        } else {
            outbox.post(event)
        }
        self.services.cycles.end(&*self.services.scheduler);
    }

    /// Whether a thread waits for a cycle that has not begun.
    pub fn is_cycle_requested(&self) -> bool {
        self.services.cycles.is_requested()
    }

    /// Whether the program waits for this work: a thread has stalled for memory, or the world is stopped.
    pub fn is_awaited(&self) -> bool {
        self.is_in_pause || self.services.cycles.stalled.load(SeqCst) != 0
    }

    /// Has the threads that have stalled try again, since memory has been freed. The end of a cycle does so too.
    pub fn offer_room(&self) {
        self.services.cycles.wake_waiters(&*self.services.scheduler);
    }

    /// The time since the heap started.
    pub fn now(&self) -> Duration {
        self.services.scheduler.now()
    }

    /// A test of whether the slice should end, for workers to share. Without a thread of its own, a slice is always one
    /// step. It also ends when the collector is woken, as by its [alarm](crate::collector::Alarm) or a thread that stalls.
    pub fn interruption(&self) -> impl Fn() -> bool + Sync {
        let Services { scheduler, cycles, .. } = self.services;
        let takes_turns = scheduler.pick_worker(1).is_some() || !cycles.has_thread.load(SeqCst);
        let (is_in_pause, signal) = (self.is_in_pause, cycles.signal.load(SeqCst));
        move || !is_in_pause && (takes_turns || cycles.is_stop_wanted() || cycles.signal.load(SeqCst) != signal)
    }
}
