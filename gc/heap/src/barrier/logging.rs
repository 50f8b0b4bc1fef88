//! A barrier that logs each old object at the first write to it, by a bit in its header (Blackburn and Hosking, 2004).
//!
//! A write to a young object, or to one that has been logged, costs a test of a byte in the object itself. A large
//! array has its cards dirtied as well, so that one write does not cost a scan of all of it.
//!
//! # Invariant (the verifier's V4)
//! - W1. An old object that refers to a young one is in a log; and if it is carded, the slot's card is dirty.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Access, Barrier, Bulk, CardTable, Emitter, Needless, Operator, ThreadState, Width, thread_log};
use crate::memory::{Address, Bytes, Extent, SideTable};
use crate::world::Stopped;
use crate::{Mark, ObjectRef, Slot};

/// An object of this size is carded.
const LARGE: Bytes = Bytes::kib(4);

/// Keeps W1. It uses the bits of the mark word that otherwise hold an age.
#[derive(Debug)]
pub(crate) struct LoggingBarrier {
    cards: Arc<CardTable>,
    /// The logs of threads that have exited.
    orphans: Mutex<Vec<ObjectRef>>,
}

impl LoggingBarrier {
    /// One with nothing logged.
    pub(crate) fn new(cards: Arc<CardTable>) -> LoggingBarrier {
        LoggingBarrier { cards, orphans: Mutex::default() }
    }

    /// Whether a young collection would read this slot of an old object.
    pub(crate) fn remembers(&self, holder: ObjectRef, slot: Slot) -> bool {
        let bits = holder.mark().bits();
        bits & Mark::UNLOGGED == 0 && (bits & Mark::CARDED == 0 || self.cards.is_dirty(slot))
    }

    /// The mark of an old object of this size, whose next write is to be logged.
    #[inline(always)]
    pub(crate) fn armed(mark: Mark, size: Bytes) -> Mark {
        Mark::from_bits(mark.bits() | Mark::UNLOGGED | if size >= LARGE { Mark::CARDED } else { 0 })
    }

    /// Empties all logs, and returns what was in them.
    pub(crate) fn take_logged(&self, world: &Stopped) -> Vec<ObjectRef> {
        let mut logged = std::mem::take(&mut *self.orphans.lock());
        world.each_mutator(|mutator| logged.append(&mut thread_log::take(mutator.barrier_state())));
        logged
    }

    /// Arms a logged object again, and visits the slots that may have been written. Returns how many cards it read.
    ///
    /// An object is logged once, and nothing is traced until all are read, so no other worker accesses its mark.
    #[inline(always)]
    pub(crate) fn rescan(&self, object: ObjectRef, mut visit: impl FnMut(Slot)) -> u64 {
        let (mark, extent) = (object.mark_in_pause(), Extent::at(object.address(), object.size()));
        object.set_mark_in_pause(Self::armed(mark, extent.size()));
        if mark.bits() & Mark::CARDED == 0 {
            object.each_slot(visit);
            return 0;
        }
        // The cards at its ends may be a neighbour's too, so they are read and never cleaned.
        let card = SideTable::CARD.get();
        let start = Address::new(extent.start.get().next_multiple_of(card));
        let own = Extent { start, end: Address::new(extent.end.get() / card * card) };
        let mut read = |part: Extent| object.shape().each_slot_within(object, part, &mut visit);
        read(Extent { end: own.start, ..extent });
        read(Extent { start: own.end, ..extent });
        2 + self.cards.take_remembered(own, read)
    }

    /// Runs `dirty` and then logs the holder, as its header asks.
    #[inline(always)]
    fn note<E: Emitter>(&self, emit: &mut E, holder: E::Word, dirty: impl FnOnce(&mut E)) {
        let header = emit.load(Width::U8, holder);
        let is_watched = emit.apply_constant(Operator::And, header, (Mark::UNLOGGED | Mark::CARDED) as usize);
        emit.when(is_watched, |emit| {
            dirty(emit);
            let is_unlogged = emit.apply_constant(Operator::And, header, Mark::UNLOGGED as usize);
            emit.when(is_unlogged, |emit| _ = emit.slow_path([holder; 2]));
        });
    }
}

impl Barrier for LoggingBarrier {
    /// W1 is about old objects that refer to others, and every object is born young.
    const NEEDLESS: Needless = Needless::NONE.and_null_value().and_fresh_holder();

    #[inline(always)]
    fn after_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {
        self.note(emit, write.holder, |emit| self.cards.after_write(emit, write));
    }

    #[inline(always)]
    fn after_copy<E: Emitter>(&self, emit: &mut E, copy: Bulk<E::Word>) {
        self.note(emit, copy.holder, |emit| self.cards.after_copy(emit, copy));
    }

    fn slow_path(&self, thread: &ThreadState, [holder, _]: [usize; 2]) -> usize {
        // SAFETY: `note` passes the holder of a write.
        let word = unsafe { ObjectRef::at(Address::new(holder)) }.mark_word();
        // Another thread may be locking the object, or logging it.
        if word.fetch_and(!Mark::UNLOGGED, std::sync::atomic::Ordering::Relaxed) & Mark::UNLOGGED != 0 {
            thread_log::push(thread, holder);
        }
        0
    }

    fn detach(&self, thread: &ThreadState) {
        self.orphans.lock().append(&mut thread_log::take(thread));
    }
}
