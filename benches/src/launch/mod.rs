//! One process of a program: starts it, drives and stops it if it is a server, and judges how it ended.

pub mod script;
mod transcript;

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use midden_home::StandIn;
use rustix::process::Signal;

use self::transcript::Scribe;
pub use self::transcript::{LOGICAL_STAMPS, Transcript};
use crate::interrupt::{Deferral, Suspension};
use crate::outcome::{self, tail};
use crate::process::{self, Family, Usage};
use crate::program::{CommandLine, Program};
use crate::record::Outcome;
use crate::vm::Vm;

/// Within a run's folder. This variable names it to the program and to its load.
pub const LATENCY_FILE: &str = "latencies.txt";
const LATENCY_VARIABLE: &str = "MIDDEN_LATENCIES";
const LOAD_FILE: &str = "load.txt";
/// How long a load has to write its results once it is told to stop.
const LOAD_GRACE: Duration = Duration::from_secs(10);
const MOST_ATTEMPTS: usize = 10;
/// How `-XX:+ExitOnOutOfMemoryError` ends a VM.
const OUT_OF_MEMORY_STATUS: i32 = 3;

pub struct Launch<'a> {
    pub vm: &'a Vm,
    pub program: &'a Program,
    /// The lab's options, which follow the program's own.
    pub flags: &'a [String],
    /// Absolute. It gets the run's output.
    pub folder: &'a Path,
    /// A server has this long beyond its duration.
    pub timeout: Duration,
}

pub struct Ended {
    pub outcome: Outcome,
    pub started: SystemTime,
    pub wall: Duration,
    pub usage: Usage,
    pub transcript: Transcript,
}

/// Why the lab stopped waiting.
enum Ending {
    ByItself,
    /// After the lab's SIGTERM.
    Stopped,
    LoadFailed(ExitStatus),
    OutOfTime,
    Suspended,
}

impl Launch<'_> {
    /// An error is the lab's; a failure of the program is an [`Outcome`]. `prepare` is called before each attempt.
    pub fn run(&self, prepare: impl Fn() -> Result<()>) -> Result<Ended> {
        for _ in 0..MOST_ATTEMPTS {
            prepare()?;
            if let Some(path) = &self.program.latency_file {
                ensure!(!path.exists(), "{} exists, and would be taken for a run's: move it away", path.display());
            }
            let attempt = self.attempt();
            self.tidy()?;
            match attempt? {
                Some(ended) => return Ok(ended),
                None => eprintln!("The run was suspended, which spoils its times, so it is made again."),
            }
        }
        bail!("{} was suspended {MOST_ATTEMPTS} times running", self.program.name)
    }

    fn command(&self) -> Result<Command> {
        let mut command = match &self.program.script {
            Some(script) => script::command(script, self.vm, self.flags, self.folder)?,
            None => {
                let mut command = self.vm.command();
                let CommandLine { options, arguments } = self.program.line.clone();
                let line = CommandLine { options: [&options, self.flags].concat(), arguments };
                line.pass_to(&mut command, &self.folder.join("arguments"))?;
                command
            }
        };
        command.env(LATENCY_VARIABLE, self.folder.join(LATENCY_FILE));
        command.envs(self.program.iterations.map(|count| ("MIDDEN_ITERATIONS", count.to_string())));
        Ok(command)
    }

    /// None if it was suspended.
    fn attempt(&self) -> Result<Option<Ended>> {
        let mut command = self.command()?;
        let is_stamped = self.flags.iter().any(|flag| flag == LOGICAL_STAMPS[0]);
        let mut scribe = Scribe::attach(&mut command, self.folder, is_stamped)?;
        let (deferral, suspension) = (Deferral::begin(), Suspension::watch());
        let started = SystemTime::now();
        let mut family = Family::spawn(&mut command)?;
        // It holds the pipes' other ends.
        drop(command);

        let ending = self.attend(&mut family, &mut scribe, &deferral, &suspension)?;
        let wall = family.start.elapsed();
        // What the lab is about to kill has not failed.
        let orphan_failure = family.usage.orphan_failure;
        family.signal(Signal::KILL);
        let transcript = scribe.finish(&family)?;
        family.kill()?;
        transcript.check_fitness()?;
        let usage = Usage { orphan_failure, ..family.usage };
        if matches!(ending, Ending::ByItself) && usage.leader_status.is_some_and(process::is_terminated) {
            // Slurm cancels a job by signalling each of its processes. That is no crash, so let our own signal arrive.
            thread::sleep(Duration::from_millis(500));
        }
        deferral.check()?;
        if matches!(ending, Ending::Suspended) || suspension.has_happened() {
            return Ok(None);
        }
        let outcome = self.judge(&ending, &usage, &transcript, wall)?;
        Ok(Some(Ended { outcome, started, wall, usage, transcript }))
    }

    fn attend(
        &self,
        family: &mut Family,
        scribe: &mut Scribe,
        deferral: &Deferral,
        suspension: &Suspension,
    ) -> Result<Ending> {
        let program = self.program;
        let mut load = program.load.as_deref().map(|line| self.start_load(line)).transpose()?;
        let limit = program.duration.unwrap_or_default().saturating_add(self.timeout);
        let (mut has_leader, mut is_stopping) = (true, false);
        let mut load_stopped_at = None;
        loop {
            scribe.attend(family, has_leader.then(|| family.notice.as_fd()))?;
            deferral.check()?;
            scribe.transcript().check_fitness()?;
            has_leader = has_leader && !family.has_notice()?;
            if suspension.has_happened() || !has_leader && family.was_stopped() {
                return Ok(Ending::Suspended);
            }
            // A script may leave its VM in the background.
            if !has_leader && (program.script.is_none() || family.is_over()?) {
                return Ok(if is_stopping { Ending::Stopped } else { Ending::ByItself });
            }
            let elapsed = family.start.elapsed();
            if elapsed >= limit {
                return Ok(Ending::OutOfTime);
            }

            // The load ends first, so that no request of its own meets a server that is closing.
            let is_due = program.duration.is_some_and(|duration| elapsed >= duration);
            if let Some(running) = &mut load {
                if running.is_over()? {
                    match running.usage.leader_status {
                        Some(status) if !status.success() && load_stopped_at.is_none() => {
                            return Ok(Ending::LoadFailed(status));
                        }
                        _ => load = None,
                    }
                } else if is_due && load_stopped_at.is_none() {
                    running.signal(Signal::TERM);
                    load_stopped_at = Some(elapsed);
                } else if load_stopped_at.is_some_and(|at| elapsed >= at + LOAD_GRACE) {
                    load = None;
                }
            }
            if program.is_server() && !is_stopping && load.is_none() && (is_due || program.duration.is_none()) {
                family.signal(Signal::TERM);
                is_stopping = true;
            }
        }
    }

    fn start_load(&self, line: &str) -> Result<Family> {
        let output = File::create(self.folder.join(LOAD_FILE))?;
        let mut command = shell(line);
        command.env(LATENCY_VARIABLE, self.folder.join(LATENCY_FILE)).stdout(output.try_clone()?).stderr(output);
        Family::spawn(&mut command)
    }

    fn judge(&self, ending: &Ending, usage: &Usage, transcript: &Transcript, wall: Duration) -> Result<Outcome> {
        let program = self.program;
        let (stdout, stderr) = (tail(&self.folder.join("stdout"))?, tail(&self.folder.join("stderr"))?);
        let is_clean = |status: ExitStatus| {
            status.success() || matches!(ending, Ending::Stopped) && process::is_terminated(status)
        };
        let failure = [usage.leader_status, usage.orphan_failure].into_iter().flatten().find(|&it| !is_clean(it));
        // A script may send the VM's message elsewhere.
        if program.script.is_some() && failure.is_some_and(|it| it.code() == Some(OUT_OF_MEMORY_STATUS)) {
            return Ok(Outcome::OutOfMemory);
        }
        let status = match ending {
            Ending::ByItself | Ending::Stopped => Some(failure.unwrap_or_default()),
            Ending::LoadFailed(_) | Ending::OutOfTime | Ending::Suspended => None,
        };
        let outcome = outcome::judge(status, &stdout, &stderr, program.expected.as_deref());
        let marked = transcript.iterations.len();
        let detail = match (ending, outcome) {
            (_, Outcome::OutOfMemory) => return Ok(Outcome::OutOfMemory),
            (Ending::LoadFailed(status), _) => {
                format!("its load failed with {status}\n{}", outcome::last_lines(&tail(&self.folder.join(LOAD_FILE))?))
            }
            (_, outcome) if outcome != Outcome::Success => return Ok(outcome),
            _ if transcript.failure.is_some() => {
                return Ok(Outcome::WrongOutput { detail: transcript.failure.clone().unwrap_or_default() });
            }
            _ if program.script.is_some() && !self.folder.join(script::HOME).join(script::STARTED).exists() => {
                bail!("the command ran no program with $JAVA_HOME/bin/java or the java on PATH")
            }
            (Ending::ByItself, _) if program.is_server() => {
                format!("it ended by itself after {:.1} s, before the lab stopped it", wall.as_secs_f64())
            }
            _ => match program.iterations {
                Some(wanted) if (1..wanted as usize).contains(&marked) => {
                    format!("it marked only {marked} of {wanted} iterations")
                }
                _ => return Ok(Outcome::Success),
            },
        };
        Ok(Outcome::Incomplete { detail: detail.trim_end().to_owned() })
    }

    /// Takes the user's latency file into the run's folder, so that the next run starts without it.
    fn tidy(&self) -> Result<()> {
        if let Some(path) = self.program.latency_file.as_ref().filter(|path| path.exists()) {
            fs::copy(path, self.folder.join(LATENCY_FILE))
                .and_then(|_| fs::remove_file(path))
                .with_context(|| format!("cannot move {}", path.display()))?;
        }
        if self.program.script.is_some() && StandIn::at(&self.folder.join(script::HOME)).is_some() {
            fs::remove_dir_all(self.folder.join(script::HOME))?;
        }
        Ok(())
    }
}

fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(line);
    command
}
