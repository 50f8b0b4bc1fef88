//! Stopping the world, and what the heap does around each of a collector's pauses.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Heap;
use crate::events::{Goal, Snapshot};
use crate::flags::{COLLECT_WHOLE_HEAP_ONLY, RECORD_HEAP_MAPS, VERIFY_AFTER_GC, VERIFY_BARRIERS, VERIFY_BEFORE_GC};
use crate::verify::{Graph, Subject, Violation, map};
use crate::world::{Driver, MutatorActivity, Services, Stopped};
use crate::{Bytes, Cause, Flag, Mutator, PauseKind};

/// What a stop may do, and so what must come before it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    /// Anything. No object is pinned, and no thread is behind with a handshake.
    Thorough,
    /// A pause of the collector's own thread that leaves pinned objects alone, and does not grow with the program.
    Brief,
    /// It only looks, and changes the course of nothing.
    Check,
}

impl Heap {
    /// Stops the world for something that does not concern the heap, such as a `ThreadDump`, and reports the stop.
    pub fn with_world_stopped<R>(&self, operation: &'static str, work: impl FnOnce() -> R) -> R {
        let result = self.safepoint(operation, |_| {
            let _no_slice = self.services.cycles.turn.lock();
            self.services.finish_handshake(self);
            work()
        });
        self.deliver_events();
        result
    }

    /// `work` is told when the stop was asked for.
    fn safepoint<R>(&self, operation: &'static str, work: impl FnOnce(Duration) -> R) -> R {
        let Services { scheduler, journal, roots, cycles, .. } = &self.services;
        cycles.interrupt_slices();
        let asked = scheduler.now();
        roots.runtime.stop_mutators();
        let reached = scheduler.now();
        let result = work(asked);
        journal.add_safepoint(operation, asked, reached);
        roots.runtime.resume_mutators();
        cycles.admit_slices(&**scheduler);
        result
    }

    /// Stops the world, runs `work`, lets the world go on, and then reports its pauses.
    pub(super) fn stop_world<R>(&self, operation: &'static str, work: impl FnOnce(&Stopped) -> R) -> R {
        let Services { scheduler, pins, roots, .. } = &self.services;
        pins.close(&**scheduler, &*roots.runtime);
        let result = self.stop_for(Stop::Thorough, operation, work);
        pins.open();
        result
    }

    pub(super) fn stop_for<R>(&self, stop: Stop, operation: &'static str, work: impl FnOnce(&Stopped) -> R) -> R {
        let Services { cycles, roots, .. } = &self.services;
        let result = self.safepoint(operation, |asked| {
            // The program waits for the slice in progress too, so the clock starts first.
            let world = Stopped::new(&self.services, self, asked, stop == Stop::Brief);
            let (_no_slice, _no_reader) = (cycles.turn.lock(), self.figures.lock());
            if stop == Stop::Thorough {
                self.services.finish_handshake(self);
            }
            if let Some(profiler) = &self.lifetimes {
                profiler.observe(self, &world);
            }
            let result = work(&world);
            roots.runtime.clean_up(stop == Stop::Brief);
            world.finish();
            result
        });
        self.deliver_events();
        result
    }

    /// Leaves the heap so that it can be read with no barrier.
    pub(super) fn settle(&self, world: &Stopped) {
        self.collector.settle(world);
        self.services.finish_handshake(self);
    }

    /// What `-Xlog:safepoint` calls a stop for this goal.
    pub(super) fn operation(&self, goal: Goal) -> &'static str {
        let [for_allocation, for_whole_heap] = self.collector.log_style().operations;
        if matches!(goal, Goal::Room(_)) { for_allocation } else { for_whole_heap }
    }

    pub(super) fn run_collector(&self, world: &Stopped, mut cause: Cause, mut goal: Goal) {
        if self.flags().is_on(&COLLECT_WHOLE_HEAP_ONLY) {
            // Some collectors answer a request with a young collection first, or with a cycle.
            cause = if cause.is_explicit() { Cause::Ergonomics } else { cause };
            goal = if goal == Goal::LastResort { goal } else { Goal::WholeHeap };
        }
        world.set_request(cause, goal);
        self.collector.collect(world, goal);
    }

    pub(super) fn subject<'a>(&'a self, world: &'a Stopped<'a>) -> Subject<'a> {
        Subject {
            world,
            collector: &*self.collector,
            hooks: &self.barriers.hooks,
            shapes: &self.shapes,
            diagnostics: self.diagnostics.as_ref(),
        }
    }

    /// Each kind is thinned out on its own, so that the rare ones are all seen.
    fn wants_maps(&self, kind: PauseKind) -> bool {
        if !self.flags().is_on(&RECORD_HEAP_MAPS) {
            return false;
        }
        let counts = &mut *self.pauses_by_kind.lock();
        let count = counts.entry(kind).or_default();
        *count += 1;
        map::is_sampled(*count)
    }
}

impl Driver for Heap {
    fn snapshot(&self) -> Snapshot {
        Snapshot {
            generations: self.collector.generations(),
            pools: self.named_pools(),
            regions: self.collector.census(),
            style: self.collector.log_style(),
            metadata: self.services.roots.runtime.metadata(),
            allocated: self.allocated(),
        }
    }

    fn retire_buffers(&self) -> MutatorActivity {
        let (space, mut tlabs) = (self.collector.buffer_space(), Vec::new());
        let mut barrier_slow_paths = self.slow_paths.swap(0, Relaxed);
        self.services.roots.runtime.each_active_mutator(&mut |mutator| {
            mutator.synchronize();
            tlabs.extend(mutator.prepare_for_collection(space));
            self.count_allocation(mutator);
            barrier_slow_paths += mutator.take_slow_paths();
        });
        self.tlabs.count_threads(tlabs.len());
        MutatorActivity { tlabs, barrier_slow_paths, born_old: Bytes::new(self.born_old.swap(0, Relaxed)) }
    }

    fn rest(&self, mutator: &Mutator) {
        mutator.retire_buffer();
        self.count_allocation(mutator);
        self.slow_paths.fetch_add(mutator.take_slow_paths(), Relaxed);
    }

    fn run_pause(&self, world: &Stopped, collect: &mut dyn FnMut()) {
        let (heap, flags, kind) = (self.subject(world), self.flags(), world.report().kind);
        if let Some(flag) = [&VERIFY_BARRIERS, &VERIFY_BEFORE_GC].into_iter().find(|flag| flags.is_on(flag)) {
            insist(world, flag, heap.check());
        }
        let graph = flags.is_on(&VERIFY_AFTER_GC).then(|| Graph::of(&heap));
        let map_before = self.wants_maps(kind).then(|| map::draw(&heap));
        self.services.roots.runtime.pause_begins();
        collect();
        self.services.roots.runtime.pause_ends();
        world.report().maps = map_before.map(|before| [before, map::draw(&heap)]);
        // The record of stores is by address, and has no meaning once the pause has dealt with them.
        if let Some(diagnostics) = &self.diagnostics {
            diagnostics.forget();
        }
        if let Some(graph) = graph {
            insist(world, &VERIFY_AFTER_GC, heap.check().and_then(|()| graph.compare(&heap)));
        }
        let capacity = self.collector.buffer_space().capacity;
        self.services.roots.runtime.each_active_mutator(&mut |mutator| mutator.resize_buffer(&self.tlabs, capacity));
    }

    fn stop(&self, cause: Cause, work: &mut dyn FnMut(&Stopped)) {
        let work = |world: &Stopped| {
            world.set_request(cause, Goal::WholeHeap);
            work(world);
        };
        if self.has_brief_pauses {
            self.stop_for(Stop::Brief, "ConcurrentCycle", work);
        } else {
            self.stop_world("ConcurrentCycle", work);
        }
    }
}

/// A broken heap cannot be run on, so a violation is a panic.
fn insist(world: &Stopped, flag: &Flag, verdict: Result<(), Violation>) {
    if let Err(violation) = verdict {
        let pause = world.report();
        panic!("{} failed at GC({}) Pause {} ({}): {violation}", flag.name, pause.id, pause.kind, pause.cause);
    }
}
