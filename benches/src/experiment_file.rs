//! `experiment.toml`: the options of `compare` in a versioned file.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail};
use clap::{Parser, ValueEnum};
use serde::Deserialize;
use toml::Value;

use crate::cli::{self, Executor, Experiment};
use crate::vary::Variation;

const VERSION: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    workload: Option<Vec<String>>,
    program: Option<Vec<String>>,
    gc: Option<Vec<String>>,
    heap: Option<Vec<String>>,
    vary: Option<BTreeMap<String, Vec<Value>>>,
    peer: Option<Vec<String>>,
    runs: Option<NonZeroU32>,
    iterations: Option<NonZeroU32>,
    timeout: Option<Value>,
    seed: Option<u64>,
    movie: Option<bool>,
    order_seed: Option<u64>,
    out: Option<PathBuf>,
    jars: Option<PathBuf>,
    java_home: Option<PathBuf>,
    executor: Option<String>,
    sbatch: Option<Vec<String>>,
}

/// Reads the file and moves to its folder, so that its paths mean the same wherever the lab was started.
pub fn enter(file: &Path, out: Option<PathBuf>) -> Result<Experiment> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut experiment = parse(&text).with_context(|| file.display().to_string())?;
    experiment.out = out.map(path::absolute).transpose()?.or(experiment.out);
    if let Some(folder) = path::absolute(file)?.parent() {
        env::set_current_dir(folder)?;
    }
    Ok(experiment)
}

fn parse(text: &str) -> Result<Experiment> {
    let text = text.trim_start_matches('\u{feff}');
    // The version comes first: a later one may have keys that this one does not know.
    match toml::from_str::<toml::Table>(text)?.get("version") {
        Some(Value::Integer(VERSION)) => {}
        Some(Value::Integer(other)) => bail!("this lab reads version {VERSION}, not version {other}"),
        _ => bail!("the file must begin with `version = {VERSION}`"),
    }
    let file: File = toml::from_str(text)?;

    let mut experiment = Experiment::try_parse_from(["compare"])?;
    let subject = &mut experiment.subject;
    subject.workloads = file.workload.unwrap_or_default();
    subject.program = file.program.unwrap_or_default();
    subject.collectors = file.gc.unwrap_or_default();
    subject.iterations = file.iterations;
    subject.java_home = file.java_home;
    if let Some(jars) = file.jars {
        subject.jars = jars;
    }
    if let Some(timeout) = file.timeout {
        subject.timeout = scalar(&timeout).and_then(|text| cli::parse_timeout(&text)).context("timeout")?;
    }
    if let Some(heaps) = file.heap {
        anyhow::ensure!(!heaps.is_empty(), "heap lists no size");
        experiment.heaps = heaps.iter().map(|heap| heap.parse()).collect::<Result<_>>()?;
    }
    for (flag, values) in file.vary.unwrap_or_default() {
        let values = values.iter().map(scalar).collect::<Result<Vec<_>>>().with_context(|| format!("vary.{flag}"))?;
        experiment.vary.push(Variation::new(&flag, values.into_iter())?);
    }
    if let Some(name) = file.executor {
        experiment.executor =
            Executor::from_str(&name, true).map_err(|_| anyhow!("executor is '{name}', not local or slurm"))?;
    }
    experiment.peers = file.peer.unwrap_or_default();
    (experiment.runs, experiment.seed) = (file.runs, file.seed);
    experiment.order_seed = file.order_seed.unwrap_or(experiment.order_seed);
    experiment.movie = file.movie.unwrap_or_default();
    experiment.out = file.out;
    experiment.sbatch = file.sbatch.unwrap_or_default();
    Ok(experiment)
}

fn scalar(value: &Value) -> Result<String> {
    Ok(match value {
        Value::String(text) => text.clone(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Boolean(truth) => truth.to_string(),
        other => bail!("expected a number, a string or a boolean, but found this: {}", other.type_str()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_from_windows_is_read() {
        let text = "\u{feff}version = 1\r\n\r\nheap = ['1.5X']\r\ntimeout = 9\r\nexecutor = 'Slurm'\r\n";
        let experiment = parse(text).unwrap();
        assert_eq!(experiment.heaps, ["1.5x".parse().unwrap()]);
        assert_eq!((experiment.subject.timeout.as_secs(), experiment.runs), (9, None));
        assert!(experiment.executor == Executor::Slurm);
    }

    #[test]
    fn an_error_names_its_cause() {
        for (text, cause) in [
            ("runs = 2", "version = 1"),
            ("version = 2\nnovelty = 1", "not version 2"),
            ("version = 1\nrnus = 2", "unknown field `rnus`"),
            ("version = 1\nruns = 0", "nonzero"),
            ("version = 1\nheap = ['1,5x']", "decimal point"),
            ("version = 1\ntimeout = -1", "not a time"),
            ("version = 1\nvary.NewRatio = []", "NewRatio lacks a value"),
        ] {
            let message = format!("{:#}", parse(text).err().unwrap());
            assert!(message.contains(cause), "{message}");
        }
    }
}
