//! What is kept of one successful run, or of one log, once its files have been read.

use super::statistics::{Point, keep_extremes, minimum_utilisation};
use crate::log::Log;
use crate::log::breakdown::Breakdown;
use crate::log::events::{Events, Work};

pub const MIB: f64 = (1 << 20) as f64;

#[derive(Default)]
pub struct Sample {
    pub wall_ms: Option<f64>,
    pub cpu_ms: Option<f64>,
    pub last_iteration_ms: Option<f64>,
    pub peak_rss: Option<f64>,
    pub length_ms: f64,
    pub pauses_ms: Vec<f64>,
    /// Absent without measured pauses, which is not the same as zero.
    pub paused_ms: Option<f64>,
    pub pause_cpu_ms: Option<f64>,
    /// Whether `heap` is by seconds; otherwise it is by the pause's number.
    pub stamped: bool,
    /// In MiB.
    pub heap: Vec<Point>,
    /// Windows in milliseconds, the same for every run, with the minimum mutator utilisation of each.
    pub utilisation: Vec<Point>,
    pub breakdown: Breakdown,
    pub allocated: Option<f64>,
    pub pause_count: Option<f64>,
    /// Only Midden's events give it.
    pub work: Option<Work>,
}

impl Sample {
    pub fn add_log(&mut self, log: Log) {
        self.pauses_ms = log.pauses.iter().map(|pause| pause.duration_ms).collect();
        self.pause_count = Some(log.pauses.len() as f64);
        self.paused_ms = Some(self.pauses_ms.iter().fold(0.0, |total, ms| total + ms));
        self.pause_cpu_ms = if log.pauses.is_empty() { Some(0.0) } else { log.pause_cpu_ms };
        self.stamped = log.pauses.iter().all(|pause| pause.start_ms.is_some());
        let origin_ms = if self.wall_ms.is_some() { 0.0 } else { log.start_ms() };
        self.length_ms = self.wall_ms.unwrap_or(log.end_ms - origin_ms);
        self.trace_heap(&log);
        if self.stamped && !log.pauses.is_empty() {
            self.measure_utilisation(&log, origin_ms);
        }
        self.breakdown = log.breakdown;
    }

    pub fn add_events(&mut self, events: Events) {
        (self.allocated, self.work) = (Some(events.allocated), Some(events.work));
        self.breakdown = events.breakdown;
        if events.timed {
            self.pause_cpu_ms = events.pause_cpu_ms.or(self.pause_cpu_ms);
        } else {
            self.pause_count = Some(events.pauses as f64);
        }
    }

    /// Its work, if the run counted the workers' steps.
    pub fn steps(&self) -> Option<Work> {
        self.work.filter(|work| work.critical_steps > 0.0)
    }

    fn trace_heap(&mut self, log: &Log) {
        let (mut points, mut allocated, mut used) = (Vec::new(), 0.0, 0.0);
        for (index, pause) in log.pauses.iter().enumerate() {
            let Some(heap) = pause.heap else { continue };
            let (start, end) = match pause.start_ms {
                Some(start) if self.stamped => (start / 1e3, (start + pause.duration_ms) / 1e3),
                _ => (index as f64 + 1.0, index as f64 + 1.0),
            };
            points.extend([(start, heap.before / MIB), (end, heap.after / MIB)]);
            allocated += (heap.before - used).max(0.0);
            used = heap.after;
        }
        self.allocated = (!points.is_empty()).then_some(allocated);
        self.heap = keep_extremes(&points, 300);
    }

    fn measure_utilisation(&mut self, log: &Log, origin_ms: f64) {
        // Time stamps are rounded, so a pause may seem to start before the one before it has ended.
        let mut end = 0.0_f64;
        let mut spans = Vec::with_capacity(log.pauses.len());
        for pause in &log.pauses {
            let start = pause.start_ms.map_or(end, |start| start - origin_ms).max(end);
            end = start + pause.duration_ms;
            spans.push((start, end));
        }
        self.length_ms = self.length_ms.max(end);
        let windows = (0..64).map(|step| 10_f64.powf(f64::from(step) / 8.0)).take_while(|&ms| ms <= self.length_ms);
        self.utilisation = windows.map(|ms| (ms, minimum_utilisation(&spans, self.length_ms, ms))).collect();
    }
}
