//! `lab lifetimes`: runs one program with `-XX:LifetimeFile`, and reports how long its objects lived.

use std::fs;
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::{self, Path};

use anyhow::{Context, Result, bail, ensure};

use crate::catalogue::Catalogue;
use crate::cli::Study;
use crate::heap_size::HeapSize;
use crate::launch::Launch;
use crate::program::Program;
use crate::record::Outcome;
use crate::report::PAGE;
use crate::report::lifetimes::{self as report, CSV};
use crate::vm::Vm;
use crate::{console, jdk, task};

const PROFILE: &str = "lifetimes.jsonl";
const WORKLOAD_HEAP: HeapSize = HeapSize::Multiple(3.0);

pub fn run(study: &Study) -> Result<()> {
    let catalogue = Catalogue::own()?;
    let java_home = jdk::find(study.java_home.as_deref())?;
    let program = match Program::own(&study.own, None)? {
        Some(own) => own,
        None => study.built_in(&catalogue, &java_home)?,
    };
    if let Some(option) = program.line.options.iter().find(|it| it.starts_with("-XX:Lifetime")) {
        bail!("{option} clashes with the lab's own flags: use --out, --resolution and --sample");
    }
    let (vm, out) = (Vm::midden(&catalogue, &java_home)?, path::absolute(&study.out)?);
    task::check_folder(&out)?;

    eprintln!("Following the objects of {}", program.name);
    study.execute(&vm, &program, &out)?;
    let findings = report::write(&out.join(PROFILE), &program.name, &program.fingerprint.words.join(" "), &out)?;
    console::print(&format!("{findings}\nReport: {}", study.out.join(PAGE).display()))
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
    fn built_in(&self, catalogue: &Catalogue, java_home: &Path) -> Result<Program> {
        let chosen = catalogue.choose(self.gc.as_slice())?;
        ensure!(chosen.len() < 2, "--gc takes one collector here");
        let collector = chosen.first().copied().unwrap_or(catalogue.default_collector());
        let (name, iterations) =
            (self.workload.as_deref().unwrap_or_default(), self.iterations.map_or(1, NonZeroU32::get));
        let mut program = Program::named(name, iterations, &self.jars, java_home)?;
        let minimum = || program.min_heap_mb.context("the workload has no minimum heap");
        let heap = self.heap.unwrap_or(WORKLOAD_HEAP).megabytes(minimum)?;
        let flags = [format!("-Xms{heap}m"), format!("-Xmx{heap}m"), collector.option()];
        program.fingerprint.words.splice(..0, flags.clone());
        program.line.options.extend(flags);
        Ok(program)
    }

    fn execute(&self, vm: &Vm, program: &Program, out: &Path) -> Result<()> {
        let mut flags = vec![format!("-XX:LifetimeFile={}", out.join(PROFILE).display())];
        flags.extend(self.resolution.map(|bytes| format!("-XX:LifetimeResolution={bytes}")));
        flags.extend(self.sample.map(|bytes| format!("-XX:LifetimeSampleInterval={bytes}")));
        let launch = Launch { vm, program, flags: &flags, folder: out, timeout: self.timeout };
        let ended = launch.run(|| prepare(out).with_context(|| format!("cannot write into {}", self.out.display())))?;
        let failure = match ended.outcome {
            Outcome::Success => return Ok(()),
            Outcome::OutOfMemory => "ran out of memory".to_owned(),
            Outcome::Timeout => "ran out of time: raise --timeout, --resolution or --sample".to_owned(),
            Outcome::Crash { detail } => format!("failed with {detail}"),
            Outcome::WrongOutput { detail } => format!("printed the wrong output: {detail}"),
            Outcome::Incomplete { detail } => format!("cannot be measured: {detail}"),
        };
        bail!("{} {failure}\nThere is no report. The program's output is in {}", program.name, self.out.display())
    }
}
