//! Figures with a bar for each series: times, overheads, phases and counts of work.

use itertools::Itertools;

use super::{Plotter, Section, scoped, shown};
use crate::log::Work;
use crate::log::breakdown::{Breakdown, Totals};
use crate::measure::MIB;
use crate::report::chart::{Bar, Chart, Colour, Part, Scale};
use crate::report::results::{Case, Clock, Group, Quantity, Scope};
use crate::report::statistics::{Interval, Standing};

const FROM_EVENTS: &str = "From the VM's events, which only Midden writes.";
/// Paler than the collectors' colours, so that the two are not confused.
const SHADES: [u32; 11] =
    [0x80b1d3, 0xfdb462, 0x8dd3c7, 0xfb8072, 0xbebada, 0xb3de69, 0xbc80bd, 0xffe066, 0xfccde5, 0xc9a27e, 0x5f9ea0];

impl Plotter<'_> {
    pub(super) fn times(&self) -> [Section; 3] {
        let caption = "Means with 95% intervals. ≈ marks a difference from the fastest that is within the noise.";
        let time = self.by_case("Time", caption, |case| {
            bars(case, scoped("Time (ms)", case.scopes().time), |group| {
                if case.is_paced {
                    return None;
                }
                let score = group.scores.get(&Quantity::Time)?;
                let is_tied = score.standing.is_some_and(|(standing, _)| standing == Standing::WithinNoise);
                Some(self.plain_bar(group, "Time (ms)", score.ms, if is_tied { "≈" } else { "" }))
            })
        });
        let overheads = |title, caption, clock| {
            self.by_case(title, caption, |case| {
                let (label, scope) = if clock == Clock::Wall {
                    ("Time (ms)", case.scopes().time)
                } else {
                    ("CPU time (ms)", case.scopes().cpu)
                };
                bars(case, scoped(label, scope), |group| {
                    let overhead = group.overheads.get(&(clock, scope))?;
                    let part = |name: &str, colour, value| Part { name: name.to_owned(), colour, value };
                    Some(Bar {
                        name: group.name.clone(),
                        parts: vec![
                            part("Baseline (ms)", Colour::GREY, overhead.baseline_ms),
                            part("Overhead (ms)", self.pen(group).colour, overhead.ms.mean),
                        ],
                        bounds: overhead.ms.interval().bounds.map(|bounds| bounds.map(|it| it + overhead.baseline_ms)),
                        note: format!("({:+.0}%)", overhead.percent().value),
                    })
                })
            })
        };
        let wall = "Grey is the baseline: the least time outside pauses, of any collector in any heap. Collection cost at \
                    least the coloured part, which is given as a percentage of the baseline, with its 95% interval.";
        let cpu = "The same for the CPU time of all threads. A peer's log gives a pause's CPU time only to 10 ms.";
        [
            time,
            overheads("Lower-bound overhead, time", wall, Clock::Wall),
            overheads("Lower-bound overhead, CPU time", cpu, Clock::Cpu),
        ]
    }

    pub(super) fn work(&self) -> Vec<Section> {
        let caption = "Mean time in pauses, in the whole process. A kind of pause alone, such as Young, is its time outside any named phase.";
        let mut sections = vec![
            self.by_sweep("Time by phase", caption, |sweep| phases(sweep, |it| &it.phases)),
            self.by_sweep("Concurrent phases", "Mean elapsed time, during which the program also ran.", |sweep| {
                phases(sweep, |it| &it.concurrent)
            }),
        ];
        let caption = "In the whole process. A figure marked “log” is estimated from the log, and omits what follows the last pause.";
        sections.push(self.by_case("Bytes allocated", caption, |case| {
            bars(case, "Allocated (MiB)".to_owned(), |group| {
                let note = if group.samples.iter().any(|it| it.work(Scope::Process).is_none()) { "(log)" } else { "" };
                Some(self.plain_bar(
                    group,
                    "MiB",
                    group.estimate(|it| Some(it.measures.allocated_bytes? / MIB))?.interval(),
                    note,
                ))
            })
        }));
        let count = |title, label, is_for_seeds: bool, figure: fn(Work) -> f64| {
            self.by_case(title, FROM_EVENTS, |case| {
                if is_for_seeds && case.is_timed() {
                    return Chart::default();
                }
                let scope = case.scopes().pauses;
                bars(case, scoped(label, scope), |group| {
                    let estimate = group.estimate(|it| it.work(scope).map(figure))?;
                    Some(self.plain_bar(group, label, estimate.interval(), ""))
                })
            })
        };
        sections.extend([
            count("Bytes copied", "Copied (MiB)", false, |it| it.bytes_copied / MIB),
            count("Bytes promoted", "Promoted (MiB)", false, |it| it.bytes_promoted / MIB),
            // Seeded runs have nothing else to be compared by.
            count("Objects marked", "Thousands marked", true, |it| it.objects_marked / 1e3),
            count("Cards scanned", "Thousands of cards", true, |it| it.cards_scanned / 1e3),
            count("Barrier slow paths", "Thousands of slow paths", true, |it| it.barrier_slow_paths / 1e3),
        ]);
        sections
    }

    fn plain_bar(&self, group: &Group, label: &str, Interval { value, bounds }: Interval, note: &str) -> Bar {
        let parts = vec![Part { name: label.to_owned(), colour: self.pen(group).colour, value }];
        Bar { name: group.name.clone(), parts, bounds, note: note.to_owned() }
    }
}

/// A configuration with no success, or with doubtful output, has that in place of a bar.
fn bars(case: &Case, label: String, bar: impl Fn(&Group) -> Option<Bar>) -> Chart {
    let row = |group: &Group| {
        if group.samples.is_empty() || group.is_suspect {
            let note = if group.is_suspect { "different output".to_owned() } else { group.failure_summary() };
            return Some(Bar { name: group.name.clone(), parts: Vec::new(), bounds: None, note });
        }
        let mut bar = bar(group)?;
        if !group.failures.is_empty() {
            bar.note += &format!(" [{} failed]", group.failures.len());
        }
        Some(bar)
    };
    Chart {
        title: case.title(),
        x: Scale::Linear.titled(label),
        bars: shown(case).into_iter().filter_map(row).collect(),
        ..Chart::default()
    }
}

pub fn phases(sweep: &[Case], times: fn(&Breakdown) -> &Totals) -> Vec<Chart> {
    const OTHERS: &str = "All others";
    let mut totals = Totals::default();
    for (name, ms) in sweep.iter().flat_map(shown).flat_map(|group| group.means(times)) {
        totals.add(&name, ms);
    }
    totals.0.retain(|_, ms| *ms > 0.0);
    let largest = totals.0.iter().k_largest_by(SHADES.len(), |a, b| a.1.total_cmp(b.1)).map(|(name, _)| name.clone());
    let keys = largest.sorted().zip(SHADES.map(Colour)).collect_vec();
    let chart = |case: &Case| {
        let mut chart = bars(case, "Time in a process (ms)".to_owned(), |group| {
            let mut means = Some(group.means(times)).filter(|means| !means.is_empty())?;
            let named = |(name, colour): &(String, Colour)| {
                Some(Part { name: name.clone(), colour: *colour, value: means.remove(name)? })
            };
            let mut parts = keys.iter().filter_map(named).collect_vec();
            if means.values().any(|&ms| ms > 0.0) {
                parts.push(Part { name: OTHERS.to_owned(), colour: Colour::GREY, value: means.values().sum() });
            }
            Some(Bar { name: group.name.clone(), parts, bounds: None, note: String::new() })
        });
        let parts = chart.bars.iter().flat_map(|bar| &bar.parts).map(|part| (part.name.clone(), part.colour));
        chart.keys = parts
            .unique_by(|(name, _)| name.clone())
            .sorted_by_key(|(name, _)| (name == OTHERS, name.clone()))
            .collect();
        chart
    };
    sweep.iter().take(super::MOST_CHARTS + 1).map(chart).collect()
}
