//! A VM with its collector chosen: Midden, or a peer.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use midden_home::StandIn;
use serde::{Deserialize, Serialize};

use crate::catalogue::{Catalogue, Collector, refuse_heap};
use crate::process;
use crate::program::Program;
use crate::vary::{self, Setting};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vm {
    pub name: String,
    pub executable: PathBuf,
    pub collector: String,
    /// The collector's among them.
    pub options: Vec<String>,
    /// Those that do not choose the collector.
    pub other_options: Vec<String>,
    /// Midden's; a peer has its own.
    pub java_home: Option<PathBuf>,
    pub version: String,
}

impl Vm {
    /// Midden with each of these collectors, and then the peers.
    pub fn all(
        catalogue: &Catalogue,
        collectors: &[&Collector],
        peers: &[String],
        java_home: &Path,
    ) -> Result<Vec<Self>> {
        let midden = Self::midden(catalogue, java_home)?;
        let mut all: Vec<_> = collectors.iter().map(|collector| midden.with(collector)).collect();
        for line in peers {
            all.push(Self::peer(line, catalogue).with_context(|| format!("the peer '{line}'"))?);
        }
        Ok(all)
    }

    /// With its default collector.
    pub fn midden(catalogue: &Catalogue, java_home: &Path) -> Result<Self> {
        let vm = Self::new("Midden", env::current_exe()?, &[], Some(java_home.to_owned()))?;
        Ok(vm.with(catalogue.default_collector()))
    }

    pub fn with(&self, collector: &Collector) -> Self {
        Self { collector: collector.name().to_owned(), options: vec![collector.option()], ..self.clone() }
    }

    fn new(name: &str, executable: PathBuf, options: &[String], java_home: Option<PathBuf>) -> Result<Self> {
        let mut vm = Self {
            name: name.to_owned(),
            executable,
            collector: "default".to_owned(),
            options: options.to_vec(),
            other_options: Vec::new(),
            java_home,
            version: String::new(),
        };
        vm.version = vm.ask_version(&Setting::new())?;
        Ok(vm)
    }

    fn peer(line: &str, own: &Catalogue) -> Result<Self> {
        let words = shlex::split(line).context("a quote is not closed")?;
        let (name, options) = words.split_first().context("the command is empty")?;
        options.iter().try_for_each(|option| refuse_heap(option))?;
        let mut vm = Self::new(name, peer_executable(name)?, options, None)?;

        // Another build of Midden is a fair peer, but not under a name that a reader takes for HotSpot.
        let is_midden = vm.version.lines().any(|it| it.starts_with("Midden "));
        let is_disguised = is_midden && vm.executable.ends_with("java");
        ensure!(!is_disguised, "{} is Midden: name the java of a real JDK by its path", vm.executable.display());

        // It may have collectors that this one lacks.
        let theirs = if is_midden { Catalogue::of(&vm.executable).ok() } else { None };
        let catalogue = theirs.as_ref().unwrap_or(own);
        let chosen = options.iter().filter_map(|option| catalogue.chosen_by(option)).join("+");
        if !chosen.is_empty() {
            vm.collector = chosen;
        }
        vm.other_options = options.iter().filter(|option| catalogue.chosen_by(option).is_none()).cloned().collect();
        Ok(vm)
    }

    pub fn is_midden(&self) -> bool {
        self.java_home.is_some()
    }

    /// As in Java 8 or Java 17.
    pub fn release(&self) -> Option<u32> {
        let (_, number) = self.version.split_once("version \"")?;
        number.strip_prefix("1.").unwrap_or(number).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        if let Some(home) = &self.java_home {
            command.arg("--java-home").arg(home);
        }
        command
    }

    pub fn check_program(&self, program: &Program) -> Result<()> {
        if program.is_built_in()
            && !self.is_midden()
            && let Some(release) = self.release()
        {
            ensure!(release >= 17, "{} is Java {release}, but the built-in workloads need 17 or later", self.name);
        }
        Ok(())
    }

    /// Finds a bad flag before the experiment does, and passes on the VM's warnings.
    pub fn check_setting(&self, setting: &Setting) -> Result<()> {
        if !setting.is_empty() {
            for warning in self.ask_version(setting)?.lines().filter(|it| it.to_lowercase().contains("warning")) {
                eprintln!("{warning}");
            }
        }
        Ok(())
    }

    fn ask_version(&self, setting: &Setting) -> Result<String> {
        let options: Vec<_> = self.options.iter().cloned().chain(vary::options(setting)).collect();
        let (has_started, text) = process::ask(self.command().args(&options).arg("-version"))?;
        let line = iter::once(&self.name).chain(&options).join(" ");
        ensure!(has_started, "{line} does not start:\n{}", text.trim());
        // A line of -Xlog begins with the time, which would make each answer differ.
        Ok(text.lines().filter(|line| !line.starts_with('[')).join("\n"))
    }
}

/// The `java` of a stand-in is Midden, so the peer is that of the JDK behind it.
fn peer_executable(name: &str) -> Result<PathBuf> {
    let found = path::absolute(which::which(name).with_context(|| format!("cannot find {name}"))?)?;
    let Some(stand_in) = StandIn::behind(&found) else { return Ok(found) };
    let real = stand_in.jdk.join("bin/java");
    eprintln!("{} is Midden, so the peer is {}", found.display(), real.display());
    Ok(real)
}
