//! One successful run, or one log, as the report sees it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::log::{Log, Work};
use crate::measure::{Latency, Measures, Pauses, Sources, Stretch, latencies};
use crate::record::Run;

/// The part of a run that a figure is of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Process,
    /// The last of several iterations.
    Steady,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    Wall,
    Cpu,
}

#[derive(Default)]
pub struct Sample {
    pub repetition: u32,
    /// These are absent from a log, and under a seed.
    wall_ms: Option<f64>,
    cpu_ms: Option<f64>,
    pub last_iteration_ms: Option<f64>,
    last_iteration_cpu_ms: Option<f64>,
    pub peak_rss: Option<f64>,
    pub iterations: usize,
    /// Whether it was asked for several iterations, and marked none.
    pub is_unmarked: bool,
    pub measures: Measures,
    pub output_hash: Option<String>,
    /// For the figures that follow one run through time.
    pub log: Option<PathBuf>,
    /// Whether a file that its figures come from has been lost.
    pub is_partial: bool,
}

impl Sample {
    pub fn of_log(log: &Log) -> Self {
        let sources = Sources { log: Some(log), events: log.counts.is_some().then_some(log) };
        Self { measures: sources.measure(log.start_ms..log.end_ms, None), ..Self::default() }
    }

    pub fn of_run(mut run: Run, folder: &Path, warnings: &mut Vec<String>) -> Self {
        let mut sample = Self {
            repetition: run.repetition,
            iterations: run.iteration_ms.len(),
            is_unmarked: run.iterations > Some(1) && run.iteration_ms.is_empty(),
            output_hash: run.output_hash.take(),
            log: run.gc_log.as_ref().map(|log| folder.join(log)),
            ..Self::default()
        };
        sample.measures = match run.measures.take() {
            Some(measures) => measures,
            None => sample.measure_again(&run, folder, warnings),
        };
        // Under a seed the program's own clock is logical, and its threads take turns: only counts mean anything.
        let process = &sample.measures.process;
        if run.flags.iter().any(|flag| flag.starts_with("-XX:Seed="))
            || process.work.is_some() && process.pauses.is_none()
        {
            (sample.measures.latency, sample.log) = (None, None);
        } else {
            (sample.wall_ms, sample.cpu_ms) = (Some(run.wall_ms), Some(run.cpu_ms));
            (sample.last_iteration_ms, sample.last_iteration_cpu_ms) =
                (run.iteration_ms.last().copied(), run.last_iteration_cpu_ms);
            sample.peak_rss = Some(run.peak_rss_bytes as f64);
        }
        sample
    }

    /// The first release left a run's measures in its logs, and did not note when its iterations were.
    fn measure_again(&mut self, run: &Run, folder: &Path, warnings: &mut Vec<String>) -> Measures {
        fn read<T>(path: Option<PathBuf>, open: fn(&Path) -> Result<T>, lost: &mut Vec<String>) -> Option<T> {
            open(&path?).map_err(|error| lost.push(format!("Some figures are missing: {error:#}."))).ok()
        }
        let mut lost = Vec::new();
        let [log, events, latencies] =
            [&run.gc_log, &run.events, &run.latencies].map(|name| Some(folder.join(name.as_ref()?)));
        let logs = [log, events].map(|path| {
            let log = read(path.clone(), Log::open, &mut lost)?;
            warnings.extend(
                path.iter().flat_map(|path| log.doubts.iter().map(move |it| format!("{}: {it}", path.display()))),
            );
            Some(log)
        });
        let mut measures = Sources { log: logs[0].as_ref(), events: logs[1].as_ref() }.measure(0.0..run.wall_ms, None);
        measures.latency = read(latencies, latencies::read, &mut lost).map(Latency::EachMs);
        self.is_partial = !lost.is_empty();
        warnings.append(&mut lost);
        measures
    }

    pub fn time(&self, clock: Clock, scope: Scope) -> Option<f64> {
        match (scope, clock) {
            (Scope::Process, Clock::Wall) => self.wall_ms,
            (Scope::Process, Clock::Cpu) => self.cpu_ms,
            (Scope::Steady, _) if self.iterations < 2 => None,
            (Scope::Steady, Clock::Wall) => self.last_iteration_ms,
            (Scope::Steady, Clock::Cpu) => self.last_iteration_cpu_ms,
        }
    }

    /// That time, less the part of it that was in pauses.
    pub fn distilled(&self, clock: Clock, scope: Scope) -> Option<f64> {
        let (time, pauses, span) = (self.time(clock, scope)?, self.pauses(scope)?, &self.stretch(scope)?.span);
        let distilled = match clock {
            // The time may be that of one operation among the many of the span.
            Clock::Wall => time * (1.0 - pauses.total_ms / (span.end - span.start)),
            Clock::Cpu => time - pauses.cpu_ms?,
        };
        Some(distilled).filter(|&distilled| distilled > 0.0)
    }

    pub fn stretch(&self, scope: Scope) -> Option<&Stretch> {
        match scope {
            Scope::Process => Some(&self.measures.process),
            Scope::Steady => self.measures.steady.as_ref(),
        }
    }

    pub fn pauses(&self, scope: Scope) -> Option<&Pauses> {
        self.stretch(scope)?.pauses.as_ref()
    }

    pub fn pause_count(&self, scope: Scope) -> Option<f64> {
        self.stretch(scope)?.pause_count
    }

    pub fn work(&self, scope: Scope) -> Option<Work> {
        self.stretch(scope)?.work
    }
}
