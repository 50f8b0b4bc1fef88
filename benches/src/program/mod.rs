//! What a run executes: a built-in workload, or the user's own program or start script.

pub mod code;
mod command_line;
mod workload;

use std::num::NonZeroU32;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use midden_workloads::Workload;
use serde::{Deserialize, Serialize};

pub use self::command_line::CommandLine;
use crate::catalogue::{Catalogue, sets_heap};
use crate::cli::{OwnProgram, Subject};
use crate::record::Fingerprint;

/// Short-lived garbage, old objects that change, and requests that feel each pause. None needs a jar.
const DEFAULT_WORKLOADS: [&str; 3] = ["BinaryTrees", "LruCache", "RequestServer"];
/// Else one thread could die of it, and leave the others to wait for the time limit or to serve errors.
pub const EXIT_WHEN_FULL: &str = "-XX:+ExitOnOutOfMemoryError";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub name: String,
    /// Empty if there is a script.
    pub line: CommandLine,
    pub fingerprint: Fingerprint,
    pub iterations: Option<u32>,
    /// These three are known only of a built-in workload.
    pub expected: Option<String>,
    pub min_heap_mb: Option<u32>,
    pub records_latency: bool,
    /// The rest are the options of [`OwnProgram`].
    pub script: Option<String>,
    pub duration: Option<Duration>,
    pub load: Option<String>,
    pub latency_file: Option<PathBuf>,
}

impl Program {
    /// A workload makes `usual_iterations`, unless the subject has a number.
    pub fn all(subject: &Subject, usual_iterations: u32, catalogue: &Catalogue, java_home: &Path) -> Result<Vec<Self>> {
        let iterations = subject.iterations.map(NonZeroU32::get);
        let own = Self::own(&subject.own, iterations)?;
        let mut names: Vec<&str> = subject.workloads.iter().map(|name| name.trim()).collect();
        if names.is_empty() && own.is_none() {
            names.extend(DEFAULT_WORKLOADS);
        }
        let workloads: Vec<_> = names.into_iter().map(workload::find).try_collect()?;
        let mut programs = Vec::new();
        for workload in workloads.into_iter().unique_by(|it| it.name) {
            programs.push(Self::built_in(workload, iterations.unwrap_or(usual_iterations), &subject.jars, java_home)?);
        }
        if let Some(own) = own {
            own.line.options.iter().try_for_each(|option| catalogue.refuse_heap_or_collector(option))?;
            ensure!(programs.iter().all(|it| it.name != own.name), "your program has the name of a chosen workload");
            programs.push(own);
        }
        Ok(programs)
    }

    pub fn named(name: &str, iterations: u32, jars: &Path, java_home: &Path) -> Result<Self> {
        Self::built_in(workload::find(name)?, iterations, jars, java_home)
    }

    fn built_in(workload: &Workload, iterations: u32, jars: &Path, java_home: &Path) -> Result<Self> {
        let class_path = workload::class_path(workload, jars, java_home)?;
        let options = workload.flags().filter(|flag| !sets_heap(flag)).chain([EXIT_WHEN_FULL]);
        let words = vec![workload.name.to_owned(), iterations.to_string()];
        // Among the options, a path of this machine would be recorded with each run.
        let arguments = [vec!["-cp".to_owned(), class_path], words.clone()].concat();
        Ok(Self {
            name: workload.name.to_owned(),
            fingerprint: Fingerprint { words, code: vec![code::hash(workload.source.as_bytes())] },
            line: CommandLine { options: options.map(str::to_owned).collect(), arguments },
            iterations: Some(iterations),
            expected: Some(workload.expected.to_owned()),
            min_heap_mb: Some(workload.min_heap_mb),
            records_latency: workload.records_latency,
            ..Self::default()
        })
    }

    /// The user's, if there is one. Its options may choose a heap and a collector.
    pub fn own(own: &OwnProgram, iterations: Option<u32>) -> Result<Option<Self>> {
        let line = CommandLine::split(&own.words)?;
        let (path, mut words, code) = match &own.command {
            Some(script) => {
                let first = shlex::split(script).into_iter().flatten().find(|word| !word.contains('='));
                (
                    first.context("--command is empty, or a quote in it is not closed")?,
                    vec![script.clone()],
                    code::of_script(script),
                )
            }
            None if own.words.is_empty() => {
                let is_unused = own.duration.is_none() && own.load.is_none() && own.latencies.is_none();
                ensure!(
                    is_unused,
                    "--duration, --load and --latencies are for your own program: give it after --, or with --command"
                );
                return Ok(None);
            }
            None => {
                let program = line.program().context("the words after -- name no main class, jar or source file")?;
                (program.to_owned(), [&line.options[..], &line.arguments].concat(), code::of_command_line(&line))
            }
        };
        words.extend(own.duration.map(|duration| format!("--duration={}", humantime::format_duration(duration))));
        words.extend(own.load.as_ref().map(|load| format!("--load={load}")));
        words.extend(own.latencies.as_ref().map(|file| format!("--latencies={}", file.display())));
        words.extend(iterations.map(|count| format!("--iterations={count}")));
        Ok(Some(Self {
            name: path.rsplit(['/', '=']).next().unwrap_or(&path).to_owned(),
            line,
            fingerprint: Fingerprint { words, code },
            iterations,
            script: own.command.clone(),
            duration: own.duration,
            load: own.load.clone(),
            latency_file: own.latencies.as_ref().map(path::absolute).transpose()?,
            ..Self::default()
        }))
    }

    pub fn is_built_in(&self) -> bool {
        self.expected.is_some()
    }

    /// Whether it runs until the lab stops it.
    pub fn is_server(&self) -> bool {
        self.duration.is_some() || self.load.is_some()
    }

    /// Whether its requests or its duration set its time. Pauses then take the place of waiting.
    pub fn is_paced(&self) -> bool {
        self.records_latency || self.is_server()
    }
}
