//! What one pause did.

use std::time::Duration;

use super::{Cause, CpuTime, Goal, PauseKind, Snapshot, SpaceMap, Steps, TlabTotals, TlabUse, Trigger};
use crate::Bytes;

/// One collection. The pauses of a stop are contiguous, and cover all work with the world stopped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pause {
    /// The `n` of `GC(n)`, from 0. A pause within a cycle has that of the cycle.
    pub id: u64,
    /// What was collected.
    pub kind: PauseKind,
    /// Which sort of that kind it is, if the collector has several, as in `Pause Young (Mixed)`.
    pub variant: Option<&'static str>,
    /// Why.
    pub cause: Cause,
    /// What the collection was to achieve.
    pub goal: Goal,
    /// Why a concurrent cycle begins here, if one does.
    pub trigger: Option<Trigger>,
    /// The number of the cycle that this collection has begun as well, if it has.
    pub begun_cycle: Option<u64>,
    /// When it began.
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
    /// How long the mutators took to stop before it, which the program feels too. Zero in all but a stop's first pause.
    pub time_to_safepoint: Duration,
    /// The process's CPU time meanwhile.
    pub cpu: CpuTime,
    /// The kind of the pause just before this one in the same stop: `Young` for a full pause that finishes its job.
    pub follows: Option<PauseKind>,
    /// The kind of the next pause in the same stop, which is the next event.
    pub followed_by: Option<PauseKind>,
    /// Its parts, in order.
    pub phases: Vec<Phase>,
    /// The heap at the start.
    pub before: Snapshot,
    /// The heap at the end.
    pub after: Snapshot,
    /// Each thread that refilled its buffer since the last stop. Empty in all but a stop's first pause.
    pub tlabs: Vec<TlabUse>,
    /// What a young collection weighed before it began; or in a full one, why no young one was tried.
    pub guarantee: Option<Guarantee>,
    /// The survivors of a young collection that succeeded.
    pub tenuring: Option<Tenuring>,
    /// Why a young collection with survivor spaces promoted what it did.
    pub promotions: Option<Promotions>,
    /// The bytes allocated outside the young generation since the last stop. Zero in all but a stop's first pause.
    pub born_old: Bytes,
    /// Whether a young collection ran out of room in the old generation.
    pub promotion_failed: bool,
    /// Whether a full collection took over from a concurrent cycle: a concurrent mode failure, unless it was asked for.
    pub interrupted_cycle: bool,
    /// What it did, counted.
    pub work: Work,
    /// The collector's own [counters](crate::collector::Journal::count), since the pause before.
    pub counters: Vec<(&'static str, u64)>,
    /// How its work was shared.
    pub steps: Steps,
    /// The heap before and after, for some of the pauses under `RecordHeapMaps`.
    pub maps: Option<[Vec<SpaceMap>; 2]>,
}

impl Pause {
    /// When it ended.
    pub fn end(&self) -> Duration {
        self.start + self.duration
    }

    /// The sums and maxima of [`Pause::tlabs`], unless that is empty.
    pub fn tlab_totals(&self) -> Option<TlabTotals> {
        TlabTotals::of(&self.tlabs)
    }
}

/// One stop of all mutators.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Safepoint {
    /// What it was for, as `-Xlog:safepoint` names it if it had no pause.
    pub operation: &'static str,
    /// When the one before ended.
    pub previous_end: Duration,
    /// When the mutators were asked to stop.
    pub requested: Duration,
    /// When the last of them had.
    pub reached: Duration,
    /// When they were let go.
    pub end: Duration,
}

/// A kind of [`Phase`].
#[derive(Clone, Copy, Debug)]
pub struct PhaseInfo {
    /// Its name in events and logs.
    pub name: &'static str,
    /// Whether logs show it only at debug level, as HotSpot does for the parts of a young collection.
    pub detail: bool,
}

/// A timed part of a pause.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Phase {
    /// One of [`CollectorInfo::phases`](crate::CollectorInfo::phases).
    pub name: &'static str,
    /// When it began.
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
}

/// The promotion guarantee: whether the old generation is likely to hold what a young collection promotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Guarantee {
    /// Free in the old generation, counting what it may still grow by.
    pub available: Bytes,
    /// The padded average of earlier promotions.
    pub average_promoted: Bytes,
    /// The most that could be promoted: the young bytes in use.
    pub young_used: Bytes,
}

impl Guarantee {
    /// Whether the young collection may run. If not, its pause is empty and a full one follows.
    pub fn holds(&self) -> bool {
        self.available >= self.average_promoted || self.available >= self.young_used
    }
}

/// The bytes that a young collection promoted, by their reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Promotions {
    /// The tenuring threshold that was in force.
    pub threshold: usize,
    /// They had reached `MaxTenuringThreshold`.
    pub by_age: Bytes,
    /// They had not, but had reached the threshold in force.
    pub by_threshold: Bytes,
    /// They were young enough to stay, and the survivor space had no room.
    pub by_overflow: Bytes,
}

impl Promotions {
    /// Sorts the promoted bytes, which are given by the age that they had.
    pub(crate) fn new(bytes_by_age: &[Bytes], threshold: usize, max_threshold: usize) -> Promotions {
        let between = |from: usize, to: usize| bytes_by_age.iter().take(to).skip(from).copied().sum();
        Promotions {
            threshold,
            by_age: between(max_threshold, usize::MAX),
            by_threshold: between(threshold, max_threshold),
            by_overflow: between(0, threshold),
        }
    }
}

/// The age table after a young collection, and the threshold that follows from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenuring {
    /// The survivor space's capacity times `TargetSurvivorRatio`.
    pub desired_survivor_size: Bytes,
    /// The next collection promotes objects of this age or more.
    pub threshold: usize,
    /// `MaxTenuringThreshold`.
    pub max_threshold: usize,
    /// The bytes in the survivor space, indexed by age. Age 0 is always empty.
    pub bytes_by_age: [Bytes; 16],
}

impl Tenuring {
    /// The threshold is the first age at which the survivors, counted from the youngest, pass their `desired` size.
    pub fn from_ages(bytes_by_age: [Bytes; 16], desired: Bytes, max_threshold: usize) -> Tenuring {
        let mut total = Bytes::ZERO;
        let crowded_at = bytes_by_age.iter().position(|&bytes| {
            total += bytes;
            total > desired
        });
        let threshold = crowded_at.unwrap_or(usize::MAX).min(max_threshold);
        Tenuring { desired_survivor_size: desired, threshold, max_threshold, bytes_by_age }
    }
}

/// Exact counts of a collection's work, free of timing noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// Objects evacuated, to any space.
    pub objects_copied: u64,
    /// Bytes evacuated, to any space.
    pub bytes_copied: Bytes,
    /// The part of those that went to the old generation.
    pub bytes_promoted: Bytes,
    /// Objects marked.
    pub objects_marked: u64,
    /// Bytes that compaction slid to a new address.
    pub bytes_compacted: Bytes,
    /// Dirty cards scanned.
    pub cards_scanned: u64,
    /// Calls of the barrier's slow path since the pause before.
    pub barrier_slow_paths: u64,
    /// Reference objects put on the pending list.
    pub references_enqueued: u64,
    /// Weak handles cleared.
    pub weak_handles_cleared: u64,
    /// Shapes whose anchors died.
    pub shapes_unloaded: u64,
}

impl Work {
    /// What a pause that does so much counts as, in logical time: roughly what it takes one processor.
    pub(crate) fn logical_time(&self) -> Duration {
        let objects = 15 * (self.objects_copied + self.objects_marked + self.references_enqueued);
        let bytes = (self.bytes_copied + self.bytes_compacted).get() as u64 / 4;
        Duration::from_nanos(20_000 + objects + bytes + 100 * self.cards_scanned)
    }
}
