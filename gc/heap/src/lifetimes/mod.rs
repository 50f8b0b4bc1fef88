//! How long objects live, in bytes allocated.
//!
//! Allocations are sampled, and each sample is followed by a weak handle. Now and then a trace that changes nothing
//! finds which samples have died. A death thus lies between two traces, and their distance is the *resolution*. The
//! collector runs as it would have, so what it promotes is its own doing.
//!
//! No fast path knows of this: a thread's buffer is fenced off just before the next allocation that matters.
//!
//! ```
//! use midden_gc::lifetimes::{Fate, Options};
//! use midden_gc::testkit::{Rig, flags_from};
//! use midden_gc::{Bytes, Event, HeapConfig};
//!
//! let mut config = HeapConfig::new(flags_from("-Xmx8m"));
//! config.collectors = midden_collectors::COLLECTORS.to_vec();
//! config.lifetimes = Some(Options { resolution: Some(Bytes::kib(1)), sample_interval: Bytes::ZERO });
//! let heap = Rig::with_config(config).unwrap();
//! let thread = heap.thread();
//! heap.root(0).store(thread.new_bytes(100).ok());
//! thread.new_bytes(100).unwrap();
//!
//! heap.finish_lifetimes();
//! let [.., Event::Lifetimes(profile), Event::Safepoint(_)] = &heap.take_events()[..] else { panic!() };
//! let fates: Vec<_> = profile.cohorts.iter().map(|cohort| cohort.fate).collect();
//! assert_eq!(fates, [Fate::Died, Fate::AliveAtExit]);
//! ```

mod pace;

pub(crate) use pace::{Moment, Pace};

use crate::Bytes;
pub use crate::events::lifetimes::{AllocationSite, Cohort, Fate, Profile, Tenure};

/// How closely to look.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The allocation between two traces. With none, it is as little as keeps their cost in proportion to the run's.
    pub resolution: Option<Bytes>,
    /// The mean allocation between two samples. With zero, every object is followed.
    pub sample_interval: Bytes,
}
