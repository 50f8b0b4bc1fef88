//! Virtual threads that leave their carrier while they hold a monitor, wait to enter one, or wait on one.
//!
//! A lock names a carrier as its owner. So a virtual thread that unmounts gives its locks to [`UNMOUNTED`], and takes
//! them back on its next carrier. One that must wait joins the [monitor's queue](crate::thread::Monitors) with a ticket,
//! and unmounts. To wake it is to hand it to the library's *unblocker* thread, which schedules it; it then tries for the
//! lock before any frame is thawed, and unmounts again if it has lost.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use midden_gc::Lock;
use parking_lot::Mutex;

use super::Mount;
use super::chunk::{TAIL, fields};
use super::freeze::{Cause, Plan};
use crate::thread::{Activation, Entrant, Parker, Part, SECOND_LOOK, UNMOUNTED};
use crate::{Global, Handle, Object, Result, Thread, vm};

/// How the library is told why a virtual thread leaves its carrier.
pub trait Unmounting: Sync {
    /// It is about to unmount, until it may try for a monitor.
    fn block(&self, thread: &Thread, virtual_thread: Handle);
    /// It is about to unmount, in `Object.wait`.
    fn wait(&self, thread: &Thread, virtual_thread: Handle, timeout: Option<Duration>);
    /// It has been notified, and now waits to enter the monitor again.
    fn notify(&self, thread: &Thread, virtual_thread: Handle);
}

/// What a chunk remembers of its thread's wait, in one long.
#[derive(Clone, Copy)]
struct Ticket {
    number: i64,
    /// Those of the lock that `wait` gave up.
    reentries: u8,
    is_in_wait: bool,
    /// Whether that wait has ended by a timeout or an interrupt.
    has_given_up: bool,
}

impl Ticket {
    fn draw(reentries: u8, is_in_wait: bool) -> Self {
        static NEXT: AtomicI64 = AtomicI64::new(0);
        Self { number: NEXT.fetch_add(1, Relaxed), reentries, is_in_wait, has_given_up: false }
    }

    fn to_bits(self) -> i64 {
        self.number << 10
            | i64::from(self.reentries) << 2
            | i64::from(self.is_in_wait) << 1
            | i64::from(self.has_given_up)
    }

    fn from_bits(bits: i64) -> Self {
        Self {
            number: bits >> 10,
            reentries: (bits >> 2) as u8,
            is_in_wait: bits & 2 != 0,
            has_given_up: bits & 1 != 0,
        }
    }
}

/// The unmounted threads in one line of a queue, by their object's identity hash and their ticket.
#[derive(Default)]
pub(crate) struct Sleepers(BTreeMap<(i32, i64), Sleeper>);

struct Sleeper {
    virtual_thread: Global,
    object: Global,
}

impl Sleepers {
    /// The tickets and threads of those that sleep for `object`, earliest first.
    fn of<'a>(&'a self, asker: &'a Thread, object: Object<'a>) -> impl Iterator<Item = (i64, &'a Global)> {
        let hash = object.identity_hash();
        let alike = self.0.range((hash, 0)..(hash, i64::MAX));
        let own = alike.filter(move |(_, sleeper)| asker.object_in(sleeper.object.slot()) == Some(object));
        own.map(|(&(_, ticket), sleeper)| (ticket, &sleeper.virtual_thread))
    }

    /// Whether any sleeps for `object`, other than the one with this ticket.
    pub fn has_other(&self, asker: &Thread, object: Object<'_>, ticket: Option<i64>) -> bool {
        !self.0.is_empty() && self.of(asker, object).any(|(other, _)| Some(other) != ticket)
    }

    /// Adds the current virtual thread, unless it is there.
    pub fn join(&mut self, thread: &Thread, object: Object<'_>, ticket: i64) {
        self.0.entry((object.identity_hash(), ticket)).or_insert_with(|| Sleeper {
            virtual_thread: Global::new(thread, thread.virtual_thread()),
            object: Global::new(thread, object.handle()),
        });
    }

    pub fn leave(&mut self, object: Object<'_>, ticket: i64) -> bool {
        self.0.remove(&(object.identity_hash(), ticket)).is_some()
    }

    /// Moves the first that waits on `object` to the `entrants`. Says whether there was one.
    pub fn notify_first(&mut self, thread: &Thread, object: Object<'_>, entrants: &mut Self) -> bool {
        let Some((ticket, _)) = self.of(thread, object).next() else { return false };
        let key = (object.identity_hash(), ticket);
        let sleeper = self.0.remove(&key).expect("it has just been found");
        // `notifyAll` may come here for more threads than there can be handles.
        let scope = thread.open_scope();
        unmounting().notify(thread, sleeper.virtual_thread.handle(thread));
        thread.close_scope(scope);
        entrants.0.insert(key, sleeper);
        true
    }

    /// Has the first that waits to enter `object` try again.
    pub fn wake_first(&self, thread: &Thread, object: Object<'_>) {
        if let Some((_, virtual_thread)) = self.of(thread, object).next() {
            let scope = thread.open_scope();
            let woken = Global::new(thread, virtual_thread.handle(thread));
            thread.close_scope(scope);
            vm().monitors.unblocker.post(|work| work.woken.push(woken));
        }
    }
}

fn unmounting() -> &'static dyn Unmounting {
    vm().library.unmounting().expect("only such a library has threads that unmount at a monitor")
}

/// The work of the library's unblocker thread.
#[derive(Default)]
pub(crate) struct Unblocker(Mutex<Work>);

#[derive(Default)]
struct Work {
    woken: Vec<Global>,
    /// The objects at whose locks it must take a [second look](SECOND_LOOK), for entrants that cannot.
    doubted: Vec<Global>,
    /// Those of them that it has set a time for.
    next_look: Option<(Duration, Vec<Global>)>,
    /// Its own, while any new work should wake it.
    idle: Option<&'static Parker>,
    /// The same, while only a woken thread should.
    looking: Option<&'static Parker>,
}

impl Unblocker {
    fn post(&self, add: impl FnOnce(&mut Work)) {
        let mut work = self.0.lock();
        add(&mut work);
        let parker = if work.woken.is_empty() { work.idle.take() } else { work.idle.take().or(work.looking.take()) };
        drop(work);
        if let Some(parker) = parker {
            parker.wake();
        }
    }
}

impl Thread {
    fn virtual_thread(&self) -> Handle {
        self.current_thread().expect("a carrier has its thread")
    }

    /// Waits until there are virtual threads that should try for a monitor, and gives them. One may be there twice.
    pub fn await_unblocked(&mut self) -> Vec<Handle> {
        /// Each takes a handle.
        const MOST_AT_ONCE: usize = 1 << 16;
        // It is on the path of each hand-off by `wait` and `notify`. The next usually comes sooner than it could sleep and wake.
        let mut patience = Duration::from_micros(50);
        let (unblocker, parker) = (&vm().monitors.unblocker, self.parker);
        loop {
            let due = unblocker.0.lock().next_look.take_if(|(time, _)| *time <= vm().sched.now());
            for object in due.into_iter().flat_map(|(_, objects)| objects) {
                let object = self.object_in(object.slot()).expect("a global is never null");
                if matches!(object.raw().mark().lock(), Lock { owner: 0, has_entrants: true, .. }) {
                    self.wake_entrant(object);
                }
            }
            let mut work = unblocker.0.lock();
            if work.next_look.is_none() && !work.doubted.is_empty() {
                work.next_look = Some((vm().sched.now() + SECOND_LOOK, std::mem::take(&mut work.doubted)));
            }
            if !work.woken.is_empty() {
                let count = work.woken.len().min(MOST_AT_ONCE);
                return work.woken.drain(..count).map(|woken| woken.handle(self)).collect();
            }
            let deadline = work.next_look.as_ref().map(|(time, _)| *time);
            (work.idle, work.looking) = if deadline.is_some() { (None, Some(parker)) } else { (Some(parker), None) };
            drop(work);
            self.outside_heap(|| {
                parker.spin(std::mem::take(&mut patience));
                parker.sleep(deadline);
            });
        }
    }

    /// The `count` objects whose monitors the continuation holds, unless it cannot take them all along: one may have been
    /// entered by JNI, or more often than its mark can count.
    pub(super) fn find_held_monitors(&self, mount: &Mount, count: usize) -> Option<Vec<Handle>> {
        let running = self.activations(Part::Current).take_while(|it| !matches!(it, Activation::Frozen(..)));
        let mut held: Vec<Handle> = running.flat_map(|activation| activation.locks(self)).collect();
        // Those of the frames that are still frozen are among the ones that it last took along.
        if let Some(earlier) = TAIL.get(self, mount.continuation).and_then(|chunk| fields::HELD.get(self, chunk)) {
            held.extend((0..earlier.length(self)).filter_map(|index| earlier.element(self, index)));
        }
        held.retain(|object| {
            self.holds_lock(object.get(self)) && object.get(self).raw().mark().lock().reentries < u8::MAX
        });
        held.sort_by_key(|object| object.get(self).raw().bits());
        held.dedup_by(|object, previous| object.is_same(self, *previous));
        (held.len() == count && self.foreign_monitors.borrow().is_empty()).then_some(held)
    }

    /// `held` may have one that `wait` has since given up.
    pub(super) fn take_monitors_along(&self, chunk: Handle, held: Option<Handle>) {
        if held.is_some() || fields::HELD.follow(chunk.get(self)).is_some() {
            fields::HELD.set(self, chunk, held);
        }
        let Some(held) = held.map(|held| held.get(self)) else { return };
        for index in 0..held.length() {
            match held.element(index) {
                Some(object) if self.holds_lock(object) => {
                    object.change_lock(|lock| Lock { owner: UNMOUNTED, ..lock });
                    self.count_monitor(-1);
                }
                _ => held.set_element(index, None),
            }
        }
    }

    /// Before a continuation goes on: enters the monitor that it has waited for, and takes back those that it held. Gives
    /// the outcome of the call that it stopped in, or `None` if it must unmount again.
    pub(super) fn regain_monitors(&mut self, chunk: Handle) -> Option<Result<u64>> {
        let mut has_given_up = false;
        if let Some(object) = fields::AWAITED.get(self, chunk) {
            let mut ticket = Ticket::from_bits(fields::TICKET.get(self, chunk));
            if ticket.is_in_wait {
                let object = object.get(self);
                ticket.has_given_up |= vm().monitors.queue_of(object).unmounted_waiters.leave(object, ticket.number);
            }
            if !self.take_or_sleep(object, chunk, ticket) {
                return None;
            }
            fields::AWAITED.set(self, chunk, None);
            has_given_up = ticket.has_given_up;
        }
        if let Some(held) = fields::HELD.follow(chunk.get(self)) {
            for object in (0..held.length()).filter_map(|index| held.element(index)) {
                object.change_lock(|lock| Lock { owner: self.parker.id, ..lock });
                self.count_monitor(1);
            }
        }
        // A thread that was notified returns normally even if it is interrupted, so that no notification is lost.
        Some(if has_given_up { self.check_interrupt(None).map(|()| 0) } else { Ok(0) })
    }

    /// Takes the lock and says so, or else leaves the virtual thread among its entrants, ready to unmount.
    fn take_or_sleep(&self, object: Handle, chunk: Handle, ticket: Ticket) -> bool {
        let before = self.take_or_flag(object.get(self), Entrant::Unmounted(ticket.number), ticket.reentries);
        if before.owner == 0 {
            return true;
        }
        if !before.has_entrants {
            let doubted = Global::new(self, object);
            vm().monitors.unblocker.post(|work| work.doubted.push(doubted));
        }
        fields::AWAITED.set(self, chunk, Some(object));
        fields::TICKET.set(self, chunk, ticket.to_bits());
        unmounting().block(self, self.virtual_thread());
        false
    }

    /// `None` unless a virtual thread is running, and can unmount at a monitor.
    fn plan_unmount(&mut self) -> Option<Plan> {
        if !self.mounts().next()?.is_virtual || vm().library.unmounting().is_none() || self.check_exception().is_err() {
            return None;
        }
        // With no room for its frames, it waits on its carrier.
        self.plan_freeze(Cause::Monitor).map_err(|thrown| self.catch(thrown)).ok()?.ok()
    }

    /// For a `monitorenter` that has found the lock held. Unless the thread cannot unmount, it enters the monitor, perhaps
    /// on another carrier, and this does not return there.
    pub(crate) fn enter_monitor_unmounted(&mut self, object: Handle) -> bool {
        let Some(plan) = self.plan_unmount() else { return false };
        if !self.take_or_sleep(object, plan.chunk, Ticket::draw(0, false)) {
            self.freeze(plan);
        }
        true
    }

    /// The same for `Object.wait`, by the monitor's owner. It returns only if the thread cannot unmount.
    pub(crate) fn wait_unmounted(&mut self, object: Handle, timeout: Option<Duration>) {
        let Some(plan) = self.plan_unmount() else { return };
        let ticket = Ticket::draw(object.get(self).raw().mark().lock().reentries, true);
        fields::AWAITED.set(self, plan.chunk, Some(object));
        fields::TICKET.set(self, plan.chunk, ticket.to_bits());
        // While the monitor is still ours, so that its next owner finds us waiting.
        unmounting().wait(self, self.virtual_thread(), timeout);
        self.release_to_wait(object.get(self), |queue| {
            queue.unmounted_waiters.join(self, object.get(self), ticket.number);
        });
        self.freeze(plan)
    }
}
