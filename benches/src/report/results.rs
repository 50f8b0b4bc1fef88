//! Gathers results folders and logs into one group of samples for each configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::group::{Group, Measure};
use super::movie::{self, Movie};
use super::sample::{MIB, Sample};
use super::statistics::lower_bound_overheads;
use crate::log::Log;
use crate::log::events::Events;
use crate::record::{Configuration, MOVIES_FOLDER, Outcome, RUNS_FILE, Run, VERSION};

#[derive(Default)]
pub struct Results {
    /// In order of workload, heap and name.
    pub groups: Vec<Group>,
    pub movies: Vec<Movie>,
    /// What could not be read or used.
    pub warnings: Vec<String>,
    pub machines: BTreeSet<String>,
    pub versions: BTreeSet<String>,
    logical_runs: usize,
}

impl Results {
    pub fn load(inputs: &[PathBuf]) -> anyhow::Result<Self> {
        let mut results = Self::default();
        for input in inputs {
            if input.join(RUNS_FILE).is_file() {
                results.add_runs(&input.join(RUNS_FILE), Self::add_run)?;
                let filmed = input.join(MOVIES_FOLDER).join(RUNS_FILE);
                if filmed.is_file() {
                    results.add_runs(&filmed, Self::add_movie)?;
                }
            } else if input.is_dir() {
                bail!("{} has no {RUNS_FILE}; name a results folder, or the GC logs themselves", input.display());
            } else if input.ends_with(RUNS_FILE) {
                results.add_runs(input, Self::add_run)?;
            } else {
                let is_namesake = |other: &PathBuf| other != input && other.file_name() == input.file_name();
                let name = match input.file_name() {
                    Some(short) if !inputs.iter().any(is_namesake) => short,
                    _ => input.as_os_str(),
                };
                results.add_log(input, &name.to_string_lossy())?;
            }
        }
        ensure!(!results.groups.is_empty(), "nothing to report: {}", results.warnings.join(" "));
        results.finish();
        Ok(results)
    }

    fn group(&mut self, configuration: &Configuration) -> &mut Group {
        let found = self.groups.iter().position(|group| group.configuration == *configuration);
        let index = found.unwrap_or_else(|| {
            self.groups.push(Group {
                configuration: configuration.clone(),
                name: String::new(),
                samples: Vec::new(),
                failures: Vec::new(),
                pauses_ms: Vec::new(),
                latencies_ms: Vec::new(),
                wall_overhead_ms: None,
                cpu_overhead_ms: None,
            });
            self.groups.len() - 1
        });
        &mut self.groups[index]
    }

    fn warn_of_unread(&mut self, count: usize, path: &Path) {
        if count > 0 {
            let lines = if count == 1 { "line" } else { "lines" };
            self.warnings.push(format!("Could not read {count} GC {lines} of {}.", path.display()));
        }
    }

    fn add_log(&mut self, path: &Path, name: &str) -> anyhow::Result<()> {
        let log = Log::open(path)?;
        if !log.recognised {
            self.warnings.push(format!("{} has no GC lines.", path.display()));
            return Ok(());
        }
        if log.is_logical {
            self.warnings.push(format!("{} is of a seeded run: its times are logical, not measured.", path.display()));
            return Ok(());
        }
        self.warn_of_unread(log.unread, path);
        let mut sample = Sample::default();
        sample.add_log(log);
        let configuration = Configuration {
            workload: "GC logs".to_owned(),
            vm: String::new(),
            collector: name.to_owned(),
            options: Vec::new(),
            heap_bytes: None,
            heap: None,
            varied: BTreeMap::new(),
        };
        self.group(&configuration).samples = vec![sample];
        Ok(())
    }

    fn add_runs(&mut self, path: &Path, add: fn(&mut Self, Run, &Path)) -> anyhow::Result<()> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.trim_end().lines().collect();
        if lines.is_empty() {
            self.warnings.push(format!("{} has no runs.", path.display()));
        }
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let place = || format!("line {} of {}", index + 1, path.display());
            let value = serde_json::from_str::<serde_json::Value>(line);
            if value.is_err() && index + 1 == lines.len() {
                self.warnings.push(format!("Left out {}, which is cut short.", place()));
                continue;
            }
            let value = value.with_context(|| format!("{} is not JSON", place()))?;
            if let Some(version) = value["version"].as_u64().filter(|&version| version > VERSION.into()) {
                bail!("{} has version {version}, and this Midden reads up to version {VERSION}", place());
            }
            let run = serde_json::from_value(value).with_context(|| format!("{} is not a run", place()))?;
            add(self, run, path.parent().unwrap_or(path));
        }
        Ok(())
    }

    /// One lost file costs its own figures, not the whole report.
    fn or_warn<T>(&mut self, read: anyhow::Result<T>) -> Option<T> {
        read.map_err(|error| self.warnings.push(format!("Some figures are missing: {error:#}."))).ok()
    }

    /// A run that failed is shown too: how its heap filled is worth seeing.
    fn add_movie(&mut self, run: Run, folder: &Path) {
        let Configuration { workload, heap, .. } = &run.configuration;
        let title =
            format!("{workload} at {}: {}", heap.as_deref().unwrap_or(""), name(&run.configuration, &BTreeSet::new()));
        match run.events.and_then(|events| self.or_warn(movie::read_frames(&folder.join(events)))) {
            Some(frames) if !frames.is_empty() => self.movies.push(Movie { title, frames }),
            _ => self.warnings.push(format!("{title} has no movie, since it has no pause.")),
        }
    }

    fn add_run(&mut self, run: Run, folder: &Path) {
        let machine = &run.machine;
        let memory = machine.memory_bytes as f64 / MIB / 1024.0;
        self.machines
            .insert(format!("{}, {} cores, {memory:.0} GiB, {}", machine.processor, machine.cores, machine.system));
        self.versions.insert(format!("{}: {}", run.configuration.vm, machine.vm_version));
        if run.outcome != Outcome::Success {
            return self.group(&run.configuration).failures.push(run.outcome);
        }
        let [log, events, latencies] = [run.gc_log, run.events, run.latencies].map(|name| Some(folder.join(name?)));
        let events = events.and_then(|path| Some((self.or_warn(Events::open(&path))?, path)));
        // Under a seed the program's own clock is logical, and its threads take turns: only counts mean anything.
        let is_seeded = run.flags.iter().any(|flag| flag.starts_with("-XX:Seed="));
        let is_timed = !is_seeded && events.as_ref().is_none_or(|(events, _)| events.timed);
        let mut sample = Sample::default();
        if is_timed {
            (sample.wall_ms, sample.cpu_ms) = (Some(run.wall_ms), Some(run.cpu_ms));
            sample.last_iteration_ms = run.iteration_ms.last().copied();
            sample.peak_rss = Some(run.peak_rss_bytes as f64);
        } else {
            self.logical_runs += 1;
        }
        let (log, latencies) = if is_timed { (log, latencies) } else { (None, None) };
        if let Some((log, path)) = log.and_then(|path| Some((self.or_warn(Log::open(&path))?, path))) {
            self.warn_of_unread(log.unread, &path);
            sample.add_log(log);
        }
        if let Some((events, path)) = events {
            self.warn_of_unread(events.unread, &path);
            sample.add_events(events);
        }
        let latencies = latencies.and_then(|path| self.or_warn(read_latencies(&path)));
        let group = self.group(&run.configuration);
        group.latencies_ms.extend(latencies.into_iter().flatten());
        group.samples.push(sample);
    }

    fn finish(&mut self) {
        let vms: BTreeSet<String> = self.groups.iter().map(|group| group.configuration.vm.clone()).collect();
        for group in &mut self.groups {
            group.name = name(&group.configuration, &vms);
            group.pauses_ms = group.samples.iter().flat_map(|sample| &sample.pauses_ms).copied().collect();
            group.pauses_ms.sort_unstable_by(f64::total_cmp);
            group.latencies_ms.sort_unstable_by(f64::total_cmp);
        }
        // Overheads have one baseline for each workload and VM.
        self.groups.sort_by(|a, b| a.configuration.cmp(&b.configuration));
        let key = |group: &Group| (group.configuration.workload.clone(), group.configuration.vm.clone());
        for groups in self.groups.chunk_by_mut(|a, b| key(a) == key(b)) {
            let wall = overheads(groups, |sample| sample.wall_ms, |sample| sample.paused_ms);
            let cpu = overheads(groups, |sample| sample.cpu_ms, |sample| sample.pause_cpu_ms);
            for (group, overheads) in groups.iter_mut().zip(wall.into_iter().zip(cpu)) {
                if !group.is_paced() {
                    (group.wall_overhead_ms, group.cpu_overhead_ms) = overheads;
                }
            }
        }
        self.groups.sort_by_cached_key(|group| {
            (key(group).0, group.configuration.heap_bytes, group.heap(), group.name.clone())
        });
        self.movies.sort_by(|a, b| a.title.cmp(&b.title));
        let left_out = movie::fit(&mut self.movies);
        if left_out > 0 {
            self.warnings.push(format!("Movies that the page has no room for: {left_out}."));
        }
        if self.logical_runs > 0 {
            self.warnings
                .push(format!("Runs with a logical clock, which give counts and no times: {}.", self.logical_runs));
        }
        if self.machines.len() > 1 {
            self.warnings.push(format!("The runs come from {} kinds of machine, and are pooled.", self.machines.len()));
        }
    }
}

fn overheads(groups: &[Group], total: Measure, in_pauses: Measure) -> Vec<Option<f64>> {
    let costs: Vec<_> = groups.iter().filter_map(|group| Some((group.mean(total)?, group.mean(in_pauses)))).collect();
    let mut overheads = lower_bound_overheads(&costs).into_iter().flatten();
    groups.iter().map(|group| if group.mean(total).is_some() { overheads.next() } else { None }).collect()
}

/// The VM is named only beside others, and by its whole path only if its file's name is not enough.
fn name(configuration: &Configuration, vms: &BTreeSet<String>) -> String {
    let short = |vm: &str| vm.rsplit('/').next().unwrap_or(vm).to_owned();
    let vm = &configuration.vm;
    let mut words = Vec::new();
    if vms.len() > 1 {
        let is_ambiguous = vms.iter().any(|other| other != vm && short(other) == short(vm));
        words.push(if is_ambiguous { vm.clone() } else { short(vm) });
    }
    words.push(configuration.collector.clone());
    words.extend(configuration.options.iter().cloned());
    words.extend(configuration.varied.iter().map(|(flag, value)| format!("{flag}={value}")));
    words.join(" ").trim().to_owned()
}

fn read_latencies(path: &Path) -> anyhow::Result<Vec<f64>> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let latency = |word: &str| {
        let microseconds = word.parse::<f64>().ok().filter(|value| value.is_finite() && *value >= 0.0);
        Ok(microseconds.with_context(|| format!("{} has {word:?} for a latency", path.display()))? / 1e3)
    };
    text.split_whitespace().map(latency).collect()
}
