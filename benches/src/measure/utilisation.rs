//! Minimum mutator utilisation (Cheng and Blelloch, 2001).

use std::ops::Range;

/// The length of the window that has this place in a curve: from 1 ms, eight to a decade.
pub fn window_ms(index: usize) -> f64 {
    10_f64.powf(index as f64 / 8.0)
}

/// The utilisation for each window that fits in `span`, to four places. A pause is its start and its length.
pub fn curve(pauses: impl Iterator<Item = (f64, f64)>, span: &Range<f64>) -> Vec<f64> {
    let mut end = 0.0_f64;
    let mut spans = Vec::new();
    for (start_ms, duration_ms) in pauses {
        // Time stamps are rounded, so a pause may seem to start before the one before it has ended.
        let start = (start_ms - span.start).max(end);
        end = start + duration_ms;
        spans.push((start, end));
    }
    let length_ms = (span.end - span.start).max(end);
    let windows = (0..64).map(window_ms).take_while(|&ms| ms <= length_ms);
    windows.map(|ms| (minimum(&spans, length_ms, ms) * 1e4).round() / 1e4).collect()
}

/// The least share of any window of a run that is outside its pauses, which are ordered and disjoint spans.
fn minimum(pauses: &[(f64, f64)], run_ms: f64, window_ms: f64) -> f64 {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utilisation_matches_a_search_of_every_window() {
        let pauses = [(3.0, 5.0), (6.0, 7.0), (20.0, 28.0), (30.0, 31.0), (33.0, 39.0)];
        for window in 1..=40 {
            let is_running = |ms: &i32| !pauses.iter().any(|&(start, end)| (start..end).contains(&f64::from(*ms)));
            let least = (0..=40 - window).map(|from| (from..from + window).filter(is_running).count()).min().unwrap();
            assert!((minimum(&pauses, 40.0, window.into()) - least as f64 / f64::from(window)).abs() < 1e-9);
        }
    }
}
