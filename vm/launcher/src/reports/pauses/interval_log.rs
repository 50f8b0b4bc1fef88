//! `-XX:PauseHistogramFile`: an HdrHistogram interval log with one value for each pause.

use std::time::Duration;

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::IntervalLogWriterBuilder;
use midden_gc::{Event, EventSink};
use parking_lot::Mutex;

use super::Durations;
use crate::clock::{Epoch, logical_notice};
use crate::destination::LogFile;

/// An interval takes the pauses that start within this time of its first. Compressing one for each pause would
/// lengthen short pauses noticeably; this way a killed VM still loses little.
const INTERVAL: Duration = Duration::from_secs(1);
/// By convention the readable maximum on each line is in milliseconds.
const NANOSECONDS_PER_UNIT: f64 = 1e6;

pub struct IntervalLog(Mutex<State>);

struct State {
    file: LogFile,
    open: Option<Interval>,
}

struct Interval {
    start: Duration,
    end: Duration,
    durations: Durations,
}

impl EventSink for IntervalLog {
    fn record(&self, event: &Event) {
        if let Event::Pause(pause) = event {
            self.add(pause.start, pause.duration);
        }
    }
}

impl IntervalLog {
    pub fn new(mut file: LogFile, epoch: Epoch, seed: Option<u64>) -> Self {
        let start = epoch.at(Duration::ZERO).try_into().expect("the start time was read from the system clock");
        let mut header = seed.map(|seed| format!("#[{}]\n", logical_notice(seed))).unwrap_or_default().into_bytes();
        IntervalLogWriterBuilder::new()
            .add_comment("[Midden pause times in nanoseconds]")
            .add_comment("[Histogram log format version 1.3]")
            .with_start_time(start)
            .with_base_time(start)
            .begin_log_with(&mut header, &mut V2DeflateSerializer::new())
            .expect("writing to memory cannot fail");
        file.write(&header);
        Self(Mutex::new(State { file, open: None }))
    }

    fn add(&self, start: Duration, duration: Duration) {
        let mut state = self.0.lock();
        if state.open.as_ref().is_some_and(|open| start >= open.start + INTERVAL) {
            state.close_interval();
        }
        let open = state.open.get_or_insert_with(|| Interval { start, end: start, durations: Durations::default() });
        open.end = start + duration;
        open.durations.add(duration);
    }

    /// Writes the last interval.
    pub fn finish(&self) {
        self.0.lock().close_interval();
    }
}

impl State {
    fn close_interval(&mut self) {
        let Some(Interval { start, end, durations }) = self.open.take() else { return };
        let mut line = Vec::new();
        IntervalLogWriterBuilder::new()
            .with_max_value_divisor(NANOSECONDS_PER_UNIT)
            .begin_log_with(&mut line, &mut V2DeflateSerializer::new())
            .expect("writing to memory cannot fail")
            .write_histogram(&durations.0, start, end - start, None)
            .expect("writing to memory cannot fail");
        self.file.write(&line);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};

    use super::*;
    use crate::destination::Rotation;

    #[test]
    fn pauses_are_grouped_by_the_second() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let log = IntervalLog::new(
            LogFile::create(file.path(), Rotation::NONE).unwrap(),
            Epoch::before(Duration::ZERO),
            None,
        );
        for (start, duration) in [(500, 2), (1400, 7), (1500, 3)] {
            log.add(Duration::from_millis(start), Duration::from_millis(duration));
        }
        log.finish();

        let text = fs::read(&file).unwrap();
        let intervals: Vec<_> = IntervalLogIterator::new(&text)
            .filter_map(|entry| match entry.unwrap() {
                LogEntry::Interval(it) => Some((it.start_timestamp().as_millis(), it.max().round())),
                _ => None,
            })
            .collect();
        assert_eq!(intervals, [(500, 7.0), (1500, 3.0)]);
    }
}
