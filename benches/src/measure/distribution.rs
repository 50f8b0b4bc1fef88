//! Many durations, such as the pauses or the latencies of a run, in a form that fits a line of `runs.jsonl`.

use anyhow::{Error, Result, anyhow};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2DeflateSerializer};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Up to so many values are stored exactly.
const MOST_LISTED: u64 = 256;
const NANOS_PER_MS: f64 = 1e6;

/// Each different value in milliseconds, from the least, with how often it occurred.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Distribution(Vec<(f64, u64)>);

impl Distribution {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        Self::counted(values.into_iter().map(|value| (value, 1)).collect())
    }

    pub fn pooled<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::counted(parts.into_iter().flat_map(|part| &part.0).copied().collect())
    }

    fn counted(mut values: Vec<(f64, u64)>) -> Self {
        values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let merged = values.into_iter().coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
        Self(merged.collect())
    }

    pub fn values(&self) -> &[(f64, u64)] {
        &self.0
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|&(_, count)| count).sum()
    }

    pub fn max(&self) -> Option<f64> {
        self.0.last().map(|&(value, _)| value)
    }

    /// By nearest rank, so always a value that occurred.
    pub fn quantile(&self, fraction: f64) -> Option<f64> {
        // The small term keeps a product such as 0.07 × 100 from rounding up a rank.
        let rank = (fraction * self.count() as f64 - 1e-9).ceil() as u64;
        let mut seen = 0;
        for &(value, count) in &self.0 {
            seen += count;
            if seen >= rank {
                return Some(value);
            }
        }
        None
    }

    /// Fewer than a hundred values have none: it would only be another name for the greatest.
    pub fn p99(&self) -> Option<f64> {
        if self.count() < 100 { None } else { self.quantile(0.99) }
    }

    /// In nanoseconds, to three digits.
    pub fn histogram(&self) -> Histogram<u64> {
        let mut histogram = Histogram::new(3).expect("three digits are within its range");
        for &(ms, count) in &self.0 {
            let nanos = ((ms * NANOS_PER_MS).round() as u64).min(u64::MAX >> 3);
            histogram.record_n(nanos, count).expect("it grows to hold any such value");
        }
        histogram
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Listed(Vec<f64>),
    Compressed { max: f64, hdr: String },
}

impl From<Distribution> for Stored {
    fn from(distribution: Distribution) -> Self {
        if distribution.count() <= MOST_LISTED {
            let each = distribution.0.iter().flat_map(|&(value, count)| std::iter::repeat_n(value, count as usize));
            return Self::Listed(each.collect());
        }
        let max = distribution.max().unwrap_or_default();
        let mut bytes = Vec::new();
        V2DeflateSerializer::new().serialize(&distribution.histogram(), &mut bytes).expect("a vector takes any bytes");
        Self::Compressed { max, hdr: BASE64_STANDARD.encode(bytes) }
    }
}

impl TryFrom<Stored> for Distribution {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        let (max, hdr) = match stored {
            Stored::Listed(values) => return Ok(Self::of(values)),
            Stored::Compressed { max, hdr } => (max, BASE64_STANDARD.decode(hdr)?),
        };
        let histogram: Histogram<u64> =
            Deserializer::new().deserialize(&mut &hdr[..]).map_err(|error| anyhow!("a damaged histogram: {error}"))?;
        let mut values = Vec::new();
        for bucket in histogram.iter_recorded() {
            let nanos = histogram.median_equivalent(bucket.value_iterated_to());
            values.push((nanos as f64 / NANOS_PER_MS, bucket.count_at_value()));
        }
        if let Some(last) = values.last_mut() {
            last.0 = max;
        }
        Ok(Self(values))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_values_that_occurred_and_a_p99_needs_a_hundred() {
        let hundred = Distribution::of((1..=100).map(f64::from));
        assert_eq!([0.0, 0.07, 1.0].map(|fraction| hundred.quantile(fraction).unwrap()), [1.0, 7.0, 100.0]);
        assert_eq!(hundred.p99(), Some(99.0));
        assert_eq!(Distribution::of((1..100).map(f64::from)).p99(), None);
        assert_eq!(Distribution::pooled([&hundred, &hundred]).values()[0], (1.0, 2));
    }

    #[test]
    fn few_values_are_stored_exactly_and_many_to_three_digits() {
        let stored = |it: &Distribution| serde_json::to_string(it).unwrap();
        let few = Distribution::of([0.123_456, 7.0, 7.0]);
        assert_eq!(serde_json::from_str::<Distribution>(&stored(&few)).unwrap(), few);

        let many = Distribution::of((1..=100_000).map(|number| f64::from(number) / 777.0));
        assert!(stored(&many).len() < 4000);
        let again: Distribution = serde_json::from_str(&stored(&many)).unwrap();
        assert_eq!((again.count(), again.max()), (100_000, many.max()));
        assert!((again.p99().unwrap() / many.p99().unwrap() - 1.0).abs() < 0.001);
    }
}
