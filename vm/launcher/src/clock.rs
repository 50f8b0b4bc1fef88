//! The calendar time at which the VM started. Events carry only their uptime.

use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use midden_gc::Scheduler;
use midden_runtime::SEEDED_START;
use rustix::time::{ClockId, clock_gettime};

pub const ISO_8601: &str = "%Y-%m-%dT%H:%M:%S%.3f%z";

#[derive(Clone, Copy)]
pub struct Epoch {
    calendar: Timestamp,
    monotonic: Duration,
}

impl Epoch {
    /// For a VM that has this clock.
    pub fn of(clock: &dyn Scheduler) -> Self {
        if clock.seed().is_some() {
            return Self { calendar: Timestamp::UNIX_EPOCH + SEEDED_START, monotonic: Duration::ZERO };
        }
        Self::before(clock.now())
    }

    /// For a VM that has been up for `uptime`.
    pub fn before(uptime: Duration) -> Self {
        let monotonic = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        Self { calendar: Timestamp::now() - uptime, monotonic: monotonic.saturating_sub(uptime) }
    }

    pub fn at(self, uptime: Duration) -> Timestamp {
        self.calendar + uptime
    }

    /// What `System.nanoTime` returned at `uptime`.
    pub fn nano_time(self, uptime: Duration) -> Duration {
        self.monotonic + uptime
    }

    pub fn local(self, uptime: Duration) -> ZonedDateTime {
        self.at(uptime).to_zoned_datetime(jiff::tz::TimeZone::system())
    }

    /// Replaces `%p` in a file's name with `process`, and `%t` with the start time.
    pub fn expand(self, name: &str, process: &str) -> String {
        let name = name.replace("%p", process);
        if !name.contains("%t") {
            // Finding the time zone reads files, which most starts can do without.
            return name;
        }
        name.replace("%t", &self.local(Duration::ZERO).strftime("%Y-%m-%d_%H-%M-%S").to_string())
    }
}

/// What each report of a seeded run says of its times.
pub fn logical_notice(seed: u64) -> String {
    format!("Seed {seed}: all times are logical, not measured")
}
