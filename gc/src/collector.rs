//! What a collector declares about itself.

use crate::events::PauseKind;
use crate::flags::Flag;

/// A collector's entry in the registry: all that a VM or a launcher knows about it.
#[derive(Debug)]
pub struct CollectorInfo {
    /// As in `Using Serial`.
    pub name: &'static str,
    /// The `Use<Name>GC` flag that chooses it.
    pub flag: &'static Flag,
    /// The flags it reads beyond [`HEAP_FLAGS`](crate::flags::HEAP_FLAGS).
    pub flags: &'static [&'static Flag],
    /// Its memory pools.
    pub pools: &'static [PoolInfo],
    /// Its collector beans.
    pub managers: &'static [ManagerInfo],
    /// The names of the phases in its pauses.
    pub phases: &'static [PhaseInfo],
}

/// A `MemoryPoolMXBean`.
#[derive(Clone, Copy, Debug)]
pub struct PoolInfo {
    /// The bean's name.
    pub name: &'static str,
    /// Whether it supports a usage threshold. All pools support a collection usage threshold.
    pub usage_threshold: bool,
}

/// A `GarbageCollectorMXBean`.
#[derive(Clone, Copy, Debug)]
pub struct ManagerInfo {
    /// The bean's name.
    pub name: &'static str,
    /// The pools it manages, as indices into [`CollectorInfo::pools`].
    pub pools: &'static [usize],
    /// The pauses that count as its collections.
    pub pauses: &'static [PauseKind],
}

/// A kind of [`Phase`](crate::events::Phase).
#[derive(Clone, Copy, Debug)]
pub struct PhaseInfo {
    /// Its name in events and logs.
    pub name: &'static str,
    /// Whether logs show it only at debug level, as HotSpot does for the parts of a young collection.
    pub detail: bool,
}
