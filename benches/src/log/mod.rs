//! Reads a GC log a line at a time, whichever JDK's format it has and whatever else is mixed into it.

pub mod breakdown;
pub mod events;
mod jdk17;
mod jdk8;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Context;
use encoding_rs_io::DecodeReaderBytes;

use self::breakdown::Breakdown;

/// The bytes in use on either side of a pause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeapChange {
    pub before: f64,
    pub after: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pause {
    /// Absent from a log without time stamps.
    pub start_ms: Option<f64>,
    pub duration_ms: f64,
    pub heap: Option<HeapChange>,
}

#[derive(Debug, Default)]
pub struct Log {
    pub pauses: Vec<Pause>,
    pub breakdown: Breakdown,
    /// User and system time inside pauses, if the log gives any.
    pub pause_cpu_ms: Option<f64>,
    /// Lines that began a pause or a concurrent phase's report and could not be read to the end.
    pub unread: usize,
    /// Whether any line was a collector's.
    pub recognised: bool,
    /// Whether it says that a seed, and no clock, decided its times.
    pub is_logical: bool,
    /// The latest time stamp.
    pub end_ms: f64,
    first_ms: Option<f64>,
    first_date_ms: Option<f64>,
    restart_ms: f64,
}

impl Log {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        File::open(path).and_then(Self::read).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn read(source: impl Read) -> io::Result<Self> {
        let mut source = BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(source));
        let (mut log, mut bytes) = (Self::default(), Vec::new());
        let (mut jdk17, mut jdk8) = (jdk17::Reader::default(), jdk8::Reader::default());
        while source.read_until(b'\n', &mut bytes)? > 0 {
            let text = str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into);
            for line in text.split('\r').map(str::trim_end) {
                log.is_logical |= line.ends_with("all times are logical, not measured");
                if !jdk17.read(line, &mut log) {
                    jdk8.read(line, &mut log);
                }
            }
            bytes.clear();
        }
        log.unread += jdk17.unfinished() + jdk8.unfinished();
        Ok(log)
    }

    /// When the log's time begins: with the VM, unless it starts so late that it must be a rotated part.
    pub fn start_ms(&self) -> f64 {
        const LATE_MS: f64 = 60_000.0;
        self.first_ms.filter(|&first| first > LATE_MS).unwrap_or(0.0)
    }

    /// Places a time stamp on the log's one time line: a VM that restarted follows the one before.
    fn place(&mut self, ms: f64) -> f64 {
        const RESTART_MS: f64 = 1000.0;
        self.first_ms.get_or_insert(ms);
        if ms + self.restart_ms < self.end_ms - RESTART_MS {
            self.restart_ms = self.end_ms;
        }
        self.end_ms = self.end_ms.max(ms + self.restart_ms);
        ms + self.restart_ms
    }

    /// Makes a reading of a clock with an arbitrary origin relative to the first.
    fn since_first(&mut self, ms: f64) -> f64 {
        ms - *self.first_date_ms.get_or_insert(ms)
    }

    fn date(&mut self, text: &str) -> Option<f64> {
        let date: jiff::Timestamp = text.parse().ok()?;
        Some(self.since_first(date.as_millisecond() as f64))
    }

    fn add_cpu(&mut self, user_seconds: f64, system_seconds: f64) {
        *self.pause_cpu_ms.get_or_insert(0.0) += (user_seconds + system_seconds) * 1e3;
    }
}

/// Digits, with a decimal point or comma.
fn number(text: &str) -> Option<f64> {
    if !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.' || byte == b',') || text.len() > 24 {
        return None;
    }
    text.parse().or_else(|_| text.replace(',', ".").parse()).ok()
}

/// The number that follows `key`.
fn number_after(text: &str, key: &str) -> Option<f64> {
    let (_, rest) = text.split_once(key)?;
    number(rest.split([' ', 's']).next()?.trim_end_matches(','))
}

fn size(text: &str) -> Option<f64> {
    let units = [('B', 1), ('K', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)];
    units.into_iter().find_map(|(unit, bytes)| Some(number(text.strip_suffix(unit)?)? * f64::from(bytes)))
}

/// `12M->1M(28M)`, or `12M(28M)` of a pause that frees nothing.
fn heap_change(text: &str) -> Option<HeapChange> {
    let (used, capacity) = text.strip_suffix(')')?.split_once('(')?;
    size(capacity)?;
    let (before, after) = used.split_once("->").unwrap_or((used, used));
    Some(HeapChange { before: size(before)?, after: size(after)? })
}
