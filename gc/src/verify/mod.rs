//! The checker behind `VerifyBeforeGC` and `VerifyAfterGC`.
//!
//! It shares nothing with the collectors' traces: it reads layouts as the VM gave them, keeps maps of its own, and
//! follows no reference before it has found an object there. So it reports a broken heap and does not crash on one.
//!
//! # What it checks
//! - V1. Spaces do not overlap, and objects with live shapes and gaps tile each one up to its top.
//! - V2. Every root, handle and field of a reachable object is null or refers to the start of an object.
//! - V3. No reachable object has a mark word that is left over from an evacuation.
//! - V4. The collector remembers every reachable reference that its next collection must find.
//! - V5. The collector's own invariants hold, such as those of its free lists and of a marking in progress.
//! - V6. A collection leaves the strongly reachable graph as it was: its shape, contents, hashes and locks.

mod graph;

use std::collections::VecDeque;
use std::fmt::Write;

use bitvec::vec::BitVec;

pub(crate) use graph::Graph;

use crate::events::Space;
use crate::object::SLOT_BYTES;
use crate::world::Stopped;
use crate::{ARRAY_BASE, Address, Bytes, CLASS_OFFSET, Layout, Mark, ObjectRef, Region, Root, Slot};

/// A report shows this many steps at each end of a long path.
const PATH_ENDS: usize = 8;

/// A broken invariant, and the evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("V{invariant}: {evidence}")]
#[non_exhaustive]
pub struct Violation {
    /// Its number in this module's list.
    pub invariant: u8,
    /// What was found, and where.
    pub evidence: String,
}

/// What a collector has found wrong with itself, in [`Collector::check`](crate::collector::Collector::check).
#[derive(Debug)]
pub struct Fault {
    problem: String,
    reference: Option<(ObjectRef, Slot)>,
}

impl Fault {
    /// One that is said in full.
    pub fn new(problem: impl Into<String>) -> Fault {
        Fault { problem: problem.into(), reference: None }
    }

    /// One of the reference in `slot`. The report names both its ends, and the store that made it.
    pub fn of_reference(problem: impl Into<String>, holder: ObjectRef, slot: Slot) -> Fault {
        Fault { problem: problem.into(), reference: Some((holder, slot)) }
    }
}

/// One space, with a bit for each word in use.
struct Surveyed {
    name: String,
    occupied: Region,
    starts: BitVec,
    reached: BitVec,
}

/// An object that the checker has reached, and by which reference.
struct Visit {
    object: ObjectRef,
    via: Edge,
}

#[derive(Clone, Copy)]
enum Edge {
    Outside(&'static str),
    /// At `offset` in the object of the visit with that index.
    Field {
        visit: u32,
        offset: usize,
    },
}

struct Checker<'a> {
    world: &'a Stopped<'a>,
    spaces: Vec<Surveyed>,
    /// In breadth-first order, so that the path to each is a shortest one.
    visits: Vec<Visit>,
}

pub(crate) fn check(world: &Stopped) -> Result<(), Violation> {
    reachable(world).map(drop)
}

/// Checks the heap, and lists the objects that the check reached.
pub(crate) fn reachable(world: &Stopped) -> Result<impl Iterator<Item = ObjectRef>, Violation> {
    let mut checker = Checker { world, spaces: Vec::new(), visits: Vec::new() };
    for generation in world.heap.collector.generations() {
        for space in generation.spaces {
            checker.survey(format!("{} ({} space)", generation.name, space.name), space)?;
        }
    }
    for (origin, slot) in checker.outside_slots() {
        checker.follow(slot, Edge::Outside(origin))?;
    }
    let mut next = 0;
    while next < checker.visits.len() {
        checker.check_fields(next)?;
        next += 1;
    }
    world.heap.collector.check(world).map_err(|Fault { problem, reference }| {
        let details = reference.map(|(holder, slot)| checker.describe_reference(holder, slot));
        Violation { invariant: 5, evidence: problem + &details.unwrap_or_default() }
    })?;
    Ok(checker.visits.into_iter().map(|visit| visit.object))
}

impl Checker<'_> {
    /// Walks a space, and notes where its objects start.
    fn survey(&mut self, name: String, space: Space) -> Result<(), Violation> {
        let broken = |problem: String| Err(Violation { invariant: 1, evidence: format!("in {name}, {problem}") });
        let occupied = Region { start: space.start, end: space.top };
        if space.top < space.start || space.end < space.top {
            return broken(format!("the top is out of bounds: {space:?}"));
        }
        if let Some(other) =
            self.spaces.iter().find(|it| it.occupied.start < space.top && space.start < it.occupied.end)
        {
            return broken(format!("{occupied:?} overlaps {}", other.name));
        }

        let shapes = self.world.heap.shapes.lock();
        let mut starts = BitVec::repeat(false, word_index(occupied, occupied.end));
        let (mut next, mut previous) = (occupied.start, None);
        while next < occupied.end {
            if let Some(end) = space.holes.and_then(|_| self.world.heap.collector.hole_at(next)) {
                next = end;
                continue;
            }
            let room = occupied.end.since(next);
            let after = || match previous {
                Some(object) => format!("after the {} at {object:?}", self.class_of(object)),
                None => "before any object".to_owned(),
            };
            // SAFETY: the word is below the top, and so is mapped.
            let size = match unsafe { next.as_ptr::<Mark>().read() }.gap_size() {
                Some(gap) => gap,
                None if room.get() < ARRAY_BASE => Bytes::new(ARRAY_BASE),
                None => {
                    // SAFETY: a whole header is below the top.
                    let class_word = unsafe { next.as_ptr::<u8>().add(CLASS_OFFSET).cast::<u32>().read() };
                    if !shapes.is_defined(class_word) {
                        return broken(format!("{next:?}, {}, has class word {class_word:#x}: not a shape", after()));
                    }
                    starts.set(word_index(occupied, next), true);
                    // SAFETY: a header with a live shape is there, and nothing but the header is read yet.
                    unsafe { ObjectRef::at(next) }.size()
                }
            };
            if size == Bytes::ZERO || size > room {
                return broken(format!(
                    "{next:?}, {}, claims {} bytes of the {} left",
                    after(),
                    size.get(),
                    room.get()
                ));
            }
            if starts[word_index(occupied, next)] {
                // SAFETY: it has just been checked.
                previous = Some(unsafe { ObjectRef::at(next) });
            }
            next = next.plus(size);
        }
        self.spaces.push(Surveyed { name, occupied, reached: BitVec::repeat(false, starts.len()), starts });
        Ok(())
    }

    /// Weak slots count too: one that refers to a dead object must have been cleared when that was reclaimed.
    fn outside_slots(&self) -> Vec<(&'static str, Slot)> {
        let heap = self.world.heap;
        let mut slots = Vec::new();
        heap.runtime.each_root(&mut |root| {
            if let Root::Slot(slot) = root {
                slots.push(("a root of the runtime", slot));
            }
        });
        let tables = [("a strong handle", &heap.strong), ("an anchor", &heap.anchors), ("a weak handle", &heap.weak)];
        for (origin, table) in tables {
            slots.extend(table.lock().slots().map(|slot| (origin, slot)));
        }
        slots
    }

    fn check_fields(&mut self, visit: usize) -> Result<(), Violation> {
        let holder = self.visits[visit].object;
        let mut check = |offset: usize| {
            // SAFETY: the survey found the object to be whole, and its layout has a reference there.
            let slot = unsafe { holder.slot(offset) };
            let edge = Edge::Field { visit: visit as u32, offset };
            match self.follow(slot, edge)? {
                Some(target) if !self.world.heap.collector.remembers(holder, slot, target) => {
                    let problem =
                        "a reference is not remembered: a store missed its barrier, or a collection forgot it";
                    Err(self.report(4, edge, &(problem.to_owned() + &self.describe_reference(holder, slot))))
                }
                _ => Ok(()),
            }
        };
        match holder.shape().layout() {
            Layout::Instance { references, .. } => references.iter().try_for_each(|&offset| check(offset as usize)),
            Layout::Reference { references, referent, .. } => {
                references.iter().chain([referent]).try_for_each(|&offset| check(offset as usize))
            }
            Layout::ReferenceArray => {
                (0..holder.length() as usize).try_for_each(|index| check(ARRAY_BASE + index * SLOT_BYTES))
            }
            Layout::ValueArray { .. } => Ok(()),
        }
    }

    /// Checks one reference, and queues its object if that is new.
    fn follow(&mut self, slot: Slot, via: Edge) -> Result<Option<ObjectRef>, Violation> {
        let Some(object) = slot.load() else { return Ok(None) };
        let address = object.address();
        let Some(space) = self.spaces.iter_mut().find(|space| space.occupied.contains(address)) else {
            return Err(self.report(
                2,
                via,
                &format!("{address:?} is in no space's occupied part: it was moved or freed"),
            ));
        };
        let word = word_index(space.occupied, address);
        if !space.starts[word] {
            let problem = format!("{address:?} is in {}, but no object starts there", space.name);
            return Err(self.report(2, via, &problem));
        }
        if !space.reached.replace(word, true) {
            if !object.mark().is_plain() {
                let problem = format!("has {:x?}, from an evacuation", object.mark());
                return Err(self.report(3, via, &format!("{} {problem}", self.describe(object))));
            }
            self.visits.push(Visit { object, via });
        }
        Ok(Some(object))
    }

    /// Says what is wrong with the target of `edge`, and how that is reached.
    fn report(&self, invariant: u8, mut edge: Edge, problem: &str) -> Violation {
        let mut path = VecDeque::new();
        let origin = loop {
            match edge {
                Edge::Outside(origin) => break origin,
                Edge::Field { visit, offset } => {
                    let Visit { object, via } = self.visits[visit as usize];
                    path.push_front((object, offset));
                    edge = via;
                }
            }
        };
        let steps = describe_path(self.world, path.make_contiguous(), |holder| self.describe(holder));
        Violation { invariant, evidence: format!("{problem}\n  reached from {origin}{steps}") }
    }

    /// A line for each end of a reference, and one for its store if that is on record.
    fn describe_reference(&self, holder: ObjectRef, slot: Slot) -> String {
        let heap = self.world.heap;
        let part = heap.runtime.describe_part(holder, slot.address().since(holder.address()).get());
        let target = slot.load().map_or_else(|| "null".to_owned(), |target| self.describe(target));
        let store = heap.diagnostics.as_ref().and_then(|it| it.blame(slot)).map(|line| format!("\n  {line}"));
        format!("\n  from {part} of {}\n  to {target}{}", self.describe(holder), store.unwrap_or_default())
    }

    fn describe(&self, object: ObjectRef) -> String {
        let space = self.spaces.iter().find(|space| space.occupied.contains(object.address()));
        format!("the {} at {object:?} in {}", self.class_of(object), space.map_or("no space", |space| &space.name))
    }

    fn class_of(&self, object: ObjectRef) -> String {
        self.world.heap.runtime.describe(object.shape())
    }
}

/// A line for each holder and offset on the way from a root.
fn describe_path(world: &Stopped, path: &[(ObjectRef, usize)], describe: impl Fn(ObjectRef) -> String) -> String {
    let mut text = String::new();
    for (step, &(holder, offset)) in path.iter().enumerate() {
        if step < PATH_ENDS || step + PATH_ENDS >= path.len() {
            let _ = write!(
                text,
                "\n  through {} of {}",
                world.heap.runtime.describe_part(holder, offset),
                describe(holder)
            );
        } else if step == PATH_ENDS {
            let _ = write!(text, "\n  through {} more objects", path.len() - 2 * PATH_ENDS);
        }
    }
    text
}

fn word_index(space: Region, address: Address) -> usize {
    address.since(space.start).get() / Bytes::WORD.get()
}
