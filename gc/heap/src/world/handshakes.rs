//! The collector's side of a [handshake](crate::collector::Arrival).

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Driver, Services, Slice, Stopped};
use crate::mutator::Arrival;
use crate::sched::Step;

impl Services {
    /// Runs the action for blocked threads, until each has been tried or `should_stop`.
    fn advance_handshake(&self, driver: &dyn Driver, should_stop: impl Fn() -> bool) -> Step {
        let handshakes = &*self.handshakes;
        while !handshakes.is_over() {
            let mut has_worked = false;
            let exists = self.roots.runtime.visit_blocked(handshakes.cursor.fetch_add(1, Relaxed), &mut |it, roots| {
                // A thread that sleeps through a handshake may well sleep through the next pause, which can then leave
                // it alone.
                has_worked = it.catch_up_and(roots, || driver.rest(it));
                has_worked
            });
            if !exists {
                handshakes.cursor.store(0, Relaxed);
                return if handshakes.is_over() { Step::Done } else { Step::Waiting };
            }
            if has_worked && should_stop() {
                return Step::Worked;
            }
        }
        Step::Done
    }

    /// In a stop.
    pub(crate) fn finish_handshake(&self, driver: &dyn Driver) {
        while self.advance_handshake(driver, || false) != Step::Done {
            // A thread that has just woken is on its way to being stopped.
            std::thread::yield_now();
        }
    }
}

impl Stopped<'_> {
    /// Begins a handshake in which every thread takes part before it goes on. So an action that scans stacks sees them as
    /// they are now, though the pause does not wait for it.
    pub fn begin_handshake(&self, action: impl Fn(&Arrival) + Send + Sync + 'static) {
        self.services.finish_handshake(self.driver);
        self.services.handshakes.begin(Arc::new(action));
    }
}

impl Slice<'_> {
    /// Begins a handshake in which a running thread takes part at its next poll. The action must not wait for a thread.
    ///
    /// # Panics
    /// If the last is not over.
    pub fn begin_handshake(&self, action: impl Fn(&Arrival) + Send + Sync + 'static) {
        self.services.handshakes.begin(Arc::new(action));
        self.services.roots.runtime.request_polls();
    }

    /// Runs the action for threads that are blocked. It is [`Step::Waiting`] if only running ones are left. A pause first
    /// finishes any handshake that is not [`Step::Done`].
    pub fn advance_handshake(&self) -> Step {
        self.services.advance_handshake(self.driver, self.interruption())
    }
}
