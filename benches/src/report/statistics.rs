//! The report's arithmetic. `docs/report.md` gives each method.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

pub type Point = (f64, f64);

/// The mean of some runs, and how well it is known.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub mean: f64,
    count: f64,
    variance_of_mean: f64,
}

impl Estimate {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values: Vec<f64> = values.into_iter().collect();
        let count = values.len() as f64;
        (count > 0.0).then(|| Self { mean: values.iter().mean(), count, variance_of_mean: values.variance() / count })
    }

    /// Half the width of the 95% interval. One run has none.
    pub fn margin(self) -> Option<f64> {
        Some(critical_t(self.count - 1.0)? * self.variance_of_mean.sqrt())
    }

    /// Welch's test at 95%. It needs two runs on each side.
    pub fn differs_from(self, other: Self) -> Option<bool> {
        if self.count < 2.0 || other.count < 2.0 {
            return None;
        }
        let variance = self.variance_of_mean + other.variance_of_mean;
        if variance == 0.0 {
            return Some(self.mean != other.mean);
        }
        let share = |side: Self| side.variance_of_mean.powi(2) / (side.count - 1.0);
        let freedom = variance.powi(2) / (share(self) + share(other));
        Some((self.mean - other.mean).abs() > critical_t(freedom)? * variance.sqrt())
    }
}

fn critical_t(freedom: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975))
}

/// The nearest-rank quantile, which is always a value that occurred.
pub fn quantile(sorted: &[f64], fraction: f64) -> Option<f64> {
    // The small term keeps a product such as 0.07 × 100 from rounding up a rank.
    let rank = (fraction * sorted.len() as f64 - 1e-9).ceil() as usize;
    sorted.get(rank.saturating_sub(1)).copied()
}

/// Lower-bound overhead (Cai et al., ISPASS 2022) of each configuration, from its total cost and its cost in pauses.
pub fn lower_bound_overheads(costs: &[(f64, Option<f64>)]) -> Option<Vec<f64>> {
    let distilled = costs.iter().filter_map(|&(total, in_pauses)| Some(total - in_pauses?));
    let baseline = distilled.filter(|&cost| cost > 0.0).min_by(f64::total_cmp)?;
    Some(costs.iter().map(|(total, _)| total - baseline).collect())
}

/// The least share of any window of a run that is outside its pauses, which are ordered and disjoint spans.
pub fn minimum_utilisation(pauses: &[(f64, f64)], run_ms: f64, window_ms: f64) -> f64 {
    // Some worst window starts with a pause, or else ends with the run.
    let (mut worst, mut paused, mut first, mut next) = (0.0_f64, 0.0, 0, 0);
    for &(start, _) in pauses {
        let from = start.min(run_ms - window_ms);
        let to = from + window_ms;
        while next < pauses.len() && pauses[next].0 < to {
            paused += pauses[next].1 - pauses[next].0;
            next += 1;
        }
        while first < next && pauses[first].1 <= from {
            paused -= pauses[first].1 - pauses[first].0;
            first += 1;
        }
        if first < next {
            worst = worst.max(paused - (from - pauses[first].0).max(0.0) - (pauses[next - 1].1 - to).max(0.0));
        }
    }
    (1.0 - worst / window_ms).clamp(0.0, 1.0)
}

/// Keeps the lowest and the highest point of each of about `stretches` stretches, in their order.
pub fn keep_extremes(points: &[Point], stretches: usize) -> Vec<Point> {
    let mut kept = Vec::new();
    for stretch in points.chunks(points.len().div_ceil(stretches).max(2)) {
        let by_height = |&a: &usize, &b: &usize| stretch[a].1.total_cmp(&stretch[b].1);
        let lowest = (0..stretch.len()).min_by(by_height).unwrap_or(0);
        let highest = (0..stretch.len()).max_by(by_height).unwrap_or(0);
        kept.extend([stretch[lowest.min(highest)], stretch[lowest.max(highest)]]);
    }
    kept
}
