//! The heap as a VM sees it.

mod allocation;
mod handles;
mod tables;

pub(crate) use handles::Handles;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use self::allocation::Starvation;
use crate::alloc::{TlabHistory, TlabPolicy};
use crate::barrier::{Barriers, NoBarrier};
use crate::collector::{Collector, Goal};
use crate::collectors::{choose_collector, flags_of};
use crate::concurrent::Background;
use crate::debug::stress::Stress;
use crate::events::{Outbox, Safepoint, Snapshot, Startup};
use crate::flags::{BadValue, COLLECT_WHOLE_HEAP_ONLY, DISABLE_EXPLICIT_GC, Flag, USE_BARRIERS, Value};
use crate::lifetimes::{self, Profiler};
use crate::object::Shapes;
use crate::setup::Setup;
use crate::verify::{Survey, Violation};
use crate::world::{Stopped, Timeline};
use crate::{
    Bytes, COLLECTORS, Cause, CollectorInfo, Diagnostics, Event, EventSink, Extent, Flags, Mutator, ObjectRef,
    OsScheduler, PoolUsage, Runtime, Scheduler, Slot, StartError, Usage,
};

/// What a heap is made from.
#[non_exhaustive]
pub struct HeapConfig {
    /// The flags that were given.
    pub flags: Flags,
    /// Who hears its events.
    pub sinks: Vec<Arc<dyn EventSink>>,
    /// Its clocks and threads.
    pub scheduler: Arc<dyn Scheduler>,
    /// The collectors that the flags choose from. The first is the default.
    pub collectors: Vec<&'static CollectorInfo>,
    /// Whether to follow objects' [`lifetimes`], and how closely.
    pub lifetimes: Option<lifetimes::Options>,
}

impl HeapConfig {
    /// With no sinks, the operating system's scheduler and the built-in collectors.
    pub fn new(flags: Flags) -> HeapConfig {
        HeapConfig {
            flags,
            sinks: Vec::new(),
            scheduler: Arc::new(OsScheduler::new()),
            collectors: COLLECTORS.to_vec(),
            lifetimes: None,
        }
    }

    /// Finds conflicts among the flags without making a heap. The chosen collector may still object to its own.
    pub fn check(&self) -> Result<(), StartError> {
        let info = choose_collector(&self.flags, &self.collectors)?;
        TlabPolicy::new(&self.flags, info.collects())?;
        let (known, scheduler) = (self.known_collectors(), Arc::clone(&self.scheduler));
        Setup::new(self.flags.clone(), info, &known, crate::machine::memory(), scheduler).map(drop)
    }

    /// Those whose flags may have been given: the built-in collectors, and the candidates.
    fn known_collectors(&self) -> Vec<&'static CollectorInfo> {
        [COLLECTORS, &self.collectors].concat()
    }
}

/// A garbage-collected heap. A process can have many.
pub struct Heap {
    pub(crate) collector: Box<dyn Collector>,
    pub(crate) runtime: Arc<dyn Runtime>,
    pub(crate) scheduler: Arc<dyn Scheduler>,
    pub(crate) tlabs: TlabPolicy,
    pub(crate) stress: Option<Stress>,
    pub(crate) lifetimes: Option<Profiler>,
    /// It covers all the generations.
    pub(crate) reserved: Extent,
    pub(crate) diagnostics: Option<Arc<Diagnostics>>,
    pub(crate) shapes: Mutex<Shapes>,
    pub(crate) strong: Mutex<Handles>,
    pub(crate) weak: Mutex<Handles>,
    pub(crate) anchors: Mutex<Handles>,
    /// The head of the list of references that await their queues: one of the strong handles.
    pub(crate) pending: Slot,
    /// Held throughout a stop, so that a thread that is not a mutator never sees spaces half changed.
    pub(crate) timeline: Mutex<Timeline>,
    pub(crate) background: Background,
    allocated: AtomicUsize,
    /// The bytes allocated outside the young generation since the last pause.
    pub(crate) born_old: AtomicUsize,
    /// Those of the threads that have exited since the last pause.
    pub(crate) slow_paths: AtomicU64,
    pub(crate) outbox: Outbox,
    last_safepoint_end: Mutex<Duration>,
    starvation: Mutex<Starvation>,
    barriers: Barriers,
    flags: Flags,
    /// The flags of the heap and of all known collectors.
    declared: Vec<&'static Flag>,
    info: &'static CollectorInfo,
}

impl Heap {
    /// Works out the flags, reserves the heap, and sends any warnings and then [`Event::Started`].
    pub fn new(config: HeapConfig, runtime: Arc<dyn Runtime>) -> Result<Arc<Heap>, StartError> {
        let known = config.known_collectors();
        let HeapConfig { flags, sinks, scheduler, collectors, lifetimes } = config;
        let memory = crate::machine::memory();
        let info = choose_collector(&flags, &collectors)?;
        let mut tlabs = TlabPolicy::new(&flags, info.collects())?;
        let mut setup = Setup::new(flags, info, &known, memory, Arc::clone(&scheduler))?;
        let shapes = Shapes::new().map_err(setup.cannot_reserve())?;
        let collector = (info.create)(&mut setup)?;
        let has_barriers = setup.flags.is_on(&USE_BARRIERS);
        let stress = Stress::new(&setup.flags);
        if let Some(stress) = &stress {
            tlabs.largest = stress.largest_buffer();
        }
        let reserved = *setup.reserved.get().expect("a collector reserves its heap");
        let diagnostics =
            Diagnostics::new(&setup.flags, reserved, Arc::clone(&runtime)).map_err(setup.cannot_reserve())?;
        let mut strong = Handles::default();
        let heap = Arc::new(Heap {
            barriers: if has_barriers { collector.barriers() } else { Barriers::new(Arc::new(NoBarrier)) },
            lifetimes: lifetimes.map(|options| Profiler::new(options, scheduler.seed().unwrap_or(0))),
            collector,
            runtime,
            scheduler,
            tlabs,
            stress,
            reserved,
            diagnostics: diagnostics.map(Arc::new),
            shapes: Mutex::new(shapes),
            pending: strong.insert(None, None),
            strong: Mutex::new(strong),
            weak: Mutex::default(),
            anchors: Mutex::default(),
            timeline: Mutex::default(),
            background: Background::default(),
            allocated: AtomicUsize::new(0),
            born_old: AtomicUsize::new(0),
            slow_paths: AtomicU64::new(0),
            outbox: Outbox::new(sinks),
            last_safepoint_end: Mutex::default(),
            starvation: Mutex::default(),
            flags: setup.flags,
            declared: flags_of(&known),
            info,
        });
        for warning in setup.warnings {
            heap.outbox.post(Event::Warning(warning));
        }
        heap.outbox.post(Event::Started(Startup {
            collector: info,
            flags: heap.flags.clone(),
            memory,
            heap: heap.snapshot(),
        }));
        heap.deliver_events();
        if heap.collector.concurrent().is_some() && !heap.flags.is_on(&COLLECT_WHOLE_HEAP_ONLY) {
            heap.start_thread()?;
        }
        Ok(heap)
    }

    /// The registry entry of its collector.
    pub fn info(&self) -> &'static CollectorInfo {
        self.info
    }

    /// The final value of every flag.
    pub fn flags(&self) -> &Flags {
        &self.flags
    }

    /// Changes a flag while the program runs: a [manageable](Flag::manageable) one, which applies from the next
    /// collection, or one that is the caller's own.
    pub fn change_flag(&self, flag: &Flag, value: Value) -> Result<(), BadValue> {
        if !flag.is_manageable && self.declared.contains(&flag) {
            return Err(BadValue::Fixed { name: flag.name });
        }
        self.flags.change(flag, value)?;
        // The collector's thread may be asleep for as long as the old value said.
        self.signal();
        Ok(())
    }

    /// What else a compiler must do at each store of a reference, if anything.
    pub fn diagnostics(&self) -> Option<&Diagnostics> {
        self.diagnostics.as_deref()
    }

    /// Its collector's barrier, for a compiler to inline.
    pub fn barriers(&self) -> &Barriers {
        &self.barriers
    }

    /// Makes a mutator for a thread. No pause may run until the runtime lists it.
    pub fn attach(&self, thread_id: u64) -> Mutator {
        let history = TlabHistory::new(thread_id, &self.tlabs, self.collector.buffer_space().capacity);
        Mutator::new(self.barriers.hooks.clone(), history, self.diagnostics.clone())
    }

    /// Takes back an exiting thread's buffers. No pause may run until the runtime has stopped listing it.
    pub fn detach(&self, mutator: &Mutator) {
        mutator.detach();
        self.slow_paths.fetch_add(mutator.take_slow_paths(), Ordering::Relaxed);
        self.count_allocation(mutator);
    }

    pub(crate) fn count_allocation(&self, mutator: &Mutator) {
        self.allocated.fetch_add(mutator.take_uncounted().get(), Ordering::Relaxed);
    }

    /// All that has been [counted](Heap::count_allocation).
    pub(crate) fn allocated(&self) -> Bytes {
        Bytes::new(self.allocated.load(Ordering::Relaxed))
    }

    /// Collects the whole heap, unless the cause is `System.gc()` and `DisableExplicitGC` is on.
    /// For [`Cause::AllocationFailure`] and [`Cause::Stress`] it does what a full allocation space would: a young
    /// collection, if it can.
    pub fn collect(&self, cause: Cause) {
        let goal = match cause {
            Cause::SystemGc if self.flags.is_on(&DISABLE_EXPLICIT_GC) => return,
            Cause::MetadataClearSoftReferences => Goal::LastResort,
            Cause::AllocationFailure | Cause::Stress => Goal::Room(Bytes::ZERO),
            _ => Goal::WholeHeap,
        };
        Stopped::run(self, "GenCollectFull", |world| world.collect(cause, goal));
        if cause.is_explicit() {
            self.await_requested_cycle();
        }
    }

    /// Has dead classes unloaded, because their metadata has passed its threshold: by a concurrent cycle, which the
    /// caller does not wait for, or else by a collection of the whole heap.
    pub fn unload_soon(&self) {
        Stopped::run(self, "CollectForMetadataAllocation", |world| {
            world.set_request(Cause::MetadataThreshold, Goal::WholeHeap);
            let has_cycles = !self.flags.is_on(&COLLECT_WHOLE_HEAP_ONLY);
            if !(has_cycles && self.collector.concurrent().is_some_and(|it| it.start_unloading(world))) {
                world.collect(Cause::MetadataThreshold, Goal::WholeHeap);
            }
        });
    }

    /// Stops the world and checks the whole heap, as `VerifyBeforeGC` and `VerifyAfterGC` do.
    pub fn verify(&self) -> Result<(), Violation> {
        Stopped::run(self, "Verify", |world| {
            world.each_mutator(|mutator| _ = mutator.retire_buffer());
            crate::verify::check(world)
        })
    }

    /// Stops the world and shows `visit` each reachable object, as [`verify`](Self::verify) finds them. Nothing moves.
    pub fn each_reachable(&self, visit: impl FnMut(ObjectRef)) -> Result<(), Violation> {
        Stopped::run(self, "HeapWalkOperation", |world| {
            world.each_mutator(|mutator| _ = mutator.retire_buffer());
            crate::verify::reachable(world).map(|objects| objects.for_each(visit))
        })
    }

    /// Stops the world, collects the whole heap if a `collection` gives a cause, and shows `inspect` what is there.
    /// It must not call into the heap. The survey takes one bit for each word in use.
    pub fn survey<R>(&self, collection: Option<Cause>, inspect: impl FnOnce(&Survey) -> R) -> Result<R, Violation> {
        Stopped::run(self, "GC_HeapInspection", |world| {
            if let Some(cause) = collection {
                world.collect(cause, Goal::WholeHeap);
            }
            world.each_mutator(|mutator| _ = mutator.retire_buffer());
            Survey::of(world).map(|survey| inspect(&survey))
        })
    }

    /// The sum of the pools: what `Runtime.totalMemory`, `freeMemory` and `maxMemory` report.
    pub fn usage(&self) -> Usage {
        let pools = self.pools();
        let sum = |figure: fn(&Usage) -> Bytes| pools.iter().map(|pool| figure(&pool.usage)).sum();
        Usage {
            initial: self.flags.size(&crate::flags::INITIAL_HEAP_SIZE),
            used: sum(|usage| usage.used),
            committed: sum(|usage| usage.committed),
            // Pools that share their memory each count all that they could have.
            max: Some(sum(|usage| usage.max.unwrap_or(usage.committed)).min(self.reserved.size())),
        }
    }

    /// The current figures of each of [`CollectorInfo::pools`], in order. This waits for a pause to end.
    pub fn pools(&self) -> Vec<PoolUsage> {
        let _no_pause = self.timeline.lock();
        self.named_pools()
    }

    /// The current figures of the whole heap. This waits for a pause to end.
    pub fn sample(&self) -> Snapshot {
        let _no_pause = self.timeline.lock();
        self.snapshot()
    }

    /// Sends [`Event::Closed`]. Any thread may call this; it waits for a pause to end, but starts none.
    pub fn shut_down(&self) {
        self.outbox.post(Event::Closed(self.sample()));
        self.deliver_events();
    }

    /// Returns once the sinks have had every event so far. The thread that caused one does this before it goes on, so
    /// only another thread need ask.
    pub fn deliver_events(&self) {
        self.outbox.deliver();
    }

    /// The same for a VM that has crashed, with the finished pauses of any stop in progress. It may give up.
    pub fn salvage_events(&self) {
        self.outbox.salvage();
    }

    /// Stops the world for something that does not concern the heap, such as a `ThreadDump`, and reports the stop.
    pub fn with_world_stopped<R>(&self, operation: &'static str, work: impl FnOnce() -> R) -> R {
        let result = self.safepoint(operation, work);
        self.deliver_events();
        result
    }

    pub(crate) fn safepoint<R>(&self, operation: &'static str, work: impl FnOnce() -> R) -> R {
        let asked = self.scheduler.now();
        self.runtime.stop_mutators();
        let reached = self.scheduler.now();
        let result = work();
        let end = self.scheduler.now();
        let previous_end = std::mem::replace(&mut *self.last_safepoint_end.lock(), end);
        // The time that the caller waited for another thread's stop is that stop's.
        let requested = asked.max(previous_end);
        self.outbox.post(Event::Safepoint(Safepoint { operation, previous_end, requested, reached, end }));
        self.runtime.resume_mutators();
        result
    }

    fn named_pools(&self) -> Vec<PoolUsage> {
        let named = self.info.pools.iter().zip(self.collector.pools());
        named.map(|(pool, usage)| PoolUsage { name: pool.name, usage }).collect()
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot {
            generations: self.collector.generations(),
            pools: self.named_pools(),
            regions: self.collector.census(),
            metadata: self.runtime.metadata(),
            allocated: self.allocated(),
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.signal();
    }
}
