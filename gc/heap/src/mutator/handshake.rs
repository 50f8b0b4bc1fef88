//! Handshakes: an action that is run once for each thread, by the thread when it next polls or wakes, or by the collector
//! while the thread is blocked.
//!
//! # Invariants
//! - H1. An epoch begins only when no thread is behind.
//! - H2. A thread's mutator and roots are used by that thread while it runs, by a stop, or by whoever has
//!   [claimed](protocols::catch_up) the thread. The collector claims only one that is blocked and behind, and such a
//!   thread [catches up](Mutator::catch_up) before it goes on.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::Mutex;

use super::Mutator;
use crate::emit::ThreadState;
use crate::sched::protocols;
use crate::{Shape, Slot};

/// Something that the VM keeps alive.
#[derive(Clone, Copy, Debug)]
pub enum Root {
    /// The object in this slot, which is updated if it moves.
    Slot(Slot),
    /// This shape's anchor, because code of its class is running.
    Shape(Shape),
}

/// A function that visits each root of one thread.
pub type ThreadRoots<'a> = &'a dyn Fn(&mut dyn FnMut(Root));

/// A thread at a handshake. It does nothing until the action returns.
pub struct Arrival<'a> {
    /// Its part of the barrier, which has just been [synchronised](crate::barrier::Barrier::synchronize).
    pub state: &'a ThreadState,
    roots: ThreadRoots<'a>,
}

impl Arrival<'_> {
    /// Visits its roots, and the anchors of the shapes whose code it is running.
    pub fn each_root(&self, mut visit: impl FnMut(Slot)) {
        (self.roots)(&mut |root| match root {
            Root::Slot(slot) => visit(slot),
            Root::Shape(shape) => {
                if let Some(anchor) = shape.anchor() {
                    visit(anchor);
                }
            }
        });
    }
}

pub(crate) type Action = Arc<dyn Fn(&Arrival) + Send + Sync>;

/// The handshakes of one heap.
#[derive(Default)]
pub(crate) struct Handshakes {
    /// How many have begun.
    epoch: AtomicU64,
    /// How many threads have yet to take part in the last.
    behind: AtomicUsize,
    /// The next thread for the collector to try.
    pub(crate) cursor: AtomicUsize,
    /// The number of mutators, and the last action.
    state: Mutex<(usize, Option<Action>)>,
}

impl Handshakes {
    pub(crate) fn begin(&self, action: Action) {
        let (attached, current) = &mut *self.state.lock();
        assert!(self.is_over(), "a handshake begins only when the last is over");
        *current = Some(action);
        self.cursor.store(0, SeqCst);
        self.behind.store(*attached, SeqCst);
        self.epoch.fetch_add(1, SeqCst);
    }

    pub(crate) fn is_over(&self) -> bool {
        self.behind.load(SeqCst) == 0
    }

    /// Counts a new thread in, with no handshake beginning during `set_up`. Returns its epoch.
    pub(super) fn join(&self, set_up: impl FnOnce()) -> u64 {
        let (attached, _) = &mut *self.state.lock();
        *attached += 1;
        set_up();
        self.epoch.load(SeqCst)
    }

    /// Counts out a thread that has reached this epoch.
    pub(super) fn leave(&self, reached: u64) {
        let (attached, _) = &mut *self.state.lock();
        *attached -= 1;
        if reached < self.epoch.load(SeqCst) {
            self.behind.fetch_sub(1, SeqCst);
        }
    }
}

impl Mutator {
    /// Takes part in the last handshake, unless that has been done. A thread calls this before it goes on after a stop,
    /// and when it has been [asked to poll](crate::Runtime::request_polls).
    #[inline]
    pub fn catch_up(&self, roots: ThreadRoots) {
        self.catch_up_and(roots, || {});
    }

    /// The same, with more to do while the thread is claimed. Says whether it was behind.
    #[inline]
    pub(crate) fn catch_up_and(&self, roots: ThreadRoots, more: impl FnOnce()) -> bool {
        let handshakes = &*self.handshakes;
        let was_behind = protocols::catch_up(&self.epoch, handshakes.epoch.load(SeqCst), || {
            let action = handshakes.state.lock().1.clone().expect("an epoch has an action");
            self.synchronize();
            action(&Arrival { state: &self.state, roots });
            more();
        });
        if was_behind {
            handshakes.behind.fetch_sub(1, SeqCst);
        }
        was_behind
    }

    pub(crate) fn synchronize(&self) {
        self.hooks.slow_paths().synchronize(&self.state);
    }
}
