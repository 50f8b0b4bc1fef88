//! From results and logs to a report.

mod chart;
mod figures;
mod findings;
mod group;
pub mod lifetimes;
mod movie;
mod page;
mod results;
mod sample;
mod statistics;
mod tables;
#[cfg(test)]
mod tests;
mod text;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use self::results::Results;

/// The figures of one log that an experiment steers by.
pub struct PauseSummary {
    pub count: usize,
    pub total_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

/// Summarises the pauses of one GC log.
pub fn summarize_log(path: &Path) -> anyhow::Result<PauseSummary> {
    let mut pauses: Vec<f64> = crate::log::Log::open(path)?.pauses.iter().map(|pause| pause.duration_ms).collect();
    pauses.sort_unstable_by(f64::total_cmp);
    let quantile = |fraction| statistics::quantile(&pauses, fraction).unwrap_or(0.0);
    let total_ms = pauses.iter().fold(0.0, |total, ms| total + ms);
    Ok(PauseSummary { count: pauses.len(), total_ms, p99_ms: quantile(0.99), max_ms: quantile(1.0) })
}

/// Writes the report of results folders and GC logs into `out`, and returns the table and findings to print.
pub fn write(inputs: &[PathBuf], out: &Path) -> anyhow::Result<String> {
    let results = Results::load(inputs)?;
    let findings = findings::findings(&results);
    write_files(&results, &findings, out).with_context(|| format!("cannot write the report into {}", out.display()))?;
    let mut text = tables::for_terminal(&results.groups);
    text.extend(findings.iter().map(|finding| format!("- {finding}\n")));
    text.extend(results.warnings.iter().map(|warning| format!("warning: {warning}\n")));
    Ok(text.replace(|letter: char| letter.is_control() && letter != '\n', " "))
}

fn write_files(results: &Results, findings: &[String], out: &Path) -> anyhow::Result<()> {
    let sections = figures::sections(&results.groups);
    fs::create_dir_all(out.join("figures"))?;
    for figure in sections.iter().flat_map(|section| &section.figures) {
        fs::write(out.join("figures").join(&figure.file), &figure.svg)?;
    }
    tables::write_csv(&results.groups, &out.join("summary.csv"))?;
    tables::write_histograms(&results.groups, &out.join("histograms"))?;
    Ok(fs::write(out.join("report.html"), page::page(results, findings, &sections))?)
}
