//! Random Java methods must do the same however they are run.
//!
//! Each seed gives one program, whose output has a line for each method and round of inputs. What `-Xint` prints is
//! compared with each of [`MODES`], and with HotSpot. `MIDDEN_SEEDS=100..200` runs other seeds, or more.
//! Seeds are taken in batches, which share one run of javac and one start of the VM for each mode.

mod generator;
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use support::{Outcome, Vm};

const SEEDS: Range<u64> = 0..3;
const BATCH_SIZE: u64 = 25;

const INTERPRETED: &str = "-Xint";

/// Each mode's name and options.
const MODES: &[(&str, &str)] = &[
    ("compiled_at_once", "-Xcomp"),
    ("compiled_when_warm", "-Xbatch -XX:CompileThreshold=10"),
    ("midden_stressed", "-Xbatch -XX:CompileThreshold=10 -XX:GCStressInterval=4k"),
];

/// Exceptions are compared by message and trace, which HotSpot's compiler would leave out.
const ALWAYS: &str =
    "-Xmx64m -XX:-OmitStackTraceInFastThrow -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Witness::*";

type Check = Arc<dyn Fn(&Batch) -> Result<(), Failed> + Send + Sync>;

fn main() -> ExitCode {
    let seeds = seeds();
    let firsts = seeds.clone().step_by(BATCH_SIZE as usize);
    let batches: Vec<_> =
        firsts.map(|first| (first..seeds.end.min(first + BATCH_SIZE), Arc::new(OnceLock::new()))).collect();
    // One check for all batches, and then the next, so that two threads do not wait for one batch to be made.
    let mut trials = Vec::new();
    let mut add = |name: &str, check: Check| {
        for (seeds, batch) in batches.clone() {
            let (title, check) = (format!("seeds_{}_to_{}::{name}", seeds.start, seeds.end - 1), Arc::clone(&check));
            trials.push(Trial::test(title, move || check(batch.get_or_init(|| Batch::new(seeds)))));
        }
    };
    for &(name, options) in MODES {
        add(name, Arc::new(move |batch| batch.agrees_under(options)));
    }
    add("interpreted_as_on_hotspot", Arc::new(Batch::agrees_with_hotspot));
    add("most_calls_return_and_some_throw", Arc::new(Batch::is_balanced));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("MIDDEN_SEEDS") else { return SEEDS };
    let range = text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.filter(|range| !range.is_empty()).unwrap_or_else(|| panic!("MIDDEN_SEEDS={text} is not a range like 10..20"))
}

struct Batch {
    seeds: Range<u64>,
    /// The generated sources, which stay after the run.
    folder: PathBuf,
    classes: String,
    interpreted: String,
}

impl Batch {
    fn new(seeds: Range<u64>) -> Batch {
        let folder =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("differential/seeds-{}-{}", seeds.start, seeds.end));
        fs::create_dir_all(&folder).unwrap();
        for seed in seeds.clone() {
            fs::write(folder.join(format!("Seed{seed}.java")), generator::methods(seed)).unwrap();
        }
        fs::write(folder.join("State.java"), generator::state()).unwrap();
        let sources = [&folder, &support::path("tests/differential/java")].map(|it| support::files(it, "*.java"));
        let classes = support::compile(&sources.concat(), &[]);
        let mut batch = Batch { seeds, folder, classes, interpreted: String::new() };
        batch.interpreted = batch.run(INTERPRETED).exits_with(0).stdout;
        batch
    }

    fn arguments(&self) -> Vec<String> {
        let program = ["-cp", &self.classes, "Batch"].map(str::to_owned);
        program.into_iter().chain(self.seeds.clone().map(|seed| seed.to_string())).collect()
    }

    fn run(&self, options: &str) -> Outcome {
        Vm::new().line(ALWAYS).line(options).arguments(self.arguments()).run()
    }

    fn agrees_under(&self, options: &str) -> Result<(), Failed> {
        let outcome = self.run(options);
        let ending = format!("It ended with {}.\n{}", outcome.status, outcome.stderr);
        self.compare(&self.interpreted, options, &outcome.stdout)
            .map_err(|difference| format!("{difference}\n{ending}"))?;
        if outcome.status.success() && !outcome.stderr.contains("after an internal error") {
            Ok(())
        } else {
            Err(ending.into())
        }
    }

    /// This checks the generator, and the interpreter. The two VMs do not always describe a null alike.
    fn agrees_with_hotspot(&self) -> Result<(), Failed> {
        let terse = "-XX:-ShowCodeDetailsInExceptionMessages";
        let expected = self.run(&format!("{INTERPRETED} {terse}")).exits_with(0).stdout;
        let options = [INTERPRETED, "-XX:+UseSerialGC", terse].map(str::to_owned);
        let printed = support::jdk_tool("java", options.into_iter().chain(self.arguments()));
        Ok(self.compare(&expected, "HotSpot", &printed)?)
    }

    /// Methods that threw at once would agree, and test nothing.
    fn is_balanced(&self) -> Result<(), Failed> {
        let count = |key: &str| -> u32 {
            let values = self.interpreted.split_whitespace().filter_map(|word| word.strip_prefix(key));
            values.map(|value| value.parse::<u32>().unwrap()).sum()
        };
        let (returned, threw) = (count("returned="), count("threw="));
        if returned > threw && threw > returned / 50 {
            Ok(())
        } else {
            Err(format!("{returned} calls returned and {threw} threw").into())
        }
    }

    /// A line begins with its seed and its method. A crash shows as the first line that is missing, so it too names them.
    fn compare(&self, expected: &str, mode: &str, printed: &str) -> Result<(), String> {
        let [expected, printed] = [expected, printed].map(|text| text.lines().chain(["<end> <end>"]));
        let differences: Vec<_> = expected.zip(printed).filter(|(expected, printed)| expected != printed).collect();
        let Some((expected, printed)) = differences.first() else { return Ok(()) };
        let word = |line: &str, index: usize| line.split(' ').nth(index).unwrap().to_owned();
        let (seed, method) = (word(expected, 0), word(expected, 1));
        let mut seeds: Vec<_> = differences.iter().map(|(expected, _)| word(expected, 0)).collect();
        seeds.dedup();
        let Batch { folder, classes, .. } = self;
        Err(format!(
            "seeds that differ: {}\n\
             The first is {method} of seed {seed}:\n{INTERPRETED}: {expected}\n{mode}: {printed}\n\
             Source: {}/Seed{seed}.java\n\
             To see each of its calls: midden {ALWAYS} OPTIONS -cp {classes} Driver {seed} {method}",
            seeds.join(" "),
            folder.display(),
        ))
    }
}
