//! Figures of how pauses and latencies are distributed.

use itertools::Itertools;

use super::{Plotter, Section, scoped, shown, tightest};
use crate::measure::utilisation::window_ms;
use crate::measure::{Distribution, Latency};
use crate::report::chart::{Axis, Chart, Plot, Point, Scale, Style};
use crate::report::results::{Case, Group, Scope};

impl Plotter<'_> {
    pub(super) fn curves(&self) -> [Section; 4] {
        let percentile = || Scale::Nines.titled("Percentile");
        let latency =
            self.by_case("Request latency", "The requests of all successful runs. Lower is better.", |case| {
                self.lines(case, percentile(), Scale::Logarithmic.titled("Latency (ms)"), |group| {
                    match group.latency() {
                        Some(Latency::EachMs(each)) => percentiles(&each),
                        _ => Vec::new(),
                    }
                })
            });
        let pauses = self.by_case("Pause percentiles", "Lower is better. A curve ends at its longest pause.", |case| {
            let scope = case.scopes().pauses;
            let y = Scale::Logarithmic.titled(scoped("Pause (ms)", scope));
            self.lines(case, percentile(), y, |group| percentiles(&group.pauses(scope)))
        });
        let caption =
            "The least share of any window of a given length outside pauses, in the worst run. Higher is better.";
        let utilisation = self.by_case("Minimum mutator utilisation", caption, |case| {
            let scope = case.scopes().pauses;
            let (x, y) =
                (Scale::Logarithmic.titled(scoped("Window (ms)", scope)), Scale::Linear.titled("Utilisation (%)"));
            self.lines(case, x, y, |group| utilisation(group, scope))
        });
        let caption = "The pauses of all successful runs, in the smallest heap in which each collector finished.";
        let histograms = self.by_sweep("Pause histograms", caption, |sweep| {
            let chart = |(case, group): (&Case, &Group)| {
                let scope = case.scopes().pauses;
                Chart {
                    title: format!("{}: {}", group.name, case.title()),
                    x: Scale::Logarithmic.titled(scoped("Pause (ms)", scope)),
                    y: Scale::Linear.titled("Share of pauses (%)"),
                    plots: vec![Plot::new(
                        &group.name,
                        self.pen(group),
                        Style::Filled,
                        histogram(&group.pauses(scope)),
                    )],
                    ..Chart::default()
                }
            };
            tightest(sweep).into_iter().map(chart).collect()
        });
        [latency, pauses, utilisation, histograms]
    }

    fn lines(&self, case: &Case, x: Axis, y: Axis, curve: impl Fn(&Group) -> Vec<Point>) -> Chart {
        let plot = |group: &Group| Plot::new(&group.name, self.pen(group), Style::Line, curve(group));
        Chart { x, y, plots: shown(case).into_iter().map(plot).collect(), ..Chart::default() }
    }
}

pub fn percentiles(values: &Distribution) -> Vec<Point> {
    const STEPS: i32 = 40;
    // The greatest of n values stands at the percentile 1 − 1/2n, in the middle of its rank.
    let last = (2.0 * values.count() as f64).log10();
    let nines = (0..=STEPS).map(|step| last * f64::from(step) / f64::from(STEPS));
    nines.filter_map(|nines| Some((nines, values.quantile(1.0 - 10_f64.powf(-nines))?))).collect()
}

pub fn histogram(pauses: &Distribution) -> Vec<Point> {
    const BINS_PER_DECADE: f64 = 8.0;
    let bin = |ms: f64| (ms.max(0.001).log10() * BINS_PER_DECADE).floor();
    let (mut points, all) = (Vec::new(), pauses.count() as f64);
    for values in pauses.values().chunk_by(|a, b| bin(a.0) == bin(b.0)) {
        let [left, right] = [0.0, 1.0].map(|edge| 10_f64.powf((bin(values[0].0) + edge) / BINS_PER_DECADE));
        let share = 100.0 * values.iter().map(|&(_, count)| count as f64).sum::<f64>() / all;
        points.extend([(left, 0.0), (left, share), (right, share), (right, 0.0)]);
    }
    points
}

pub fn utilisation(group: &Group, scope: Scope) -> Vec<Point> {
    let curves =
        group.samples.iter().filter_map(|it| Some(it.pauses(scope)?.utilisation.clone())).filter(|it| !it.is_empty());
    let worst = curves.reduce(|a, b| a.iter().zip(b).map(|(a, b)| a.min(b)).collect_vec());
    worst.into_iter().flatten().enumerate().map(|(index, share)| (window_ms(index), share * 100.0)).collect()
}
