//! `lab minheap`: the smallest heap in which a program finishes.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use itertools::iproduct;

use crate::catalogue::Catalogue;
use crate::cli::HeapSearch;
use crate::program::Program;
use crate::record::Outcome;
use crate::task::Task;
use crate::vm::Vm;
use crate::{console, jdk, progress};

const FIRST_GUESS_MB: u32 = 16;
/// Midden and HotSpot round a heap up to a multiple of this, so a size between would be reported and never tried.
const STEP_MB: u32 = 2;
const LARGEST_MB: u32 = 16 << 10;
/// More memory seldom cures what this many doublings have not.
const MAX_TIMEOUTS: u32 = 3;

pub fn run(options: &HeapSearch) -> Result<()> {
    let subject = &options.subject;
    let catalogue = Catalogue::own()?;
    let names = if subject.collectors.is_empty() {
        &[catalogue.default_collector().name().to_owned()][..]
    } else {
        &subject.collectors
    };
    let java_home = jdk::find(subject.java_home.as_deref())?;
    let vms = Vm::all(&catalogue, names, &options.rivals, &java_home)?;
    let programs = Program::all(subject, 1, &catalogue, &java_home)?;
    iproduct!(&vms, &programs).try_for_each(|(vm, program)| vm.check_program(program))?;
    for (program, vm) in iproduct!(&programs, &vms) {
        let megabytes = search(program, vm, subject.timeout)?;
        console::print(&format!("{:<16} {:<8} {:<14} {megabytes}m", program.name, vm.name, vm.collector))?;
    }
    Ok(())
}

/// In megabytes. A timeout counts as too small a heap, since a VM that is nearly full collects without end.
pub fn search(program: &Program, vm: &Vm, timeout: Duration) -> Result<u32> {
    let folder = tempfile::tempdir()?;
    let mut timeouts = 0;
    let mut has_finished = false;
    let fits = |megabytes| {
        let task = Task::new(program, vm, megabytes, timeout);
        let run = task.execute(folder.path())?;
        eprintln!("Minimum heap: {}: {}", task.label(), progress::ending(&run));
        match run.outcome {
            Outcome::Success => has_finished = true,
            Outcome::OutOfMemory => {}
            Outcome::Timeout if has_finished || timeouts + 1 < MAX_TIMEOUTS => timeouts += 1,
            // So does a server that is too slow for its load, once a larger heap has shown that the load can pass.
            Outcome::Incomplete { .. } if has_finished && program.is_server() => {}
            Outcome::Timeout => bail!("{} keeps timing out: raise --timeout", program.name),
            _ => bail!("{} has no minimum heap: {}", program.name, progress::ending(&run)),
        }
        Ok(run.outcome == Outcome::Success)
    };
    bisect(program.min_heap_mb.unwrap_or(FIRST_GUESS_MB), fits)?
        .with_context(|| format!("{} runs out of memory even in {LARGEST_MB}m", program.name))
}

fn bisect(guess: u32, mut fits: impl FnMut(u32) -> Result<bool>) -> Result<Option<u32>> {
    let (mut too_small, mut enough) = (0, guess.next_multiple_of(STEP_MB));
    while !fits(enough)? {
        if enough >= LARGEST_MB {
            return Ok(None);
        }
        (too_small, enough) = (enough, (2 * enough).min(LARGEST_MB));
    }
    while enough - too_small > STEP_MB {
        let middle = too_small.midpoint(enough).next_multiple_of(STEP_MB);
        if fits(middle)? {
            enough = middle;
        } else {
            too_small = middle;
        }
    }
    Ok(Some(enough))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bisection_finds_the_least_size_that_fits() {
        for least in (1..300_u32).chain([LARGEST_MB]) {
            assert_eq!(bisect(25, |size| Ok(size >= least)).unwrap(), Some(least.next_multiple_of(2)));
        }
        assert_eq!(bisect(24, |_| Ok(false)).unwrap(), None);
    }
}
