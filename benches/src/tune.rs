//! `lab tune`: tries each collector, then changes one flag of the best so far at a time.
//!
//! The best of many noisy runs flatters itself, so only fresh runs beside the default decide whether it is better.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use itertools::Itertools;

use crate::catalogue::{Catalogue, Collector};
use crate::cli::{Goal, Tuning};
use crate::program::Program;
use crate::progress::{self, Progress};
use crate::record::Outcome;
use crate::report::{self, PauseSummary};
use crate::task::Task;
use crate::vm::Vm;
use crate::{compare, console, jdk, minheap};

/// A smaller footprint counts only if the run takes at most this many times as long as the default's.
const MAX_SLOWDOWN: f64 = 1.5;

pub fn run(tuning: &Tuning) -> Result<()> {
    let subject = &tuning.subject;
    let count = subject.workloads.len() + usize::from(!subject.program.is_empty());
    ensure!(count == 1, "tune needs one --workload, or your program after --");
    let catalogue = Catalogue::own()?;
    let collectors = catalogue.choose(&subject.collectors)?;
    let java_home = jdk::find(subject.java_home.as_deref())?;
    let midden = Vm::midden(&catalogue, &java_home)?;
    let program = &Program::all(subject, &catalogue, &java_home)?[0];
    let minimum = || program.min_heap_mb.map_or_else(|| minheap::search(program, &midden, subject.timeout), Ok);
    let default = Task::new(program, &midden, tuning.heap.megabytes(minimum)?, subject.timeout);

    let folder = tempfile::tempdir()?;
    let winner = search(tuning, &default, &collectors, folder.path())?;
    let (verdict, chosen) = if winner.chosen_flags() == default.chosen_flags() {
        ("The search found nothing better than the default.".to_owned(), &default)
    } else {
        confirm(tuning, &default, &winner, folder.path())?
    };
    console::print(&format!("{verdict}\n{}", chosen.chosen_flags().join(" ")))
}

struct Score {
    cost: f64,
    wall_ms: f64,
}

/// None if the run found no room or no time.
fn measure(task: &Task, goal: Goal, folder: &Path, progress: &Progress) -> Result<Option<Score>> {
    let run = task.execute(folder)?;
    progress.note(&run);
    match run.outcome {
        Outcome::Success => {}
        Outcome::OutOfMemory | Outcome::Timeout => return Ok(None),
        _ => bail!("with {}: {}", task.chosen_flags().join(" "), progress::ending(&run)),
    }
    let cost = match goal {
        Goal::Throughput => run.wall_ms,
        Goal::P99 => {
            let log = folder.join(run.gc_log.context("the run left no GC log")?);
            let PauseSummary { count, total_ms, p99_ms, max_ms } = report::summarize_log(&log)?;
            progress.say(&format!("  {count} pauses, {total_ms:.1} ms in all; p99 {p99_ms:.2} ms, max {max_ms:.2} ms"));
            p99_ms
        }
        Goal::Footprint => run.peak_rss_bytes as f64 / f64::from(1 << 20),
    };
    Ok(Some(Score { cost, wall_ms: run.wall_ms }))
}

fn search(tuning: &Tuning, default: &Task, collectors: &[&Collector], folder: &Path) -> Result<Task> {
    let progress = Progress::new(tuning.budget as usize)?;
    let baseline = measure(default, tuning.goal, folder, &progress)?
        .context("the default flags do not finish: raise --heap or --timeout")?;
    let mut random = Rng::with_seed(tuning.order_seed);
    let mut tried = BTreeSet::from([default.chosen_flags()]);
    // Best first.
    let mut ranking = vec![(baseline.cost, default.clone())];
    let mut openings = collectors.iter().map(|it| Task { vm: default.vm.with(it), ..default.clone() });
    for _ in 1..tuning.budget {
        let is_new = |task: &Task| !tried.contains(&task.chosen_flags());
        let next = openings.find(is_new).or_else(|| {
            let untried = |task| neighbours(task, tuning.goal, collectors).into_iter().filter(is_new).collect_vec();
            ranking.iter().find_map(|(_, task)| random.choice(untried(task)))
        });
        let Some(task) = next else { break };
        tried.insert(task.chosen_flags());
        if let Some(score) = measure(&task, tuning.goal, folder, &progress)?
            && (tuning.goal != Goal::Footprint || score.wall_ms <= MAX_SLOWDOWN * baseline.wall_ms)
        {
            ranking.insert(ranking.partition_point(|(cost, _)| *cost <= score.cost), (score.cost, task));
        }
    }
    Ok(ranking.swap_remove(0).1)
}

/// What differs from `task` in one flag, by the values that its collector offers.
fn neighbours(task: &Task, goal: Goal, collectors: &[&Collector]) -> Vec<Task> {
    let Some(collector) = collectors.iter().find(|it| it.name() == task.vm.collector) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for flag in &collector.flags {
        for value in &flag.trial_values {
            let mut changed = task.clone();
            changed.setting.insert(flag.name.clone(), value.clone());
            found.push(changed);
        }
    }
    if goal == Goal::Footprint {
        // As many choices as the other flags have together, since the heap matters most.
        for percent in (25..100).step_by(5) {
            let heap_mb = (u64::from(task.heap_mb) * percent / 100).max(2) as u32;
            found.push(Task { heap_mb, heap_label: format!("{heap_mb}m"), ..task.clone() });
        }
    }
    found
}

/// The winner stands if each of its runs beats each of the default's. With four runs of each, chance does that one
/// time in seventy.
fn confirm<'a>(tuning: &Tuning, default: &'a Task, winner: &'a Task, folder: &Path) -> Result<(String, &'a Task)> {
    let tasks = compare::interleave(vec![default.clone(), winner.clone()], tuning.runs, tuning.order_seed)?;
    eprintln!("Confirming {}", winner.chosen_flags().join(" "));
    let progress = Progress::new(tasks.len())?;
    let (mut defaults, mut winners) = (Vec::new(), Vec::new());
    for task in &tasks {
        let is_winner = task.chosen_flags() == winner.chosen_flags();
        match measure(task, tuning.goal, folder, &progress)? {
            Some(score) if is_winner => winners.push(score.cost),
            Some(score) => defaults.push(score.cost),
            None if is_winner => return Ok(("The winner failed a fresh run, so keep the default.".into(), default)),
            None => bail!("the default flags failed a fresh run: raise --heap or --timeout"),
        }
    }
    let quantity = match tuning.goal {
        Goal::Throughput => "Wall time in ms",
        Goal::P99 => "99th percentile pause in ms",
        Goal::Footprint => "Peak resident memory in MB",
    };
    let row = |task: &Task, costs: &mut [f64]| {
        costs.sort_by(f64::total_cmp);
        let mean = costs.iter().sum::<f64>() / costs.len() as f64;
        format!("{mean:.2} ({:.2} to {:.2})  {}", costs[0], costs[costs.len() - 1], task.chosen_flags().join(" "))
    };
    let (default_row, winner_row) = (row(default, &mut defaults), row(winner, &mut winners));
    let (verdict, chosen) = if winners.last() < defaults.first() {
        ("Confirmed: every run of the winner beat every run of the default.", winner)
    } else {
        ("Not confirmed: the winner's lead is inside the noise, so keep the default.", default)
    };
    let heading = format!("{quantity}, the mean and range of {} fresh runs:", tuning.runs);
    Ok((format!("{heading}\n  default  {default_row}\n  winner   {winner_row}\n{verdict}"), chosen))
}
