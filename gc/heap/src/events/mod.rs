//! The event stream: everything that logs, histograms and management beans know about the heap.
//!
//! Events hold figures, so a collector formats no text. Times count from the start of the heap's
//! [`Scheduler`](crate::Scheduler).
//!
//! ```
//! use std::sync::Arc;
//! use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//!
//! use midden_gc::testkit::{Rig, flags_from};
//! use midden_gc::{Cause, Event, EventSink, HeapConfig};
//!
//! #[derive(Default)]
//! struct Pauses(AtomicUsize);
//!
//! impl EventSink for Pauses {
//!     fn record(&self, event: &Event) {
//!         self.0.fetch_add(usize::from(matches!(event, Event::Pause(_))), Relaxed);
//!     }
//! }
//!
//! let (pauses, mut config) = (Arc::new(Pauses::default()), HeapConfig::new(flags_from("-Xmx8m")));
//! config.collectors = midden_collectors::COLLECTORS.to_vec();
//! config.sinks.push(pauses.clone());
//! let heap = Rig::with_config(config).unwrap();
//! let _thread = heap.thread();
//! heap.collect(Cause::SystemGc);
//! assert_eq!(pauses.0.load(Relaxed), 1);
//! ```

mod cause;
mod declaration;
pub(crate) mod lifetimes;
mod pause;
mod snapshot;
mod tlab;

use std::fmt;
use std::time::Duration;

pub use cause::{Cause, Goal, PauseKind, PauseRole, Trigger};
pub use declaration::{Declaration, LogLayout, LogStyle, ManagerInfo, PoolInfo};
pub use pause::{Guarantee, Pause, Phase, PhaseInfo, Promotions, Safepoint, Tenuring, Work};
pub use snapshot::{Fragmentation, Generation, MapCell, PoolUsage, RegionCensus, Snapshot, Space, SpaceMap, Usage};
pub use tlab::{Tally, TlabTotals, TlabUse};

pub use crate::memory::os::CpuTime;
pub use crate::sched::Steps;
use crate::{Bytes, Flags};

/// A receiver of events.
pub trait EventSink: Send + Sync {
    /// Takes one event. Events arrive in order and one at a time, after the mutators have resumed, on the thread that
    /// stopped them or on the collector's own. A sink must not wait for a mutator or call into the heap.
    fn record(&self, event: &Event);
}

/// Something that happened to the heap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A flag was overruled or ignored. These come before [`Event::Started`].
    Warning(Warning),
    /// The heap exists.
    Started(Startup),
    /// A collection ran with the world stopped.
    Pause(Box<Pause>),
    /// The world was stopped, for the pauses just before this event or for something else.
    Safepoint(Safepoint),
    /// A phase of a cycle has begun, beside the program.
    ConcurrentStart(ConcurrentPhase),
    /// It has ended, or a full collection has cut it short.
    ConcurrentEnd(ConcurrentPhase),
    /// A cycle has run to its end. One that a full collection took over from has no such event.
    CycleEnd(CycleEnd),
    /// A thread has waited for a cycle to free memory.
    Stall(Stall),
    /// The VM is about to exit, and its objects lived so long. Only a heap that was asked to follow them sends this.
    Lifetimes(Box<lifetimes::Profile>),
    /// The VM is exiting, and left the heap like this.
    Closed(Snapshot),
}

/// A flag that does not do what was asked. `Display` gives HotSpot's words, where it has any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Warning {
    /// `NewSize` left no room for the old generation. HotSpot tags this and the next two `gc,ergo`.
    NewSizeTooLarge,
    /// `MaxNewSize` left no room for the old generation.
    MaxNewSizeTooLarge { given: Bytes, heap: Bytes, chosen: Bytes },
    /// The old generation would have started above its maximum.
    InconsistentGenerations,
    /// The collector has no use for the flag. HotSpot says nothing, so this is for stderr, not the program's output.
    IgnoredFlag { flag: &'static str, collector: &'static str },
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Warning::NewSizeTooLarge => {
                out.write_str("NewSize was set larger than initial heap size, will use initial heap size.")
            }
            Warning::MaxNewSizeTooLarge { given, heap, chosen } => {
                let [given, heap, chosen] = [given, heap, chosen].map(|size| size.get() >> 10);
                write!(out, "MaxNewSize ({given}k) is equal to or greater than the entire heap ({heap}k).  ")?;
                write!(out, "A new max generation size of {chosen}k will be used.")
            }
            Warning::InconsistentGenerations => out.write_str(
                "Inconsistency between generation sizes and heap size, resizing the generations to fit the heap.",
            ),
            Warning::IgnoredFlag { flag, collector } => {
                write!(out, "{flag} is ignored: the {collector} collector has no use for it")
            }
        }
    }
}

/// How the heap was set up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Startup {
    /// The collector that was chosen.
    pub collector: Declaration,
    /// The final value of every flag: the least, initial and greatest heap sizes and pre-touching among them.
    pub flags: Flags,
    /// The machine's memory, from which default sizes were worked out.
    pub memory: Bytes,
    /// The empty heap.
    pub heap: Snapshot,
}

/// A part of a concurrent cycle. Its last three figures are zero until it ends.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ConcurrentPhase {
    /// That of the pause which began the cycle.
    pub id: u64,
    /// One of [`Declaration::phases`].
    pub name: &'static str,
    /// When it began.
    pub start: Duration,
    /// How long it lasted.
    pub duration: Duration,
    /// How much of that the collector was at work.
    pub busy: Duration,
    /// The process's CPU time meanwhile.
    pub cpu: CpuTime,
}

/// What a concurrent cycle left. Its sweep frees memory outside any pause, so no [`Pause`] shows that.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CycleEnd {
    /// That of the pause which began the cycle.
    pub id: u64,
    /// When it ended.
    pub time: Duration,
    /// The heap then. Mutators were running, so the figures are not all of one instant.
    pub heap: Snapshot,
}

/// One thread's wait for memory. Other threads ran meanwhile.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Stall {
    /// The thread's id, as it was [attached](crate::Heap::attach).
    pub thread_id: u64,
    /// The size of its object.
    pub size: Bytes,
    /// When it began.
    pub start: Duration,
    /// How long it lasted.
    pub duration: Duration,
}
