//! From the VM's file of lifetimes to `report.html` and `lifetimes.csv`.

mod findings;
mod page;
mod profile;

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use self::profile::Profile;
use super::PAGE;
use crate::text::spreadsheet_text;

pub const CSV: &str = "lifetimes.csv";

/// Whether a file begins as those of `-XX:LifetimeFile` do.
pub fn is_profile(path: &Path) -> bool {
    let mut start = Vec::new();
    // What is read from a pipe would be lost to the reader of logs.
    let is_read = path.is_file() && File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok();
    is_read && String::from_utf8_lossy(&start).contains("\"midden-lifetimes\"")
}

/// `origin` says how the file came about. Returns the findings to print.
pub fn write(file: &Path, program: &str, origin: &str, out: &Path) -> Result<String> {
    let profile = Profile::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let findings = findings::findings(&profile, program);
    let write = || -> Result<()> {
        fs::create_dir_all(out)?;
        write_csv(&profile, &out.join(CSV))?;
        Ok(fs::write(out.join(PAGE), page::page(&profile, origin, &findings, out)?)?)
    };
    write().with_context(|| format!("cannot write the report into {}", out.display()))?;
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
