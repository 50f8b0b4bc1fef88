//! What a cycle and a compaction do to the regions.
//!
//! A cycle knows its regions by the period in which it marks. The young ones of earlier periods are in its snapshot. Those
//! of that period are black, but may refer to objects that will move. Later ones cannot.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use midden_gc::collector::{Slice, Stopped, Turn, Workers};
use midden_gc::space::LiveMap;
use midden_gc::trace::{Part, compact_parts};
use midden_gc::{Bytes, Extent, ObjectRef};

use super::super::evacuation::Task;
use super::{CONDEMNED, HAS_STAYER, Region, Regions, Role, State};

/// A region that could be evacuated.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    /// What has been filled of it.
    pub(crate) part: Extent,
    pub(crate) live: Bytes,
}

impl Regions {
    /// Those that are young or old, each with the part of the heap that it fills. Threads may take more meanwhile.
    fn in_use(&self) -> impl Iterator<Item = (usize, Region, Extent)> {
        let all =
            (0..self.arena.capacity().get() / self.size.get()).map(|index| (index, self.state.lock().table.get(index)));
        all.filter(|(_, region)| matches!(region.role, Role::Young | Role::Old))
            .map(|(index, region)| (index, region, self.extent_of(index, region.filled)))
    }

    fn spare(&self) -> &Arc<LiveMap> {
        &self.bitmaps[1 - self.present.load(Relaxed) % 2]
    }

    /// Begins the period of a marking, and returns that with its bitmap.
    pub(crate) fn begin_marking(&self, _: &Stopped, is_global: bool) -> (u64, Arc<LiveMap>) {
        let state = &mut *self.state.lock();
        let marks = if is_global { self.spare() } else { self.present() };
        state.open = [None, if is_global { None } else { state.open[Role::Old as usize] }];
        (state.period, state.marks, state.cycle_at) = (state.period + 1, Some(Arc::clone(marks)), usize::MAX);
        (state.period, Arc::clone(marks))
    }

    /// Whether it was allocated in this period.
    pub(crate) fn is_new(&self, object: ObjectRef) -> bool {
        let state = self.state.lock();
        let region = state.table.get(self.index_of(object.address()));
        region.role == Role::Young && region.period == state.period
    }

    pub(crate) fn end_marking(&self, _: &Stopped) {
        let state = &mut *self.state.lock();
        (state.period, state.marks, state.open[Role::Young as usize]) = (state.period + 1, None, None);
    }

    pub(crate) fn old_parts(&self) -> Vec<Extent> {
        self.in_use().filter(|(_, region, _)| region.role == Role::Old).map(|(.., part)| part).collect()
    }

    /// Frees the regions that the marking found empty, and makes its others old. Returns those, and how much it has freed.
    pub(crate) fn sweep(&self, slice: &Slice, period: u64, is_global: bool) -> (Vec<Candidate>, Bytes) {
        self.present.fetch_add(is_global.into(), Relaxed);
        let (marks, mut candidates, mut freed) = (self.present(), Vec::new(), Bytes::ZERO);
        for (index, region, part) in self.in_use() {
            if !(if region.role == Role::Young { region.period < period } else { is_global }) {
                continue;
            }
            let live = marks.live_in(part);
            if live == Bytes::ZERO {
                freed += part.size().round_up(self.size);
                self.free(slice, index, part);
                continue;
            }
            self.arena.release_unmarked(slice, marks, part);
            self.flags.fill(part, 0);
            self.state.lock().table.set(index, Region { role: Role::Old, used: live, period, ..region });
            if !region.is_humongous {
                candidates.push(Candidate { part, live });
            }
        }
        (candidates, freed)
    }

    /// For a region, or a humongous object's, in which nothing is live.
    fn free(&self, turn: &impl Turn, index: usize, part: Extent) {
        self.present().unmark(part);
        self.arena.release(turn, part);
        let state = &mut *self.state.lock();
        let span = state.table.span(index);
        self.flags.fill(self.extent_of(index, self.size * span), 0);
        for index in index..index + span {
            state.table.set(index, Region { role: Role::Free, ..Region::default() });
        }
    }

    /// How much an evacuation may copy: into half of what is available, or else the reserve.
    pub(crate) fn room_for_copies(&self) -> Bytes {
        let state = &*self.state.lock();
        let available = state.table.available();
        self.size * (available / 2).max(state.reserve).min(available)
    }

    /// Makes these the collection set, and keeps threads out of the `room` that their copies need.
    pub(crate) fn condemn(&self, chosen: &[Candidate], room: Bytes) {
        self.state.lock().promised = room.get().div_ceil(self.size.get());
        for candidate in chosen {
            self.flags.fill(candidate.part, CONDEMNED);
        }
    }

    /// After the evacuation: all that may refer to a condemned object, or has no cards yet.
    pub(crate) fn parts_to_update(&self, period: u64) -> Vec<Task> {
        self.state.lock().promised = 0;
        let mut tasks = Vec::new();
        for (_, region, part) in self.in_use() {
            match region.role {
                Role::Young if region.period == period => tasks.push(Task::UpdateYoung(part)),
                Role::Young => {}
                _ if self.flags.get(part.start) == CONDEMNED => {}
                _ if region.period >= period => tasks.push(Task::UpdateOld(part)),
                _ => tasks.push(Task::UpdateCards(part)),
            }
        }
        tasks
    }

    /// Ends a cycle: frees the collection set but for the objects that `stay`, and restores R1.
    pub(crate) fn clean_up(&self, slice: &Slice, period: u64, is_global: bool, stays: impl Fn(ObjectRef) -> bool) {
        let marks = self.present();
        for (index, region, part) in self.in_use() {
            let flags = self.flags.get(part.start);
            if flags == CONDEMNED {
                self.free(slice, index, part);
                continue;
            }
            if flags & HAS_STAYER != 0 {
                self.arena.each_marked(marks, part, |object| {
                    if !stays(object) {
                        marks.unmark(object.extent());
                    }
                });
                self.arena.release_unmarked(slice, marks, part);
                self.flags.fill(part, 0);
            }
            if region.role == Role::Young && region.period == period {
                marks.unmark(Extent::at(part.start, part.size().max(Bytes::WORD).round_up(self.size)));
            } else if region.role == Role::Old && (region.period > period || flags != 0) {
                let used = marks.live_in(part);
                self.state.lock().table.set(index, Region { used, ..region });
            }
        }
        if is_global {
            self.spare().unmark(self.extent_of(0, self.arena.capacity()));
        }
        self.take_stock(&mut self.state.lock());
    }

    fn take_stock(&self, state: &mut State) {
        state.runs = (state.table.runs().count(), state.table.runs().map(|run| run.len()).max().unwrap_or(0));
        if state.table.available() >= 2 * self.usual_reserve {
            state.reserve = self.usual_reserve;
        }
    }

    /// A full collection, between cycles. It leaves only old regions. Humongous objects do not move.
    pub(crate) fn compact(&self, world: &Stopped, workers: &Workers) {
        let filled = compact_parts(world, workers, &self.arena, |live| self.parts(world, live));
        let before: Vec<Extent> = self.in_use().map(|(.., part)| part).collect();
        let (state, whole) = (&mut *self.state.lock(), self.extent_of(0, self.arena.capacity()));
        self.present().unmark(whole);
        self.flags.fill(whole, 0);
        for (part, top) in filled {
            let (index, filled) = (self.index_of(part.extent.start), Extent { end: top, ..part.extent });
            if filled.size() == Bytes::ZERO {
                if state.table.get(index).role != Role::Uncommitted {
                    state.table.set(index, Region { role: Role::Free, ..Region::default() });
                }
                continue;
            }
            self.commit(state, index);
            self.present().mark(filled);
            if self.is_generational {
                self.cards().clean_all(filled);
            }
            if part.is_closed {
                self.arena.record_object(filled);
            }
            let (size, period) = (filled.size(), state.period);
            state
                .table
                .set(index, Region { role: Role::Old, is_humongous: part.is_closed, filled: size, used: size, period });
        }
        for part in before {
            self.arena.release_unmarked(world, self.present(), part);
        }
        state.open = [None; 2];
        self.take_stock(state);
    }

    /// All its memory, in order: each live humongous object, and each other region.
    fn parts(&self, _: &Stopped, live: &LiveMap) -> Vec<Part> {
        let (table, mut parts, mut index) = (&self.state.lock().table, Vec::new(), 0);
        while self.size * index < self.arena.capacity() {
            let region = table.get(index);
            let is_closed = region.is_humongous && live.is_live(self.extent_of(index, self.size).start);
            parts.push(Part {
                extent: self.extent_of(index, if is_closed { region.filled } else { self.size }),
                is_closed,
            });
            index += if is_closed { table.span(index) } else { 1 };
        }
        parts
    }
}
