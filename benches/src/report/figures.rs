//! Chooses the report's figures and what goes into each.

use std::collections::{BTreeMap, BTreeSet};

use super::chart::{self, Axis, Bar, COLOURS, Line, Marks, Panel, Pen, Scale};
use super::findings::Standing;
use super::group::{Group, Measure, cases, workloads};
use super::sample::MIB;
use super::statistics::{Point, quantile};
use super::text::file_name;
use crate::log::breakdown::{Breakdown, Totals};

const DASHES: [&str; 5] = ["", "6 3", "2 2", "8 2 2 2", "12 4"];
const HEAP_USE: &str = "Heap use";
const FROM_EVENTS: &str = "From the VM's events, which only Midden writes.";
const GREY: &str = "#c8c8c8";

pub struct Figure {
    pub subject: String,
    pub file: String,
    pub svg: String,
}

pub struct Section {
    pub title: &'static str,
    pub caption: &'static str,
    pub figures: Vec<Figure>,
}

type Legend = Vec<(String, Pen)>;
/// Makes the legend and the panels of one workload.
type Plot<'a> = &'a dyn Fn(&[Group]) -> (Legend, Vec<Panel>);

/// A colour for each VM and collector, and dashes for its variants, by the group's name.
struct Pens(BTreeMap<String, Pen>);

/// The sections that have data, in the report's order.
pub fn sections(groups: &[Group]) -> Vec<Section> {
    let pens = Pens::new(groups);
    let section = |title, caption, plot: Plot| by_workload(groups, title, caption, plot);
    let bytes = |title, caption, measure| section(title, caption, &|groups| pens.bytes(groups, measure));
    let counts = |title, measure| section(title, FROM_EVENTS, &|groups| pens.counts(groups, measure));
    let mut sections = vec![
        section(
            "Pause histograms",
            "The pauses of all successful runs, at the smallest heap in which each collector finished.",
            &|groups| pens.histograms(groups),
        ),
        section("Pause percentiles", "Lower is better. A curve ends at its longest pause.", &|groups| {
            pens.percentiles(groups, "Pause (ms)", |group| &group.pauses_ms)
        }),
        section(
            HEAP_USE,
            "Before and after each pause of the first successful run, at the smallest heap in which each collector \
             finished. Each panel has its own axes.",
            &|groups| pens.heap_use(groups),
        ),
        pens.time_against_heap(groups),
        section(
            "Minimum mutator utilisation",
            "The least share of any window of a given length outside pauses, in the worst run. Higher is better.",
            &|groups| {
                pens.curves(
                    groups,
                    Axis("Window (ms)", Scale::Logarithmic),
                    Axis("Utilisation (%)", Scale::Linear),
                    &utilisation,
                )
            },
        ),
        section("Request latency", "The requests of all successful runs. Lower is better.", &|groups| {
            pens.percentiles(groups, "Latency (ms)", |group| &group.latencies_ms)
        }),
        section(
            "Time by phase",
            "Mean time in pauses. A kind of pause alone, such as Young, is its time outside any named phase.",
            &|groups| phases(groups, |it| &it.phases),
        ),
        section("Concurrent phases", "Mean elapsed time, during which the program also ran.", &|groups| {
            phases(groups, |it| &it.concurrent)
        }),
        bytes(
            "Bytes allocated",
            "A figure marked “log” is estimated from heap sizes in the log, and omits what follows the last pause.",
            (|sample| Some(sample.allocated? / MIB)) as Measure,
        ),
        bytes("Bytes copied", FROM_EVENTS, |sample| Some(sample.work?.bytes_copied / MIB)),
        bytes("Bytes promoted", FROM_EVENTS, |sample| Some(sample.work?.bytes_promoted / MIB)),
        counts("Objects marked", |sample| Some(sample.work?.objects_marked / 1e3)),
        counts("Cards scanned", |sample| Some(sample.work?.cards_scanned / 1e3)),
        counts("Barrier slow paths", |sample| Some(sample.work?.barrier_slow_paths / 1e3)),
        section(
            "Wall time",
            "Means with 95% intervals. ≈ marks a difference from the fastest that is within the noise.",
            &|groups| pens.wall_times(groups),
        ),
        section(
            "Lower-bound overhead, wall time",
            "Grey is the VM's baseline, its least time outside pauses. Collection cost at least the coloured part, \
             which is given as a percentage of the baseline.",
            &|groups| pens.overheads(groups, "Wall time (ms)", |sample| sample.wall_ms, |group| group.wall_overhead_ms),
        ),
        section(
            "Lower-bound overhead, CPU time",
            "The same for the CPU time of all threads. A peer's log gives a pause's CPU time only to 10 ms.",
            &|groups| pens.overheads(groups, "CPU time (ms)", |sample| sample.cpu_ms, |group| group.cpu_overhead_ms),
        ),
    ];
    sections.retain(|section| !section.figures.is_empty());
    sections
}

fn by_workload(groups: &[Group], title: &'static str, caption: &'static str, plot: Plot) -> Section {
    let mut figures = Vec::new();
    for (index, groups) in workloads(groups).enumerate() {
        let (legend, mut panels) = plot(groups);
        panels.retain(|panel| !panel.is_empty());
        if !panels.is_empty() {
            let subject = groups[0].configuration.workload.clone();
            // One large heap or long log would flatten the traces of the others.
            let shared = title != HEAP_USE;
            let svg = chart::draw(&format!("{title}: {subject}"), &legend, &panels, shared);
            figures.push(Figure { file: file_name(&format!("{title} {} {subject}", index + 1), "svg"), subject, svg });
        }
    }
    Section { title, caption, figures }
}

impl Pens {
    fn new(groups: &[Group]) -> Self {
        let mut variants: BTreeMap<_, BTreeSet<&String>> = BTreeMap::new();
        for group in groups {
            variants.entry((&group.configuration.vm, &group.configuration.collector)).or_default().insert(&group.name);
        }
        let mut pens = BTreeMap::new();
        for (index, names) in variants.into_values().enumerate() {
            for (variant, name) in names.into_iter().enumerate() {
                let dashes = DASHES[(variant + index / COLOURS.len()) % DASHES.len()];
                pens.insert(name.clone(), Pen { colour: COLOURS[index % COLOURS.len()], dashes });
            }
        }
        Self(pens)
    }

    fn legend<'a>(&self, groups: impl Iterator<Item = &'a Group>) -> Legend {
        let names: BTreeSet<&String> = groups.map(|group| &group.name).collect();
        names.into_iter().map(|name| (name.clone(), self.0[name])).collect()
    }

    fn curves(&self, groups: &[Group], x: Axis, y: Axis, curve: &dyn Fn(&Group) -> Vec<Point>) -> (Legend, Vec<Panel>) {
        let line = |group: &Group| Line { pen: self.0[&group.name], points: curve(group), ..Line::default() };
        let panel = |case: &[Group]| Panel {
            title: case[0].heap(),
            x,
            marks: Marks::Lines(y, case.iter().map(line).collect()),
        };
        (self.legend(groups.iter().filter(|group| !curve(group).is_empty())), cases(groups).map(panel).collect())
    }

    fn percentiles(
        &self,
        groups: &[Group],
        label: &'static str,
        values: fn(&Group) -> &Vec<f64>,
    ) -> (Legend, Vec<Panel>) {
        let curve = |group: &Group| {
            let sorted = values(group);
            // The greatest of n values stands at the percentile 1 − 1/2n, in the middle of its rank.
            let last = (2.0 * sorted.len() as f64).log10();
            let nines = (0..=60).map(|step| last * f64::from(step) / 60.0);
            nines.filter_map(|nines| Some((nines, quantile(sorted, 1.0 - 10_f64.powf(-nines))?))).collect()
        };
        self.curves(groups, Axis("Percentile", Scale::Nines), Axis(label, Scale::Logarithmic), &curve)
    }

    /// A panel for each name, at the smallest heap in which it finished.
    fn singly(&self, groups: &[Group], plot: impl Fn(&Group) -> (Axis, Axis, Line)) -> (Legend, Vec<Panel>) {
        let mut tightest = BTreeMap::new();
        for group in groups.iter().filter(|group| !group.samples.is_empty()) {
            tightest.entry(&group.name).or_insert(group);
        }
        let panel = |group: &Group| {
            let (x, y, line) = plot(group);
            let line = Line { pen: Pen { dashes: "", ..self.0[&group.name] }, ..line };
            let title = format!("{}, {}", group.name, group.heap()).trim_end_matches(", ").to_owned();
            Panel { title, x, marks: Marks::Lines(y, vec![line]) }
        };
        (Vec::new(), tightest.into_values().map(panel).collect())
    }

    fn histograms(&self, groups: &[Group]) -> (Legend, Vec<Panel>) {
        const BINS_PER_DECADE: f64 = 8.0;
        let bin = |ms: f64| (ms.max(0.001).log10() * BINS_PER_DECADE).floor();
        self.singly(groups, |group| {
            let mut points = Vec::new();
            for pauses in group.pauses_ms.chunk_by(|&a, &b| bin(a) == bin(b)) {
                let [left, right] = [0.0, 1.0].map(|edge| 10_f64.powf((bin(pauses[0]) + edge) / BINS_PER_DECADE));
                let share = 100.0 * pauses.len() as f64 / group.pauses_ms.len() as f64;
                points.extend([(left, 0.0), (left, share), (right, share), (right, 0.0)]);
            }
            let line = Line { points, filled: true, ..Line::default() };
            (Axis("Pause (ms)", Scale::Logarithmic), Axis("Share of pauses (%)", Scale::Linear), line)
        })
    }

    fn heap_use(&self, groups: &[Group]) -> (Legend, Vec<Panel>) {
        self.singly(groups, |group| {
            let sample = &group.samples[0];
            let x = Axis(if sample.stamped { "Time (s)" } else { "Pause number" }, Scale::Linear);
            (x, Axis("In use (MiB)", Scale::Linear), Line { points: sample.heap.clone(), ..Line::default() })
        })
    }

    fn time_against_heap(&self, groups: &[Group]) -> Section {
        let mut panels = Vec::new();
        for groups in workloads(groups) {
            let mut lines: BTreeMap<&String, Line> = BTreeMap::new();
            for group in groups {
                let Some((bytes, wall)) = group.configuration.heap_bytes.zip(group.wall()) else { continue };
                let line = lines.entry(&group.name).or_insert(Line { pen: self.0[&group.name], ..Line::default() });
                line.points.push((bytes as f64 / MIB, wall.mean));
                line.margins.push(wall.margin().unwrap_or(0.0));
            }
            if lines.values().any(|line| line.points.len() > 1) {
                let marks = Marks::Lines(Axis("Wall time (ms)", Scale::Fitted), lines.into_values().collect());
                let title = groups[0].configuration.workload.clone();
                panels.push(Panel { title, x: Axis("Heap (MiB)", Scale::Fitted), marks });
            }
        }
        let title = "Time against heap size";
        let legend = self.legend(groups.iter().filter(|group| group.wall().is_some()));
        let figure = (!panels.is_empty()).then(|| Figure {
            subject: "All workloads".to_owned(),
            file: file_name(title, "svg"),
            svg: chart::draw(title, &legend, &panels, false),
        });
        let caption = "Means with 95% intervals; axes do not start at zero. A heap where no run finished has no point.";
        Section { title, caption, figures: figure.into_iter().collect() }
    }

    fn mean_bar(&self, group: &Group, measure: Measure, note: &str) -> Option<Bar> {
        let estimate = group.estimate(measure)?;
        let parts = vec![(self.0[&group.name].colour, estimate.mean)];
        Some(Bar { label: group.name.clone(), parts, margin: estimate.margin(), note: note.to_owned() })
    }

    fn bytes(&self, groups: &[Group], measure: Measure) -> (Legend, Vec<Panel>) {
        let note = |group: &Group| if group.samples.iter().any(|sample| sample.work.is_none()) { "(log)" } else { "" };
        (Vec::new(), bars(groups, "MiB in a run", |group, _| self.mean_bar(group, measure, note(group))))
    }

    /// Of seeded runs alone, which have nothing else to be compared by.
    fn counts(&self, groups: &[Group], measure: Measure) -> (Legend, Vec<Panel>) {
        let bar =
            |group: &Group, _: &[Group]| if group.wall().is_none() { self.mean_bar(group, measure, "") } else { None };
        (Vec::new(), bars(groups, "Thousands in a run", bar))
    }

    fn wall_times(&self, groups: &[Group]) -> (Legend, Vec<Panel>) {
        let bar = |group: &Group, case: &[Group]| {
            let note = match Standing::of(group, case) {
                Some(Standing::Fastest) => "fastest",
                Some(Standing::WithinNoise) => "≈",
                _ => "",
            };
            self.mean_bar(group, |sample| sample.wall_ms, note)
        };
        (Vec::new(), bars(groups, "Wall time (ms)", bar))
    }

    fn overheads(
        &self,
        groups: &[Group],
        label: &'static str,
        total: Measure,
        overhead: fn(&Group) -> Option<f64>,
    ) -> (Legend, Vec<Panel>) {
        let bar = |group: &Group, _: &[Group]| {
            let (overhead, mut bar) = (overhead(group)?, self.mean_bar(group, total, "")?);
            let baseline = bar.parts[0].1 - overhead;
            bar.parts = vec![(GREY, baseline), (bar.parts[0].0, overhead)];
            bar.note = format!("({:+.0}%)", 100.0 * overhead / baseline);
            Some(bar)
        };
        (Vec::new(), bars(groups, label, bar))
    }
}

/// A panel for each heap. A configuration with no success has its failures in place of a bar.
fn bars(groups: &[Group], label: &'static str, bar: impl Fn(&Group, &[Group]) -> Option<Bar>) -> Vec<Panel> {
    let row = |group: &Group, case: &[Group]| {
        if group.samples.is_empty() {
            return Some(Bar {
                label: group.name.clone(),
                parts: Vec::new(),
                margin: None,
                note: group.failure_summary(),
            });
        }
        let mut bar = bar(group, case)?;
        if !group.failures.is_empty() {
            bar.note += &format!(" [{} failed]", group.failures.len());
        }
        Some(bar)
    };
    let panel = |case: &[Group]| {
        let marks = Marks::Bars(case.iter().filter_map(|group| row(group, case)).collect());
        Panel { title: case[0].heap(), x: Axis(label, Scale::Linear), marks }
    };
    cases(groups).map(panel).collect()
}

fn phases(groups: &[Group], times: fn(&Breakdown) -> &Totals) -> (Legend, Vec<Panel>) {
    // Paler than the collectors' colours, so that the two are not confused.
    const SHADES: [&str; 11] = [
        "#80b1d3", "#fdb462", "#8dd3c7", "#fb8072", "#bebada", "#b3de69", "#bc80bd", "#ffe066", "#fccde5", "#c9a27e",
        "#5f9ea0",
    ];
    let mut totals = Totals::default();
    for (name, ms) in groups.iter().flat_map(|group| group.means(times)) {
        totals.add(&name, ms);
    }
    let mut ranked: Vec<_> = totals.0.into_iter().filter(|&(_, ms)| ms > 0.0).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let has_rest = ranked.len() > SHADES.len();
    ranked.truncate(SHADES.len());
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    let mut legend: Legend =
        ranked.into_iter().zip(SHADES).map(|((name, _), colour)| (name, Pen { colour, dashes: "" })).collect();
    let panels = bars(groups, "Time in a run (ms)", |group, _| {
        let mut means = group.means(times);
        if means.is_empty() {
            return None;
        }
        let mut parts: Vec<_> =
            legend.iter().filter_map(|(name, pen)| Some((pen.colour, means.remove(name)?))).collect();
        parts.push((GREY, means.values().sum()));
        Some(Bar { label: group.name.clone(), parts, margin: None, note: String::new() })
    });
    if has_rest {
        legend.push(("All others".to_owned(), Pen { colour: GREY, dashes: "" }));
    }
    (legend, panels)
}

fn utilisation(group: &Group) -> Vec<Point> {
    let curves = group.samples.iter().map(|sample| sample.utilisation.clone()).filter(|curve| !curve.is_empty());
    let worst = curves.reduce(|a, b| a.iter().zip(b).map(|(a, b)| (a.0, a.1.min(b.1))).collect());
    worst.into_iter().flatten().map(|(window, share)| (window, share * 100.0)).collect()
}
