//! `lab compare` and `lab run`: plans an experiment, makes the runs that its folder lacks, and reports.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::{fs, slice};

use anyhow::{Result, ensure};
use itertools::{Itertools, iproduct};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::catalogue::Catalogue;
use crate::cli::{Executor, Experiment};
use crate::folder::{self, ResultsFolder};
use crate::program::Program;
use crate::progress::Progress;
use crate::record::{MOVIES_FOLDER, Outcome, Run};
use crate::task::Task;
use crate::vary::{self, Setting, Variation};
use crate::vm::Vm;
use crate::{console, jdk, minheap, report, slurm};

const DEFAULT_RUNS: u32 = 3;
/// Far more than a cluster would finish; it keeps a slip of the finger from exhausting memory.
const MAX_RUNS: usize = 200_000;

pub fn run(experiment: &Experiment) -> Result<()> {
    let subject = &experiment.subject;
    ensure!(experiment.sbatch.is_empty() || experiment.executor == Executor::Slurm, "--sbatch needs --executor slurm");
    let catalogue = Catalogue::own()?;
    let collectors = catalogue.choose(&subject.collectors)?;
    ensure!(experiment.seed.is_none() || experiment.peers.is_empty(), "--seed is for Midden alone: a peer has no seed");
    let seed = experiment.seed.map(|seed| Variation::new("Seed", [seed.to_string()].into_iter())).transpose()?;
    let settings = vary::settings(&experiment.vary.iter().cloned().chain(seed).collect_vec(), &catalogue)?;
    let java_home = jdk::find(subject.java_home.as_deref())?;
    let vms = Vm::all(&catalogue, &collectors, &experiment.peers, &java_home)?;
    let programs = Program::all(subject, &catalogue, &java_home)?;
    iproduct!(&vms, &programs).try_for_each(|(vm, program)| vm.check_program(program))?;
    iproduct!(&vms, &settings).try_for_each(|(vm, setting)| vm.check_setting(setting))?;

    let identity = identity(experiment, &programs, &vms, &settings)?;
    let by_identity = || format!("lab-results/{:08x}", xxh3_64(identity.to_string().as_bytes()) >> 32).into();
    let out: PathBuf = experiment.out.clone().unwrap_or_else(by_identity);
    let mut results = ResultsFolder::open(&out, &identity)?;

    let mut configurations = Vec::new();
    for (program, heap) in iproduct!(&programs, &experiment.heaps) {
        let heap_mb = heap.megabytes(|| minimum_heap(program, &catalogue, &java_home, experiment, &results.folder))?;
        configurations.extend(iproduct!(&vms, &settings).map(|(vm, setting)| Task {
            heap_label: heap.to_string(),
            setting: setting.clone(),
            ..Task::new(program, vm, heap_mb, subject.timeout)
        }));
    }
    let first_heap = experiment.heaps[0].to_string();
    let is_filmed = |task: &&Task| experiment.movie && task.vm.is_midden() && task.heap_label == first_heap;
    let filmed = configurations.iter().filter(is_filmed).cloned().collect_vec();
    let usual_runs = if experiment.seed.is_some() { 1 } else { DEFAULT_RUNS };
    let mut tasks =
        interleave(configurations, experiment.runs.map_or(usual_runs, NonZeroU32::get), experiment.order_seed)?;
    let planned = tasks.len();
    tasks.retain(|task| !results.has(task));
    eprintln!("{} of {planned} runs to make, in {}", tasks.len(), results.folder.display());

    let progress = Progress::new(tasks.len())?;
    match experiment.executor {
        Executor::Local => run_here(&tasks, &mut results, &progress),
        Executor::Slurm => slurm::run(&tasks, &experiment.sbatch, &mut results, &progress),
    }
    .inspect_err(|_| progress.say("The finished runs are saved, and the same command resumes."))?;
    drop(progress);
    if !filmed.is_empty() {
        film(filmed, &mut ResultsFolder::open(&out.join(MOVIES_FOLDER), &identity)?)?;
    }

    console::print(&report::write(slice::from_ref(&out), &out)?)?;
    let is_fault = |run: &&Run| matches!(run.outcome, Outcome::Crash { .. } | Outcome::WrongOutput { .. });
    let faults = results.runs.iter().filter(is_fault).count();
    ensure!(faults == 0, "{faults} of {} runs crashed or gave wrong output", results.runs.len());
    Ok(())
}

/// It leaves out the number of runs, their order and the executor, which may change when an experiment resumes.
fn identity(experiment: &Experiment, programs: &[Program], vms: &[Vm], settings: &[Setting]) -> Result<Value> {
    let hash = |path: &Path| fs::read(path).map(|bytes| format!("{:016x}", xxh3_64(&bytes)));
    let words = experiment.subject.program.iter().flat_map(|word| word.split(':'));
    let code = words.filter(|word| word.ends_with(".jar") || word.ends_with(".java"));
    Ok(json!({
        "version": 1,
        "programs": programs.iter().map(|it| [&it.options, &it.arguments]).collect_vec(),
        "program files": code.filter_map(|path| hash(Path::new(path)).ok()).collect_vec(),
        "collectors and peers": vms.iter().map(|it| (&it.name, &it.options, &it.version)).collect_vec(),
        "build of Midden": hash(&std::env::current_exe()?)?,
        "heaps": experiment.heaps.iter().map(ToString::to_string).collect_vec(),
        "varied flags": settings,
        "timeout": humantime::format_duration(experiment.subject.timeout).to_string(),
    }))
}

/// That of the user's program is kept, since a second search could end elsewhere and so change every heap.
fn minimum_heap(
    program: &Program,
    catalogue: &Catalogue,
    java_home: &Path,
    experiment: &Experiment,
    folder: &Path,
) -> Result<u32> {
    if let Some(known) = program.min_heap_mb {
        return Ok(known);
    }
    let path = folder.join("min-heap-mb.json");
    if !path.exists() {
        folder::save(
            &path,
            &minheap::search(program, &Vm::midden(catalogue, java_home)?, experiment.subject.timeout)?,
        )?;
    }
    folder::load(&path)
}

/// Each round runs every configuration once, in an order of its own, so that drift in the machine favours none.
pub fn interleave(configurations: Vec<Task>, rounds: u32, seed: u64) -> Result<Vec<Task>> {
    let mut round = configurations.into_iter().unique_by(|task| json!(task.configuration()).to_string()).collect_vec();
    let count = round.len().saturating_mul(rounds as usize);
    ensure!(count <= MAX_RUNS, "the experiment has {count} runs, and the limit is {MAX_RUNS}");
    let mut random = fastrand::Rng::with_seed(seed);
    let mut tasks = Vec::new();
    for repetition in 0..rounds {
        random.shuffle(&mut round);
        tasks.extend(round.iter().map(|task| Task { repetition, ..task.clone() }));
    }
    Ok(tasks)
}

fn run_here(tasks: &[Task], results: &mut ResultsFolder, progress: &Progress) -> Result<()> {
    for task in tasks {
        progress.begin(task.label());
        let run = task.execute(&results.folder)?;
        progress.note(&run);
        results.add(run)?;
    }
    Ok(())
}

/// Mapping the heap lengthens its pauses, so these runs are kept apart.
fn film(mut tasks: Vec<Task>, movies: &mut ResultsFolder) -> Result<()> {
    tasks.retain(|task| !movies.has(task));
    for task in &mut tasks {
        task.program.options.push("-XX:+RecordHeapMaps".to_owned());
    }
    eprintln!("{} runs to film", tasks.len());
    run_here(&tasks, movies, &Progress::new(tasks.len())?)
}
