//! The heap's events as the log of `-XX:+PrintGC` and its relatives, which most books and older tools expect.

use std::time::Duration;

use midden_gc::events::{Pause, Snapshot};
use midden_gc::{Bytes, Event, EventSink, Flags, PauseKind};
use parking_lot::Mutex;

use super::lines::{self, kib};
use crate::clock::{Epoch, ISO_8601};
use crate::destination::Destination;
use crate::flags::{
    PRINT_GC, PRINT_GC_DATE_STAMPS, PRINT_GC_DETAILS, PRINT_GC_TIME_STAMPS, PRINT_TENURING_DISTRIBUTION, PRINT_TLAB,
};

pub struct Jdk8Log {
    flags: Flags,
    epoch: Epoch,
    destination: Mutex<Destination>,
    /// A young collection that a full one is about to finish: the detailed log gives the two one line.
    unfinished: Mutex<Option<Pause>>,
}

impl EventSink for Jdk8Log {
    fn record(&self, event: &Event) {
        let has_details = self.flags.is_on(&PRINT_GC_DETAILS);
        let text = match event {
            Event::Pause(pause) if !has_details => self.brief(pause),
            Event::Pause(pause) if pause.kind == PauseKind::Young && pause.followed_by.is_some() => {
                *self.unfinished.lock() = Some(Pause::clone(pause));
                return;
            }
            Event::Pause(pause) => self.detailed(self.unfinished.lock().take().as_ref(), pause),
            Event::Closed(heap) if has_details => summary(heap),
            _ => return,
        };
        self.destination.lock().write(&text);
    }
}

impl Jdk8Log {
    pub fn is_wanted(flags: &Flags) -> bool {
        [&PRINT_GC, &PRINT_GC_DETAILS, &PRINT_TENURING_DISTRIBUTION, &PRINT_TLAB].iter().any(|flag| flags.is_on(flag))
    }

    pub fn new(flags: Flags, epoch: Epoch, destination: Destination) -> Self {
        Self { flags, epoch, destination: Mutex::new(destination), unfinished: Mutex::default() }
    }

    /// `[GC (Allocation Failure)  8192K->385K(19456K), 0.0012923 secs]`
    fn brief(&self, pause: &Pause) -> String {
        let (tlabs, ages) = (self.tlabs(pause), self.ages(pause));
        if !self.flags.is_on(&PRINT_GC) {
            return tlabs + &ages;
        }
        let heap = change(pause.before.used(), pause.after.used(), pause.after.capacity());
        format!("{tlabs}{}{ages} {heap}, {}]\n", self.opening(pause), seconds(pause.duration))
    }

    /// `[GC (Allocation Failure) [DefNew: …] 8192K->385K(19456K), 0.0019569 secs] [Times: …] `
    fn detailed(&self, young: Option<&Pause>, last: &Pause) -> String {
        let first = young.unwrap_or(last);
        let pauses = || young.into_iter().chain([last]);
        let generations: String = pauses().map(|pause| self.generation(pause)).collect();
        let heap = change(first.before.used(), last.after.used(), last.after.capacity());
        let (before, after) = (first.before.metadata, last.after.metadata);
        let metaspace = match last.kind {
            PauseKind::Young => String::new(),
            _ => format!(", [Metaspace: {}]", change(before.used, after.used, after.committed)),
        };
        let real = last.end() - first.start;
        format!(
            "{}{}{generations} {heap}{metaspace}, {}] [Times: user={:.2} sys={:.2}, real={:.2} secs] \n",
            self.opening(first),
            self.tlabs(first),
            seconds(real),
            pauses().map(|pause| pause.cpu.user).sum::<Duration>().as_secs_f64(),
            pauses().map(|pause| pause.cpu.system).sum::<Duration>().as_secs_f64(),
            real.as_secs_f64(),
        )
    }

    fn opening(&self, pause: &Pause) -> String {
        let kind = if pause.kind == PauseKind::Young { "GC" } else { "Full GC" };
        format!("{}[{kind} ({}) ", self.stamps(pause.start), pause.cause)
    }

    /// `[DefNew: 8192K->385K(9216K), 0.0018603 secs]`, for the oldest generation that was collected.
    fn generation(&self, pause: &Pause) -> String {
        let mut pairs = pause.before.generations.iter().zip(&pause.after.generations);
        let collected = if pause.kind == PauseKind::Young { pairs.next() } else { pairs.next_back() };
        let Some((before, after)) = collected else { return String::new() };
        format!(
            "{}[{}{}{}: {}, {}]",
            self.stamps(pause.start),
            after.name,
            if pause.promotion_failed { " (promotion failed) " } else { "" },
            self.ages(pause),
            change(before.used, after.used, after.capacity),
            seconds(pause.duration),
        )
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
    format!("{generations}\n Metaspace       used {used}K, capacity {size}K, committed {size}K, reserved {size}K\n")
}

fn change(before: Bytes, after: Bytes, capacity: Bytes) -> String {
    format!("{}K->{}K({}K)", kib(before), kib(after), kib(capacity))
}

fn seconds(duration: Duration) -> String {
    format!("{:.7} secs", duration.as_secs_f64())
}
