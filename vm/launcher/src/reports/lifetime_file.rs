//! `-XX:LifetimeFile`: how long objects lived, as JSON Lines, which docs/lifetimes.md specifies.
//!
//! Keys may be added, but none changes its meaning without a new [`VERSION`].

use midden_gc::lifetimes::{Cohort, Fate, Options, Profile, Tenure};
use midden_gc::{Bytes, Event, EventSink};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::console;
use crate::destination::LogFile;
use crate::flags::{LIFETIME_FILE, LIFETIME_RESOLUTION, LIFETIME_SAMPLE_INTERVAL, Settings};

const VERSION: u32 = 1;

/// What to ask of the heap, if the file is wanted.
pub fn options(settings: &Settings) -> Option<Options> {
    let flags = &settings.values;
    if settings.text(&LIFETIME_FILE).is_none() {
        for flag in [&LIFETIME_RESOLUTION, &LIFETIME_SAMPLE_INTERVAL].into_iter().filter(|flag| flags.is_given(flag)) {
            console::warn(&format!("{} is ignored without LifetimeFile", flag.name));
        }
        return None;
    }
    let resolution = Some(flags.size(&LIFETIME_RESOLUTION)).filter(|&size| size != Bytes::ZERO);
    Some(Options { resolution, sample_interval: flags.size(&LIFETIME_SAMPLE_INTERVAL) })
}

pub struct LifetimeFile(Mutex<LogFile>);

impl LifetimeFile {
    pub fn new(file: LogFile) -> Self {
        Self(Mutex::new(file))
    }
}

impl EventSink for LifetimeFile {
    fn record(&self, event: &Event) {
        if let Event::Lifetimes(profile) = event {
            let lines = [header(profile)].into_iter().chain(profile.cohorts.iter().map(cohort));
            self.0.lock().write(lines.map(|line| format!("{line}\n")).collect::<String>().as_bytes());
        }
    }
}

fn header(profile: &Profile) -> Value {
    json!({
        "format": "midden-lifetimes",
        "version": VERSION,
        "collector": profile.collector,
        "allocated_bytes": profile.allocated.get(),
        "sample_interval_bytes": profile.sample_interval.get(),
        "traces": profile.traces,
        "resolution_bytes": profile.resolution.get(),
        "worst_resolution_bytes": profile.worst_resolution.get(),
        "cohorts": profile.cohorts.len(),
    })
}

fn cohort(cohort: &Cohort) -> Value {
    json!({
        "class": cohort.site.class,
        "site": cohort.site.site,
        "caller": cohort.site.caller,
        "fate": match cohort.fate {
            Fate::Died => "died",
            Fate::DroppedAtExit => "dropped_at_exit",
            Fate::AliveAtExit => "alive_at_exit",
        },
        "tenure": match cohort.tenure {
            Tenure::NoGenerations => "no_generations",
            Tenure::Young => "young",
            Tenure::Promoted => "promoted",
            Tenure::BornOld => "born_old",
        },
        "samples": cohort.samples,
        "objects": cohort.objects,
        "bytes": cohort.bytes,
        "lifetime_min_bytes": cohort.shortest.get(),
        "lifetime_mean_bytes": cohort.mean_lifetime,
        "lifetime_max_bytes": cohort.longest.get(),
    })
}
