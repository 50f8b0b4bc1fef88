//! The samples of one configuration.

use std::collections::BTreeMap;

use super::sample::{MIB, Sample};
use super::statistics::Estimate;
use crate::log::breakdown::{Breakdown, Totals};
use crate::record::{Configuration, Outcome};

pub type Measure = fn(&Sample) -> Option<f64>;

pub struct Group {
    pub configuration: Configuration,
    /// The VM, the collector and whatever else was varied, apart from the heap.
    pub name: String,
    pub samples: Vec<Sample>,
    pub failures: Vec<Outcome>,
    /// Of all its successful runs, in order of size, like `latencies_ms`.
    pub pauses_ms: Vec<f64>,
    pub latencies_ms: Vec<f64>,
    pub wall_overhead_ms: Option<f64>,
    pub cpu_overhead_ms: Option<f64>,
}

impl Group {
    pub fn estimate(&self, measure: Measure) -> Option<Estimate> {
        Estimate::of(self.samples.iter().filter_map(measure))
    }

    pub fn mean(&self, measure: Measure) -> Option<f64> {
        self.estimate(measure).map(|estimate| estimate.mean)
    }

    /// The mean of each name that any run has. A run that lacks the name counts as zero.
    pub fn means(&self, totals: fn(&Breakdown) -> &Totals) -> BTreeMap<String, f64> {
        let mut sums = Totals::default();
        for (name, amount) in self.samples.iter().flat_map(|sample| &totals(&sample.breakdown).0) {
            sums.add(name, *amount);
        }
        sums.0.into_iter().map(|(name, sum)| (name, sum / self.samples.len() as f64)).collect()
    }

    pub fn wall(&self) -> Option<Estimate> {
        self.estimate(|sample| sample.wall_ms)
    }

    /// Whether it serves requests at a fixed rate. Pauses then take the place of waiting, and add nothing to its time.
    pub fn is_paced(&self) -> bool {
        !self.latencies_ms.is_empty()
    }

    /// Such as `1.5x (48 MiB)`; empty if the VM chose.
    pub fn heap(&self) -> String {
        let size =
            self.configuration.heap_bytes.map(|bytes| format!("{} MiB", (bytes as f64 / MIB * 10.0).round() / 10.0));
        match (&self.configuration.heap, size) {
            (Some(asked), Some(size)) if asked.ends_with('x') => format!("{asked} ({size})"),
            (asked, size) => size.or(asked.clone()).unwrap_or_default(),
        }
    }

    /// The workload and the heap: what is the same for configurations that are compared.
    pub fn case(&self) -> String {
        match self.heap().as_str() {
            "" => self.configuration.workload.clone(),
            heap => format!("{} at {heap}", self.configuration.workload),
        }
    }

    /// Such as `2 OutOfMemoryError, 1 timeout`.
    pub fn failure_summary(&self) -> String {
        let mut counts = BTreeMap::new();
        for failure in &self.failures {
            let name = match failure {
                Outcome::Success => continue,
                Outcome::OutOfMemory => "OutOfMemoryError",
                Outcome::Timeout => "timeout",
                Outcome::Crash { .. } => "crash",
                Outcome::WrongOutput { .. } => "wrong output",
            };
            *counts.entry(name).or_insert(0) += 1;
        }
        counts.iter().map(|(name, count)| format!("{count} {name}")).collect::<Vec<_>>().join(", ")
    }
}

/// Splits ordered groups by workload.
pub fn workloads(groups: &[Group]) -> impl Iterator<Item = &[Group]> {
    groups.chunk_by(|a, b| a.configuration.workload == b.configuration.workload)
}

/// Splits ordered groups by workload and heap.
pub fn cases(groups: &[Group]) -> impl Iterator<Item = &[Group]> {
    groups.chunk_by(|a, b| a.case() == b.case())
}
