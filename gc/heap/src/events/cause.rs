//! What kind of collection ran, and why.

use std::fmt;

use crate::{Bytes, Flag};

/// What a pause collected. `Display` gives the words after `Pause` in JDK 17's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PauseKind {
    /// The young generation.
    Young,
    /// The whole heap: every object that was unreachable is found to be so.
    Full,
    /// A kind of the collector's own.
    Declared {
        /// As in `Pause Remark`.
        name: &'static str,
        /// How logs and beans count it.
        role: PauseRole,
    },
}

/// How a kind of pause relates to collections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PauseRole {
    /// It is one, and has a number of its own.
    Collection,
    /// It begins a concurrent cycle, which takes its number. A bean that lists it counts each cycle as a collection.
    CycleStart,
    /// It is part of the cycle in progress.
    InCycle,
}

impl PauseKind {
    /// A kind of the collector's own.
    pub const fn declare(name: &'static str, role: PauseRole) -> PauseKind {
        PauseKind::Declared { name, role }
    }

    /// As in `Pause Young`.
    pub fn name(self) -> &'static str {
        match self {
            PauseKind::Young => "Young",
            PauseKind::Full => "Full",
            PauseKind::Declared { name, .. } => name,
        }
    }

    /// How logs and beans count it.
    pub fn role(self) -> PauseRole {
        match self {
            PauseKind::Young | PauseKind::Full => PauseRole::Collection,
            PauseKind::Declared { role, .. } => role,
        }
    }
}

impl fmt::Display for PauseKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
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
    /// A cause of the collector's own.
    Declared {
        /// As logs and beans give it.
        name: &'static str,
        /// For `-Xlog:gc+explain`: what follows "A young collection ran because". `{size}` stands for that of the
        /// object that found no room, and `{eden_regions}` for the [census](super::RegionCensus) before the pause.
        reason: &'static str,
    },
}

impl Cause {
    /// A cause of the collector's own, for [`Stopped::set_cause`](crate::collector::Stopped::set_cause).
    pub const fn declare(name: &'static str, reason: &'static str) -> Cause {
        Cause::Declared { name, reason }
    }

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
            Cause::Declared { name, .. } => name,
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
    /// Less of the heap was free than the percentage that this flag sets.
    LittleFree(&'static Flag),
    /// What was free would only just last through a cycle, going by the last few.
    Headroom,
    /// This flag's setting asks for cycles, whatever is free.
    Setting(&'static Flag),
    /// A thread had stalled for memory.
    Stall,
    /// A reason of the collector's own, as it follows "A concurrent cycle began because".
    Declared(&'static str),
}
