//! Tells the user how far an experiment has come.

use std::io::{self, IsTerminal};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use crate::record::{Outcome, Run};
use crate::text::figure;
use crate::vary;

/// A bar on a terminal; elsewhere, a line for each run.
pub struct Progress {
    bar: ProgressBar,
}

impl Progress {
    pub fn new(runs: usize) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}")?;
        Ok(Self { bar: ProgressBar::new(runs as u64).with_style(style) })
    }

    pub fn begin(&self, label: String) {
        self.bar.set_message(label);
    }

    pub fn note(&self, run: &Run) {
        self.bar.inc(1);
        if run.outcome != Outcome::Success || !io::stderr().is_terminal() {
            let it = &run.configuration;
            let name = [&it.workload, &it.vm, &it.collector].into_iter().chain(&it.heap).cloned();
            let name = name.chain(vary::options(&it.varied)).join(" ");
            let (done, all) = (self.bar.position(), self.bar.length().unwrap_or(0));
            self.say(&format!("[{done}/{all}] {name}: {}", ending(run)));
        }
    }

    pub fn say(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{line}"));
    }
}

pub fn ending(run: &Run) -> String {
    match &run.outcome {
        Outcome::Success => match run.iteration_ms[..] {
            [_, .., last] => format!("{:.0} ms, the last iteration {} ms", run.wall_ms, figure(last)),
            _ => format!("{:.0} ms", run.wall_ms),
        },
        Outcome::OutOfMemory => "out of memory".to_owned(),
        Outcome::Timeout => "timed out".to_owned(),
        Outcome::Crash { detail } => format!("crashed with {detail}"),
        Outcome::WrongOutput { detail } => format!("wrong output at {detail}"),
        Outcome::Incomplete { detail } => format!("cannot be measured: {detail}"),
    }
}
