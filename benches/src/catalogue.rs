//! The collectors and flags of one Midden executable, as its `--list-collectors` gives them.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Deserialize;

use crate::process;

/// The names that choose a collector on HotSpot. Other flags look alike, such as `UseMaximumCompactionOnSystemGC`.
const HOTSPOT_COLLECTORS: [&str; 9] =
    ["Serial", "ParNew", "Parallel", "ParallelOld", "ConcMarkSweep", "G1", "Epsilon", "Z", "Shenandoah"];

pub const ALL: &str = "all";

#[derive(Default, Deserialize)]
pub struct Catalogue {
    /// The first is the default.
    pub collectors: Vec<Collector>,
    /// The name of every `-XX` flag.
    pub flags: Vec<String>,
}

#[derive(Deserialize)]
pub struct Collector {
    /// As in `Using Concurrent Mark Sweep`.
    title: String,
    /// As in `UseConcMarkSweepGC`.
    pub flag: String,
    pub help: String,
    collects: bool,
    /// Those that it reads beyond the flags of every heap.
    pub flags: Vec<Flag>,
}

#[derive(Deserialize)]
pub struct Flag {
    pub name: String,
    /// What `lab tune` tries.
    pub trial_values: Vec<String>,
}

impl Catalogue {
    /// That of the executable which is running the lab.
    pub fn own() -> Result<Self> {
        Self::of(&env::current_exe()?)
    }

    pub fn of(executable: &Path) -> Result<Self> {
        let (_, answer) = process::ask(Command::new(executable).arg("--list-collectors"))?;
        let catalogue: Self = serde_json::from_str(&answer)
            .with_context(|| format!("{} does not list its collectors: {}", executable.display(), answer.trim()))?;
        ensure!(!catalogue.collectors.is_empty(), "{} has no collector", executable.display());
        Ok(catalogue)
    }

    pub fn default_collector(&self) -> &Collector {
        &self.collectors[0]
    }

    pub fn find(&self, name: &str) -> Option<&Collector> {
        let by_name = self.collectors.iter().find(|it| it.name().eq_ignore_ascii_case(name));
        by_name.or_else(|| self.collectors.iter().find(|it| it.has_initials(name)))
    }

    pub fn names(&self) -> String {
        self.collectors.iter().map(Collector::name).join(", ")
    }

    /// The collectors of these names. `all` stands for those that collect.
    pub fn choose(&self, names: &[impl AsRef<str>]) -> Result<Vec<&Collector>> {
        let mut chosen = Vec::new();
        for name in names.iter().map(|name| name.as_ref().trim()) {
            if name.eq_ignore_ascii_case(ALL) {
                chosen.extend(self.collectors.iter().filter(|it| it.collects));
            } else {
                chosen.push(self.find(name).with_context(|| {
                    format!("Midden has no collector '{name}'; it has {}. For another VM's, use --peer", self.names())
                })?);
            }
        }
        Ok(chosen.into_iter().unique_by(|it| &it.flag).collect())
    }

    /// Whether a flag is one that only some collector reads, and so leaves the program's own speed alone.
    pub fn is_collectors(&self, flag: &str) -> bool {
        self.collectors.iter().flat_map(|it| &it.flags).any(|it| it.name == flag)
    }

    /// The flag of this name, in whatever case it is written.
    pub fn flag(&self, name: &str) -> Option<&str> {
        let exact = self.flags.iter().find(|known| *known == name);
        exact.or_else(|| self.flags.iter().find(|known| known.eq_ignore_ascii_case(name))).map(String::as_str)
    }

    /// The collector that an option chooses, here or on HotSpot.
    pub fn chosen_by<'a>(&self, option: &'a str) -> Option<&'a str> {
        let flag = option.strip_prefix("-XX:+")?;
        let name = name_in(flag);
        let is_hotspots = name != flag && HOTSPOT_COLLECTORS.contains(&name);
        (is_hotspots || self.collectors.iter().any(|it| it.flag == flag)).then_some(name)
    }

    /// Either would make a run differ from its label.
    pub fn refuse_heap_or_collector(&self, option: &str) -> Result<()> {
        ensure!(self.chosen_by(option).is_none(), "{option} clashes with the lab's choice of collector: use --gc");
        refuse_heap(option)
    }
}

impl Collector {
    /// As `--gc` takes it.
    pub fn name(&self) -> &str {
        name_in(&self.flag)
    }

    pub fn option(&self) -> String {
        format!("-XX:+{}", self.flag)
    }

    /// A title of several words may be shortened: CMS stands for Concurrent Mark Sweep.
    fn has_initials(&self, name: &str) -> bool {
        let initials: String = self.title.split_whitespace().filter_map(|word| word.chars().next()).collect();
        initials.len() > 1 && initials.eq_ignore_ascii_case(name)
    }
}

/// The name in `Use<Name>GC`. A flag of any other form is its own name.
fn name_in(flag: &str) -> &str {
    flag.strip_prefix("Use").and_then(|rest| rest.strip_suffix("GC")).unwrap_or(flag)
}

pub fn sets_heap(option: &str) -> bool {
    ["-Xmx", "-Xms", "-XX:MaxHeapSize=", "-XX:InitialHeapSize="].iter().any(|prefix| option.starts_with(prefix))
}

pub fn refuse_heap(option: &str) -> Result<()> {
    ensure!(!sets_heap(option), "{option} clashes with the lab's choice of heap: use --heap");
    Ok(())
}
