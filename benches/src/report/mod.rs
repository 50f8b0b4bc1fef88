//! From results and logs to a report.

use std::path::{Path, PathBuf};

/// The figures of one log that an experiment steers by.
pub struct PauseSummary {
    pub count: usize,
    pub total_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

/// Summarises the pauses of one GC log.
pub fn summarize_log(path: &Path) -> anyhow::Result<PauseSummary> {
    todo!("{}", path.display())
}

/// Writes the report of results folders and GC logs into `out`, and returns the table and findings to print.
pub fn write(inputs: &[PathBuf], out: &Path) -> anyhow::Result<String> {
    todo!("{inputs:?} {}", out.display())
}
