//! The results as a table for people, as CSV, and as HdrHistogram logs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use hdrhistogram::Histogram;
use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::IntervalLogWriterBuilder;

use super::findings::Standing;
use super::group::{Group, cases};
use super::statistics::{Estimate, quantile};
use super::text::{figure, file_name, spreadsheet_text};
use crate::log::breakdown::PARTS;

/// The headings, then a row for each configuration of one case. Empty columns are left out.
pub fn table(case: &[Group]) -> Vec<Vec<String>> {
    let number = |value: Option<f64>| value.map(figure).unwrap_or_default();
    let interval = |estimate: Option<Estimate>| match estimate.map(|estimate| (estimate.mean, estimate.margin())) {
        Some((mean, Some(margin))) => format!("{} ± {}", figure(mean), figure(margin)),
        other => number(other.map(|(mean, _)| mean)),
    };
    let cells = |group: &Group| {
        // Where there are no times, counts take their place.
        let count = |measure| if group.wall().is_none() { group.mean(measure) } else { None };
        let whole = |value: Option<f64>| value.map(|count| format!("{count:.0}")).unwrap_or_default();
        [
            ("Configuration", group.name.clone()),
            ("Wall ms", interval(group.wall())),
            ("Verdict", Standing::of(group, case).map(Standing::describe).unwrap_or_default()),
            ("LBO ms", number(group.wall_overhead_ms)),
            ("CPU ms", number(group.mean(|sample| sample.cpu_ms))),
            ("CPU LBO", number(group.cpu_overhead_ms)),
            ("Pauses", whole(group.mean(|sample| sample.pause_count))),
            ("Paused ms", number(group.mean(|sample| sample.paused_ms))),
            ("p99 ms", number(quantile(&group.pauses_ms, 0.99))),
            ("Max ms", number(quantile(&group.pauses_ms, 1.0))),
            ("Bytes copied", whole(count(|sample| Some(sample.work?.bytes_copied)))),
            ("Bytes compacted", whole(count(|sample| Some(sample.work?.bytes_compacted)))),
            ("Objects marked", whole(count(|sample| Some(sample.work?.objects_marked)))),
            ("Cards scanned", whole(count(|sample| Some(sample.work?.cards_scanned)))),
            ("Slow paths", whole(count(|sample| Some(sample.work?.barrier_slow_paths)))),
            ("Failed", group.failure_summary()),
        ]
    };
    let rows: Vec<_> = case.iter().map(cells).collect();
    let used: Vec<usize> =
        (0..rows[0].len()).filter(|&column| rows.iter().any(|row| !row[column].1.is_empty())).collect();
    let mut table = vec![used.iter().map(|&column| rows[0][column].0.to_owned()).collect()];
    table.extend(rows.iter().map(|row| used.iter().map(|&column| row[column].1.clone()).collect()));
    table
}

pub fn for_terminal(groups: &[Group]) -> String {
    let mut text = String::new();
    for case in cases(groups) {
        let rows = table(case);
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        text += &format!("{}\n", case[0].case());
        for row in &rows {
            let mut line = format!("  {:<1$}", row[0], width(0));
            line.extend((1..row.len()).map(|column| format!("  {:>1$}", row[column], width(column))));
            text += &format!("{}\n", line.trim_end());
        }
        text.push('\n');
    }
    text
}

/// The headings, then a row for each figure that goes by a name of the collector's.
pub fn breakdown_table(group: &Group) -> Vec<Vec<String>> {
    let mut table = vec![["Name", "Figure", "Mean of a run"].map(str::to_owned).to_vec()];
    for part in &PARTS {
        for (name, mean) in group.means(part.totals) {
            let mean = if mean.fract() == 0.0 { format!("{mean:.0}") } else { figure(mean) };
            table.push(vec![name, part.title.to_owned(), mean]);
        }
    }
    table
}

/// The fixed columns come first, and then one for each name that any configuration's breakdown has.
pub fn write_csv(groups: &[Group], path: &Path) -> anyhow::Result<()> {
    let mut headings = Vec::new();
    let mut rows: Vec<Vec<String>> = Vec::new();
    for case in cases(groups) {
        for group in case {
            let cells;
            (headings, cells) = csv_row(group, case).into_iter().map(|(name, cell)| (name.to_owned(), cell)).unzip();
            rows.push(cells);
        }
    }
    for part in &PARTS {
        let means: Vec<_> = groups.iter().map(|group| group.means(part.totals)).collect();
        for name in means.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
            headings.push(format!("{}:{name}", part.column));
            for (row, means) in rows.iter_mut().zip(&means) {
                row.push(csv_number(means.get(name).copied()));
            }
        }
    }
    let mut writer = csv::Writer::from_path(path)?;
    writer.write_record(headings)?;
    for row in rows {
        writer.write_record(row)?;
    }
    Ok(writer.flush()?)
}

fn csv_number(value: Option<f64>) -> String {
    value.map(|value| ((value * 1e4).round() / 1e4).to_string()).unwrap_or_default()
}

fn csv_row(group: &Group, case: &[Group]) -> Vec<(&'static str, String)> {
    let configuration = &group.configuration;
    let varied: Vec<String> = configuration.varied.iter().map(|(flag, value)| format!("{flag}={value}")).collect();
    let verdict = Standing::of(group, case).map_or("", |standing| match standing {
        Standing::Fastest => "fastest",
        Standing::WithinNoise => "within noise",
        Standing::Slower(_) => "slower",
        Standing::Untested(_) => "untested",
    });
    let names = [
        ("workload", configuration.workload.as_str()),
        ("vm", &configuration.vm),
        ("collector", &configuration.collector),
        ("options", &configuration.options.join(" ")),
        ("varied", &varied.join(" ")),
        ("heap", configuration.heap.as_deref().unwrap_or("")),
        ("failures", &group.failure_summary()),
        ("verdict", verdict),
    ]
    .map(|(heading, name)| (heading, spreadsheet_text(name)));
    let numbers = [
        ("heap_bytes", configuration.heap_bytes.map(|bytes| bytes as f64)),
        ("successful_runs", Some(group.samples.len() as f64)),
        ("failed_runs", Some(group.failures.len() as f64)),
        ("wall_ms", group.mean(|sample| sample.wall_ms)),
        ("wall_ci95_ms", group.wall().and_then(Estimate::margin)),
        ("wall_lbo_ms", group.wall_overhead_ms),
        ("cpu_ms", group.mean(|sample| sample.cpu_ms)),
        ("cpu_ci95_ms", group.estimate(|sample| sample.cpu_ms).and_then(Estimate::margin)),
        ("cpu_lbo_ms", group.cpu_overhead_ms),
        ("last_iteration_ms", group.mean(|sample| sample.last_iteration_ms)),
        ("pauses", group.mean(|sample| sample.pause_count)),
        ("paused_ms", group.mean(|sample| sample.paused_ms)),
        ("pause_cpu_ms", group.mean(|sample| sample.pause_cpu_ms)),
        ("pause_p50_ms", quantile(&group.pauses_ms, 0.5)),
        ("pause_p99_ms", quantile(&group.pauses_ms, 0.99)),
        ("pause_max_ms", quantile(&group.pauses_ms, 1.0)),
        ("latency_p50_ms", quantile(&group.latencies_ms, 0.5)),
        ("latency_p99_ms", quantile(&group.latencies_ms, 0.99)),
        ("latency_max_ms", quantile(&group.latencies_ms, 1.0)),
        ("allocated_bytes", group.mean(|sample| sample.allocated)),
        ("copied_bytes", group.mean(|sample| Some(sample.work?.bytes_copied))),
        ("promoted_bytes", group.mean(|sample| Some(sample.work?.bytes_promoted))),
        ("compacted_bytes", group.mean(|sample| Some(sample.work?.bytes_compacted))),
        ("objects_marked", group.mean(|sample| Some(sample.work?.objects_marked))),
        ("cards_scanned", group.mean(|sample| Some(sample.work?.cards_scanned))),
        ("barrier_slow_paths", group.mean(|sample| Some(sample.work?.barrier_slow_paths))),
        ("peak_rss_bytes", group.mean(|sample| sample.peak_rss)),
        ("worker_steps", group.mean(|sample| Some(sample.steps()?.worker_steps))),
        ("lone_steps", group.mean(|sample| Some(sample.steps()?.lone_steps))),
        ("critical_steps", group.mean(|sample| Some(sample.steps()?.critical_steps))),
    ];
    names.into_iter().chain(numbers.map(|(heading, value)| (heading, csv_number(value)))).collect()
}

/// A file for each configuration that paused, with its runs as consecutive intervals, in nanoseconds.
pub fn write_histograms(groups: &[Group], folder: &Path) -> anyhow::Result<()> {
    for (index, group) in groups.iter().enumerate().filter(|(_, group)| !group.pauses_ms.is_empty()) {
        fs::create_dir_all(folder)?;
        let name = file_name(&format!("{} {} {}", index + 1, group.case(), group.name), "hlog");
        let (mut file, mut serializer) = (File::create(folder.join(name))?, V2DeflateSerializer::new());
        let mut writer =
            IntervalLogWriterBuilder::new().with_max_value_divisor(1e6).begin_log_with(&mut file, &mut serializer)?;
        let mut start = Duration::ZERO;
        for sample in &group.samples {
            let mut histogram = Histogram::<u64>::new(3)?;
            sample.pauses_ms.iter().try_for_each(|ms| histogram.record((ms * 1e6).round() as u64))?;
            let length = Duration::from_millis(sample.length_ms as u64);
            writer.write_histogram(&histogram, start, length, None).map_err(|error| anyhow::anyhow!("{error:?}"))?;
            start += length;
        }
    }
    Ok(())
}
