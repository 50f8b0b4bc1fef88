//! Monitors: thin locks in the mark word (Bacon et al., PLDI 1998), inflated while there is contention or a waiter.
//!
//! # Invariants
//! - MON1. A mark word names a monitor only while that monitor serves its object, and it starts or stops naming it
//!   only under the monitor's mutex. So a thread that locks the mutex and still finds the name has the right one.
//! - MON2. A monitor that is owned or waited on stays inflated; the last owner of any other deflates it. So the collector
//!   knows nothing of monitors, and an object that dies leaves none behind.
//! - MON3. When a monitor is free and has entrants, the first of them has been woken.
//! - MON4. A deflated monitor keeps its entrants, and is then *detached*: the one that wakes attaches it again. Until then
//!   running threads take the lock thin, which is what makes a contended lock fast.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use midden_gc::Lock;
use parking_lot::{Mutex, MutexGuard, RwLock};

use super::{Parker, Thread, ThreadState, ThreadStatus, root_slot};
use crate::{Handle, Object, Result, errors, known, vm};

/// How often a thread looks again at another's thin lock before inflating it. It waits twice as long each time, since
/// each look takes the lock's cache line from its owner.
const SPINS: u32 = 7;

#[derive(Default)]
pub(crate) struct Monitors {
    all: RwLock<Vec<&'static Mutex<Monitor>>>,
    unused: Mutex<Vec<u32>>,
}

#[derive(Default)]
struct Monitor {
    index: u32,
    /// The owner's id, or 0.
    owner: u32,
    depth: u32,
    is_detached: bool,
    entrants: VecDeque<&'static Parker>,
    waiters: VecDeque<&'static Parker>,
}

type Guard = MutexGuard<'static, Monitor>;

impl Monitors {
    fn lock(&self, index: u32) -> Guard {
        let monitor = self.all.read()[index as usize];
        monitor.lock()
    }

    fn lock_unused(&self) -> Guard {
        let unused = self.unused.lock().pop();
        self.lock(unused.unwrap_or_else(|| {
            let mut all = self.all.write();
            let index = all.len() as u32;
            assert!(index <= Lock::MAX_MONITOR, "too many monitors are in use");
            all.push(Box::leak(Box::new(Mutex::new(Monitor { index, ..Monitor::default() }))));
            index
        }))
    }

    /// The object's monitor, inflating its lock if need be.
    fn of(&self, object: Object<'_>) -> Guard {
        loop {
            if let Lock::Inflated { monitor: index } = object.raw().mark().lock() {
                let monitor = self.lock(index);
                if object.raw().mark().lock() == (Lock::Inflated { monitor: index }) {
                    return monitor;
                }
                continue;
            }
            let mut monitor = self.lock_unused();
            if monitor.attach(object) {
                return monitor;
            }
            self.unused.lock().push(monitor.index);
        }
    }

    /// Frees the monitor, and deflates it unless it is waited on (MON2).
    fn release(&self, mut monitor: Guard, object: Object<'_>) {
        (monitor.owner, monitor.depth) = (0, 0);
        if monitor.waiters.is_empty() {
            let mut mark = object.raw().mark();
            while let Err(changed) = object.raw().compare_exchange_mark(mark, mark.with_lock(Lock::Free)) {
                mark = changed;
            }
            monitor.is_detached = true;
        }
        self.pass_on(monitor);
    }

    /// MON3.
    fn pass_on(&self, monitor: Guard) {
        if let Some(&next) = monitor.entrants.front() {
            drop(monitor);
            next.wake();
        } else if monitor.is_detached {
            self.unused.lock().push(monitor.index);
        }
    }

    /// The monitor of the object, with `parker` among its entrants, as it was among those of the one at `index` (MON4).
    fn rejoin(&self, index: u32, object: Object<'_>, parker: &'static Parker) -> Guard {
        let mut monitor = self.lock(index);
        if !monitor.is_detached || monitor.attach(object) {
            return monitor;
        }
        remove(&mut monitor.entrants, parker);
        self.pass_on(monitor);
        let mut other = self.of(object);
        other.entrants.push_back(parker);
        other
    }
}

impl Monitor {
    /// Takes over the object's thin lock. Returns whether it could: another monitor may have done so.
    fn attach(&mut self, object: Object<'_>) -> bool {
        loop {
            let mark = object.raw().mark();
            let (owner, depth) = match mark.lock() {
                Lock::Free => (0, 0),
                Lock::Thin { owner, depth } => (owner, depth),
                Lock::Inflated { .. } => return false,
            };
            let inflated = mark.with_lock(Lock::Inflated { monitor: self.index });
            if object.raw().compare_exchange_mark(mark, inflated).is_ok() {
                (self.owner, self.depth, self.is_detached) = (owner, depth, false);
                return true;
            }
        }
    }
}

fn remove(queue: &mut VecDeque<&'static Parker>, parker: &Parker) {
    if let Some(position) = queue.iter().position(|queued| queued.id == parker.id) {
        queue.remove(position);
    }
}

impl Object<'_> {
    /// The id of the thread that owns its monitor, or 0.
    fn lock_owner(self) -> u32 {
        loop {
            match self.raw().mark().lock() {
                Lock::Free => return 0,
                Lock::Thin { owner, .. } => return owner,
                inflated @ Lock::Inflated { monitor } => {
                    let monitor = vm().monitors.lock(monitor);
                    if self.raw().mark().lock() == inflated {
                        return monitor.owner;
                    }
                }
            }
        }
    }
}

impl ThreadState {
    /// Whether this thread owns the object's monitor.
    pub fn holds_lock(&self, object: Object<'_>) -> bool {
        object.lock_owner() == self.parker.id
    }
}

impl Thread {
    /// Enters the monitor if one compare-and-swap can do it.
    #[inline]
    pub(crate) fn try_enter_thin(&self, object: Object<'_>) -> bool {
        let (mark, owner) = (object.raw().mark(), self.parker.id);
        let depth = match mark.lock() {
            Lock::Free => 1,
            Lock::Thin { owner: holder, depth } if holder == owner && depth < Lock::MAX_DEPTH => depth + 1,
            _ => return false,
        };
        object.raw().compare_exchange_mark(mark, mark.with_lock(Lock::Thin { owner, depth })).is_ok()
    }

    /// Leaves the monitor if one compare-and-swap can do it.
    #[inline]
    pub(crate) fn try_exit_thin(&self, object: Object<'_>) -> bool {
        let mark = object.raw().mark();
        let lock = match mark.lock() {
            Lock::Thin { owner, depth: 1 } if owner == self.parker.id => Lock::Free,
            Lock::Thin { owner, depth } if owner == self.parker.id => Lock::Thin { owner, depth: depth - 1 },
            _ => return false,
        };
        object.raw().compare_exchange_mark(mark, mark.with_lock(lock)).is_ok()
    }

    /// `monitorenter`.
    pub fn enter_monitor(&mut self, object: Handle) {
        for spin in 0..SPINS {
            if self.try_enter_thin(object.get(self)) {
                return;
            }
            if matches!(object.get(self).raw().mark().lock(), Lock::Inflated { .. }) {
                break;
            }
            for _ in 0..2 << spin {
                std::hint::spin_loop();
            }
        }
        let mut monitor = vm().monitors.of(object.get(self));
        if monitor.owner == 0 || monitor.owner == self.parker.id {
            (monitor.owner, monitor.depth) = (self.parker.id, monitor.depth + 1);
        } else {
            monitor.entrants.push_back(self.parker);
            let index = monitor.index;
            drop(monitor);
            self.blocked_on(object, ThreadStatus::Blocked, |thread| thread.take_turn(object, index, 1));
        }
    }

    /// Waits among a monitor's entrants until it is free, and takes it.
    fn take_turn(&mut self, object: Handle, mut index: u32, depth: u32) {
        self.wait_until(None, |thread| {
            let mut monitor = vm().monitors.rejoin(index, object.get(thread), thread.parker);
            index = monitor.index;
            let is_free = monitor.owner == 0;
            if is_free {
                (monitor.owner, monitor.depth) = (thread.parker.id, depth);
                remove(&mut monitor.entrants, thread.parker);
            }
            is_free
        });
    }

    fn blocked_on(&mut self, object: Handle, status: ThreadStatus, wait: impl FnOnce(&mut Self)) {
        root_slot(&self.blocker).store(Some(object.get(self).raw()));
        self.with_status(status, wait);
        root_slot(&self.blocker).store(None);
    }

    /// The monitor of an object that this thread must own.
    fn owned_monitor(&mut self, object: Handle) -> Result<Guard> {
        self.check_owner(object)?;
        Ok(vm().monitors.of(object.get(self)))
    }

    fn check_owner(&mut self, object: Handle) -> Result<()> {
        if self.holds_lock(object.get(self)) {
            Ok(())
        } else {
            Err(self.throw(errors::ILLEGAL_MONITOR_STATE, "current thread is not owner"))
        }
    }

    /// `monitorexit`.
    pub fn exit_monitor(&mut self, object: Handle) -> Result<()> {
        if !self.try_exit_thin(object.get(self)) {
            let mut monitor = self.owned_monitor(object)?;
            monitor.depth -= 1;
            if monitor.depth == 0 {
                vm().monitors.release(monitor, object.get(self));
            }
        }
        Ok(())
    }

    /// Runs `body` inside the object's monitor.
    pub fn synchronized<T>(&mut self, object: Handle, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.enter_monitor(object);
        let result = body(self);
        self.exit_monitor(object).and(result)
    }

    /// `Object.wait`.
    pub fn wait(&mut self, object: Handle, timeout: Option<Duration>) -> Result<()> {
        self.check_owner(object)?;
        self.check_interrupt(None)?;
        let parker = self.parker;
        let mut monitor = self.owned_monitor(object)?;
        let (index, depth) = (monitor.index, monitor.depth);
        parker.notified.store(false, SeqCst);
        monitor.waiters.push_back(parker);
        let status = if timeout.is_some() { ThreadStatus::TimedWaiting } else { ThreadStatus::Waiting };
        // While the monitor is still ours, so that its next owner finds us waiting.
        self.set_status(status);
        vm().monitors.release(monitor, object.get(self));

        let deadline = timeout.and_then(|time| vm().sched.now().checked_add(time));
        root_slot(&self.blocker).store(Some(object.get(self).raw()));
        self.wait_until(deadline, |thread| parker.notified.load(SeqCst) || thread.is_interrupted());
        let mut monitor = vm().monitors.lock(index);
        let notified = parker.notified.load(SeqCst);
        if !notified {
            remove(&mut monitor.waiters, parker);
            monitor.entrants.push_back(parker);
        }
        drop(monitor);
        self.blocked_on(object, ThreadStatus::Blocked, |thread| thread.take_turn(object, index, depth));
        // A thread that was notified returns normally even if it is interrupted, so that no notification is lost.
        if notified { Ok(()) } else { self.check_interrupt(None) }
    }

    /// `Object.notify` for a `count` of 1, `notifyAll` for `usize::MAX`.
    pub fn notify(&mut self, object: Handle, count: usize) -> Result<()> {
        if matches!(object.get(self).raw().mark().lock(), Lock::Thin { owner, .. } if owner == self.parker.id) {
            return Ok(());
        }
        let mut monitor = self.owned_monitor(object)?;
        for _ in 0..count.min(monitor.waiters.len()) {
            let waiter = monitor.waiters.pop_front().expect("the count is at most the length");
            waiter.notified.store(true, SeqCst);
            // It could only block again if woken now, so it sleeps on until its turn (MON3), but shows as blocked.
            monitor.entrants.push_back(waiter);
            if let Some(java_thread) = waiter.java_thread(self) {
                java_thread.write_field(known::thread::STATUS.field(), ThreadStatus::Blocked as i32);
            }
        }
        Ok(())
    }
}
