//! The table of new addresses, and the updating and moving of objects by it.

use std::sync::atomic::Ordering::Relaxed;

use crate::memory::{Address, Bytes, CardArray, Extent, LiveMap};
use crate::space::{OldGeneration, Tenured};
use crate::trace::mark::Reach;
use crate::{ObjectRef, Slot};

/// Objects move about this many bytes at a time, while they are still in the cache from being updated.
const BATCH: Bytes = Bytes::kib(8);

/// The live objects of `source` go, end to end, to `target`.
#[derive(Clone, Copy)]
pub(super) struct Slide {
    pub(super) source: Extent,
    pub(super) target: Address,
}

/// Every live object's new address. Nothing changes it once it is worked out, so workers can share it.
pub(super) struct Relocation<'a> {
    pub(super) old: &'a Tenured,
    pub(super) live: LiveMap,
    reach: Reach,
    /// The bottom of the old generation, where nothing moves.
    pub(super) dense_prefix: Extent,
    /// For each card, the compressed address that its objects count their new ones from.
    pub(super) destinations: CardArray<u32>,
}

impl<'a> Relocation<'a> {
    pub(super) fn new(old: &'a Tenured, live: LiveMap, reach: Reach, dense_prefix: Extent) -> Self {
        let destinations = CardArray::new(live.covered()).expect("cannot map the tables for a full collection");
        Relocation { old, live, reach, dense_prefix, destinations }
    }

    #[inline(always)]
    fn new_address(&self, object: Address) -> Address {
        Address::expand(self.destinations[self.destinations.index_of(object)]).plus(self.live.live_before(object))
    }

    /// Workers update slots at once, but each has its own range or stripe, so no two have the same slot.
    #[inline(always)]
    pub(super) fn adjust(&self, slot: Slot) {
        if let Some(target) = slot.load_in_pause()
            && !self.dense_prefix.contains(target.address())
        {
            // SAFETY: the object will be there before the pause ends, and nothing follows the slot until then.
            slot.store_in_pause(unsafe { ObjectRef::at(self.new_address(target.address())) });
        }
    }

    /// Updates the references in a part of the dense prefix that starts at a card.
    pub(super) fn adjust_in_prefix(&self, part: Extent) {
        let first_moved = self.reach.distance(self.dense_prefix.end);
        let cards = &self.reach.furthest;
        for index in cards.indices_of(part).filter(|&index| cards[index].load(Relaxed) >= first_moved) {
            let end = cards.address_of(index + 1).min(part.end);
            self.old.each_slot_in(Extent { start: cards.address_of(index), end }, |slot| self.adjust(slot));
        }
    }

    /// Carries out one slide, and returns how many bytes changed address. Adjacent objects have their references
    /// updated where they are, and then move as one.
    pub(super) fn slide(&self, Slide { source, mut target }: Slide) -> Bytes {
        let mut moved = Bytes::ZERO;
        let mut start = self.live.next_live(source.start, source.end);
        while start < source.end {
            let limit = self.live.next_dead(start, source.end.min(start.plus(BATCH)));
            let batch = self.adjust_run(Extent { start, end: limit }, target);
            // SAFETY: nothing that has yet to move is in the target (K1).
            moved += unsafe { Relocation::move_run(batch, target) };
            target = target.plus(batch.size());
            start = self.live.next_live(batch.end, source.end);
        }
        moved
    }

    /// Updates, where they are, the objects that start in a run of live words and will go to `target`. The run starts
    /// with an object. Returns what they fill.
    #[inline(always)]
    pub(super) fn adjust_run(&self, run: Extent, target: Address) -> Extent {
        let into_old = self.old.space.reserved().contains(target);
        let mut done = Bytes::ZERO;
        while done < run.size() {
            // SAFETY: live words start with an object, and go on with others; all are still intact (K1).
            let object = unsafe { ObjectRef::at(run.start.plus(done)) };
            let size = object.size();
            object.each_slot(|slot| self.adjust(slot));
            if into_old {
                self.old.starts.record(Extent::at(target.plus(done), size));
            }
            done += size;
        }
        Extent::at(run.start, done)
    }

    /// Moves adjacent objects as one, and returns how many bytes changed address.
    ///
    /// # Safety
    /// The world is stopped, the target is theirs in the plan, and no other object that has yet to move is in it.
    #[inline(always)]
    pub(super) unsafe fn move_run(run: Extent, target: Address) -> Bytes {
        if target == run.start {
            return Bytes::ZERO;
        }
        // SAFETY: the caller's promise.
        unsafe { run.start.as_ptr::<u8>().copy_to(target.as_ptr(), run.size().get()) };
        run.size()
    }
}
