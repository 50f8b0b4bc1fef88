//! `-XX:+PrintPauseHistogram`

use std::collections::BTreeMap;
use std::time::Duration;

use midden_gc::{Event, EventSink, PauseKind};
use parking_lot::Mutex;

use super::Durations;

const LONGEST_BAR: u64 = 50;

#[derive(Default)]
pub struct PauseChart {
    kinds: Mutex<BTreeMap<PauseKind, Pauses>>,
}

/// The total and the maximum are kept exactly, so that they agree with the log.
#[derive(Default)]
struct Pauses {
    durations: Durations,
    total: Duration,
    max: Duration,
}

impl EventSink for PauseChart {
    fn record(&self, event: &Event) {
        if let Event::Pause(pause) = event {
            self.add(pause.kind, pause.duration);
        }
    }
}

impl PauseChart {
    fn add(&self, kind: PauseKind, duration: Duration) {
        let mut kinds = self.kinds.lock();
        let pauses = kinds.entry(kind).or_default();
        pauses.durations.add(duration);
        pauses.total += duration;
        pauses.max = pauses.max.max(duration);
    }

    pub fn draw(&self) -> String {
        let kinds = self.kinds.lock();
        if kinds.is_empty() {
            return "Pause histogram: no pauses\n".to_owned();
        }
        let charts = kinds.iter().map(|(kind, pauses)| format!("{kind}: {}\n{}", pauses.figures(), pauses.bars()));
        charts.fold("Pause histogram\n".to_owned(), |text, chart| text + &chart)
    }
}

impl Pauses {
    fn figures(&self) -> String {
        let histogram = &self.durations.0;
        let quantile = |quantile| Duration::from_nanos(histogram.value_at_quantile(quantile)).min(self.max);
        let [total, p50, p90, p99, max] =
            [self.total, quantile(0.5), quantile(0.9), quantile(0.99), self.max].map(|time| time.as_secs_f64() * 1e3);
        let count = histogram.len();
        format!("count {count}, total {total:.3}ms, p50 {p50:.3}ms, p90 {p90:.3}ms, p99 {p99:.3}ms, max {max:.3}ms")
    }

    /// One row for each bucket from the shortest pause's to the longest's.
    fn bars(&self) -> String {
        let mut counts = BTreeMap::<usize, u64>::new();
        for step in self.durations.0.iter_recorded() {
            let bucket = (1..).take_while(|&bucket| lower_bound(bucket) <= step.value_iterated_to()).count();
            *counts.entry(bucket).or_default() += step.count_at_value();
        }
        let (Some(&first), Some(&last), Some(&most)) =
            (counts.keys().min(), counts.keys().max(), counts.values().max())
        else {
            return String::new();
        };
        let row = |bucket| {
            let count = counts.get(&bucket).copied().unwrap_or(0);
            let [from, to] = [bucket, bucket + 1].map(|bucket| lower_bound(bucket) as f64 / 1e6);
            let bar = "#".repeat((count * LONGEST_BAR).div_ceil(most) as usize);
            format!("{from:>7} - {to:>5}ms {count:>7} |{bar}\n")
        };
        (first..=last).map(row).collect()
    }
}

/// In nanoseconds: 0, then 1, 2, 5, 10, 20, 50 microseconds and so on.
fn lower_bound(bucket: usize) -> u64 {
    bucket.checked_sub(1).map_or(0, |step| [1_000, 2_000, 5_000][step % 3] * 10_u64.pow(step as u32 / 3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_its_figures_and_bars() {
        let chart = PauseChart::default();
        assert_eq!(chart.draw(), "Pause histogram: no pauses\n");
        chart.add(PauseKind::Full, Duration::from_millis(1500));
        for (count, microseconds) in [(50, 100), (40, 150), (9, 300), (1, 1000)] {
            for _ in 0..count {
                chart.add(PauseKind::Young, Duration::from_micros(microseconds));
            }
        }
        let expected = "\
Pause histogram
Young: count 100, total 14.700ms, p50 0.100ms, p90 0.150ms, p99 0.300ms, max 1.000ms
    0.1 -   0.2ms      90 |##################################################
    0.2 -   0.5ms       9 |#####
    0.5 -     1ms       0 |
      1 -     2ms       1 |#
Full: count 1, total 1500.000ms, p50 1500.000ms, p90 1500.000ms, p99 1500.000ms, max 1500.000ms
   1000 -  2000ms       1 |##################################################
";
        assert_eq!(chart.draw(), expected);
    }
}
