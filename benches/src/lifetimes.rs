//! `lab lifetimes`: runs one program with `-XX:LifetimeFile`, and reports how long its objects lived.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args};

use crate::cli::{Subject, parse_timeout};
use crate::heap_size::HeapSize;
use crate::program::Program;
use crate::record::Outcome;
use crate::report::lifetimes::{self as report, CSV, PAGE};
use crate::vm::{self, Vm};
use crate::{jdk, process, task, verdict};

const PROFILE: &str = "lifetimes.jsonl";
const WORKLOAD_HEAP: HeapSize = HeapSize::Multiple(3.0);

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).args(["workload", "program"]))]
pub struct Study {
    /// A built-in workload; see `lab list`
    #[arg(long, value_name = "NAME")]
    workload: Option<String>,
    /// The folder for the report
    #[arg(long, value_name = "DIR", default_value = "lab-results/lifetimes")]
    out: PathBuf,
    /// Bytes allocated between two searches for deaths, as in 256k [default: as few as their cost allows]
    #[arg(long, value_name = "SIZE", value_parser = parse_resolution)]
    resolution: Option<u64>,
    /// Mean bytes allocated between two samples; 0 follows every object [default: 8k]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    sample: Option<u64>,
    /// The workload's collector; see `lab list` [default: Serial]
    #[arg(long, value_name = "NAME", conflicts_with = "program")]
    gc: Option<String>,
    /// The workload's heap: a multiple of its minimum, or a size (256m) [default: 3x]
    #[arg(long, value_name = "SIZE", conflicts_with = "program")]
    heap: Option<HeapSize>,
    /// Iterations of the workload [default: 1]
    #[arg(long, value_name = "N", conflicts_with = "program")]
    iterations: Option<NonZeroU32>,
    /// The time limit, such as 90 (seconds) or 10m
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = parse_timeout)]
    timeout: Duration,
    /// The folder of the jars that some workloads need
    #[arg(long, value_name = "DIR", default_value = "/usr/share/java")]
    jars: PathBuf,
    /// The JDK 17 to use [default: JAVA_HOME, or that of java on PATH]
    #[arg(long, value_name = "DIR")]
    java_home: Option<PathBuf>,
    /// Your own program and its flags, as java takes them: -Xmx1g -XX:+UseParallelGC -cp app.jar Main ARGS
    #[arg(last = true)]
    program: Vec<String>,
}

pub fn run(study: &Study) -> Result<()> {
    let java_home = jdk::find(study.java_home.as_deref())?;
    let program = match &study.workload {
        Some(name) => study.built_in(name, &java_home)?,
        None => Program::as_given(&study.program)?,
    };
    if let Some(option) = program.options.iter().find(|it| it.starts_with("-XX:Lifetime")) {
        bail!("{option} clashes with the lab's own flags: use --out, --resolution and --sample");
    }
    let (vm, out) = (Vm::midden(&java_home)?, path::absolute(&study.out)?);
    task::check_folder(&out)?;
    prepare(&out).with_context(|| format!("cannot write into {}", study.out.display()))?;

    eprintln!("Following the objects of {}", program.name);
    study.execute(&vm, &program, &out)?;
    let findings = report::write(&out.join(PROFILE), &program, &out)?;
    crate::print(&format!("{findings}\nReport: {}", study.out.join(PAGE).display()))
}

/// A failed run must not leave an earlier one's report to be taken for its own.
fn prepare(out: &Path) -> std::io::Result<()> {
    fs::create_dir_all(out)?;
    [PROFILE, PAGE, CSV].into_iter().try_for_each(|name| match fs::remove_file(out.join(name)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    })
}

impl Study {
    fn built_in(&self, name: &str, java_home: &Path) -> Result<Program> {
        let collector = self.gc.clone().map(|name| vm::collectors(&[name])).transpose()?;
        let subject = Subject {
            workloads: vec![name.to_owned()],
            collectors: Vec::new(),
            iterations: self.iterations,
            timeout: self.timeout,
            jars: self.jars.clone(),
            java_home: None,
            program: Vec::new(),
        };
        let mut program = Program::all(&subject, java_home)?.remove(0);
        let minimum = || program.min_heap_mb.context("the workload has no minimum heap");
        let heap = self.heap.unwrap_or(WORKLOAD_HEAP).megabytes(minimum)?;
        program.options.extend([format!("-Xms{heap}m"), format!("-Xmx{heap}m")]);
        program.options.extend(collector.into_iter().flatten().map(|it| format!("-XX:+{}", it.flag.name)));
        Ok(program)
    }

    fn execute(&self, vm: &Vm, program: &Program, out: &Path) -> Result<()> {
        let (stdout, stderr) = (out.join("stdout"), out.join("stderr"));
        let mut command = vm.command();
        command.arg(format!("-XX:LifetimeFile={}", out.join(PROFILE).display()));
        command.args(self.resolution.map(|bytes| format!("-XX:LifetimeResolution={bytes}")));
        command.args(self.sample.map(|bytes| format!("-XX:LifetimeSampleInterval={bytes}")));
        command.args(&program.options).args(&program.arguments);
        command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let status = process::run(&mut command, self.timeout)?.status;

        let (stdout, stderr) = (verdict::tail(&stdout)?, verdict::tail(&stderr)?);
        let failure = match verdict::judge(status, &stdout, &stderr, program.expected.as_deref()) {
            Outcome::Success => return Ok(()),
            Outcome::OutOfMemory => "ran out of memory".to_owned(),
            Outcome::Timeout => "ran out of time: raise --timeout, --resolution or --sample".to_owned(),
            Outcome::Crash { detail } => format!("failed with {detail}"),
            Outcome::WrongOutput { detail } => format!("printed the wrong output: {detail}"),
        };
        bail!("{} {failure}\nThere is no report. The program's output is in {}", program.name, self.out.display())
    }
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
