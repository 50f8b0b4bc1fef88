//! What the interpreter notes for the compiler: which way branches go, how often calls are made, and on what.
//!
//! Counts are small and saturate, so a hot instruction soon stops writing. Threads race on them: a lost count only
//! makes compiled code deoptimise, which counts again.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use midden_gc::Shape;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Code, Handler, Insn};
use crate::{Class, Method, Thread, vm};

/// How often a conditional jump has gone each way, up to [`BranchCounts::MAX`].
#[derive(Clone, Copy)]
pub struct BranchCounts {
    /// To its target.
    pub taken: u8,
    /// To the next instruction.
    pub passed: u8,
}

impl BranchCounts {
    /// Counts stop here.
    pub const MAX: u8 = 15;
    const TAKEN_SHIFT: u8 = 4;
}

#[inline(always)]
fn count(counter: &AtomicU8) {
    if let Some(next) = counter.load(Relaxed).checked_add(1) {
        counter.store(next, Relaxed);
    }
}

impl Insn {
    #[inline(always)]
    pub(super) fn note_branch(&self, is_taken: bool) {
        let (counts, shift) = (self.counts.load(Relaxed), if is_taken { BranchCounts::TAKEN_SHIFT } else { 0 });
        if counts >> shift & BranchCounts::MAX != BranchCounts::MAX {
            self.counts.store(counts + (1 << shift), Relaxed);
        }
    }

    #[inline(always)]
    pub(super) fn note_call(&self) {
        count(&self.counts);
    }

    /// Of a conditional jump.
    pub fn branch_counts(&self) -> BranchCounts {
        let counts = self.counts.load(Relaxed);
        BranchCounts { taken: counts >> BranchCounts::TAKEN_SHIFT, passed: counts & BranchCounts::MAX }
    }

    /// How often a call has been made, up to 255.
    pub fn call_count(&self) -> u8 {
        self.counts.load(Relaxed)
    }
}

impl Handler {
    pub(super) fn note_catch(&self) {
        self.has_caught.store(true, Relaxed);
    }

    /// Whether the interpreter has ever entered it.
    pub fn has_caught(&self) -> bool {
        self.has_caught.load(Relaxed)
    }
}

/// A virtual or interface call, and the first two classes that it has been made on.
pub struct Receivers {
    /// The method that the call resolved to.
    pub method: &'static Method,
    /// Class words, or 0. They keep no class alive, and mean something only through [`SeenClasses`].
    words: [AtomicU32; 2],
    /// For each of them, and then for all other classes.
    counts: [AtomicU8; 3],
}

impl Receivers {
    #[inline(always)]
    pub(super) fn note(&self, shape: Shape) {
        for (word, counter) in self.words.iter().zip(&self.counts) {
            match word.load(Relaxed) {
                0 => return Self::note_first(word, counter, shape),
                seen if seen == shape.bits() => return count(counter),
                _ => {}
            }
        }
        count(&self.counts[2]);
    }

    #[cold]
    fn note_first(word: &AtomicU32, counter: &AtomicU8, shape: Shape) {
        vm().tiers.seen_classes.0.lock().insert(shape.bits(), Class::of_shape(shape));
        word.store(shape.bits(), Relaxed);
        count(counter);
    }

    /// Those of the classes that are still alive, each [held](Class::hold), with how many calls it has had, up to 255.
    /// A dead class's word may have passed to another, so a class may be one that the call cannot be made on.
    pub fn classes(&self, thread: &Thread) -> Vec<(&'static Class, u8)> {
        let seen = vm().tiers.seen_classes.0.lock();
        let entries = self.words.iter().zip(&self.counts);
        let living = entries.filter_map(|(word, count)| Some((*seen.get(&word.load(Relaxed))?, count.load(Relaxed))));
        living.inspect(|(class, _)| class.hold(thread)).collect()
    }

    /// How many calls have been made on other classes, up to 255.
    pub fn others(&self) -> u8 {
        self.counts[2].load(Relaxed)
    }
}

impl Code {
    /// An empty profile that lives as long as the code.
    pub(super) fn new_receivers(&self, method: &'static Method) -> *const Receivers {
        let mut all = self.receivers.lock();
        &raw const **all.push_mut(Box::new(Receivers { method, words: Default::default(), counts: Default::default() }))
    }
}

/// The living classes that profiles mention, by class word.
#[derive(Default)]
pub(crate) struct SeenClasses(Mutex<FxHashMap<u32, &'static Class>>);

impl SeenClasses {
    pub fn forget(&self, dead: &[Shape]) {
        let mut seen = self.0.lock();
        for shape in dead {
            seen.remove(&shape.bits());
        }
    }
}
