//! The heap's events as the log of `-XX:+PrintGC` and its relatives, which most books and older tools expect.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use midden_gc::events::{ConcurrentPhase, CpuTime, Fragmentation, Pause, Snapshot};
use midden_gc::{Bytes, Event, EventSink, Flags, PauseKind};
use parking_lot::Mutex;

use super::layout::{self, Layout};
use super::lines::{self, kib};
use super::regions;
use crate::clock::{Epoch, ISO_8601};
use crate::destination::Destination;
use crate::flags::{
    PRINT_FLS_STATISTICS, PRINT_GC, PRINT_GC_DATE_STAMPS, PRINT_GC_DETAILS, PRINT_GC_TIME_STAMPS,
    PRINT_TENURING_DISTRIBUTION, PRINT_TLAB,
};

/// The name of the phase that begins a remark.
const RESCAN: &str = "Rescan";

pub struct Jdk8Log {
    flags: Flags,
    epoch: Epoch,
    destination: Mutex<Destination>,
    /// A young collection that a full one is about to finish: the detailed log gives the two one line.
    unfinished: Mutex<Option<Pause>>,
    has_regions: AtomicBool,
}

impl EventSink for Jdk8Log {
    fn record(&self, event: &Event) {
        let has_details = self.flags.is_on(&PRINT_GC_DETAILS);
        let has_regions = self.has_regions.load(Relaxed);
        let text = match event {
            Event::Started(startup) => return self.has_regions.store(startup.heap.regions.is_some(), Relaxed),
            Event::Pause(pause) if has_regions => self.region_pause(pause),
            Event::ConcurrentStart(phase) if has_regions => self.region_phase(phase, phase.start, "start"),
            Event::ConcurrentEnd(phase) if has_regions => {
                self.region_phase(phase, phase.start + phase.duration, &format!("end, {}", seconds(phase.duration)))
            }
            Event::Pause(pause) if !has_details => self.brief(pause),
            Event::Pause(pause) if layout::joins_next(pause) => {
                *self.unfinished.lock() = Some(Pause::clone(pause));
                return;
            }
            Event::Pause(pause) => self.detailed(self.unfinished.lock().take().as_ref(), pause),
            Event::ConcurrentStart(phase) if has_details => self.phase_started(phase),
            Event::ConcurrentEnd(phase) if has_details => self.phase_ended(phase),
            Event::Closed(heap) if has_details => summary(heap),
            _ => return,
        };
        self.destination.lock().write(&text);
    }
}

impl Jdk8Log {
    pub fn is_wanted(flags: &Flags) -> bool {
        [&PRINT_GC, &PRINT_GC_DETAILS, &PRINT_TENURING_DISTRIBUTION, &PRINT_TLAB].iter().any(|flag| flags.is_on(flag))
            || flags.number(&PRINT_FLS_STATISTICS) > 0
    }

    pub fn new(flags: Flags, epoch: Epoch, destination: Destination) -> Self {
        let (unfinished, has_regions) = Default::default();
        Self { flags, epoch, destination: Mutex::new(destination), unfinished, has_regions }
    }

    fn logs_pauses(&self) -> bool {
        self.flags.is_on(&PRINT_GC) || self.flags.is_on(&PRINT_GC_DETAILS)
    }

    /// G1's details are only its processor times.
    fn region_pause(&self, pause: &Pause) -> String {
        let extras = self.tlabs(pause) + self.ages(pause).trim_start();
        if !self.logs_pauses() {
            return extras;
        }
        let end = if self.flags.is_on(&PRINT_GC_DETAILS) { times(pause.cpu, pause.duration) } else { "\n".to_owned() };
        format!(
            "{extras}{}[{}, {}]{end}",
            self.stamps(pause.start),
            regions::jdk8_pause(pause),
            seconds(pause.duration)
        )
    }

    fn region_phase(&self, phase: &ConcurrentPhase, uptime: Duration, moment: &str) -> String {
        let name = regions::jdk8_phase(phase.name).filter(|_| self.logs_pauses());
        name.map(|name| format!("{}[{name}-{moment}]\n", self.stamps(uptime))).unwrap_or_default()
    }

    /// `[GC (Allocation Failure)  8192K->385K(19456K), 0.0012923 secs]`
    fn brief(&self, pause: &Pause) -> String {
        let (tlabs, ages) = (self.tlabs(pause), self.ages(pause));
        let (before, after) = self.free_lists(pause, pause);
        if !self.flags.is_on(&PRINT_GC) {
            return tlabs + &before + &ages + &after;
        }
        let (opening, failure, heap) = (self.opening(pause), parallel_failure(pause), whole_heap(pause, pause));
        format!("{tlabs}{opening}{before}{failure}{ages} {heap}{after}, {}]\n", seconds(pause.duration))
    }

    /// `[GC (Allocation Failure) [DefNew: …] 8192K->385K(19456K), 0.0019569 secs] [Times: …] `
    fn detailed(&self, young: Option<&Pause>, last: &Pause) -> String {
        let first = young.unwrap_or(last);
        let pauses = || young.into_iter().chain([last]);
        let generations: String = pauses().map(|pause| self.generations(pause)).collect();
        let (before, after) = (first.before.metadata, last.after.metadata);
        let metaspace = match last.kind {
            PauseKind::Full => format!(", [Metaspace: {}]", change(before.used, after.used, after.committed)),
            _ => String::new(),
        };
        let (lists_before, lists_after) = self.free_lists(first, last);
        let real = last.end() - first.start;
        let cpu = CpuTime {
            user: pauses().map(|pause| pause.cpu.user).sum(),
            system: pauses().map(|pause| pause.cpu.system).sum(),
        };
        format!(
            "{}{lists_before}{}{generations} {}{metaspace}{lists_after}, {}]{}",
            self.opening(first),
            self.tlabs(first),
            whole_heap(first, last),
            seconds(real),
            times(cpu, real),
        )
    }

    fn opening(&self, pause: &Pause) -> String {
        let kind = if pause.kind == PauseKind::Full { "Full GC" } else { "GC" };
        format!("{}[{kind} ({}) ", self.stamps(pause.start), lines::cause(pause))
    }

    /// What comes between a pause's cause and the figures of the whole heap.
    fn generations(&self, pause: &Pause) -> String {
        let Some(old) = pause.after.generations.last() else { return String::new() };
        match pause.kind {
            PauseKind::InitialMark => format!("[1 CMS-initial-mark: {}]", occupancy(old.used, old.capacity)),
            PauseKind::Remark => format!("{}[1 CMS-remark: {}]", self.remark(pause), occupancy(old.used, old.capacity)),
            _ if Layout::of(&pause.after) == Layout::Parallel => self.parallel_generations(pause),
            _ => self.oldest_collected(pause),
        }
    }

    /// `[DefNew: 8192K->385K(9216K), 0.0018603 secs]`
    fn oldest_collected(&self, pause: &Pause) -> String {
        let mut pairs = pause.before.generations.iter().zip(&pause.after.generations);
        let collected = if pause.kind == PauseKind::Young { pairs.next() } else { pairs.next_back() };
        let Some((before, after)) = collected else { return String::new() };
        let failure = match lines::interruption(pause) {
            Some(outcome) => format!(" (concurrent mode {outcome})"),
            None if !pause.promotion_failed => String::new(),
            None if Layout::of(&pause.after) == Layout::ParNew => " (promotion failed)".to_owned(),
            None => " (promotion failed) ".to_owned(),
        };
        format!(
            "{}[{}{failure}{}{}: {}, {}]",
            self.stamps(pause.start),
            after.name,
            self.remark(pause),
            self.ages(pause),
            change(before.used, after.used, after.capacity),
            seconds(pause.duration),
        )
    }

    /// `[PSYoungGen: 928K->0K(9216K)] [ParOldGen: 0K->897K(10240K)]`
    fn parallel_generations(&self, pause: &Pause) -> String {
        let collected = if pause.kind == PauseKind::Young { 1 } else { pause.after.generations.len() };
        let pairs = pause.before.generations.iter().zip(&pause.after.generations).take(collected);
        let each: Vec<_> = pairs
            .map(|(before, after)| format!("[{}: {}]", after.name, change(before.used, after.used, after.capacity)))
            .collect();
        format!("{}{}{}", parallel_failure(pause), self.ages(pause), each.join(" "))
    }

    /// `[YG occupancy: 5512 K (9216 K)][Rescan (parallel) , 0.0026760 secs][weak refs processing, 0.0000149 secs]`, if
    /// the pause finished a cycle's marking. A full collection that only sweeps does so too.
    fn remark(&self, pause: &Pause) -> String {
        let has_rescan = pause.phases.iter().any(|phase| phase.name == RESCAN);
        let Some(young) = pause.before.generations.first().filter(|_| has_rescan) else { return String::new() };
        let phases = pause.phases.iter().filter_map(|phase| {
            let name = match phase.name {
                RESCAN => "Rescan (parallel) ",
                "Reference Processing" => "weak refs processing",
                _ => return None,
            };
            Some(format!("{}[{name}, {}]", self.stamps(phase.start), seconds(phase.duration)))
        });
        format!("[YG occupancy: {} K ({} K)]{}", kib(young.used), kib(young.capacity), phases.collect::<String>())
    }

    fn phase_started(&self, phase: &ConcurrentPhase) -> String {
        format!("{}[{}-start]\n", self.stamps(phase.start), phase_name(phase))
    }

    /// `[CMS-concurrent-mark: 0.003/0.253 secs] [Times: …] `, with the time at work and the time elapsed.
    fn phase_ended(&self, phase: &ConcurrentPhase) -> String {
        let [busy, elapsed] = [phase.busy, phase.duration].map(|time| time.as_secs_f64());
        let (stamps, times) = (self.stamps(phase.start + phase.duration), times(phase.cpu, phase.duration));
        format!("{stamps}[{}: {busy:.3}/{elapsed:.3} secs]{times}", phase_name(phase))
    }

    /// What PrintFLSStatistics adds before the first pause of a line, and after the last.
    fn free_lists(&self, first: &Pause, last: &Pause) -> (String, String) {
        let is_wanted = self.flags.number(&PRINT_FLS_STATISTICS) > 0 && !is_of_cycle(last);
        let report = |when: &str, heap| -> String {
            let spaces = lines::free_lists(heap).filter(|_| is_wanted);
            spaces.map(|(_, holes)| format!("{when} GC:\n{}", free_list_statistics(holes))).collect()
        };
        (report("Before", &first.before), report("After", &last.after))
    }

    fn stamps(&self, uptime: Duration) -> String {
        let mut stamps = String::new();
        if self.flags.is_on(&PRINT_GC_DATE_STAMPS) {
            stamps += &format!("{}: ", self.epoch.local(uptime).strftime(ISO_8601));
        }
        if self.flags.is_on(&PRINT_GC_TIME_STAMPS) {
            stamps += &format!("{:.3}: ", uptime.as_secs_f64());
        }
        stamps
    }

    fn ages(&self, pause: &Pause) -> String {
        let Some(tenuring) = pause.tenuring.as_ref().filter(|_| self.flags.is_on(&PRINT_TENURING_DISTRIBUTION)) else {
            return String::new();
        };
        let heading = format!(
            "\nDesired survivor size {} bytes, new threshold {} (max {})\n",
            tenuring.desired_survivor_size.get(),
            tenuring.threshold,
            tenuring.max_threshold,
        );
        if Layout::of(&pause.after) == Layout::Parallel {
            return heading;
        }
        lines::ages(tenuring).iter().fold(heading, |text, line| text + line + "\n")
    }

    /// The `fast` figures are the waste of a refill path that neither Midden nor JDK 8's default settings have.
    fn tlabs(&self, pause: &Pause) -> String {
        let Some(totals) = pause.tlab_totals().filter(|_| self.flags.is_on(&PRINT_TLAB)) else { return String::new() };
        let threads: String = pause.tlabs.iter().map(|tlab| lines::tlab(tlab) + " fast: 0B\n").collect();
        threads + &lines::tlab_totals(&totals) + " fast: 0B max: 0B\n"
    }
}

fn summary(heap: &Snapshot) -> String {
    let (used, size) = (kib(heap.metadata.used), kib(heap.metadata.committed));
    let generations = lines::heap_summary(heap).join("\n");
    format!(
        "Heap\n{generations}\n Metaspace       used {used}K, capacity {size}K, committed {size}K, reserved {size}K\n"
    )
}

fn is_of_cycle(pause: &Pause) -> bool {
    matches!(pause.kind, PauseKind::InitialMark | PauseKind::Remark)
}

/// The pauses of a cycle free nothing, so they have one figure.
fn whole_heap(first: &Pause, last: &Pause) -> String {
    let (used, capacity) = (last.after.used(), last.after.capacity());
    if is_of_cycle(last) { occupancy(used, capacity) } else { change(first.before.used(), used, capacity) }
}

fn parallel_failure(pause: &Pause) -> &'static str {
    if pause.promotion_failed && Layout::of(&pause.after) == Layout::Parallel { "--" } else { "" }
}

/// `CMS-concurrent-mark`
fn phase_name(phase: &ConcurrentPhase) -> String {
    format!("CMS-{}", phase.name.to_lowercase().replace(' ', "-"))
}

/// Parsers look for this heading, and take the sizes to be in words.
fn free_list_statistics(holes: Fragmentation) -> String {
    const WORD: usize = 8;
    let (free, largest, blocks) = (holes.free.get() / WORD, holes.largest.get() / WORD, holes.blocks);
    let average = free.checked_div(blocks).map(|average| format!("Av.  Block  Size: {average}\n")).unwrap_or_default();
    format!(
        "Statistics for BinaryTreeDictionary:\n{:-<36}\n\
         Total Free Space: {free}\nMax   Chunk Size: {largest}\nNumber of Blocks: {blocks}\n{average}",
        ""
    )
}

fn times(cpu: CpuTime, real: Duration) -> String {
    let [user, system, real] = [cpu.user, cpu.system, real].map(|time| time.as_secs_f64());
    format!(" [Times: user={user:.2} sys={system:.2}, real={real:.2} secs] \n")
}

fn occupancy(used: Bytes, capacity: Bytes) -> String {
    format!("{}K({}K)", kib(used), kib(capacity))
}

fn change(before: Bytes, after: Bytes, capacity: Bytes) -> String {
    format!("{}K->{}", kib(before), occupancy(after, capacity))
}

fn seconds(duration: Duration) -> String {
    format!("{:.7} secs", duration.as_secs_f64())
}
