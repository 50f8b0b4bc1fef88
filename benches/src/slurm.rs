//! Sends runs out as Slurm job arrays, and gathers them.
//!
//! Each array has a folder under `slurm/`, with its plan, its job's number and a file for each finished run. Only the
//! lab that submitted writes `runs.jsonl`, since appends from many nodes are not safe on a shared file system.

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
const PLAN_FILE: &str = "plan.json";
const JOB_FILE: &str = "job.json";
const TICK: Duration = Duration::from_millis(250);
/// The queue is asked ever less often, down to this, to spare the controller.
const MAX_TICKS_PER_POLL: u32 = 40;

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

pub fn run(tasks: &[Task], sbatch_options: &[String], results: &mut ResultsFolder, progress: &Progress) -> Result<()> {
    let root = results.folder.join("slurm");
    fs::create_dir_all(&root)?;
    let deferral = Deferral::begin();
    let mut submit_and_gather = || {
        // A lab that was killed has left its jobs running. Their runs must not be made twice.
        await_jobs(&root, results, progress, &deferral)?;
        let missing = tasks.iter().filter(|task| !results.has(task)).cloned().collect_vec();
        for chunk in missing.chunks(ARRAY_SIZE) {
            submit(chunk, sbatch_options, &root, &results.folder)?;
        }
        await_jobs(&root, results, progress, &deferral)
    };
    let outcome = submit_and_gather();
    if deferral.check().is_err() {
        let jobs = jobs(&root)?;
        if !jobs.is_empty() {
            slurm_command("scancel", jobs.iter().map(|(_, number)| number))?;
        }
        gather(&root, results, progress)?;
        deferral.check()?;
    }
    outcome?;
    let lost = tasks.iter().filter(|task| !results.has(task)).count();
    ensure!(lost == 0, "Slurm ended {lost} tasks without a result; their output is under {}", root.display());
    Ok(())
}

fn submit(tasks: &[Task], user_options: &[String], root: &Path, results_folder: &Path) -> Result<()> {
    let batch = tempfile::Builder::new().prefix("array-").tempdir_in(root)?.keep();
    let plan = Plan { working_folder: env::current_dir()?, results_folder: results_folder.into(), tasks: tasks.into() };
    folder::save(&batch.join(PLAN_FILE), &plan)?;
    let script = batch.join("job.sh");
    fs::write(&script, SCRIPT)?;

    let mut options = vec![JOB_NAME.to_owned(), "--output=%a.log".to_owned()];
    let sharing = ["-c", "--cpus-per-task", "--oversubscribe", "--exclusive"];
    if !user_options.iter().any(|option| sharing.iter().any(|prefix| option.starts_with(prefix))) {
        // A neighbour on the node would disturb the timings.
        options.push("--exclusive".to_owned());
    }
    options.extend_from_slice(user_options);
    options.extend([
        "--parsable".into(),
        format!("--array=0-{}", tasks.len() - 1),
        format!("--chdir={}", batch.display()),
    ]);
    let executable = env::current_exe()?;
    let paths = [&script, &executable, &batch].map(|path| path.as_os_str());
    let answer = slurm_command("sbatch", options.iter().map(OsStr::new).chain(paths))?;
    let number = answer.trim().split(';').next().and_then(|number| number.parse::<u64>().ok());
    folder::save(&batch.join(JOB_FILE), &number.with_context(|| format!("sbatch gave no job number: {answer}"))?)
}

/// The arrays that may still be queued: the file that holds each one's number, and the number.
fn jobs(root: &Path) -> Result<Vec<(PathBuf, String)>> {
    let files = entries(root)?.into_iter().map(|batch| batch.join(JOB_FILE)).filter(|file| file.exists());
    files.map(|file| folder::load::<u64>(&file).map(|number| (file, number.to_string()))).collect()
}

fn await_jobs(root: &Path, results: &mut ResultsFolder, progress: &Progress, deferral: &Deferral) -> Result<()> {
    let mut ticks = 1;
    while !jobs(root)?.is_empty() {
        for _ in 0..ticks {
            thread::sleep(TICK);
            deferral.check()?;
        }
        ticks = MAX_TICKS_PER_POLL.min(ticks + 1);
        let queue = slurm_command("squeue", ["--me", "--all", "--noheader", "--format=%F"])?;
        gather(root, results, progress)?;
        for (file, number) in jobs(root)? {
            if !queue.split_whitespace().contains(&number.as_str()) {
                fs::remove_file(file)?;
            }
        }
    }
    gather(root, results, progress)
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
    let output = Command::new(name).args(arguments).output().with_context(|| format!("cannot start Slurm's {name}"))?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
