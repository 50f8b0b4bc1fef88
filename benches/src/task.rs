//! One planned run: its command line and its execution.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use midden_workloads::LATENCY_PROPERTY;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::program::Program;
use crate::record::{self, Configuration, Run};
use crate::vary::{self, Setting};
use crate::verdict::{judge, tail};
use crate::vm::Vm;
use crate::{machine, process};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub program: Program,
    pub vm: Vm,
    pub heap_mb: u32,
    pub heap_label: String,
    pub setting: Setting,
    pub repetition: u32,
    pub timeout: Duration,
}

impl Task {
    pub fn new(program: &Program, vm: &Vm, heap_mb: u32, timeout: Duration) -> Self {
        let (program, vm, heap_label) = (program.clone(), vm.clone(), format!("{heap_mb}m"));
        Self { program, vm, heap_mb, heap_label, setting: Setting::new(), repetition: 0, timeout }
    }

    pub fn configuration(&self) -> Configuration {
        Configuration {
            workload: self.program.name.clone(),
            vm: self.vm.name.clone(),
            collector: self.vm.collector.clone(),
            options: self.vm.other_options.clone(),
            heap_bytes: Some(u64::from(self.heap_mb) << 20),
            heap: Some(self.heap_label.clone()),
            varied: self.setting.clone(),
        }
    }

    pub fn label(&self) -> String {
        format!("{} {} {} {}", self.program.name, self.vm.name, self.vm.collector, self.heap_label)
    }

    /// The options that make its configuration.
    pub fn chosen_flags(&self) -> Vec<String> {
        let heap = [format!("-Xms{}m", self.heap_mb), format!("-Xmx{}m", self.heap_mb)];
        self.vm.options.iter().cloned().chain(heap).chain(vary::options(&self.setting)).collect()
    }

    /// Where its files go, within a results folder. The hash tells apart what the readable part does not.
    fn files(&self) -> Result<PathBuf> {
        let readable: String =
            self.label().chars().take(80).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let hash = xxh3_64(&serde_json::to_vec(&self.configuration())?);
        Ok(format!("logs/{readable}-{hash:016x}/{}", self.repetition).into())
    }

    /// `folder` is absolute. An error is the lab's; a failure of the program is an [`Outcome`].
    pub fn execute(&self, folder: &Path) -> Result<Run> {
        check_folder(folder)?;
        let relative = self.files()?;
        let files = folder.join(&relative);
        if files.exists() {
            fs::remove_dir_all(&files)?;
        }
        fs::create_dir_all(&files).with_context(|| format!("cannot make {}", files.display()))?;

        let flags = [self.program.options.clone(), self.chosen_flags(), self.logging_flags(&files)].concat();
        let (stdout, stderr) = (files.join("stdout"), files.join("stderr"));
        let mut command = self.vm.command();
        command.args(&flags).args(&self.program.arguments);
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let started = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let finished = process::run(&mut command, self.timeout)?;

        let (stdout, stderr) = (tail(&stdout)?, tail(&stderr)?);
        let iteration_ms =
            if self.program.is_built_in() { stderr.lines().filter_map(iteration_ms).collect() } else { Vec::new() };
        let if_written = |name| files.join(name).is_file().then(|| relative.join(name));
        Ok(Run {
            version: record::VERSION,
            configuration: self.configuration(),
            repetition: self.repetition,
            // A results folder may be moved, or published.
            flags: flags.iter().map(|flag| flag.replace(&format!("{}/", folder.display()), "")).collect(),
            outcome: judge(finished.status, &stdout, &stderr, self.program.expected.as_deref()),
            started,
            wall_ms: finished.wall.as_secs_f64() * 1e3,
            cpu_ms: finished.cpu.as_secs_f64() * 1e3,
            peak_rss_bytes: finished.peak_rss_bytes,
            iteration_ms,
            machine: machine::describe(&self.vm.version),
            gc_log: if_written("gc.log"),
            events: if_written("events.jsonl"),
            latencies: if_written("latencies.txt"),
        })
    }

    fn logging_flags(&self, files: &Path) -> Vec<String> {
        let files = files.display();
        let mut flags = if !self.vm.is_midden() && self.vm.release().is_some_and(|release| release <= 8) {
            vec!["-XX:+PrintGCDetails".to_owned(), format!("-Xloggc:{files}/gc.log")]
        } else {
            // Rotation would drop the start of a long log.
            vec![format!("-Xlog:gc*:file=\"{files}/gc.log\"::filecount=0")]
        };
        if self.vm.is_midden() {
            flags.push(format!("-XX:GCEventFile={files}/events.jsonl"));
        }
        if self.program.records_latency {
            flags.push(format!("-D{LATENCY_PROPERTY}={files}/latencies.txt"));
        }
        flags
    }
}

/// `-Xlog` has no escape for these.
pub fn check_folder(folder: &Path) -> Result<()> {
    ensure!(
        folder.to_str().is_some_and(|text| !["\"", "%p", "%t"].iter().any(|part| text.contains(part))),
        "a VM cannot log to {}: the path must be UTF-8, without \", %p or %t",
        folder.display()
    );
    Ok(())
}

fn iteration_ms(line: &str) -> Option<f64> {
    line.strip_prefix("iteration ")?.strip_suffix(" ms")?.split_once(' ')?.1.parse().ok()
}
