//! `lab lifetimes`: runs one program with `-XX:LifetimeFile`, and reports how long its objects lived.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{self, Path};
use std::slice;

use anyhow::{Context, Result, bail};

use crate::catalogue::Catalogue;
use crate::cli::{Study, Subject};
use crate::heap_size::HeapSize;
use crate::program::Program;
use crate::record::Outcome;
use crate::report::lifetimes::{self as report, CSV, PAGE};
use crate::vm::Vm;
use crate::{console, jdk, process, task, verdict};

const PROFILE: &str = "lifetimes.jsonl";
const WORKLOAD_HEAP: HeapSize = HeapSize::Multiple(3.0);

pub fn run(study: &Study) -> Result<()> {
    let catalogue = Catalogue::own()?;
    let java_home = jdk::find(study.java_home.as_deref())?;
    let program = match &study.workload {
        Some(name) => study.built_in(name, &catalogue, &java_home)?,
        None => Program::as_given(&study.program)?,
    };
    if let Some(option) = program.options.iter().find(|it| it.starts_with("-XX:Lifetime")) {
        bail!("{option} clashes with the lab's own flags: use --out, --resolution and --sample");
    }
    let (vm, out) = (Vm::midden(&catalogue, &java_home)?, path::absolute(&study.out)?);
    task::check_folder(&out)?;
    prepare(&out).with_context(|| format!("cannot write into {}", study.out.display()))?;

    eprintln!("Following the objects of {}", program.name);
    study.execute(&vm, &program, &out)?;
    let findings = report::write(&out.join(PROFILE), &program, &out)?;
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
    fn built_in(&self, name: &str, catalogue: &Catalogue, java_home: &Path) -> Result<Program> {
        let collector = match &self.gc {
            Some(name) => catalogue.choose(slice::from_ref(name))?[0],
            None => catalogue.default_collector(),
        };
        let subject = Subject {
            workloads: vec![name.to_owned()],
            collectors: Vec::new(),
            iterations: self.iterations,
            timeout: self.timeout,
            jars: self.jars.clone(),
            java_home: None,
            program: Vec::new(),
        };
        let mut program = Program::all(&subject, catalogue, java_home)?.remove(0);
        let minimum = || program.min_heap_mb.context("the workload has no minimum heap");
        let heap = self.heap.unwrap_or(WORKLOAD_HEAP).megabytes(minimum)?;
        program.options.extend([format!("-Xms{heap}m"), format!("-Xmx{heap}m"), collector.option()]);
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
