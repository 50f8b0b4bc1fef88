//! What a collector gives the heap: a trait, and an entry in the registry.
//!
//! This is a whole collector, in a crate of its own. It never collects; [`trace`](crate::trace) shows how one does.
//!
//! ```
//! use std::sync::Arc;
//!
//! use midden_gc::alloc::{Block, BufferSpace};
//! use midden_gc::barrier::{Barriers, NoBarrier};
//! use midden_gc::collector::{Collector, CollectorInfo, Goal, PoolInfo, Stopped};
//! use midden_gc::testkit::{Rig, flags_from};
//! use midden_gc::{Bytes, Flag, HeapConfig, Usage, events::Generation, space::BumpSpace};
//!
//! struct Hoarder(BumpSpace);
//!
//! static INFO: CollectorInfo = CollectorInfo {
//!     name: "Hoarder",
//!     flag: &Flag::boolean("UseHoarderGC", false, "Keep everything"),
//!     flags: &[],
//!     pools: &[PoolInfo { name: "Hoard", usage_threshold: true }],
//!     managers: &[],
//!     phases: &[],
//!     create: |setup| Ok(Box::new(Hoarder(BumpSpace::new(setup.reserve()?, setup.max)))),
//! };
//!
//! impl Collector for Hoarder {
//!     fn barriers(&self) -> Barriers {
//!         Barriers::new(Arc::new(NoBarrier))
//!     }
//!     fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<Block> {
//!         self.0.allocate_between(least, desired)
//!     }
//!     fn allocate(&self, size: Bytes) -> Option<Block> {
//!         self.0.allocate(size)
//!     }
//!     fn allocate_anywhere(&self, _: &Stopped, size: Bytes) -> Option<Block> {
//!         self.0.allocate(size)
//!     }
//!     fn collect(&self, _: &Stopped, _: Goal) {}
//!     fn buffer_space(&self) -> BufferSpace {
//!         self.0.as_buffer_space()
//!     }
//!     fn generations(&self) -> Vec<Generation> {
//!         vec![self.0.describe_generation("Hoard", "hoard")]
//!     }
//!     fn pools(&self) -> Vec<Usage> {
//!         vec![self.0.usage()]
//!     }
//! }
//!
//! let mut config = HeapConfig::new(flags_from("-Xmx4m"));
//! config.collectors = vec![&INFO];
//! let heap = Rig::with_config(config).unwrap();
//! let thread = heap.thread();
//! assert!(thread.new_bytes(3 << 20).is_ok());
//! assert!(thread.new_bytes(3 << 20).is_err());
//! ```

use crate::alloc::{Block, BufferSpace};
use crate::barrier::Barriers;
pub use crate::concurrent::{Beside, Concurrent, Next, Slice};
use crate::events::{Generation, PauseKind, RegionCensus};
pub use crate::events::{Goal, PhaseInfo};
use crate::flags::Flag;
pub use crate::sched::Workers;
pub use crate::setup::Setup;
pub use crate::verify::Fault;
pub use crate::world::Stopped;
use crate::{Address, Bytes, ObjectRef, Slot, StartError, Usage};

/// A garbage collector.
///
/// The heap does what is the same for all: buffers, retries, stopping the world, handles, events and verification.
/// A collector needs no `unsafe`, but it is trusted to keep every reachable object and to update every reference.
pub trait Collector: Send + Sync {
    /// Its barrier. The heap asks once.
    fn barriers(&self) -> Barriers;

    /// A buffer for one thread, of at least `least` bytes and at most `desired`, if there is room without collecting.
    fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<Block>;

    /// Exactly `size` bytes for one object, if there is room without collecting.
    fn allocate(&self, size: Bytes) -> Option<Block>;

    /// Exactly `size` bytes wherever they can be found, growing the heap if need be. The heap asks this after a
    /// collection has failed to make room for [`Collector::allocate`].
    fn allocate_anywhere(&self, world: &Stopped, size: Bytes) -> Option<Block>;

    /// Collects, in one or more calls of [`Stopped::pause`].
    fn collect(&self, world: &Stopped, goal: Goal);

    /// After a collection for an allocation: whether collections now cost so much, and free so little, that it should
    /// fail even if there is room. The heap tries [`Goal::LastResort`], and asks again, before it gives up.
    fn exceeds_overhead_limit(&self) -> bool {
        false
    }

    /// The least that is worth having as a buffer.
    fn least_buffer(&self) -> Bytes {
        Bytes::kib(2)
    }

    /// The space that buffers come from.
    fn buffer_space(&self) -> BufferSpace;

    /// Its generations, youngest first. Every object is in one of their spaces, below its top.
    fn generations(&self) -> Vec<Generation>;

    /// The figures of each of [`CollectorInfo::pools`], in order.
    fn pools(&self) -> Vec<Usage>;

    /// If its heap is made of regions, how many have each role.
    fn census(&self) -> Option<RegionCensus> {
        None
    }

    /// For reports: whether `address` is in the young generation. A heap without generations is all young.
    fn is_young(&self, _address: Address) -> bool {
        true
    }

    /// For the verifier: whether the next collection, however partial, would find this reference if it needed to.
    fn remembers(&self, _holder: ObjectRef, _slot: Slot, _target: ObjectRef) -> bool {
        true
    }

    /// For the verifier: if free memory that is not a gap starts at `address`, below a space's top, where it ends.
    fn hole_at(&self, _address: Address) -> Option<Address> {
        None
    }

    /// For the verifier: checks the invariants that are this collector's own.
    fn check(&self, _world: &Stopped) -> Result<(), Fault> {
        Ok(())
    }

    /// Its work beside the program, if it has any.
    fn concurrent(&self) -> Option<&dyn Concurrent> {
        None
    }
}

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
    /// Its phases, in groups, so that it can list those of a mechanism as one.
    pub phases: &'static [&'static [PhaseInfo]],
    /// Makes one.
    pub create: fn(&mut Setup) -> Result<Box<dyn Collector>, StartError>,
}

impl CollectorInfo {
    /// Whether `flag` is among its own [`flags`](Self::flags).
    pub fn reads(&self, flag: &Flag) -> bool {
        self.flags.iter().any(|own| own.name == flag.name)
    }

    /// Whether it ever collects.
    pub fn collects(&self) -> bool {
        self.managers.iter().any(|manager| !manager.pauses.is_empty())
    }

    /// Whether it has young collections.
    pub fn is_generational(&self) -> bool {
        self.managers.iter().any(|manager| manager.pauses.contains(&PauseKind::Young))
    }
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
    /// The pauses that count as its collections. A remark stands for its whole cycle.
    pub pauses: &'static [PauseKind],
}
