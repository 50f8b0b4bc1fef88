//! What kind of collection ran, and why.

use std::fmt;

use crate::{Bytes, Flag};

/// What a pause collected. `Display` gives the word after `Pause` in JDK 17's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PauseKind {
    /// The young generation.
    Young,
    /// The whole heap.
    Full,
    /// Nothing: it begins a concurrent cycle.
    InitialMark,
    /// Nothing yet: it finishes a cycle's marking.
    Remark,
    /// Nothing: it ends a cycle's concurrent work.
    Cleanup,
}

impl fmt::Display for PauseKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            PauseKind::Young => "Young",
            PauseKind::Full => "Full",
            PauseKind::InitialMark => "Initial Mark",
            PauseKind::Remark => "Remark",
            PauseKind::Cleanup => "Cleanup",
        })
    }
}

/// What else a young pause does, in a heap of regions. `Display` gives the words of JDK 17's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum YoungKind {
    /// Nothing.
    Normal,
    /// It begins a concurrent cycle, which takes the next id.
    ConcurrentStart,
    /// It makes eden small for the mixed pauses.
    PrepareMixed,
    /// It evacuates some old regions.
    Mixed,
}

impl fmt::Display for YoungKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            YoungKind::Normal => "Normal",
            YoungKind::ConcurrentStart => "Concurrent Start",
            YoungKind::PrepareMixed => "Prepare Mixed",
            YoungKind::Mixed => "Mixed",
        })
    }
}

/// Why a collection ran. `Display` gives HotSpot's name for it, where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// An allocation found no room.
    AllocationFailure,
    /// The program asked.
    SystemGc,
    /// Class metadata passed its threshold.
    MetadataThreshold,
    /// Class metadata is about to run out: soft references are cleared.
    MetadataClearSoftReferences,
    /// `GCStressInterval` bytes were allocated.
    Stress,
    /// The collector's own policy foresaw that a cheaper collection would not do.
    Ergonomics,
    /// A concurrent cycle needs a pause.
    ConcurrentCycle,
    /// `jcmd` asked.
    DiagnosticCommand,
    /// A histogram of live objects was asked for.
    HeapInspection,
    /// A dump of live objects was asked for.
    HeapDump,
    /// In a heap of regions: eden has reached its limit.
    Evacuation,
    /// An object of more than half a region found no room.
    HumongousAllocation,
    /// An evacuation left no room.
    Compaction,
    /// No collection has run for `G1PeriodicGCInterval`.
    Periodic,
}

impl Cause {
    /// Whether it is `System.gc()`, or `jcmd`'s stand-in for that.
    pub fn is_explicit(self) -> bool {
        matches!(self, Cause::SystemGc | Cause::DiagnosticCommand)
    }

    /// Whether somebody asked for the collection, which the heap did not need.
    pub fn is_requested(self) -> bool {
        self.is_explicit() || matches!(self, Cause::HeapInspection | Cause::HeapDump)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Cause::AllocationFailure => "Allocation Failure",
            Cause::SystemGc => "System.gc()",
            Cause::MetadataThreshold => "Metadata GC Threshold",
            Cause::MetadataClearSoftReferences => "Metadata GC Clear Soft References",
            Cause::Stress => "GC Stress",
            Cause::Ergonomics => "Ergonomics",
            Cause::ConcurrentCycle => "Concurrent Cycle",
            Cause::DiagnosticCommand => "Diagnostic Command",
            Cause::HeapInspection => "Heap Inspection Initiated GC",
            Cause::Evacuation => "G1 Evacuation Pause",
            Cause::HumongousAllocation => "G1 Humongous Allocation",
            Cause::Compaction => "G1 Compaction Pause",
            Cause::Periodic => "G1 Periodic Collection",
            Cause::HeapDump => "Heap Dump Initiated GC",
        })
    }
}

/// What a collection is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Make room for an object of this size, as cheaply as possible.
    Room(Bytes),
    /// Collect the whole heap.
    WholeHeap,
    /// Free all that can be freed: the next step is `OutOfMemoryError`. The heap has soft references cleared.
    LastResort,
}

/// Why a concurrent cycle began.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Trigger {
    /// The program asked.
    Request,
    /// Class metadata passed its threshold.
    Metadata,
    /// No collection has run for as long as this flag allows.
    Idle(&'static Flag),
    /// The old generation passed the percentage that this flag sets.
    Occupancy(&'static Flag),
    /// At the present rate of promotion, a later cycle might not end in time.
    Forecast,
    /// No cycle has been timed, so there is no forecast, and the old generation passed this percentage.
    FirstCycle(usize),
}
