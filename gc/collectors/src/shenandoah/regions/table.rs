//! The role of each region, and the totals that a pause reads. It touches no object.

use std::collections::BTreeSet;
use std::ops::Range;

use midden_gc::Bytes;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Role {
    /// No marking has judged it. Objects and gaps tile it.
    Young,
    /// The bitmap says which of its words are objects.
    Old,
    /// It has a later part of a humongous object.
    Continued,
    Free,
    #[default]
    Uncommitted,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Region {
    pub(super) role: Role,
    /// Whether it starts one object that never moves. Its figures are then the whole object's.
    pub(super) is_humongous: bool,
    /// How far it has been filled.
    pub(super) filled: Bytes,
    /// The same, less what is known to be garbage.
    pub(super) used: Bytes,
    /// The [period](super::State::period) in which it last got objects, or was last swept.
    pub(super) period: u64,
}

/// The sums for the young regions, or for the old.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) used: Bytes,
    pub(super) regular: usize,
    pub(super) humongous: usize,
}

pub(super) struct Table {
    size: Bytes,
    regions: Vec<Region>,
    pub(super) free: BTreeSet<usize>,
    pub(super) uncommitted: BTreeSet<usize>,
    /// By the first two roles.
    pub(super) totals: [Totals; 2],
}

impl Table {
    /// So many regions of this size, all uncommitted.
    pub(super) fn new(size: Bytes, count: usize) -> Table {
        let (regions, uncommitted) = (vec![Region::default(); count], (0..count).collect());
        Table { size, regions, free: BTreeSet::new(), uncommitted, totals: Default::default() }
    }

    pub(super) fn get(&self, index: usize) -> Region {
        self.regions[index]
    }

    /// How many regions the one with this index stands for.
    pub(super) fn span(&self, index: usize) -> usize {
        self.regions[index].filled.get().div_ceil(self.size.get()).max(1)
    }

    pub(super) fn set(&mut self, index: usize, region: Region) {
        let (old, old_span) = (self.get(index), self.span(index));
        self.regions[index] = region;
        let span = self.span(index);
        if let Some(totals) = self.totals.get_mut(old.role as usize) {
            totals.used -= old.used;
            *if old.is_humongous { &mut totals.humongous } else { &mut totals.regular } -= old_span;
        }
        if let Some(totals) = self.totals.get_mut(region.role as usize) {
            totals.used += region.used;
            *if region.is_humongous { &mut totals.humongous } else { &mut totals.regular } += span;
        }
        for (set, role) in [(&mut self.free, Role::Free), (&mut self.uncommitted, Role::Uncommitted)] {
            if region.role == role {
                set.insert(index);
            } else if old.role == role {
                set.remove(&index);
            }
        }
    }

    /// How many are free or uncommitted.
    pub(super) fn available(&self) -> usize {
        self.free.len() + self.uncommitted.len()
    }

    pub(super) fn in_use(&self) -> usize {
        self.regions.len() - self.available()
    }

    /// The longest runs of those that are available, in order.
    pub(super) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut available = self.free.union(&self.uncommitted).copied().peekable();
        std::iter::from_fn(move || {
            let mut run = available.next().map(|first| first..first + 1)?;
            while available.next_if_eq(&run.end).is_some() {
                run.end += 1;
            }
            Some(run)
        })
    }
}
