//! A card mark after each write, and during a marking, Yuasa's (1990) snapshot-at-the-beginning (SATB) barrier
//! before it.
//!
//! # Invariant
//! - D1. During a marking, each reference that is overwritten, or read through a weak one, is logged. So all that was
//!   reachable when it began is marked, however the program changes the graph.

use std::sync::Arc;

use midden_gc::barrier::{
    Access, Barrier, Bulk, CardTable, Emitter, Needless, Operator, Read, ReadStrength, ThreadLog, ThreadState,
};
use midden_gc::collector::{Setup, Stopped};
use midden_gc::space::LiveMap;
use midden_gc::{ObjectRef, SLOT_BYTES};
use parking_lot::Mutex;

/// The word of a thread's state that is 1 during a marking.
const IS_MARKING: usize = 0;
/// A thread hands its log over when it is so long.
const BATCH: usize = 512;

/// Keeps D1, and marks cards.
pub(super) struct SatbBarrier {
    cards: Arc<CardTable>,
    /// Those of the marking in progress.
    marks: Mutex<Option<Arc<LiveMap>>>,
    /// What it has published was white then. So it is old, and stays where it is.
    log: ThreadLog,
}

impl SatbBarrier {
    /// One with no marking in progress.
    pub(super) fn new(setup: &Setup, cards: Arc<CardTable>) -> SatbBarrier {
        SatbBarrier { cards, marks: Mutex::default(), log: ThreadLog::new(setup) }
    }

    /// Starts logging for the marking that has these marks; or with none, stops and forgets.
    pub(super) fn switch(&self, world: &Stopped, marks: Option<Arc<LiveMap>>) {
        world.each_thread(|thread| thread.words[IS_MARKING].set(usize::from(marks.is_some())));
        self.log.drain(world);
        *self.marks.lock() = marks;
    }

    /// Hands over every thread's log, which may have young objects that are about to move.
    pub(super) fn flush(&self, world: &Stopped) {
        world.each_thread(|thread| self.hand_over(thread));
    }

    /// Takes what has been handed over.
    pub(super) fn take_grey(&self) -> Vec<ObjectRef> {
        self.log.take_published()
    }

    /// For a check: the same, but it keeps them.
    pub(super) fn grey(&self) -> Vec<ObjectRef> {
        let grey = self.take_grey();
        self.log.publish(grey.clone());
        grey
    }

    fn hand_over(&self, thread: &ThreadState) {
        let mut logged = self.log.take(thread);
        let Some(marks) = self.marks.lock().clone() else { return };
        logged.retain(|object| !marks.is_live(object.address()));
        self.log.publish(logged);
    }

    #[inline(always)]
    fn while_marking<E: Emitter>(emit: &mut E, then: impl FnOnce(&mut E)) {
        let is_marking = emit.thread_word(IS_MARKING);
        emit.when(is_marking, then);
    }

    #[inline(always)]
    fn log_unless_null<E: Emitter>(emit: &mut E, object: E::Word) {
        emit.when(object, |emit| emit.log(object));
    }
}

impl Barrier for SatbBarrier {
    /// A fresh holder is young, and was not there when the marking began.
    const NEEDLESS: Needless = CardTable::NEEDLESS.and_before_fresh();

    #[inline(always)]
    fn before_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {
        Self::while_marking(emit, |emit| {
            let old = emit.load_reference(write.slot);
            Self::log_unless_null(emit, old);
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
                Self::log_unless_null(emit, old);
            });
        });
    }

    #[inline(always)]
    fn after_copy<E: Emitter>(&self, emit: &mut E, copy: Bulk<E::Word>) {
        self.cards.after_copy(emit, copy);
    }

    #[inline(always)]
    fn after_read<E: Emitter>(&self, emit: &mut E, read: Read<E::Word>) -> E::Word {
        if read.strength == ReadStrength::Weak {
            Self::while_marking(emit, |emit| Self::log_unless_null(emit, read.value));
        }
        read.value
    }

    fn log(&self, thread: &ThreadState, object: ObjectRef) {
        if self.log.push(thread, object) >= BATCH {
            self.hand_over(thread);
        }
    }

    fn attach(&self, thread: &ThreadState) {
        thread.words[IS_MARKING].set(usize::from(self.marks.lock().is_some()));
    }

    fn detach(&self, thread: &ThreadState) {
        self.hand_over(thread);
    }
}
