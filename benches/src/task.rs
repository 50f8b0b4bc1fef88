//! One planned run: its command line, its execution, and the verdict on it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use midden_workloads::LATENCY_PROPERTY;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::program::Program;
use crate::record::{self, Configuration, Outcome, Run};
use crate::vary::{self, Setting};
use crate::vm::{self, Vm};
use crate::{machine, process};

/// How much of the end of each output stream is judged.
const TAIL_BYTES: u64 = 4 << 20;
const CRASH_DETAIL_LINES: usize = 8;
const SIGNS_OF_A_FULL_HEAP: [&str; 4] = [
    "java.lang.OutOfMemoryError",
    "Too small maximum heap",
    "Too small initial heap",
    "GC triggered before VM initialization",
];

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
            options: self.vm.options.iter().filter(|it| vm::chosen_collector(it).is_none()).cloned().collect(),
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
            iteration_ms: stderr.lines().filter(|_| self.program.is_built_in()).filter_map(iteration_ms).collect(),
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

pub fn tail(path: &Path) -> Result<String> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn iteration_ms(line: &str) -> Option<f64> {
    line.strip_prefix("iteration ")?.strip_suffix(" ms")?.split_once(' ')?.1.parse().ok()
}

pub fn judge(status: Option<ExitStatus>, stdout: &str, stderr: &str, expected: Option<&str>) -> Outcome {
    let is_sign = |text: &str| SIGNS_OF_A_FULL_HEAP.iter().any(|sign| text.contains(sign));
    // The other threads may then hang, or finish with the work half done.
    let thread_ran_out =
        stderr.lines().any(|line| line.starts_with("Exception") && line.contains(" in thread ") && is_sign(line));
    let Some(status) = status else {
        return if thread_ran_out { Outcome::OutOfMemory } else { Outcome::Timeout };
    };
    let was_signalled = status.code().is_none();
    if !was_signalled && (thread_ran_out || !status.success() && (is_sign(stderr) || is_sign(stdout))) {
        return Outcome::OutOfMemory;
    }
    if !status.success() {
        let printed = if stderr.trim().is_empty() { stdout } else { stderr };
        let end = printed.lines().tail(CRASH_DETAIL_LINES).map(|it| String::from_iter(it.chars().take(300))).join("\n");
        return Outcome::Crash { detail: format!("{status}\n{end}").trim_end().to_owned() };
    }
    match expected.and_then(|expected| first_difference(expected, stdout)) {
        Some(detail) => Outcome::WrongOutput { detail },
        None => Outcome::Success,
    }
}

fn first_difference(expected: &str, stdout: &str) -> Option<String> {
    // HotSpot writes its warnings among the program's output.
    let actual = stdout.lines().filter(|line| !(line.starts_with('[') && line.contains("][warning]")));
    expected.lines().zip_longest(actual).enumerate().find_map(|(index, pair)| {
        let (expected, actual) =
            pair.map_any(|it| format!("'{it}'"), |it| format!("'{it}'")).or("nothing".into(), "nothing".into());
        (expected != actual).then(|| format!("line {}: expected {expected}, found {actual}", index + 1))
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn each_ending_has_its_verdict() {
        let exit = |code: i32| Some(ExitStatus::from_raw(code << 8));
        let full = "Exception in thread \"worker\" java.lang.OutOfMemoryError: Java heap space";
        assert_eq!(judge(exit(0), "[0.1s][warning][os] x\n7\n", "", Some("7\n")), Outcome::Success);
        assert_eq!(judge(exit(0), "caught java.lang.OutOfMemoryError", "", None), Outcome::Success);
        assert_eq!(judge(exit(0), "", full, None), Outcome::OutOfMemory);
        assert_eq!(judge(None, "", full, None), Outcome::OutOfMemory);
        assert_eq!(judge(None, "", "", None), Outcome::Timeout);
        assert!(matches!(judge(Some(ExitStatus::from_raw(libc::SIGSEGV)), "", full, None), Outcome::Crash { .. }));
        let detail = "line 2: expected '8', found nothing".to_owned();
        assert_eq!(judge(exit(0), "7\n", "", Some("7\n8\n")), Outcome::WrongOutput { detail });
    }
}
