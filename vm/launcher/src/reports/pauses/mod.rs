//! The distribution of pause times, drawn for people and written for tools.

mod chart;
mod interval_log;

use std::time::Duration;

pub use chart::PauseChart;
use hdrhistogram::Histogram;
pub use interval_log::IntervalLog;

/// Nanoseconds, to three significant digits. It grows to fit.
struct Durations(Histogram<u64>);

impl Default for Durations {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits is a valid precision"))
    }
}

impl Durations {
    fn add(&mut self, duration: Duration) {
        self.0.record(duration.as_nanos() as u64).expect("a histogram without bounds takes any value");
    }
}
