//! Saves what a run prints, and notes when each of its harness's marks arrives.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use xxhash_rust::xxh3::Xxh3;

use crate::harness::Mark;
use crate::measure::Latency;
use crate::outcome::is_vm_warning;
use crate::process::{self, Family};

/// A longer line is taken in pieces, and is no mark.
const LONGEST_LINE: usize = 1 << 16;
/// Puts a line with the logical time among a seeded run's marks after each pause, since real time cannot place them.
pub const LOGICAL_STAMPS: &str = "-Xlog:gc:stderr:uptimenanos,tags";

pub struct Iteration {
    /// As the harness gave it.
    pub ms: f64,
    /// In milliseconds since the run began.
    pub span: Range<f64>,
    /// The same by a seeded run's clock.
    pub logical_span: Range<f64>,
    pub cpu_ms: Option<f64>,
}

/// What the output has told so far.
#[derive(Default)]
pub struct Transcript {
    pub iterations: Vec<Iteration>,
    pub latency: Option<Latency>,
    /// The line in which the harness reported a failure.
    pub failure: Option<String>,
    /// Why no run of the program can be measured.
    unfitness: Option<&'static str>,
    benchmark: Option<String>,
    latency_rank: Option<u8>,
    logical_ms: f64,
    cpu: Option<Duration>,
    /// Of standard output, without what a harness or the VM put there.
    output: Xxh3,
}

impl Transcript {
    pub fn check_fitness(&self) -> Result<()> {
        self.unfitness.map_or(Ok(()), |reason| bail!(reason))
    }

    pub fn output_hash(&self) -> String {
        format!("{:016x}", self.output.digest())
    }

    fn read_line(&mut self, bytes: &[u8], is_stdout: bool, family: &Family) {
        let line = String::from_utf8_lossy(bytes);
        let logical_ns = line.strip_prefix('[').and_then(|it| it.split_once("ns][gc")?.0.trim().parse::<f64>().ok());
        if let Some(ns) = logical_ns {
            self.logical_ms = ns / 1e6;
        }
        match Mark::of(&line) {
            Some(Mark::Iteration(ms)) => self.end_iteration(ms, true, family),
            Some(Mark::Operation(ms)) => self.end_iteration(ms, false, family),
            Some(Mark::Latency { rank, latency }) if self.latency_rank <= Some(rank) => {
                (self.latency_rank, self.latency) = (Some(rank), Some(latency));
            }
            Some(Mark::Failed) => self.failure = Some(line.trim().to_owned()),
            Some(Mark::Unfit(reason)) => self.unfitness = Some(reason),
            Some(Mark::Benchmark(name)) => {
                if *self.benchmark.get_or_insert_with(|| name.clone()) != name {
                    self.unfitness =
                        Some("the harness runs several benchmarks, and only the last would count: give it one");
                }
            }
            None if is_stdout && !is_vm_warning(&line) => self.output.update(bytes),
            Some(Mark::Latency { .. }) | None => {}
        }
    }

    /// Unless `ms` is that of the whole iteration, the iteration began when the one before it ended.
    fn end_iteration(&mut self, ms: f64, is_whole: bool, family: &Family) {
        let (now, cpu) = (family.start.elapsed().as_secs_f64() * 1e3, family.leader_cpu());
        let (before, logical_before) =
            self.iterations.last().map_or((0.0, 0.0), |it| (it.span.end, it.logical_span.end));
        let cpu_ms = self.cpu.zip(cpu).map(|(before, now)| now.saturating_sub(before).as_secs_f64() * 1e3);
        self.cpu = cpu;
        self.iterations.push(Iteration {
            ms,
            span: if is_whole { now - ms..now } else { before..now },
            logical_span: logical_before..self.logical_ms,
            cpu_ms: if is_whole { cpu_ms } else { None },
        });
    }
}

struct Stream {
    pipe: PipeReader,
    file: File,
    is_stdout: bool,
    unfinished_line: Vec<u8>,
}

/// Copies a run's two streams into the files `stdout` and `stderr`.
pub struct Scribe {
    /// Those that are still open.
    streams: Vec<Stream>,
    transcript: Transcript,
}

impl Scribe {
    pub fn attach(command: &mut Command, folder: &Path) -> io::Result<Self> {
        let mut streams = Vec::new();
        for (name, is_stdout) in [("stdout", true), ("stderr", false)] {
            let (pipe, writer) = io::pipe()?;
            if is_stdout {
                command.stdout(writer);
            } else {
                command.stderr(writer);
            }
            let file = File::create(folder.join(name))?;
            streams.push(Stream { pipe, file, is_stdout, unfinished_line: Vec::new() });
        }
        Ok(Self { streams, transcript: Transcript::default() })
    }

    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// Waits a short while for output or for `other` to be readable, and takes the output.
    pub fn attend(&mut self, family: &Family, other: Option<BorrowedFd>) -> Result<()> {
        let pipes: Vec<_> = self.streams.iter().map(|stream| stream.pipe.as_fd()).chain(other).collect();
        let ready = process::await_pipes(&pipes)?;
        self.take(&ready, family).context("cannot save the program's output")
    }

    /// Takes what is left. A daemon that has left the family may hold a pipe open, so this does not wait.
    pub fn finish(mut self, family: &Family) -> Result<Transcript> {
        /// More reads than a pipe's contents take.
        const MOST_READS: usize = 64;
        for _ in 0..MOST_READS {
            let pipes: Vec<_> = self.streams.iter().map(|stream| stream.pipe.as_fd()).collect();
            let ready = process::await_input(&pipes, Duration::ZERO)?;
            self.take(&ready, family).context("cannot save the program's output")?;
        }
        Ok(self.transcript)
    }

    fn take(&mut self, ready: &[bool], family: &Family) -> io::Result<()> {
        let mut buffer = [0; LONGEST_LINE];
        for index in (0..self.streams.len()).rev().filter(|&index| ready[index]) {
            let Stream { pipe, file, is_stdout, unfinished_line } = &mut self.streams[index];
            let length = pipe.read(&mut buffer)?;
            for piece in buffer[..length].split_inclusive(|&byte| byte == b'\n') {
                unfinished_line.extend(piece);
                if piece.ends_with(b"\n") || unfinished_line.len() > LONGEST_LINE {
                    self.transcript.read_line(unfinished_line, *is_stdout, family);
                    unfinished_line.clear();
                }
            }
            file.write_all(&buffer[..length])?;
            if length == 0 {
                if !unfinished_line.is_empty() {
                    self.transcript.read_line(unfinished_line, *is_stdout, family);
                }
                self.streams.remove(index);
            }
        }
        Ok(())
    }
}
