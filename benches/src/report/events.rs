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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Work {
    bytes_copied: f64,
    bytes_promoted: f64,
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
        duration_ns: f64,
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
    pub copied: f64,
    pub promoted: f64,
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
            Event::Pause { kind, duration_ns, phases, allocated_bytes, work } => {
                let phases: Vec<_> = phases.into_iter().map(|phase| (phase.name, phase.duration_ns / 1e6)).collect();
                self.phases.add_pause(&kind, duration_ns / 1e6, &phases);
                self.allocated = allocated_bytes;
                self.copied += work.bytes_copied;
                self.promoted += work.bytes_promoted;
            }
            Event::ConcurrentEnd { name, duration_ns } => self.concurrent.add(&name, duration_ns / 1e6),
            Event::Closed { allocated_bytes } => self.allocated = allocated_bytes,
            Event::Unknown => {}
        }
    }
}
