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
//! config.sinks.push(pauses.clone());
//! let heap = Rig::with_config(config).unwrap();
//! let _thread = heap.thread();
//! heap.collect(Cause::SystemGc);
//! assert_eq!(pauses.0.load(Relaxed), 1);
//! ```

use std::fmt;
use std::time::Duration;

use crate::collector::Goal;
use crate::flags::{Flag, Flags};
pub use crate::map::{MapCell, SpaceMap};
use crate::{Address, Bytes, CollectorInfo};

/// A receiver of events.
pub trait EventSink: Send + Sync {
    /// Takes one event. Pauses arrive in order, after their clocks have stopped but before the mutators resume,
    /// so a sink must not wait for a mutator or call into the heap. Concurrent phases arrive between them, from the
    /// collector's own thread.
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
    /// A phase of a cycle has begun, beside the program.
    ConcurrentStart(ConcurrentPhase),
    /// It has ended, or a full collection has cut it short.
    ConcurrentEnd(ConcurrentPhase),
    /// A cycle has run to its end. One that a full collection took over from has no such event.
    CycleEnd(CycleEnd),
    /// The VM is about to exit, and its objects lived so long. Only a heap that was asked to follow them sends this.
    Lifetimes(Box<crate::lifetimes::Profile>),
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
    pub collector: &'static CollectorInfo,
    /// The final value of every flag: the least, initial and greatest heap sizes and pre-touching among them.
    pub flags: Flags,
    /// The machine's memory, from which default sizes were worked out.
    pub memory: Bytes,
    /// The empty heap.
    pub heap: Snapshot,
}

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
            Cause::HeapDump => "Heap Dump Initiated GC",
        })
    }
}

/// One collection. The pauses of a stop are contiguous, and cover all the heap's work with the world stopped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pause {
    /// The `n` of `GC(n)`, from 0. A remark and a cleanup have that of their cycle.
    pub id: u64,
    /// What was collected.
    pub kind: PauseKind,
    /// Which sort of young pause it is, if the collector has several.
    pub young_kind: Option<YoungKind>,
    /// Why.
    pub cause: Cause,
    /// What the collection was to achieve.
    pub goal: Goal,
    /// Why a concurrent cycle begins here, if one does.
    pub trigger: Option<Trigger>,
    /// When it began.
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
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
        let tally = |figure: fn(&TlabUse) -> usize| Tally {
            sum: self.tlabs.iter().map(figure).sum(),
            max: self.tlabs.iter().map(figure).max().unwrap_or(0),
        };
        let gc_waste = tally(|tlab| tlab.gc_waste.get());
        let refill_waste = tally(|tlab| tlab.refill_waste.get());
        (!self.tlabs.is_empty()).then(|| TlabTotals {
            threads: self.tlabs.len(),
            refills: tally(|tlab| tlab.refills),
            slow_allocations: tally(|tlab| tlab.slow_allocations),
            waste_percent: percent(gc_waste.sum + refill_waste.sum, tally(|tlab| tlab.allocated.get()).sum),
            gc_waste,
            refill_waste,
        })
    }
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// Processor time, over all threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuTime {
    /// In the program.
    pub user: Duration,
    /// In the kernel.
    pub system: Duration,
}

impl CpuTime {
    pub(crate) fn since(self, earlier: CpuTime) -> CpuTime {
        CpuTime { user: self.user.saturating_sub(earlier.user), system: self.system.saturating_sub(earlier.system) }
    }
}

/// A part of a concurrent cycle. Its last three figures are zero until it ends.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ConcurrentPhase {
    /// That of the pause which began the cycle.
    pub id: u64,
    /// One of [`CollectorInfo::phases`].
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

/// A timed part of a pause.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Phase {
    /// One of [`CollectorInfo::phases`].
    pub name: &'static str,
    /// When it began.
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
}

/// The four figures of `java.lang.management.MemoryUsage`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Committed at start.
    pub initial: Bytes,
    /// Holding objects, dead or alive, or handed to threads as buffers.
    pub used: Bytes,
    /// Usable without growing.
    pub committed: Bytes,
    /// The limit of growth, if there is one.
    pub max: Option<Bytes>,
}

/// The figures of one memory pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PoolUsage {
    /// The name in [`CollectorInfo::pools`].
    pub name: &'static str,
    /// Its figures.
    pub usage: Usage,
}

/// The heap at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// Youngest first.
    pub generations: Vec<Generation>,
    /// In the order of [`CollectorInfo::pools`].
    pub pools: Vec<PoolUsage>,
    /// If the heap is made of regions.
    pub regions: Option<RegionCensus>,
    /// The runtime's class metadata.
    pub metadata: Usage,
    /// All that the program has allocated. Outside a pause, it leaves out what is in threads' current buffers.
    pub allocated: Bytes,
}

impl Snapshot {
    /// The bytes in use in all generations.
    pub fn used(&self) -> Bytes {
        self.generations.iter().map(|generation| generation.used).sum()
    }

    /// The capacity of all generations.
    pub fn capacity(&self) -> Bytes {
        self.generations.iter().map(|generation| generation.capacity).sum()
    }
}

/// How many regions have each role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct RegionCensus {
    /// Of one region.
    pub size: Bytes,
    pub eden: usize,
    pub survivor: usize,
    pub old: usize,
    pub humongous: usize,
    pub free: usize,
    /// How many eden may have before the next pause, and how many that may fill with survivors.
    pub eden_limit: usize,
    pub survivor_limit: usize,
}

impl RegionCensus {
    /// All that are committed.
    pub fn total(&self) -> usize {
        self.eden + self.survivor + self.old + self.humongous + self.free
    }

    /// The size of the old and the humongous regions.
    pub(crate) fn old_bytes(&self) -> Bytes {
        self.size * (self.old + self.humongous)
    }
}

/// One generation, or the whole of a heap that has none.
#[derive(Clone, Debug)]
pub struct Generation {
    /// Its name in a pause's lines: `DefNew`, `Tenured`.
    pub name: &'static str,
    /// Its name in the closing summary: `def new generation`, `tenured generation`.
    pub title: &'static str,
    /// The bytes in use, leaving out a to-space.
    pub used: Bytes,
    /// The bytes committed, leaving out a to-space.
    pub capacity: Bytes,
    /// Its lowest address.
    pub start: Address,
    /// The end of what is committed.
    pub committed_end: Address,
    /// The end of what is reserved.
    pub reserved_end: Address,
    /// Its spaces: eden, from and to in a young generation.
    pub spaces: Vec<Space>,
}

/// One contiguous space.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Space {
    /// Its name in the closing summary: `eden`, `from`, `to`, or `the` when it is alone.
    pub name: &'static str,
    /// Its lowest address.
    pub start: Address,
    /// The end of what is in use.
    pub top: Address,
    /// The end of what is committed.
    pub end: Address,
    /// What is free below the top, if the space has anything there.
    pub holes: Option<Fragmentation>,
}

/// The free memory of a space that is not compacted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fragmentation {
    /// All of it.
    pub free: Bytes,
    /// How many blocks can be allocated from. During a sweep, only those that it has reached count.
    pub blocks: usize,
    /// The largest of those.
    pub largest: Bytes,
}

impl Space {
    /// The bytes in use.
    pub fn used(&self) -> Bytes {
        self.top.since(self.start) - self.holes.unwrap_or_default().free
    }

    /// The bytes committed.
    pub fn capacity(&self) -> Bytes {
        self.end.since(self.start)
    }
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

/// Why a concurrent cycle began.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Trigger {
    /// The program asked.
    Request,
    /// The old generation passed the percentage that this flag sets.
    Occupancy(&'static Flag),
    /// At the present rate of promotion, a later cycle might not end in time.
    Forecast,
    /// No cycle has been timed, so there is no forecast, and the old generation passed this percentage.
    FirstCycle(usize),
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
#[non_exhaustive]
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

/// One thread's use of allocation buffers between two stops.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TlabUse {
    /// The number that the thread was attached with.
    pub thread_id: u64,
    /// The size it asked for at each refill.
    pub desired_size: Bytes,
    /// How many buffers it took.
    pub refills: usize,
    /// How many objects it allocated outside its buffer, in order to keep that.
    pub slow_allocations: usize,
    /// The most it would throw away in order to refill (the logs' `refill waste`).
    pub refill_waste_limit: Bytes,
    /// Its share of all allocation, averaged over collections (the logs' `alloc`).
    pub share: f64,
    /// That share of the bytes in eden.
    pub share_of_eden: Bytes,
    /// The sum of its buffers' sizes.
    pub allocated: Bytes,
    /// Left in its buffer at the stop (the logs' `gc`).
    pub gc_waste: Bytes,
    /// Left in the buffers that it gave up (the logs' `slow`).
    pub refill_waste: Bytes,
}

impl TlabUse {
    /// The percentage of its buffers that held no object.
    pub fn waste_percent(&self) -> f64 {
        percent((self.gc_waste + self.refill_waste).get(), self.allocated.get())
    }
}

/// One figure over several threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    /// Over all of them.
    pub sum: usize,
    /// Of the one with most.
    pub max: usize,
}

/// All threads' use of allocation buffers between two stops.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TlabTotals {
    /// How many threads took a buffer.
    pub threads: usize,
    /// Of [`TlabUse::refills`].
    pub refills: Tally,
    /// Of [`TlabUse::slow_allocations`].
    pub slow_allocations: Tally,
    /// The percentage of all buffers that held no object.
    pub waste_percent: f64,
    /// Of [`TlabUse::gc_waste`], in bytes.
    pub gc_waste: Tally,
    /// Of [`TlabUse::refill_waste`], in bytes.
    pub refill_waste: Tally,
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
