//! `--precision`: chooses more rounds for the cases whose intervals are still too wide.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use crate::cli::Budget;
use crate::folder::ResultsFolder;
use crate::report::{self, Options};
use crate::task::Task;

const USUAL_BUDGET: Budget = Budget::Time(Duration::from_secs(30 * 60));
/// The intervals are looked at again when the rounds have grown by one part in so many.
const GROWTH: u32 = 6;

pub struct Refinement<'a> {
    /// The greatest half-width of an interval, as a fraction.
    pub precision: f64,
    pub budget: Option<Budget>,
    pub most_runs: usize,
    pub options: &'a Options<'a>,
}

impl Refinement<'_> {
    /// The configurations to run next, and in which rounds. Those of a case go on together, so drift favours none.
    pub fn next(&self, configurations: &[Task], results: &ResultsFolder) -> Result<Option<(Vec<Task>, Range<u32>)>> {
        let mut margins = report::widest_margins(&results.folder, self.options)?;
        margins.retain(|_, margin| *margin > self.precision);
        let is_rough = |task: &&Task| margins.contains_key(&(task.program.name.clone(), Some(task.heap_label.clone())));
        let chosen: Vec<Task> = configurations.iter().filter(is_rough).cloned().collect();
        let Some(done) = chosen.iter().map(|task| results.rounds_of(task)).min() else {
            eprintln!("Each interval is within {:.2}%.", 100.0 * self.precision);
            return Ok(None);
        };

        let count = results.count();
        let allowed = match self.budget.unwrap_or(USUAL_BUDGET) {
            Budget::Runs(runs) => runs,
            Budget::Time(time) => (time.as_secs_f64() * 1e3 / results.wall_ms * count as f64) as usize,
        };
        let affordable = allowed.min(self.most_runs).saturating_sub(count) / chosen.len();
        if affordable == 0 {
            let widest = 100.0 * margins.into_values().fold(0.0, f64::max);
            eprintln!("The budget is spent, and the widest interval is ±{widest:.1}%. A larger --budget resumes.");
            return Ok(None);
        }
        Ok(Some((chosen, done..done + (done / GROWTH).clamp(1, affordable as u32))))
    }
}
