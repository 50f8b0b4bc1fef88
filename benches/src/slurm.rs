//! Sends runs out as Slurm job arrays, and gathers them.
//!
//! Each array has a folder under `slurm/`, with its plan, its job's number and a file for each finished run. Only the
//! lab that submitted writes `runs.jsonl`, since appends from many nodes are not safe on a shared file system.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::folder::{self, ResultsFolder};
use crate::interrupt::Deferral;
use crate::progress::Progress;
use crate::task::Task;

/// The script is constant. The user's text travels as JSON and as arguments, so neither a shell nor sbatch reads it.
const SCRIPT: &str = "#!/bin/sh\nexec \"$1\" lab slurm-task \"$2\" \"$SLURM_ARRAY_TASK_ID\"\n";
/// Within Slurm's default MaxArraySize.
const ARRAY_SIZE: usize = 1000;
const JOB_NAME: &str = "--job-name=midden-lab";
const SBATCH_MEMORY: [&str; 3] = ["SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"];
/// How sbatch refuses an array under MaxSubmitJobs, GrpSubmitJobs or MaxArraySize.
const NO_ROOM: [&str; 2] = ["SubmitJob", "Invalid job array specification"];
const PLAN_FILE: &str = "plan.json";
const JOB_FILE: &str = "job.json";
/// Beside it, if sbatch named the cluster that took the job.
const CLUSTER_FILE: &str = "cluster.json";
/// What a VM needs beyond its heap: a share of it for the collector's tables, and the rest for code, stacks and the lab.
const MEMORY_FACTOR: f64 = 1.25;
const MEMORY_MARGIN_MB: f64 = 1024.0;
const TICK: Duration = Duration::from_millis(250);
/// The queue is asked ever less often, down to this, to spare the controller.
const MAX_TICKS_PER_POLL: u32 = 40;
/// A busy controller times out now and then.
const MOST_SILENCES: u32 = 20;

#[derive(Serialize, Deserialize)]
struct Plan {
    working_folder: PathBuf,
    results_folder: PathBuf,
    tasks: Vec<Task>,
}

/// The whole work of one task of an array.
pub fn run_task(batch: &Path, index: usize) -> Result<()> {
    let plan: Plan = folder::load(&batch.join(PLAN_FILE))?;
    let task = plan.tasks.get(index).with_context(|| format!("the plan has no run {index}"))?;
    env::set_current_dir(&plan.working_folder)
        .with_context(|| format!("this node cannot enter {}", plan.working_folder.display()))?;
    folder::save(&batch.join(format!("{index}.run")), &task.execute(&plan.results_folder)?)
}

/// Every task asks for the memory of the largest heap, since runs with other limits count as other machines'.
pub fn run(
    tasks: &[Task],
    user_options: &[String],
    largest_heap_mb: u32,
    results: &mut ResultsFolder,
    progress: &Progress,
) -> Result<()> {
    let root = results.folder.join("slurm");
    fs::create_dir_all(&root)?;
    let has_option =
        |prefixes: &[&str]| user_options.iter().any(|it| prefixes.iter().any(|prefix| it.starts_with(prefix)));
    let mut options = vec![JOB_NAME.to_owned(), "--output=%a.log".to_owned()];
    if !has_option(&["-c", "--cpus-per-task", "--oversubscribe", "--exclusive"]) {
        // A neighbour on the node would disturb the timings.
        options.push("--exclusive".to_owned());
    }
    options.extend_from_slice(user_options);
    // Else a task gets the cluster's default, which may be less than its heap.
    let megabytes = (f64::from(largest_heap_mb) * MEMORY_FACTOR + MEMORY_MARGIN_MB).ceil();
    let has_memory = has_option(&["--mem=", "--mem-per-"]) || SBATCH_MEMORY.iter().any(|it| env::var_os(it).is_some());
    let memory = (!has_memory).then(|| format!("--mem={megabytes}M"));

    let deferral = Deferral::begin();
    let mut queue =
        Queue { root: &root, options, memory, array_size: ARRAY_SIZE, results, progress, deferral: &deferral };
    // A lab that was killed has left its jobs running. Their runs must not be made twice.
    let outcome = queue.serve(&[]).and_then(|()| {
        let missing = tasks.iter().filter(|task| !queue.results.has(task)).cloned().collect_vec();
        queue.serve(&missing)
    });
    if deferral.check().is_err() {
        for (cluster, jobs) in jobs(&root)?.into_iter().into_group_map_by(|job| job.cluster.clone()) {
            slurm_command("scancel", cluster_option(&cluster).into_iter().chain(jobs.into_iter().map(|it| it.number)))?;
        }
        gather(&root, results, progress)?;
        deferral.check()?;
    }
    outcome?;
    let lost = tasks.iter().filter(|task| !results.has(task)).count();
    ensure!(lost == 0, "Slurm ended {lost} tasks without a result; their output is under {}", root.display());
    Ok(())
}

struct Queue<'a> {
    root: &'a Path,
    options: Vec<String>,
    memory: Option<String>,
    /// Halved when the cluster has no room for an array, and doubled when it has.
    array_size: usize,
    results: &'a mut ResultsFolder,
    progress: &'a Progress,
    deferral: &'a Deferral,
}

impl Queue<'_> {
    /// Submits the tasks as there is room, and gathers runs until no array is left.
    fn serve(&mut self, mut waiting: &[Task]) -> Result<()> {
        let (mut ticks, mut silences) = (1, 0);
        loop {
            waiting = self.submit_what_fits(waiting)?;
            let jobs = jobs(self.root)?;
            if jobs.is_empty() && waiting.is_empty() {
                return gather(self.root, self.results, self.progress);
            }
            for _ in 0..ticks {
                thread::sleep(TICK);
                self.deferral.check()?;
            }
            ticks = MAX_TICKS_PER_POLL.min(ticks + 1);
            for (cluster, jobs) in jobs.into_iter().into_group_map_by(|job| job.cluster.clone()) {
                let queued = match queued(&cluster) {
                    Err(error) if silences < MOST_SILENCES => {
                        self.progress.say(&format!("{error:#}; asking again."));
                        silences += 1;
                        continue;
                    }
                    answer => answer?,
                };
                silences = 0;
                gather(self.root, self.results, self.progress)?;
                for job in jobs.iter().filter(|job| !queued.contains(&job.number)) {
                    fs::remove_file(&job.file)?;
                    ticks = 1;
                }
            }
        }
    }

    /// Returns the rest.
    fn submit_what_fits<'t>(&mut self, mut waiting: &'t [Task]) -> Result<&'t [Task]> {
        while !waiting.is_empty() {
            self.deferral.check()?;
            let (array, rest) = waiting.split_at(self.array_size.min(waiting.len()));
            let Err(error) = self.submit(array) else {
                (waiting, self.array_size) = (rest, ARRAY_SIZE.min(2 * self.array_size));
                continue;
            };
            let reason = error.to_string();
            if reason.contains("Memory specification")
                && let Some(option) = self.memory.take()
            {
                self.progress.say(&format!("Slurm knows of no node with {option}, so the lab asks for no memory."));
            } else if !NO_ROOM.iter().any(|sign| reason.contains(sign)) {
                return Err(error);
            } else if array.len() > 1 {
                self.array_size = array.len() / 2;
            } else if jobs(self.root)?.is_empty() && queued(&None)?.is_empty() {
                // No job is holding the room, so waiting will not free it, unless the last one has only just ended.
                thread::sleep(8 * TICK);
                self.submit(array)?;
                waiting = rest;
            } else {
                break;
            }
        }
        Ok(waiting)
    }

    fn submit(&self, tasks: &[Task]) -> Result<()> {
        let batch = tempfile::Builder::new().prefix("array-").tempdir_in(self.root)?;
        let (working_folder, results_folder) = (env::current_dir()?, self.results.folder.clone());
        folder::save(&batch.path().join(PLAN_FILE), &Plan { working_folder, results_folder, tasks: tasks.into() })?;
        let script = batch.path().join("job.sh");
        fs::write(&script, SCRIPT)?;

        let array = format!("--array=0-{}", tasks.len() - 1);
        let own = ["--parsable".into(), array, format!("--chdir={}", batch.path().display())];
        let options = self.memory.iter().chain(&self.options).chain(&own).map(OsStr::new);
        let executable = env::current_exe()?;
        let answer = slurm_command("sbatch", options.chain([&script, &executable, batch.path()].map(Path::as_os_str)))?;
        let batch = batch.keep();
        let last_line = answer.trim().lines().last().unwrap_or_default();
        let (number, cluster) = last_line.split_once(';').map_or((last_line, None), |(number, it)| (number, Some(it)));
        if let Some(cluster) = cluster {
            folder::save(&batch.join(CLUSTER_FILE), &cluster)?;
        }
        let number: u64 = number.parse().with_context(|| format!("sbatch gave no job number: {answer}"))?;
        folder::save(&batch.join(JOB_FILE), &number)
    }
}

/// An array that may still be queued.
struct Job {
    /// Holds its number until it has left the queue.
    file: PathBuf,
    number: String,
    cluster: Option<String>,
}

fn jobs(root: &Path) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for batch in entries(root)? {
        let (file, cluster) = (batch.join(JOB_FILE), batch.join(CLUSTER_FILE));
        if file.exists() {
            let cluster = if cluster.exists() { Some(folder::load(&cluster)?) } else { None };
            jobs.push(Job { number: folder::load::<u64>(&file)?.to_string(), file, cluster });
        }
    }
    Ok(jobs)
}

fn cluster_option(cluster: &Option<String>) -> Option<String> {
    cluster.as_ref().map(|name| format!("--clusters={name}"))
}

/// The numbers of the user's jobs.
fn queued(cluster: &Option<String>) -> Result<HashSet<String>> {
    let options = ["--me", "--all", "--noheader", "--format=%F"].map(str::to_owned);
    let answer = slurm_command("squeue", options.into_iter().chain(cluster_option(cluster)))?;
    Ok(answer.lines().filter(|line| !line.starts_with("CLUSTER:")).map(|line| line.trim().to_owned()).collect())
}

fn gather(root: &Path, results: &mut ResultsFolder, progress: &Progress) -> Result<()> {
    for batch in entries(root)?.iter().filter(|batch| batch.is_dir()) {
        for file in entries(batch)?.iter().filter(|file| file.extension().is_some_and(|it| it == "run")) {
            let run = folder::load(file)?;
            progress.note(&run);
            results.add(run)?;
            fs::remove_file(file)?;
        }
    }
    Ok(())
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(fs::read_dir(folder)?.map_ok(|entry| entry.path()).try_collect()?)
}

fn slurm_command(name: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
    let mut command = Command::new(name);
    // The user's filters would hide the lab's jobs from it.
    for (variable, _) in env::vars_os() {
        if ["SQUEUE_", "SCANCEL_"].iter().any(|prefix| variable.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(variable);
        }
    }
    let output = command.args(arguments).output().with_context(|| format!("cannot start Slurm's {name}"))?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
