//! Reads the file of `-XX:GCEventFile`, for what logs lack.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::log::Times;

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
}

impl Work {
    fn add(&mut self, more: Work) {
        self.bytes_copied += more.bytes_copied;
        self.bytes_promoted += more.bytes_promoted;
        self.bytes_compacted += more.bytes_compacted;
        self.objects_marked += more.objects_marked;
        self.cards_scanned += more.cards_scanned;
        self.barrier_slow_paths += more.barrier_slow_paths;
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
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Pause {
        kind: String,
        young_kind: Option<String>,
        duration_ns: f64,
        cpu: Option<Cpu>,
        phases: Vec<Phase>,
        allocated_bytes: f64,
        work: Work,
    },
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
    pub phases: Times,
    pub concurrent: Times,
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
            Event::Pause { kind, young_kind, duration_ns, cpu, phases, allocated_bytes, work } => {
                let kind = young_kind.filter(|sort| sort == "Mixed").unwrap_or(kind);
                if let Some(cpu) = cpu {
                    *self.pause_cpu_ms.get_or_insert(0.0) += (cpu.user_ns + cpu.system_ns) / 1e6;
                }
                let phases: Vec<_> = phases.into_iter().map(|phase| (phase.name, phase.duration_ns / 1e6)).collect();
                self.phases.add_pause(&kind, duration_ns / 1e6, &phases);
                self.allocated = allocated_bytes;
                self.pauses += 1;
                self.work.add(work);
            }
            Event::ConcurrentEnd { name, duration_ns } => {
                self.concurrent.add(name.trim_start_matches("Concurrent "), duration_ns / 1e6);
            }
            Event::Closed { allocated_bytes } => self.allocated = allocated_bytes,
            Event::Unknown => {}
        }
    }
}
