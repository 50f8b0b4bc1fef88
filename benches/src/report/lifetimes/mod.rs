//! From the VM's file of lifetimes to `report.html` and `lifetimes.csv`.

mod findings;
mod page;
mod profile;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use self::profile::Profile;
use super::text::spreadsheet_text;
use crate::program::Program;

pub const PAGE: &str = "report.html";
pub const CSV: &str = "lifetimes.csv";

/// Returns the findings to print.
pub fn write(file: &Path, program: &Program, out: &Path) -> Result<String> {
    let profile = Profile::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let findings = findings::findings(&profile, &program.name);
    write_csv(&profile, &out.join(CSV))
        .and_then(|()| Ok(fs::write(out.join(PAGE), page::page(&profile, program, &findings))?))
        .with_context(|| format!("cannot write the report into {}", out.display()))?;
    Ok(findings.iter().map(|finding| format!("- {}\n", finding.replace(char::is_control, " "))).collect())
}

fn write_csv(Profile { run, cohorts }: &Profile, path: &Path) -> Result<()> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_path(path)?;
    writer.write_record([
        "class",
        "site",
        "caller",
        "fate",
        "tenure",
        "lifetime_min_bytes",
        "lifetime_mean_bytes",
        "lifetime_max_bytes",
        "objects",
        "bytes",
        "samples",
        "resolution_bytes",
        "worst_resolution_bytes",
        "sample_interval_bytes",
    ])?;
    let whole = |estimate: f64| estimate.round() as u64;
    for it in cohorts {
        writer.serialize((
            [&it.class, &it.site, &it.caller].map(|name| spreadsheet_text(name)),
            (it.fate, it.tenure),
            [it.lifetime_min_bytes, it.lifetime_mean_bytes, it.lifetime_max_bytes, it.objects, it.bytes].map(whole),
            it.samples,
            [run.resolution_bytes, run.worst_resolution_bytes, run.sample_interval_bytes].map(whole),
        ))?;
    }
    Ok(writer.flush()?)
}
