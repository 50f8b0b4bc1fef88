//! Reads the file of `-XX:GCEventFile`, for what logs lack.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Deserializer};

use super::breakdown::{Breakdown, full_kind};

const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
    clock: String,
}

/// Exact counts, of one pause or of a run.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Work {
    pub bytes_copied: f64,
    pub bytes_promoted: f64,
    pub bytes_compacted: f64,
    pub objects_marked: f64,
    pub cards_scanned: f64,
    pub barrier_slow_paths: f64,
    /// Of all workers together.
    #[serde(deserialize_with = "sum")]
    pub worker_steps: f64,
    pub lone_steps: f64,
    pub critical_steps: f64,
}

fn sum<'de, D: Deserializer<'de>>(numbers: D) -> Result<f64, D::Error> {
    Ok(Vec::<f64>::deserialize(numbers)?.iter().sum())
}

impl Work {
    fn add(&mut self, more: Work) {
        self.bytes_copied += more.bytes_copied;
        self.bytes_promoted += more.bytes_promoted;
        self.bytes_compacted += more.bytes_compacted;
        self.objects_marked += more.objects_marked;
        self.cards_scanned += more.cards_scanned;
        self.barrier_slow_paths += more.barrier_slow_paths;
        self.worker_steps += more.worker_steps;
        self.lone_steps += more.lone_steps;
        self.critical_steps += more.critical_steps;
    }
}

#[derive(Deserialize)]
struct Cpu {
    user_ns: f64,
    system_ns: f64,
}

#[derive(Deserialize)]
struct Phase {
    name: String,
    duration_ns: f64,
}

#[derive(Deserialize)]
struct Pause {
    kind: String,
    young_kind: Option<String>,
    cause: Option<String>,
    duration_ns: f64,
    cpu: Option<Cpu>,
    phases: Vec<Phase>,
    allocated_bytes: f64,
    work: Work,
    #[serde(default)]
    counters: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Pause(Box<Pause>),
    ConcurrentEnd {
        name: String,
        duration_ns: f64,
    },
    Closed {
        allocated_bytes: f64,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Default)]
pub struct Events {
    /// False under a logical clock, whose times are no measurements.
    pub timed: bool,
    pub breakdown: Breakdown,
    pub allocated: f64,
    pub pauses: usize,
    /// Finer than a log's, which rounds each pause to 10 ms.
    pub pause_cpu_ms: Option<f64>,
    pub work: Work,
    pub unread: usize,
}

impl Events {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        Self::read(path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let mut lines = BufReader::new(File::open(path)?).split(b'\n');
        let header: Header = serde_json::from_slice(&lines.next().context("it is empty")??)?;
        ensure!(header.format == "midden-gc-events", "it is not a file of GC events");
        ensure!(header.version <= VERSION, "it has version {}, and this Midden reads {VERSION}", header.version);
        let mut events = Self { timed: header.clock == "real", ..Self::default() };
        for line in lines {
            match serde_json::from_slice(&line?) {
                Ok(event) => events.add(event),
                Err(_) => events.unread += 1,
            }
        }
        Ok(events)
    }

    fn add(&mut self, event: Event) {
        match event {
            Event::Pause(pause) => self.add_pause(*pause),
            Event::ConcurrentEnd { name, duration_ns } if self.timed => {
                self.breakdown.concurrent.add(name.trim_start_matches("Concurrent "), duration_ns / 1e6);
            }
            Event::Closed { allocated_bytes } => self.allocated = allocated_bytes,
            Event::ConcurrentEnd { .. } | Event::Unknown => {}
        }
    }

    fn add_pause(&mut self, pause: Pause) {
        let kind = full_kind(&pause.kind, pause.young_kind.as_deref());
        self.breakdown.count_pause(&kind, pause.cause.as_deref());
        if self.timed {
            let phases: Vec<_> = pause.phases.into_iter().map(|phase| (phase.name, phase.duration_ns / 1e6)).collect();
            self.breakdown.time_pause(&kind, pause.duration_ns / 1e6, &phases);
        }
        for (name, count) in &pause.counters {
            self.breakdown.counters.add(name, *count);
        }
        if let Some(cpu) = pause.cpu {
            *self.pause_cpu_ms.get_or_insert(0.0) += (cpu.user_ns + cpu.system_ns) / 1e6;
        }
        self.allocated = pause.allocated_bytes;
        self.pauses += 1;
        self.work.add(pause.work);
    }
}
