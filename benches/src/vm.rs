//! A VM with its collector chosen: Midden, or a peer.

use std::io::{Read, Seek};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use midden_gc::{COLLECTORS, CollectorInfo};
use midden_home::StandIn;
use serde::{Deserialize, Serialize};

use crate::process;
use crate::program::Program;
use crate::vary::{self, Setting};

const STARTUP_LIMIT: Duration = Duration::from_secs(60);
/// Names that choose a collector on HotSpot, and that no entry in Midden's registry has.
/// Other flags look alike, such as `UseMaximumCompactionOnSystemGC`.
const PEER_COLLECTORS: [&str; 3] = ["Z", "Shenandoah", "ParallelOld"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vm {
    pub name: String,
    pub executable: PathBuf,
    pub collector: String,
    /// The collector's among them.
    pub options: Vec<String>,
    /// Midden's; a peer has its own.
    pub java_home: Option<PathBuf>,
    pub version: String,
}

impl Vm {
    /// Midden with each of these collectors, and then the peers.
    pub fn all(collectors: &[&CollectorInfo], peers: &[String], java_home: &Path) -> Result<Vec<Self>> {
        let midden = Self::midden(java_home)?;
        let own = collectors.iter().map(|collector| Ok(midden.with(collector)));
        own.chain(peers.iter().map(|line| Self::peer(line).with_context(|| format!("the peer '{line}'")))).collect()
    }

    /// With its default collector.
    pub fn midden(java_home: &Path) -> Result<Self> {
        let mut vm = Self {
            name: "Midden".to_owned(),
            executable: env::current_exe()?,
            collector: String::new(),
            options: Vec::new(),
            java_home: Some(java_home.to_owned()),
            version: String::new(),
        };
        vm.version = vm.ask_version(&Setting::new())?;
        Ok(vm.with(COLLECTORS[0]))
    }

    pub fn with(&self, collector: &CollectorInfo) -> Self {
        let options = vec![format!("-XX:+{}", collector.flag.name)];
        Self { collector: collector_name(collector).to_owned(), options, ..self.clone() }
    }

    fn peer(line: &str) -> Result<Self> {
        let words = shlex::split(line).context("a quote is not closed")?;
        let (name, options) = words.split_first().context("the command is empty")?;
        options.iter().try_for_each(|option| refuse_heap(option))?;
        let chosen = options.iter().filter_map(|option| chosen_collector(option)).join("+");
        let mut vm = Self {
            name: name.clone(),
            executable: peer_executable(name)?,
            collector: if chosen.is_empty() { "default".to_owned() } else { chosen },
            options: options.to_vec(),
            java_home: None,
            version: String::new(),
        };
        vm.version = vm.ask_version(&Setting::new())?;
        // Another build of Midden is a fair peer, but not under a name that a reader takes for HotSpot.
        let is_disguised = vm.executable.ends_with("java") && vm.version.lines().any(|it| it.starts_with("Midden "));
        ensure!(!is_disguised, "{} is Midden: name the java of a real JDK by its path", vm.executable.display());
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
        if let Some(release) = self.release().filter(|_| program.is_built_in() && !self.is_midden()) {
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
        let mut output = tempfile::tempfile()?;
        let mut command = self.command();
        command.args(&options).arg("-version").stdout(output.try_clone()?).stderr(output.try_clone()?);
        let status = process::run(&mut command, STARTUP_LIMIT)?.status;
        let mut bytes = Vec::new();
        output.rewind()?;
        output.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let line = iter::once(&self.name).chain(&options).join(" ");
        ensure!(status.is_some_and(|it| it.success()), "{line} does not start:\n{}", text.trim());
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

pub fn collector_name(collector: &CollectorInfo) -> &'static str {
    collector.flag.name.trim_start_matches("Use").trim_end_matches("GC")
}

/// The collectors of these names; with no name, all that collect.
pub fn collectors(names: &[String]) -> Result<Vec<&'static CollectorInfo>> {
    if names.is_empty() {
        return Ok(COLLECTORS.iter().copied().filter(|it| it.collects()).collect());
    }
    let find = |name: &str| {
        let wanted = if name.eq_ignore_ascii_case("CMS") { "ConcMarkSweep" } else { name };
        COLLECTORS.iter().copied().find(|it| collector_name(it).eq_ignore_ascii_case(wanted)).with_context(|| {
            let known = COLLECTORS.iter().map(|it| collector_name(it)).join(", ");
            format!("Midden has no collector '{name}'; it has {known}. For another VM's, use --peer")
        })
    };
    names.iter().map(|name| find(name.trim())).collect()
}

pub fn chosen_collector(option: &str) -> Option<&str> {
    let name = option.strip_prefix("-XX:+Use")?.strip_suffix("GC")?;
    (PEER_COLLECTORS.contains(&name) || COLLECTORS.iter().any(|it| collector_name(it) == name)).then_some(name)
}

pub fn sets_heap(option: &str) -> bool {
    ["-Xmx", "-Xms", "-XX:MaxHeapSize=", "-XX:InitialHeapSize="].iter().any(|prefix| option.starts_with(prefix))
}

fn refuse_heap(option: &str) -> Result<()> {
    ensure!(!sets_heap(option), "{option} clashes with the lab's choice of heap: use --heap");
    Ok(())
}

/// Either would make a run differ from its label.
pub fn refuse_heap_or_collector(option: &str) -> Result<()> {
    ensure!(chosen_collector(option).is_none(), "{option} clashes with the lab's choice of collector: use --gc");
    refuse_heap(option)
}
