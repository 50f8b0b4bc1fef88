//! The heap's events as the lines of `-Xlog:gc*`. A cycle that begins with a pause of its own has those of
//! JDK 9 to 13, since no collector of JDK 17 has such a cycle.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use midden_gc::events::{
    ConcurrentPhase, CycleEnd, Declaration, LogLayout, Pause, PauseRole, Snapshot, Stall, Startup, Trigger, Warning,
};
use midden_gc::flags::{
    ALWAYS_PRE_TOUCH, CONC_GC_THREADS, INITIAL_HEAP_SIZE, MAX_HEAP_SIZE, MIN_HEAP_SIZE, PARALLEL_GC_THREADS,
};
use midden_gc::{Bytes, Cause, Event, EventSink, Scheduler, machine};
use parking_lot::Mutex;

use super::lines::{self, kib};
use super::pause_lines::{PauseLines, mib, milliseconds, times};
use crate::clock::logical_notice;
use crate::reports::xlog::{Level, Log, TagSet};
use crate::{console, jdk};

const REGION_CYCLE: &str = "Concurrent Mark Cycle";

pub struct UnifiedLog {
    log: Arc<Log>,
    clock: Arc<dyn Scheduler>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    collector: Option<Declaration>,
    /// The heap before a young collection that a full one is about to finish.
    before_young: Option<Snapshot>,
    /// The old generation's bytes in use at the start of the last cycle.
    old_before_cycle: Bytes,
    /// The id and the start of a cycle that a collection has begun, while it runs.
    region_cycle: Option<(u64, Duration)>,
    /// In the layout of [cycles](LogLayout::Cycles): when the last pause ended, and what was in use before it.
    last_pause: Option<(Duration, Bytes)>,
}

impl EventSink for UnifiedLog {
    fn record(&self, event: &Event) {
        match event {
            Event::Warning(warning @ Warning::IgnoredFlag { .. }) => console::warn(&warning.to_string()),
            Event::Warning(warning) => self.log.write(self.clock.now(), Level::Warning, TagSet::GC_ERGO, warning),
            Event::Started(startup) => self.started(startup),
            Event::Pause(pause) => self.pause(pause),
            Event::ConcurrentStart(phase) => {
                let tags = if self.state.lock().last_pause.is_some() { TagSet::GC_START } else { self.phase_tags() };
                self.numbered(phase.id, phase.start, tags, phase.name);
            }
            Event::Stall(stall) => self.stalled(stall),
            Event::ConcurrentEnd(phase) => self.phase_ended(phase),
            Event::CycleEnd(cycle) => self.cycle_ended(cycle),
            Event::Closed(heap) => self.closed(heap),
            _ => {}
        }
    }
}

impl UnifiedLog {
    pub fn new(log: Arc<Log>, clock: Arc<dyn Scheduler>) -> Self {
        Self { log, clock, state: Mutex::default() }
    }

    fn info(&self, tags: TagSet, message: impl Display) {
        self.log.write(self.clock.now(), Level::Info, tags, message);
    }

    fn started(&self, startup: &Startup) {
        self.state.lock().collector = Some(startup.collector);
        self.info(TagSet::GC, format_args!("Using {}", startup.collector.name));
        if let Some(seed) = self.clock.seed() {
            self.info(TagSet::GC, logical_notice(seed));
        }
        if !self.log.wants(Level::Info, TagSet::GC_INIT) {
            return;
        }
        let flags = &startup.flags;
        for line in [
            format!("Version: Midden {}", env!("CARGO_PKG_VERSION")),
            format!("CPUs: {} available", machine::processors(flags)),
            format!("Memory: {}M", mib(startup.memory)),
            format!("Heap Min Capacity: {}", exact(flags.size(&MIN_HEAP_SIZE))),
            format!("Heap Initial Capacity: {}", exact(flags.size(&INITIAL_HEAP_SIZE))),
            format!("Heap Max Capacity: {}", exact(flags.size(&MAX_HEAP_SIZE))),
            format!("Pre-touch: {}", if flags.is_on(&ALWAYS_PRE_TOUCH) { "Enabled" } else { "Disabled" }),
        ] {
            self.info(TagSet::GC_INIT, line);
        }
        if let Some(census) = startup.heap.regions {
            self.info(TagSet::GC_INIT, format_args!("Heap Region Size: {}", exact(census.size)));
        }
        for (team, flag) in [("Parallel", &PARALLEL_GC_THREADS), ("Concurrent", &CONC_GC_THREADS)] {
            if startup.collector.reads(flag) {
                self.info(TagSet::GC_INIT, format_args!("{team} Workers: {}", flags.number(flag)));
            }
        }
    }

    fn pause(&self, pause: &Pause) {
        let mut state = self.state.lock();
        let lines = PauseLines { log: &self.log, pause };
        if pause.after.style.layout == LogLayout::Cycles {
            state.last_pause = Some((pause.end(), pause.before.used()));
            if pause.kind.role() != PauseRole::Collection {
                return self.brief_pause(&lines);
            }
        }
        let cause = match pause.cause {
            Cause::Ergonomics if jdk::feature() >= 25 => Cause::AllocationFailure,
            cause => cause,
        };
        let title = &match (pause.kind, pause.variant) {
            (kind, _) if kind.role() != PauseRole::Collection => format!("Pause {kind}"),
            (kind, Some(variant)) => format!("Pause {kind} ({variant}) ({cause})"),
            (kind, None) => format!("Pause {kind} ({cause})"),
        };
        let has_regions = pause.after.style.layout == LogLayout::Regions;

        lines.tlabs();
        lines.write(pause.start, Level::Info, TagSet::GC_START, title);
        if !has_regions && let Some(outcome) = lines::interruption(pause) {
            lines.write(pause.start, Level::Info, TagSet::GC, format_args!("Concurrent mode {outcome}"));
        }
        lines.guarantee();
        lines.phases(state.collector);
        lines.tenuring();
        let mut failure = "";
        if pause.promotion_failed {
            match jdk::feature() {
                _ if !has_regions => lines.write(pause.end(), Level::Info, TagSet::GC_PROMOTION, "Promotion failed"),
                ..21 => lines.write(pause.end(), Level::Info, TagSet::GC, "To-space exhausted"),
                21..25 => failure = " (Evacuation Failure)",
                25.. => failure = " (Evacuation Failure: Allocation)",
            }
        }
        match pause.kind.role() {
            PauseRole::CycleStart => {
                state.old_before_cycle = pause.before.generations.last().map_or(Bytes::ZERO, |old| old.used);
            }
            PauseRole::InCycle => {}
            // HotSpot reports the generations once for such a pair, from before the first to after the second.
            _ if lines::joins_next(pause) => state.before_young = Some(pause.before.clone()),
            _ => {
                lines.generations(state.before_young.take().as_ref().unwrap_or(&pause.before));
                self.free_lists(pause.id, pause.end(), &pause.after);
            }
        }
        lines.counters();
        lines.summary(format_args!("{title}{failure}"));
        if let Some(id) = pause.begun_cycle {
            state.region_cycle = Some((id, pause.end()));
            self.numbered(id, pause.end(), TagSet::GC, REGION_CYCLE);
        } else if pause.interrupted_cycle
            && let Some((id, start)) = state.region_cycle.take()
        {
            self.numbered(id, pause.end(), TagSet::GC_MARKING, "Concurrent Mark Abort");
            self.timed(id, start, pause.end() - start, TagSet::GC, REGION_CYCLE);
        }
    }

    fn brief_pause(&self, lines: &PauseLines) {
        let pause = lines.pause;
        if let Some(trigger) = pause.trigger {
            self.log.write(pause.start, Level::Info, TagSet::GC, format_args!("Trigger: {}", describe(trigger, pause)));
        }
        let title = format!("Pause {}{}", pause.kind, pause.variant.map(|it| format!(" ({it})")).unwrap_or_default());
        lines.tlabs();
        lines.write(pause.start, Level::Info, TagSet::GC_START, &title);
        lines.counters();
        self.timed(pause.id, pause.start, pause.duration, TagSet::GC, &title);
    }

    /// In ZGC's words, since HotSpot's Shenandoah has no stalls.
    fn stalled(&self, &Stall { thread_id, start, duration, .. }: &Stall) {
        let line = format_args!("Allocation Stall (thread {thread_id}) {:.3}ms", milliseconds(duration));
        self.log.write(start + duration, Level::Info, TagSet::GC, line);
    }

    fn phase_tags(&self) -> TagSet {
        if self.state.lock().region_cycle.is_some() { TagSet::GC_MARKING } else { TagSet::GC }
    }

    fn timed(&self, id: u64, start: Duration, duration: Duration, tags: TagSet, name: &str) {
        self.numbered(id, start + duration, tags, format_args!("{name} {:.3}ms", milliseconds(duration)));
    }

    fn numbered(&self, id: u64, uptime: Duration, tags: TagSet, message: impl Display) {
        self.log.write(uptime, Level::Info, tags, format_args!("GC({id}) {message}"));
    }

    fn phase_ended(&self, &ConcurrentPhase { id, name, start, duration, cpu, .. }: &ConcurrentPhase) {
        let tags = self.phase_tags();
        self.timed(id, start, duration, tags, name);
        if tags == TagSet::GC {
            self.numbered(id, start + duration, TagSet::GC_CPU, times(cpu, duration));
        }
    }

    fn cycle_ended(&self, CycleEnd { id, time, heap, .. }: &CycleEnd) {
        if let Some((id, start)) = self.state.lock().region_cycle.take() {
            return self.timed(id, start, time.saturating_sub(start), TagSet::GC, REGION_CYCLE);
        }
        if let Some((start, before)) = self.state.lock().last_pause {
            let [before, after, capacity] = [before, heap.used(), heap.capacity()].map(mib);
            let name = format!("Concurrent cleanup {before}M->{after}M({capacity}M)");
            return self.timed(*id, start, time.saturating_sub(start), TagSet::GC, &name);
        }
        let Some(old) = heap.generations.last() else { return };
        let [before, after, capacity] = [self.state.lock().old_before_cycle, old.used, old.capacity].map(kib);
        self.numbered(*id, *time, TagSet::GC_HEAP, format_args!("Old: {before}K->{after}K({capacity}K)"));
        self.free_lists(*id, *time, heap);
    }

    fn free_lists(&self, id: u64, uptime: Duration, heap: &Snapshot) {
        for (name, holes) in lines::free_lists(heap) {
            let (free, blocks, largest) = (holes.free.get(), holes.blocks, holes.largest.get());
            let line = format_args!("{name}: free {free}B, blocks {blocks}, largest {largest}B");
            self.numbered(id, uptime, TagSet::GC_FREELIST, line);
        }
    }

    fn closed(&self, heap: &Snapshot) {
        let tags = if jdk::feature() >= 25 { TagSet::GC_EXIT } else { TagSet::GC_HEAP_EXIT };
        self.info(tags, "Heap");
        for line in lines::heap_info(heap) {
            self.info(tags, line);
        }
    }
}

fn describe(trigger: Trigger, pause: &Pause) -> String {
    let free = mib(pause.before.capacity().saturating_sub(pause.before.used()));
    match trigger {
        Trigger::Request => format!("Explicit GC request ({})", pause.cause),
        Trigger::Metadata => format!("Implicit GC request ({})", pause.cause),
        Trigger::Declared(reason) => reason.to_owned(),
        Trigger::Stall => "Handle Allocation Failure".to_owned(),
        Trigger::Idle(flag) => format!("Time since last GC is larger than {}", flag.name),
        Trigger::LittleFree(flag) => format!("Free ({free}M) is below {}", flag.name),
        Trigger::Occupancy(flag) | Trigger::Setting(flag) => flag.name.to_owned(),
        _ => format!("Free ({free}M) is below what a cycle may need"),
    }
}

/// In the largest unit that divides it.
fn exact(size: Bytes) -> String {
    let power = (size.get().trailing_zeros() as usize / 10).min(3);
    format!("{}{}", size.get() >> (10 * power), ["B", "K", "M", "G"][power])
}
