//! What became of the samples, summed so that its size does not depend on the length of the run.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Bytes;

const COHORTS_PER_DOUBLING: f64 = 4.0;

/// What was allocated, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AllocationSite {
    /// The kind of object.
    pub class: String,
    /// The place in the program, or nothing if the runtime allocated for itself.
    pub site: String,
    /// If that place is in a library: the program's own call that led to it.
    pub caller: String,
}

/// How an object's story ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fate {
    /// It became unreachable while the program ran.
    Died,
    /// It was reachable at the last trace before the exit, and not at the exit: a local of `main`, for example.
    DroppedAtExit,
    /// It was reachable at the exit.
    AliveAtExit,
}

/// Where the collector kept an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tenure {
    /// The collector has one generation.
    NoGenerations,
    /// It never left the young generation.
    Young,
    /// It began there, and left.
    Promoted,
    /// It was allocated outside the young generation.
    BornOld,
}

/// Objects of one site, fate and tenure, whose lifetimes are alike. Those that did not die count up to the exit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cohort {
    /// What they are.
    pub site: Arc<AllocationSite>,
    /// How they ended.
    pub fate: Fate,
    /// Where they were kept.
    pub tenure: Tenure,
    /// How many were followed.
    pub samples: u64,
    /// An unbiased estimate of how many there were.
    pub objects: f64,
    /// The same for their size.
    pub bytes: f64,
    /// No sample's lifetime was shorter.
    pub shortest: Bytes,
    /// No sample's lifetime was longer.
    pub longest: Bytes,
    /// The mean by bytes, with each death taken to be midway between two traces.
    pub mean_lifetime: f64,
}

/// The lifetimes of one run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The collector's name.
    pub collector: &'static str,
    /// All that was allocated: the time of the exit.
    pub allocated: Bytes,
    /// As in the [`Options`](crate::lifetimes::Options).
    pub sample_interval: Bytes,
    /// How many times deaths were looked for.
    pub traces: u64,
    /// The one that was asked for; or else the distance between the traces around an allocated byte, on average.
    pub resolution: Bytes,
    /// The greatest distance between two traces.
    pub worst_resolution: Bytes,
    /// By site, fate, tenure and lifetime.
    pub cohorts: Vec<Cohort>,
}

/// An object that stands for `objects` like it.
pub(crate) struct Specimen {
    pub site: Arc<AllocationSite>,
    pub size: Bytes,
    pub objects: f64,
    pub birth: Bytes,
    /// Unknown until the world next stops.
    pub tenure: Option<Tenure>,
}

#[derive(Default)]
pub(crate) struct Cohorts(FxHashMap<(Arc<AllocationSite>, Fate, Tenure, u32), Cohort>);

impl Cohorts {
    /// `end` is the span of the clock in which it met its fate.
    pub(crate) fn add(&mut self, specimen: &Specimen, fate: Fate, end: RangeInclusive<Bytes>) {
        let [shortest, longest] = [end.start(), end.end()].map(|time| time.saturating_sub(specimen.birth));
        let lifetime = (shortest + longest).get() as f64 / 2.0;
        // Nothing tells apart the lifetimes of those that no trace saw alive.
        let rank = if shortest == Bytes::ZERO { 0 } else { (lifetime.log2() * COHORTS_PER_DOUBLING) as u32 };
        let tenure = specimen.tenure.expect("a specimen is placed before it is judged");
        let cohort = self.0.entry((Arc::clone(&specimen.site), fate, tenure, rank)).or_insert_with(|| Cohort {
            site: Arc::clone(&specimen.site),
            fate,
            tenure,
            samples: 0,
            objects: 0.0,
            bytes: 0.0,
            shortest,
            longest,
            mean_lifetime: 0.0,
        });
        let bytes = specimen.objects * specimen.size.get() as f64;
        cohort.samples += 1;
        cohort.objects += specimen.objects;
        cohort.bytes += bytes;
        cohort.shortest = cohort.shortest.min(shortest);
        cohort.longest = cohort.longest.max(longest);
        cohort.mean_lifetime += (lifetime - cohort.mean_lifetime) * bytes / cohort.bytes;
    }

    pub(crate) fn take_sorted(&mut self) -> Vec<Cohort> {
        let mut entries: Vec<_> = self.0.drain().collect();
        entries.sort_unstable_by(|(first, _), (second, _)| first.cmp(second));
        entries.into_iter().map(|(_, cohort)| cohort).collect()
    }
}
