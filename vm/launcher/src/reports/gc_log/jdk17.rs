//! The heap's events as the lines of `-Xlog:gc*`. JDK 17 has no CMS, so a concurrent cycle's are those of JDK 9 to 13.

use std::fmt::Display;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use midden_gc::events::{ConcurrentPhase, CpuTime, CycleEnd, Generation, Pause, Snapshot, Startup, Warning, YoungKind};
use midden_gc::flags::{
    ALWAYS_PRE_TOUCH, CONC_GC_THREADS, INITIAL_HEAP_SIZE, MAX_HEAP_SIZE, MIN_HEAP_SIZE, PARALLEL_GC_THREADS,
};
use midden_gc::{Bytes, CollectorInfo, Event, EventSink, PauseKind, Scheduler};
use parking_lot::Mutex;

use super::layout::{self, Layout};
use super::lines::{self, kib};
use super::regions;
use crate::clock::logical_notice;
use crate::console;
use crate::reports::xlog::{Level, Log, TagSet};

const REGION_CYCLE: &str = "Concurrent Mark Cycle";

pub struct Jdk17Log {
    log: Arc<Log>,
    clock: Arc<dyn Scheduler>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    collector: Option<&'static CollectorInfo>,
    /// The heap before a young collection that a full one is about to finish.
    before_young: Option<Snapshot>,
    /// The old generation's bytes in use at the last initial mark.
    old_before_cycle: Bytes,
    /// The id and the start of G1's cycle, while it runs.
    region_cycle: Option<(u64, Duration)>,
}

impl EventSink for Jdk17Log {
    fn record(&self, event: &Event) {
        match event {
            Event::Warning(warning @ Warning::IgnoredFlag { .. }) => console::warn(&warning.to_string()),
            Event::Warning(warning) => self.log.write(self.clock.now(), Level::Warning, TagSet::GC_ERGO, warning),
            Event::Started(startup) => self.started(startup),
            Event::Pause(pause) => self.pause(pause),
            Event::ConcurrentStart(phase) => self.numbered(phase.id, phase.start, self.phase_tags(), phase.name),
            Event::ConcurrentEnd(phase) => self.phase_ended(phase),
            Event::CycleEnd(cycle) => self.cycle_ended(cycle),
            Event::Closed(heap) => self.closed(heap),
            _ => {}
        }
    }
}

impl Jdk17Log {
    pub fn new(log: Arc<Log>, clock: Arc<dyn Scheduler>) -> Self {
        Self { log, clock, state: Mutex::default() }
    }

    fn info(&self, tags: TagSet, message: impl Display) {
        self.log.write(self.clock.now(), Level::Info, tags, message);
    }

    fn started(&self, startup: &Startup) {
        self.state.lock().collector = Some(startup.collector);
        self.info(TagSet::GC, format_args!("Using {}", startup.collector.name));
        self.clock.seed().into_iter().for_each(|seed| self.info(TagSet::GC, logical_notice(seed)));
        if !self.log.wants(Level::Info, TagSet::GC_INIT) {
            return;
        }
        let flags = &startup.flags;
        for line in [
            format!("Version: Midden {}", env!("CARGO_PKG_VERSION")),
            format!("CPUs: {} available", thread::available_parallelism().map_or(1, usize::from)),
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
        let title = &match (pause.kind, pause.young_kind) {
            (PauseKind::InitialMark | PauseKind::Remark | PauseKind::Cleanup, _) => format!("Pause {}", pause.kind),
            (kind, Some(sort)) => format!("Pause {kind} ({sort}) ({})", pause.cause),
            (kind, None) => format!("Pause {kind} ({})", lines::cause(pause)),
        };
        let has_regions = Layout::of(&pause.after) == Layout::Regions;

        lines.tlabs();
        lines.write(pause.start, Level::Info, TagSet::GC_START, title);
        if let Some(outcome) = lines::interruption(pause).filter(|_| !has_regions) {
            lines.write(pause.start, Level::Info, TagSet::GC, format_args!("Concurrent mode {outcome}"));
        }
        lines.guarantee();
        lines.phases(state.collector);
        lines.tenuring();
        match pause.promotion_failed {
            true if has_regions => lines.write(pause.end(), Level::Info, TagSet::GC, "To-space exhausted"),
            true => lines.write(pause.end(), Level::Info, TagSet::GC_PROMOTION, "Promotion failed"),
            false => {}
        }
        match pause.kind {
            PauseKind::InitialMark => {
                state.old_before_cycle = pause.before.generations.last().map_or(Bytes::ZERO, |old| old.used);
            }
            PauseKind::Remark | PauseKind::Cleanup => {}
            // HotSpot reports the generations once for such a pair, from before the first to after the second.
            _ if layout::joins_next(pause) => state.before_young = Some(pause.before.clone()),
            _ => {
                lines.generations(state.before_young.take().as_ref().unwrap_or(&pause.before));
                self.free_lists(pause.id, pause.end(), &pause.after);
            }
        }
        lines.summary(title);
        if pause.young_kind == Some(YoungKind::ConcurrentStart) {
            state.region_cycle = Some((pause.id + 1, pause.end()));
            self.numbered(pause.id + 1, pause.end(), TagSet::GC, REGION_CYCLE);
        } else if let Some((id, start)) = state.region_cycle.take_if(|_| pause.interrupted_cycle) {
            self.numbered(id, pause.end(), TagSet::GC_MARKING, "Concurrent Mark Abort");
            self.timed(id, start, pause.end() - start, TagSet::GC, REGION_CYCLE);
        }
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
        self.info(TagSet::GC_HEAP_EXIT, "Heap");
        for line in lines::heap_info(heap) {
            self.info(TagSet::GC_HEAP_EXIT, line);
        }
    }
}

/// The world is still stopped while these are written, so those that nobody wants are not built.
struct PauseLines<'a> {
    log: &'a Log,
    pause: &'a Pause,
}

impl PauseLines<'_> {
    fn write(&self, uptime: Duration, level: Level, tags: TagSet, message: impl Display) {
        self.log.write(uptime, level, tags, format_args!("GC({}) {message}", self.pause.id));
    }

    fn tlabs(&self) {
        if self.log.wants(Level::Trace, TagSet::GC_TLAB) {
            for tlab in &self.pause.tlabs {
                self.write(self.pause.start, Level::Trace, TagSet::GC_TLAB, lines::tlab(tlab));
            }
        }
        if self.log.wants(Level::Debug, TagSet::GC_TLAB)
            && let Some(totals) = self.pause.tlab_totals()
        {
            self.write(self.pause.start, Level::Debug, TagSet::GC_TLAB, lines::tlab_totals(&totals));
        }
    }

    fn guarantee(&self) {
        let (Some(guarantee), Some(old)) = (self.pause.guarantee, self.pause.before.generations.last()) else { return };
        let message = format_args!(
            "{}: promo attempt is {}: available({}) {} av_promo({}), max_promo({})",
            old.name,
            if guarantee.holds() { "safe" } else { "not safe" },
            guarantee.available.get(),
            if guarantee.available >= guarantee.average_promoted { ">=" } else { "<" },
            guarantee.average_promoted.get(),
            guarantee.young_used.get(),
        );
        self.write(self.pause.start, Level::Trace, TagSet::GC, message);
    }

    fn phases(&self, collector: Option<&CollectorInfo>) {
        let declared = collector.map(|collector| collector.phases.concat()).unwrap_or_default();
        for phase in &self.pause.phases {
            let is_detail = declared.iter().any(|info| info.name == phase.name && info.detail);
            let level = if is_detail { Level::Debug } else { Level::Info };
            let (name, end, time) = (phase.name, phase.start + phase.duration, milliseconds(phase.duration));
            if self.pause.young_kind.is_some() {
                self.write(end, level, TagSet::GC_PHASES, format_args!("  {name}: {time:.2}ms"));
            } else {
                self.write(phase.start, level, TagSet::GC_PHASES_START, name);
                self.write(end, level, TagSet::GC_PHASES, format_args!("{name} {time:.3}ms"));
            }
        }
    }

    fn tenuring(&self) {
        let Some(tenuring) = self.pause.tenuring.as_ref().filter(|_| self.log.wants(Level::Debug, TagSet::GC_AGE))
        else {
            return;
        };
        let write = |level, line| self.write(self.pause.end(), level, TagSet::GC_AGE, line);
        let threshold = format!("threshold {} (max threshold {})", tenuring.threshold, tenuring.max_threshold);
        write(
            Level::Debug,
            format!("Desired survivor size {} bytes, new {threshold}", tenuring.desired_survivor_size.get()),
        );
        if Layout::of(&self.pause.after) != Layout::Parallel {
            write(Level::Trace, format!("Age table with {threshold}"));
            lines::ages(tenuring).into_iter().for_each(|line| write(Level::Trace, line));
        }
    }

    fn generations(&self, before: &Snapshot) {
        let Pause { after, .. } = self.pause;
        if self.log.wants(Level::Info, TagSet::GC_HEAP) {
            let generations = before.generations.iter().zip(&after.generations);
            let changes = match before.regions.zip(after.regions) {
                Some((before, after)) => regions::changes(before, after).into(),
                None => generations.map(|(before, after)| generation_change(before, after)).collect::<Vec<_>>(),
            };
            changes.into_iter().for_each(|line| self.write(self.pause.end(), Level::Info, TagSet::GC_HEAP, line));
        }
        if self.log.wants(Level::Info, TagSet::GC_METASPACE) {
            let line = change("Metaspace", [before, after].map(|heap| (heap.metadata.used, heap.metadata.committed)));
            self.write(self.pause.end(), Level::Info, TagSet::GC_METASPACE, line);
        }
    }

    fn summary(&self, title: impl Display) {
        let Pause { before, after, duration, cpu, .. } = self.pause;
        let [before, after, capacity] = [before.used(), after.used(), after.capacity()].map(mib);
        let sizes = format_args!("{title} {before}M->{after}M({capacity}M) {:.3}ms", milliseconds(*duration));
        self.write(self.pause.end(), Level::Info, TagSet::GC, sizes);
        self.write(self.pause.end(), Level::Info, TagSet::GC_CPU, times(*cpu, *duration));
    }
}

fn times(cpu: CpuTime, real: Duration) -> String {
    let [user, system, real] = [cpu.user, cpu.system, real].map(|time| time.as_secs_f64());
    format!("User={user:.2}s Sys={system:.2}s Real={real:.2}s")
}

/// `DefNew: 8192K(9216K)->578K(9216K) Eden: 8192K(8192K)->0K(8192K) From: 0K(1024K)->578K(1024K)`
fn generation_change(before: &Generation, after: &Generation) -> String {
    let mut line = change(after.name, [before, after].map(|generation| (generation.used, generation.capacity)));
    if after.spaces.len() > 1 {
        for (before, after) in before.spaces.iter().zip(&after.spaces).filter(|(space, _)| space.name != "to") {
            let mut letters = after.name.chars();
            let name: String =
                letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect();
            line += &format!(" {}", change(&name, [before, after].map(|space| (space.used(), space.capacity()))));
        }
    }
    line
}

/// Takes the used and committed bytes, before and after.
fn change(name: &str, figures: [(Bytes, Bytes); 2]) -> String {
    let [before, after] = figures.map(|(used, committed)| format!("{}K({}K)", kib(used), kib(committed)));
    format!("{name}: {before}->{after}")
}

/// In the largest unit that divides it.
fn exact(size: Bytes) -> String {
    let power = (size.get().trailing_zeros() as usize / 10).min(3);
    format!("{}{}", size.get() >> (10 * power), ["B", "K", "M", "G"][power])
}

fn mib(size: Bytes) -> usize {
    size.get() >> 20
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
