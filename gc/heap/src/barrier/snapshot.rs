//! A card mark after each write, and during a marking, Yuasa's (1990) deletion barrier before it.
//!
//! # Invariant
//! - D1. During a marking, each reference that is overwritten, or read through a weak one, is logged. So all that was
//!   reachable when it began is marked, however the program changes the graph.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Access, Barrier, Bulk, CardTable, Emitter, Needless, Operator, ThreadState, Width, thread_log};
use crate::ObjectRef;
use crate::memory::LiveMap;
use crate::object::SLOT_BYTES;
use crate::world::Stopped;

/// The word of a thread's state that is 1 during a marking.
const IS_MARKING: usize = 0;
/// A thread hands its log over when it is so long.
const BATCH: usize = 512;

/// Keeps D1, and marks cards.
pub(crate) struct SnapshotBarrier {
    cards: Arc<CardTable>,
    shared: Mutex<Shared>,
}

#[derive(Default)]
struct Shared {
    /// Those of the marking in progress.
    marks: Option<Arc<LiveMap>>,
    /// Objects that were white when they were handed over. So they are old, and stay where they are.
    grey: Vec<ObjectRef>,
}

impl SnapshotBarrier {
    /// One with no marking in progress.
    pub(crate) fn new(cards: Arc<CardTable>) -> SnapshotBarrier {
        SnapshotBarrier { cards, shared: Mutex::default() }
    }

    /// Starts logging for the marking that has these marks; or with none, stops and forgets.
    pub(crate) fn switch(&self, world: &Stopped, marks: Option<Arc<LiveMap>>) {
        world.each_mutator(|mutator| {
            mutator.barrier_state()[IS_MARKING].set(usize::from(marks.is_some()));
            thread_log::take(mutator.barrier_state());
        });
        *self.shared.lock() = Shared { marks, grey: Vec::new() };
    }

    /// Hands over every thread's log, which may have young objects that are about to move.
    pub(crate) fn flush(&self, world: &Stopped) {
        world.each_mutator(|mutator| self.hand_over(mutator.barrier_state()));
    }

    /// Runs `work` on what has been handed over.
    pub(crate) fn with_grey<R>(&self, work: impl FnOnce(&mut Vec<ObjectRef>) -> R) -> R {
        work(&mut self.shared.lock().grey)
    }

    fn hand_over(&self, thread: &ThreadState) {
        let (mut log, marks) = (thread_log::take(thread), self.shared.lock().marks.clone());
        log.retain(|object| marks.as_ref().is_some_and(|marks| !marks.is_live(object.address())));
        self.shared.lock().grey.append(&mut log);
    }

    #[inline(always)]
    fn while_marking<E: Emitter>(emit: &mut E, then: impl FnOnce(&mut E)) {
        let state = emit.thread_state();
        const { assert!(IS_MARKING == 0, "the word is at the start of the state") };
        let is_marking = emit.load(Width::U64, state);
        emit.when(is_marking, then);
    }

    #[inline(always)]
    fn log<E: Emitter>(emit: &mut E, object: E::Word) {
        emit.when(object, |emit| _ = emit.slow_path([object; 2]));
    }
}

impl Barrier for SnapshotBarrier {
    /// A fresh holder is young, and was not there when the marking began.
    const NEEDLESS: Needless = CardTable::NEEDLESS.and_before_fresh();

    #[inline(always)]
    fn before_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {
        Self::while_marking(emit, |emit| {
            let old = emit.load_reference(write.slot);
            Self::log(emit, old);
        });
    }

    #[inline(always)]
    fn after_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {
        self.cards.after_write(emit, write);
    }

    #[inline(always)]
    fn before_copy<E: Emitter>(&self, emit: &mut E, copy: Bulk<E::Word>) {
        Self::while_marking(emit, |emit| {
            let end = emit.apply(Operator::Add, copy.to, copy.bytes);
            emit.repeat(copy.to, end, SLOT_BYTES, |emit, slot| {
                let old = emit.load_reference(slot);
                Self::log(emit, old);
            });
        });
    }

    #[inline(always)]
    fn after_copy<E: Emitter>(&self, emit: &mut E, copy: Bulk<E::Word>) {
        self.cards.after_copy(emit, copy);
    }

    #[inline(always)]
    fn after_weak_read<E: Emitter>(&self, emit: &mut E, _: E::Word, value: E::Word) -> E::Word {
        Self::while_marking(emit, |emit| Self::log(emit, value));
        value
    }

    fn slow_path(&self, thread: &ThreadState, [object, _]: [usize; 2]) -> usize {
        if thread_log::push(thread, object) >= BATCH {
            self.hand_over(thread);
        }
        0
    }

    fn attach(&self, thread: &ThreadState) {
        thread[IS_MARKING].set(usize::from(self.shared.lock().marks.is_some()));
    }

    fn detach(&self, thread: &ThreadState) {
        self.hand_over(thread);
    }
}
