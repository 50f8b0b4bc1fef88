//! A stopped world: the value that a collector must hold to move or free anything, and the clerk of its pauses.

use std::cell::{Cell, RefCell, RefMut};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::collector::Goal;
use crate::debug::map;
use crate::events::{CpuTime, Pause, Phase, Trigger, Work};
use crate::flags::{
    COLLECT_WHOLE_HEAP_ONLY, FAIL_CONCURRENT_MODE_EVERY, FAIL_PROMOTION_EVERY, RECORD_HEAP_MAPS,
    SOFT_REF_LRU_POLICY_MS_PER_MB, VERIFY_AFTER_GC, VERIFY_BARRIERS, VERIFY_BEFORE_GC,
};
use crate::{Bytes, Cause, Flag, Heap, Mutator, PauseKind, PhaseInfo, Violation, verify};

/// What a heap remembers from one stop to the next.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timeline {
    pauses: u64,
    young_pauses: usize,
    full_pauses: usize,
    cycles: usize,
    used_after_last_pause: Bytes,
    pub(crate) last_pause_end: Duration,
}

/// Proof that every mutator is stopped.
pub struct Stopped<'heap> {
    pub(crate) heap: &'heap Heap,
    timeline: Cell<Timeline>,
    request: Cell<(Cause, Goal)>,
    /// The time up to which this stop is accounted for. The next pause starts here, so no work goes unlogged.
    accounted: Cell<(Duration, CpuTime)>,
    collecting_since: Cell<Duration>,
    current: RefCell<Option<Pause>>,
}

impl Stopped<'_> {
    /// Stops the world, runs `work`, lets the world go on, and then reports its pauses.
    pub(crate) fn run<R>(heap: &Heap, operation: &'static str, work: impl FnOnce(&Stopped) -> R) -> R {
        heap.background.interrupt_slices();
        let result = heap.safepoint(operation, || {
            // The program waits for the slice in progress too, so the clock starts first.
            let start = (heap.scheduler.now(), heap.scheduler.cpu_time());
            let _turn = heap.background.exclude_slices();
            let mut timeline = heap.timeline.lock();
            let world = Stopped {
                heap,
                timeline: Cell::new(*timeline),
                request: Cell::new((Cause::AllocationFailure, Goal::WholeHeap)),
                accounted: Cell::new(start),
                collecting_since: Cell::default(),
                current: RefCell::default(),
            };
            if let Some(profiler) = &heap.lifetimes {
                profiler.observe(&world);
            }
            let result = work(&world);
            heap.runtime.clean_up();
            if let Some(last) = heap.outbox.held_pauses().last_mut() {
                world.account(last);
            }
            heap.outbox.post_held_pauses();
            *timeline = world.timeline.get();
            result
        });
        heap.admit_slices();
        heap.deliver_events();
        result
    }

    pub(crate) fn collect(&self, mut cause: Cause, mut goal: Goal) {
        if self.heap.flags().is_on(&COLLECT_WHOLE_HEAP_ONLY) {
            // Some collectors answer a request with a young collection first, or with a cycle.
            cause = if cause.is_explicit() { Cause::Ergonomics } else { cause };
            goal = if goal == Goal::LastResort { goal } else { Goal::WholeHeap };
        }
        self.set_request(cause, goal);
        self.heap.collector.collect(self, goal);
    }

    pub(crate) fn set_request(&self, cause: Cause, goal: Goal) {
        self.request.set((cause, goal));
    }

    /// Why the world was stopped.
    pub fn cause(&self) -> Cause {
        self.request.get().0
    }

    /// Gives the pauses that follow in this stop another cause.
    pub fn blame(&self, cause: Cause) {
        self.set_request(cause, self.request.get().1);
    }

    /// Whether `FailPromotionEvery` wants the young collection in progress to find no room for any survivor.
    pub fn must_fail_promotion(&self) -> bool {
        self.timeline.get().young_pauses.checked_rem(self.heap.flags().number(&FAIL_PROMOTION_EVERY)) == Some(0)
    }

    /// Whether `FailConcurrentModeEvery` wants the cycle in progress to end in a full collection.
    pub fn must_fail_cycle(&self) -> bool {
        self.timeline.get().cycles.checked_rem(self.heap.flags().number(&FAIL_CONCURRENT_MODE_EVERY)) == Some(0)
    }

    /// The time since the heap started.
    pub fn now(&self) -> Duration {
        self.heap.scheduler.now()
    }

    /// How long the pause in progress has collected, checks aside. In logical time that is what its work so far counts
    /// as.
    pub(crate) fn pause_so_far(&self) -> Duration {
        let is_logical = self.heap.scheduler.seed().is_some();
        if is_logical { self.report().work.logical_time() } else { self.now() - self.collecting_since.get() }
    }

    /// Notes that the young pause in progress begins a concurrent cycle, which takes an id of its own.
    pub(crate) fn begin_cycle(&self, trigger: Option<Trigger>) {
        let timeline = self.timeline.get();
        self.heap.background.begin_cycle(timeline.pauses);
        self.timeline.set(Timeline { pauses: timeline.pauses + 1, cycles: timeline.cycles + 1, ..timeline });
        self.report().trigger = trigger;
    }

    /// Runs one collection, which the logs show as one pause. Every thread's buffer is retired first.
    pub fn pause<R>(&self, kind: PauseKind, collect: impl FnOnce() -> R) -> R {
        self.begin_pause(kind);
        let flags = self.heap.flags();
        let wants_check = [&VERIFY_BARRIERS, &VERIFY_BEFORE_GC].into_iter().find(|flag| flags.is_on(flag));
        if let Some(flag) = wants_check {
            self.insist(flag, verify::check(self));
        }
        let graph = flags.is_on(&VERIFY_AFTER_GC).then(|| verify::Graph::of(self));
        let map = self.wants_maps(kind).then(|| map::draw(self));
        self.collecting_since.set(self.now());
        let result = collect();
        self.report().maps = map.map(|before| [before, map::draw(self)]);
        if let Some(graph) = graph {
            self.insist(&VERIFY_AFTER_GC, verify::check(self).and_then(|()| graph.compare(self)));
        }
        if let Some(diagnostics) = &self.heap.diagnostics {
            diagnostics.forget();
        }
        self.end_pause();
        result
    }

    /// Runs and times one part of the pause.
    pub fn phase<R>(&self, phase: PhaseInfo, work: impl FnOnce() -> R) -> R {
        let start = self.heap.scheduler.now();
        let result = work();
        let duration = self.heap.scheduler.now() - start;
        self.report().phases.push(Phase { name: phase.name, start, duration });
        result
    }

    /// The event of the pause in progress, for a collector to add its figures to.
    pub fn report(&self) -> RefMut<'_, Pause> {
        RefMut::map(self.current.borrow_mut(), |pause| pause.as_mut().expect("collections happen inside a pause"))
    }

    /// Visits every thread's mutator, to take what its barrier has logged.
    pub fn each_mutator(&self, mut visit: impl FnMut(&Mutator)) {
        self.heap.runtime.each_mutator(&mut visit);
    }

    /// Soft references that were last used at this time or later keep their referents; with none, all are cleared.
    /// Each lasts `SoftRefLRUPolicyMSPerMB` for every megabyte that the last collection left free.
    pub(crate) fn soft_reference_cutoff(&self) -> Option<i64> {
        let max: Bytes = self.report().before.pools.iter().filter_map(|pool| pool.usage.max).sum();
        let free_megabytes = max.saturating_sub(self.timeline.get().used_after_last_pause).get() >> 20;
        let lifetime = free_megabytes.saturating_mul(self.heap.flags().number(&SOFT_REF_LRU_POLICY_MS_PER_MB));
        let cutoff = self.heap.runtime.soft_clock().saturating_sub_unsigned(lifetime as u64);
        (self.request.get().1 != Goal::LastResort).then_some(cutoff)
    }

    /// Each kind is thinned out on its own, so that the rare ones are all seen.
    fn wants_maps(&self, kind: PauseKind) -> bool {
        let timeline = self.timeline.get();
        let number = match kind {
            PauseKind::Young => timeline.young_pauses,
            PauseKind::Full => timeline.full_pauses,
            _ => timeline.cycles,
        };
        self.heap.flags().is_on(&RECORD_HEAP_MAPS) && map::is_sampled(number)
    }

    fn begin_pause(&self, kind: PauseKind) {
        let follows = self.heap.outbox.held_pauses().last_mut().map(|previous| {
            previous.followed_by = Some(kind);
            previous.kind
        });
        let (mut tlabs, mut work) = (Vec::new(), Work::default());
        if follows.is_none() {
            let space = self.heap.collector.buffer_space();
            self.each_mutator(|mutator| {
                tlabs.extend(mutator.prepare_for_collection(space));
                self.heap.count_allocation(mutator);
                work.barrier_slow_paths += mutator.take_slow_paths();
            });
            work.barrier_slow_paths += self.heap.slow_paths.swap(0, Relaxed);
            self.heap.tlabs.count_threads(tlabs.len());
        }
        let (before, mut timeline) = (self.heap.snapshot(), self.timeline.get());
        let is_in_cycle = matches!(kind, PauseKind::Remark | PauseKind::Cleanup);
        let id = if is_in_cycle { self.heap.background.cycle_id() } else { timeline.pauses };
        timeline.pauses = timeline.pauses.max(id + 1);
        timeline.young_pauses += usize::from(kind == PauseKind::Young);
        timeline.full_pauses += usize::from(kind == PauseKind::Full);
        timeline.cycles += usize::from(kind == PauseKind::InitialMark);
        self.timeline.set(timeline);
        if kind == PauseKind::InitialMark {
            self.heap.background.begin_cycle(id);
        }
        let outer = self.current.replace(Some(Pause {
            id,
            kind,
            young_kind: None,
            cause: self.request.get().0,
            goal: self.request.get().1,
            trigger: None,
            start: self.accounted.get().0,
            duration: Duration::ZERO,
            cpu: CpuTime::default(),
            follows,
            followed_by: None,
            phases: Vec::new(),
            after: before.clone(),
            before,
            tlabs,
            guarantee: None,
            tenuring: None,
            promotions: None,
            born_old: Bytes::new(self.heap.born_old.swap(0, Relaxed)),
            promotion_failed: false,
            interrupted_cycle: false,
            work,
            maps: None,
        }));
        assert!(outer.is_none(), "pauses do not nest");
    }

    fn end_pause(&self) {
        let heap = self.heap;
        let capacity = heap.collector.buffer_space().capacity;
        self.each_mutator(|mutator| mutator.resize_buffer(&heap.tlabs, capacity));

        let mut pause = self.current.take().expect("a pause was begun");
        pause.after = heap.snapshot();
        heap.scheduler.spend(pause.work.logical_time());
        self.account(&mut pause);
        let (used_after_last_pause, last_pause_end) = (pause.after.used(), pause.end());
        self.timeline.set(Timeline { used_after_last_pause, last_pause_end, ..self.timeline.get() });
        heap.outbox.held_pauses().push(pause);
    }

    /// Adds to a pause all the time that is not yet accounted for.
    fn account(&self, pause: &mut Pause) {
        let (cpu, end) = (self.heap.scheduler.cpu_time(), self.heap.scheduler.now());
        let (start, cpu_at_start) = self.accounted.replace((end, cpu));
        pause.duration += end - start;
        pause.cpu += cpu.since(cpu_at_start);
    }

    /// A broken heap cannot be run on, so a violation is a panic.
    fn insist(&self, flag: &Flag, verdict: Result<(), Violation>) {
        if let Err(violation) = verdict {
            let pause = self.report();
            panic!("{} failed at GC({}) Pause {} ({}): {violation}", flag.name, pause.id, pause.kind, pause.cause);
        }
    }
}
