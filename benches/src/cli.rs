//! The commands and their options.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, Parser, ValueEnum};

use crate::heap_size::HeapSize;
use crate::vary::Variation;

/// Compares garbage collectors, and reports on GC logs.
#[derive(Parser)]
#[command(name = "midden lab", bin_name = "midden lab")]
pub enum Command {
    /// Run workloads under several collectors and heaps, and write a report
    Compare(Experiment),
    /// Do as `compare` does, with the options in a TOML file
    Run {
        file: PathBuf,
        /// The results folder, instead of the file's `out`
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Show the built-in workloads and the collectors
    List,
    /// Write the report of results folders or GC logs
    Report {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// The folder for the report
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Find the smallest heap in which a program runs
    Minheap(HeapSearch),
    /// Search for the collector and sizing flags that best meet a goal
    Tune(Tuning),
    /// Try seeds under stress and verification, and print the command that replays the first failure
    Hunt(Hunt),
    /// Measure how long objects live, by class and allocation site
    Lifetimes(Study),
    /// Make a Cargo project for a collector of your own, from a copy of a built-in one
    New(Project),
    /// Make one run of a job array
    #[command(hide = true)]
    SlurmTask { batch: PathBuf, index: usize },
}

/// What runs, and on what.
#[derive(Args)]
pub struct Subject {
    /// Built-in workloads; see `lab list`
    #[arg(long = "workload", value_name = "NAME,…", value_delimiter = ',')]
    pub workloads: Vec<String>,
    /// Midden's collectors; see `lab list`
    #[arg(long = "gc", value_name = "NAME,…", value_delimiter = ',')]
    pub collectors: Vec<String>,
    /// Iterations of a built-in workload in each run [default: 1]
    #[arg(long, value_name = "N")]
    pub iterations: Option<NonZeroU32>,
    /// The time limit of each run, such as 90 (seconds) or 10m
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_timeout)]
    pub timeout: Duration,
    /// The folder of the jars that some workloads need
    #[arg(long, value_name = "DIR", default_value = "/usr/share/java")]
    pub jars: PathBuf,
    /// The JDK 17 to use [default: JAVA_HOME, or that of java on PATH]
    #[arg(long, value_name = "DIR")]
    pub java_home: Option<PathBuf>,
    /// Your own program, as java takes it: -cp app.jar Main ARGS
    #[arg(last = true)]
    pub program: Vec<String>,
}

#[derive(Parser)]
pub struct Experiment {
    #[command(flatten)]
    pub subject: Subject,
    /// Heap sizes: multiples of the program's minimum (1.5x), or sizes (256m)
    #[arg(long = "heap", value_name = "SIZE,…", value_delimiter = ',', default_value = "2.5x,5x")]
    pub heaps: Vec<HeapSize>,
    /// Try each value of a -XX flag, as in NewRatio=1,2,4; may be repeated
    #[arg(long, value_name = "FLAG=VALUE,…")]
    pub vary: Vec<Variation>,
    /// Measure another VM too, as in 'java -XX:+UseG1GC'; may be repeated
    #[arg(long = "peer", value_name = "COMMAND")]
    pub peers: Vec<String>,
    /// Runs of each configuration [default: 3, or 1 with --seed]
    #[arg(long, value_name = "N")]
    pub runs: Option<NonZeroU32>,
    /// Run with -XX:Seed=N, and compare exact counts of work in place of times
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Put a heap movie in the report, from one more run of each of Midden's configurations in the first heap
    #[arg(long)]
    pub movie: bool,
    /// Seeds the order of the runs
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub order_seed: u64,
    /// The results folder [default: lab-results/<a hash of the experiment>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Where the runs are made
    #[arg(long, value_enum, ignore_case = true, default_value = "local")]
    pub executor: Executor,
    /// One more option for sbatch, as in --sbatch=--partition=long; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    pub sbatch: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Executor {
    /// On this machine, one at a time
    Local,
    /// As a Slurm job array
    Slurm,
}

#[derive(Args)]
pub struct HeapSearch {
    #[command(flatten)]
    pub subject: Subject,
    /// Search with another VM too; may be repeated
    #[arg(long = "peer", value_name = "COMMAND")]
    pub peers: Vec<String>,
}

#[derive(Args)]
pub struct Tuning {
    #[command(flatten)]
    pub subject: Subject,
    /// What to minimise
    #[arg(long, value_enum, ignore_case = true, default_value = "throughput")]
    pub goal: Goal,
    /// The heap; for the goal `footprint`, the largest to try
    #[arg(long, value_name = "SIZE", default_value = "3x")]
    pub heap: HeapSize,
    /// The most runs that the search may make
    #[arg(long, value_name = "RUNS", default_value_t = 40, value_parser = clap::value_parser!(u32).range(2..))]
    pub budget: u32,
    /// Fresh runs of the winner and of the default, after the search
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(4..))]
    pub runs: u32,
    /// Seeds the search and the order of the runs
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub order_seed: u64,
}

#[derive(Args)]
pub struct Hunt {
    /// How many seeds to try
    #[arg(long, value_name = "N", default_value = "10")]
    pub seeds: NonZeroU32,
    /// The seed to begin with
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub first_seed: u32,
    /// The time limit of each run, such as 90 (seconds) or 10m
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_timeout)]
    pub timeout: Duration,
    /// Midden's arguments: -XX:+UseConcMarkSweepGC -Xmx64m -cp app.jar Main ARGS
    #[arg(last = true, required = true)]
    pub arguments: Vec<String>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).args(["workload", "program"]))]
pub struct Study {
    /// A built-in workload; see `lab list`
    #[arg(long, value_name = "NAME")]
    pub workload: Option<String>,
    /// The folder for the report
    #[arg(long, value_name = "DIR", default_value = "lab-results/lifetimes")]
    pub out: PathBuf,
    /// Bytes allocated between two searches for deaths, as in 256k [default: as few as their cost allows]
    #[arg(long, value_name = "SIZE", value_parser = parse_resolution)]
    pub resolution: Option<u64>,
    /// Mean bytes allocated between two samples; 0 follows every object [default: 8k]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub sample: Option<u64>,
    /// The workload's collector; see `lab list` [default: the first listed]
    #[arg(long, value_name = "NAME", conflicts_with = "program")]
    pub gc: Option<String>,
    /// The workload's heap: a multiple of its minimum, or a size (256m) [default: 3x]
    #[arg(long, value_name = "SIZE", conflicts_with = "program")]
    pub heap: Option<HeapSize>,
    /// Iterations of the workload [default: 1]
    #[arg(long, value_name = "N", conflicts_with = "program")]
    pub iterations: Option<NonZeroU32>,
    /// The time limit, such as 90 (seconds) or 10m
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = parse_timeout)]
    pub timeout: Duration,
    /// The folder of the jars that some workloads need
    #[arg(long, value_name = "DIR", default_value = "/usr/share/java")]
    pub jars: PathBuf,
    /// The JDK 17 to use [default: JAVA_HOME, or that of java on PATH]
    #[arg(long, value_name = "DIR")]
    pub java_home: Option<PathBuf>,
    /// Your own program and its flags, as java takes them: -Xmx1g -XX:+UseParallelGC -cp app.jar Main ARGS
    #[arg(last = true)]
    pub program: Vec<String>,
}

#[derive(Args)]
pub struct Project {
    /// The folder of the project, which is made if need be
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// The collector's name: Mine is chosen by -XX:+UseMineGC
    #[arg(long)]
    pub name: String,
    /// The built-in collector to copy; see `lab list`
    #[arg(long, value_name = "COLLECTOR", default_value = "GenCopy")]
    pub from: String,
    /// The Midden to depend on: a checkout, or a git URL with an optional #REVISION [default: the source of this one]
    #[arg(long, value_name = "PATH_OR_GIT_URL")]
    pub midden: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Goal {
    /// Wall time
    Throughput,
    /// The 99th percentile of pauses
    P99,
    /// Peak resident memory
    Footprint,
}

pub fn parse_timeout(text: &str) -> Result<Duration> {
    let limit = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    let limit = limit.with_context(|| format!("'{text}' is not a time: write seconds (90), or add a unit (10m)"))?;
    ensure!(!limit.is_zero(), "a time limit must be more than zero");
    Ok(limit)
}

fn parse_size(text: &str) -> Result<u64> {
    let lower = text.trim().to_ascii_lowercase();
    let units = [("k", 10), ("m", 20), ("g", 30), ("", 0)];
    let size = units.into_iter().find_map(|(unit, shift)| {
        lower.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(1 << shift).filter(|&size| size <= 1 << 40)
    });
    size.with_context(|| format!("'{text}' is not a size: write whole bytes (4096), or add k, m or g, up to 1024g"))
}

fn parse_resolution(text: &str) -> Result<u64> {
    let size = parse_size(text)?;
    ensure!(size > 0, "a resolution must be more than zero");
    Ok(size)
}
