//! Random Java methods must do the same however they are run.
//!
//! Each seed gives one program, whose output has a line for each method and round of inputs. What `-Xint` prints is
//! compared with each of [`MODES`], and with HotSpot. `MIDDEN_SEEDS=100..200` runs other seeds, or more.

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

const INTERPRETED: &str = "-Xint";

/// Each mode's name and options.
const MODES: &[(&str, &str)] = &[
    ("compiled_at_once", "-Xcomp"),
    ("compiled_when_warm", "-Xbatch -XX:CompileThreshold=10"),
    ("midden_stressed", "-Xbatch -XX:CompileThreshold=10 -XX:GCStressInterval=4k"),
];

/// Exceptions are compared by message and trace, which HotSpot's compiler would leave out.
const ALWAYS: &str = "-Xmx64m -XX:-OmitStackTraceInFastThrow";

type Check = Box<dyn Fn(&Program) -> Result<(), Failed> + Send>;

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for seed in seeds() {
        let shared = Arc::new(OnceLock::new());
        let mut add = |name: &str, check: Check| {
            let shared = Arc::clone(&shared);
            let run = move || check(shared.get_or_init(|| Program::new(seed)));
            trials.push(Trial::test(format!("seed_{seed}::{name}"), run));
        };
        add("interpreted_as_on_hotspot", Box::new(Program::agrees_with_hotspot));
        add("most_calls_return_and_some_throw", Box::new(Program::is_balanced));
        for &(name, options) in MODES {
            add(name, Box::new(move |program| program.agrees_under(options)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("MIDDEN_SEEDS") else { return SEEDS };
    let range = text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.filter(|range| !range.is_empty()).unwrap_or_else(|| panic!("MIDDEN_SEEDS={text} is not a range like 10..20"))
}

struct Program {
    seed: u64,
    /// The generated sources, which stay after the run.
    folder: PathBuf,
    classes: String,
    interpreted: String,
}

impl Program {
    fn new(seed: u64) -> Program {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("differential/seed-{seed}"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("Generated.java"), generator::methods(seed)).unwrap();
        fs::write(folder.join("State.java"), generator::state()).unwrap();
        let sources = [&folder, &support::path("tests/differential/java")].map(|it| support::files(it, "*.java"));
        let classes = support::compile(&sources.concat(), &[]);
        let interpreted = run(&classes, INTERPRETED).exits_with(0).stdout;
        Program { seed, folder, classes, interpreted }
    }

    fn agrees_under(&self, options: &str) -> Result<(), Failed> {
        let outcome = run(&self.classes, options);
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
        let expected = run(&self.classes, &format!("{INTERPRETED} {terse}")).exits_with(0).stdout;
        let printed = support::jdk_tool("java", [INTERPRETED, terse, "-cp", &self.classes, "Driver"]);
        Ok(self.compare(&expected, "HotSpot", &printed)?)
    }

    /// Methods that threw at once would agree, and test nothing.
    fn is_balanced(&self) -> Result<(), Failed> {
        let count = |key: &str| -> u32 {
            let values = self.interpreted.split_whitespace().filter_map(|word| word.strip_prefix(key));
            values.map(|value| value.parse::<u32>().unwrap()).sum()
        };
        let (returned, threw) = (count("returned="), count("threw="));
        match returned > threw && threw > returned / 50 {
            true => Ok(()),
            false => Err(format!("seed {}: {returned} calls returned and {threw} threw", self.seed).into()),
        }
    }

    /// A crash shows as the first line that is missing, so it too names its method.
    fn compare(&self, expected: &str, mode: &str, printed: &str) -> Result<(), String> {
        let [expected, printed] = [expected, printed].map(|text| text.lines().chain(["<end>"]));
        let differences: Vec<_> = expected.zip(printed).filter(|(expected, printed)| expected != printed).collect();
        let Some((expected, printed)) = differences.first() else { return Ok(()) };
        let method = expected.split(' ').next().unwrap();
        let Program { seed, folder, classes, .. } = self;
        Err(format!(
            "seed {seed}: {method} differs, in the first of {} lines that do\n\
             {INTERPRETED}: {expected}\n{mode}: {printed}\n\
             Source: {}/Generated.java\n\
             To see each of its calls: midden {ALWAYS} OPTIONS -cp {classes} Driver {method}",
            differences.len(),
            folder.display(),
        ))
    }
}

fn run(classes: &str, options: &str) -> Outcome {
    Vm::new().line(ALWAYS).line(options).arguments(["-cp", classes, "Driver"]).run()
}
