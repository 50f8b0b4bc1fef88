//! Sliding compaction in one pass over the heap (Kermany and Petrank's Compressor, 2006).
//!
//! An object's new address is its card's, from a table, plus the live words before it in the card, from the
//! bitmap. So the addresses are worked out without reading the heap, no forwarding pointer displaces a mark word,
//! and an object's references are updated in the pass that moves it.
//!
//! The old generation is filled first, with its own objects and then the young ones. What it cannot hold slides down
//! the young spaces, in the order given.
//!
//! # Invariants
//! - K1. Objects keep their order, and none goes to a later space or further up its own. So a move overwrites only
//!   garbage, or what has already moved.
//! - K2. Objects that start in one card go to one space.

use std::iter;
use std::sync::atomic::Ordering::Relaxed;

use super::mark::{Marked, Reach, mark_heap};
use crate::memory::{Address, Bytes, Extent, SideTable};
use crate::object::write_gap;
use crate::space::{BumpSpace, LiveMap, OldGeneration, Part, Tenured};
use crate::world::Stopped;
use crate::{ObjectRef, PhaseInfo, Slot};

/// Garbage is left in place only while it is at most one part in so many of what that saves moving.
const DEAD_WOOD_DILUTION: usize = 8;

/// Objects move about this many bytes at a time, while they are still in the cache from being updated.
const BATCH: Bytes = Bytes::kib(8);

pub(super) const MARK: PhaseInfo = PhaseInfo { name: "Phase 1: Mark live objects", detail: false };
pub(super) const PLAN: PhaseInfo = PhaseInfo { name: "Phase 2: Compute new object addresses", detail: false };
pub(super) const ADJUST: PhaseInfo =
    PhaseInfo { name: "Phase 3: Adjust pointers in roots and dense prefix", detail: false };
pub(super) const MOVE: PhaseInfo = PhaseInfo { name: "Phase 4: Move objects and adjust their pointers", detail: false };

/// The phases of [`mark_compact`].
pub const MARK_COMPACT_PHASES: [PhaseInfo; 4] = [MARK, PLAN, ADJUST, MOVE];

/// A whole collection of `heap` on one thread. Up to `dead_wood` bytes of garbage may stay at the bottom of the old
/// generation, if that saves moving what is above them.
pub fn mark_compact(world: &Stopped, heap: Extent, old: &Tenured, young: &[&BumpSpace], dead_wood: Bytes) {
    let marked = world.phase(MARK, || mark_heap(world, heap, old.occupied()));
    let compaction = world.phase(PLAN, || Compaction::plan(world, marked, old, young, dead_wood));
    world.phase(ADJUST, || compaction.adjust_pointers());
    world.phase(MOVE, || compaction.move_objects());
}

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
    destinations: SideTable<u32>,
}

/// A plan that gives every live object its new address.
pub(super) struct Compaction<'a> {
    world: &'a Stopped<'a>,
    young: &'a [&'a BumpSpace],
    pub(super) relocation: Relocation<'a>,
    /// What is free in the old generation and in each young space, once the plan is carried out.
    rooms: Vec<Extent>,
    /// The one of those that is being filled.
    filling: usize,
    pub(super) slides: Vec<Slide>,
}

impl<'a> Compaction<'a> {
    /// Works out the new addresses from a finished trace.
    pub(super) fn plan(
        world: &'a Stopped<'a>,
        marked: Marked,
        old: &'a Tenured,
        young: &'a [&'a BumpSpace],
        dead_wood: Bytes,
    ) -> Compaction<'a> {
        let Marked { live, reach, live_bytes } = marked;
        let old_memory = old.space.reserved();
        let dead_wood = dead_wood.min(old_memory.size().saturating_sub(live_bytes));
        let dense_prefix = find_dense_prefix(&live, old.space.occupied(), dead_wood);

        let young_rooms = young.iter().map(|space| Extent { start: space.start(), end: space.end() });
        let rooms: Vec<_> = iter::once(Extent { start: dense_prefix.end, ..old_memory }).chain(young_rooms).collect();
        let mut plan = Compaction::new(world, Relocation::new(old, live, reach, dense_prefix), young, rooms);
        plan.place_together(Extent { start: dense_prefix.end, end: old.space.top() });
        young.iter().for_each(|space| plan.place(space.occupied()));
        plan
    }

    /// The same for a space that is cut into parts, none of whose ends an object may cross.
    pub(super) fn plan_parts(
        world: &'a Stopped<'a>,
        marked: Marked,
        whole: &'a Tenured,
        parts: &[Part],
    ) -> Compaction<'a> {
        let no_prefix = Extent::at(whole.space.start(), Bytes::ZERO);
        let rooms = parts.iter().map(|part| part.extent).collect();
        let mut plan = Compaction::new(world, Relocation::new(whole, marked.live, marked.reach, no_prefix), &[], rooms);
        for (index, part) in parts.iter().enumerate() {
            let filling = plan.filling;
            if part.is_closed {
                plan.filling = index;
                plan.place_together(part.extent);
                plan.filling = filling;
            } else {
                plan.place(part.extent);
            }
        }
        plan
    }

    fn new(world: &'a Stopped<'a>, relocation: Relocation<'a>, young: &'a [&'a BumpSpace], rooms: Vec<Extent>) -> Self {
        Compaction { world, young, relocation, rooms, filling: 0, slides: Vec::new() }
    }

    /// How far each part will be filled.
    pub(super) fn tops(&self) -> impl Iterator<Item = Address> {
        self.rooms.iter().map(|room| room.start)
    }

    /// Updates the references that do not move themselves: those outside the heap, and in the dense prefix.
    fn adjust_pointers(&self) {
        self.adjust_roots();
        self.relocation.adjust_in_prefix(self.relocation.dense_prefix);
    }

    /// Slides every other object to its new address, updating its references, and sets each space's top.
    fn move_objects(self) {
        let moved = self.slides.iter().map(|&slide| self.relocation.slide(slide)).sum();
        self.world.report().work.bytes_compacted += moved;
        self.finish();
    }

    /// Updates the references outside the heap, and readies the dense prefix to be read card by card.
    pub(super) fn adjust_roots(&self) {
        self.world.each_outside_slot(|slot| self.relocation.adjust(slot));
        self.fill_dead_wood();
        self.record_buffered_objects();
    }

    /// Every object is in place.
    pub(super) fn finish(self) {
        let old = self.relocation.old;
        let was_occupied = old.space.occupied();
        for (space, room) in iter::once(&old.space).chain(self.young.iter().copied()).zip(&self.rooms) {
            space.set_top(self.world, room.start);
        }
        // The cards describe where objects used to be. If any stayed young, any old slot may refer to one (C2).
        old.cards.take_dirty(self.world, was_occupied, |_| {});
        if self.young.iter().any(|space| !space.is_empty()) {
            old.cards.dirty_all(old.space.occupied());
        }
    }

    /// Plans for objects that all fit the space being filled, from the bitmap alone.
    fn place_together(&mut self, source: Extent) {
        if source.start == source.end {
            return;
        }
        let Relocation { live, destinations, .. } = &mut self.relocation;
        let room = &mut self.rooms[self.filling];
        self.slides.push(Slide { source, target: room.start });
        let mut next = room.start.get() - live.live_before(source.start).get();
        for index in destinations.indices_of(source) {
            destinations[index] = Address::new(next).compress();
            next += live.live_in_card(index).get();
        }
        room.start = Address::new(next);
    }

    /// Plans for objects that may overflow into later rooms. At worst they reach their own, which holds them (K1).
    fn place(&mut self, mut source: Extent) {
        while self.relocation.live.live_in(source) > self.rooms[self.filling].size() {
            let cut = self.clean_cut(source);
            self.place_together(Extent { end: cut, ..source });
            source.start = self.fill_room(Extent { start: cut, ..source });
            self.filling += 1;
        }
        self.place_together(source);
    }

    /// The last start of a card that no object crosses, as far as the bitmap shows, and up to which all fit the room.
    fn clean_cut(&self, source: Extent) -> Address {
        let Relocation { live, destinations, .. } = &self.relocation;
        let (mut cut, mut room) = (source.start, self.rooms[self.filling].size() + live.live_before(source.start));
        for index in destinations.indices_of(source) {
            if live.live_in_card(index) > room {
                break;
            }
            room -= live.live_in_card(index);
            let end = destinations.address_of(index + 1);
            if !live.is_live(end) || !live.is_live(Address::new(end.get() - Bytes::WORD.get())) {
                cut = end;
            }
        }
        cut
    }

    /// Plans for as many cards' objects as fit the room, which takes their sizes (K2). Returns the first that does not.
    fn fill_room(&mut self, source: Extent) -> Address {
        let Relocation { live, destinations, .. } = &mut self.relocation;
        let room = &mut self.rooms[self.filling];
        let (target, mut first) = (room.start, live.next_live(source.start, source.end));
        while first < source.end {
            let card = destinations.index_of(first);
            let (mut next, mut size) = (first, Bytes::ZERO);
            while next < source.end && destinations.index_of(next) == card {
                // SAFETY: the first live word after an object, or in a space, starts an object.
                let object = unsafe { ObjectRef::at(next) };
                size += object.size();
                next = live.next_live(next.plus(object.size()), source.end);
            }
            if size > room.size() {
                break;
            }
            destinations[card] = Address::new(room.start.get() - live.live_before(first).get()).compress();
            room.start = room.start.plus(size);
            first = next;
        }
        self.slides.push(Slide { source: Extent { end: first, ..source }, target });
        first
    }

    /// Turns the garbage in the dense prefix into gaps, since its references and shapes are about to go stale.
    fn fill_dead_wood(&self) {
        let Relocation { old, live, dense_prefix, .. } = &self.relocation;
        for garbage in live.garbage_in(*dense_prefix) {
            // SAFETY: nothing live is there.
            unsafe {
                self.world.poison(garbage);
                write_gap(garbage);
            }
            old.starts.record(garbage);
        }
    }

    /// Restores S1 for the objects of threads' buffers that stay in the dense prefix. The rest are noted as they move.
    fn record_buffered_objects(&self) {
        let Relocation { old, live, dense_prefix, .. } = &self.relocation;
        let mut next = live.next_live(old.take_first_buffer(self.world).min(dense_prefix.end), dense_prefix.end);
        while next < dense_prefix.end {
            // SAFETY: the first live word after an object, or in a buffer, starts an object.
            let extent = Extent::at(next, unsafe { ObjectRef::at(next) }.size());
            old.starts.record(extent);
            next = live.next_live(extent.end, dense_prefix.end);
        }
    }
}

impl<'a> Relocation<'a> {
    fn new(old: &'a Tenured, live: LiveMap, reach: Reach, dense_prefix: Extent) -> Self {
        let destinations = SideTable::new(live.covered()).expect("cannot map the tables for a full collection");
        Relocation { old, live, reach, dense_prefix, destinations }
    }

    #[inline(always)]
    fn new_address(&self, object: Address) -> Address {
        Address::expand(self.destinations[self.destinations.index_of(object)]).plus(self.live.live_before(object))
    }

    /// Workers update slots at once, but each has its own range or stripe, so no two have the same slot.
    #[inline(always)]
    fn adjust(&self, slot: Slot) {
        let bits = slot.bits_in_pause();
        let target = Address::expand(bits);
        if bits != 0 && !self.dense_prefix.contains(target) {
            // SAFETY: the object will be there before the pause ends, and nothing follows the slot until then.
            slot.store_in_pause(unsafe { ObjectRef::at(self.new_address(target)) });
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
    fn slide(&self, Slide { source, mut target }: Slide) -> Bytes {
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

/// The longest start of `occupied` that ends with a live object and holds little enough garbage to be left alone.
fn find_dense_prefix(live: &LiveMap, occupied: Extent, dead_wood: Bytes) -> Extent {
    let (mut prefix, mut dead) = (Extent::at(occupied.start, Bytes::ZERO), Bytes::ZERO);
    let mut from = occupied.start;
    while from < occupied.end && dead <= dead_wood {
        let garbage = live.next_garbage(from, occupied.end);
        if dead * DEAD_WOOD_DILUTION <= garbage.start.since(occupied.start) {
            prefix.end = garbage.start;
        }
        dead += garbage.size();
        from = garbage.end;
    }
    prefix
}
