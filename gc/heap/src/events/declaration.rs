//! What a collector declares about itself, for logs, beans and counters.

use super::{PauseKind, PhaseInfo};
use crate::Flag;

/// A `MemoryPoolMXBean`.
#[derive(Clone, Copy, Debug)]
pub struct PoolInfo {
    /// The bean's name.
    pub name: &'static str,
    /// Whether it supports a usage threshold. All pools support a collection usage threshold.
    pub usage_threshold: bool,
}

/// A `GarbageCollectorMXBean`.
#[derive(Clone, Copy, Debug)]
pub struct ManagerInfo {
    /// The bean's name.
    pub name: &'static str,
    /// The pools it manages, as indices into [`CollectorInfo::pools`](crate::CollectorInfo::pools).
    pub pools: &'static [usize],
    /// The pauses whose time it counts. Their [roles](super::PauseRole) say which count as collections.
    pub pauses: &'static [PauseKind],
}

/// What a sink is told of the collector: the fields of its [`CollectorInfo`](crate::CollectorInfo).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Declaration {
    pub name: &'static str,
    pub flags: &'static [&'static Flag],
    pub pools: &'static [PoolInfo],
    pub managers: &'static [ManagerInfo],
    pub phases: &'static [&'static [PhaseInfo]],
}

impl Declaration {
    /// Whether `flag` is among the collector's own.
    pub fn reads(&self, flag: &Flag) -> bool {
        self.flags.iter().any(|own| own.name == flag.name)
    }

    /// Whether it ever collects.
    pub fn collects(&self) -> bool {
        self.managers.iter().any(|manager| !manager.pauses.is_empty())
    }

    /// Whether it has young collections.
    pub fn is_generational(&self) -> bool {
        self.managers.iter().any(|manager| manager.pauses.contains(&PauseKind::Young))
    }
}

/// How the logs word a collector's events. HotSpot's collectors each wrote their own lines, and parsers expect the
/// differences; a new collector needs none. Write one as `LogStyle { …, ..LogStyle::PLAIN }`.
#[derive(Debug)]
pub struct LogStyle {
    /// How the lines of a pause are laid out.
    pub layout: LogLayout,
    /// What JDK 8's log puts after the young generation's name when a promotion fails.
    pub promotion_failure: &'static str,
    /// What JDK 8's log calls a kind of pause, a [variant](super::Pause::variant) or a phase, by its name. In the
    /// [regions](LogLayout::Regions) layout, `{}` in a kind's stands for the heap's sizes.
    pub jdk8_names: &'static [(&'static str, &'static str)],
    /// What `-Xlog:safepoint` calls a stop for an allocation, and one for a whole-heap collection.
    pub operations: [&'static str; 2],
    /// What it calls one that is not for an allocation, by the name of its first pause's kind, variant or cause.
    pub other_operations: &'static [(&'static str, &'static str)],
}

/// How the lines of a pause are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogLayout {
    /// A young collection and the full one that finishes its job share their figures.
    Joined,
    /// Each pause stands alone, there is no age table, and the summary at exit is narrower.
    Separate,
    /// Each pause stands alone, and regions are [counted](super::RegionCensus) in place of generations.
    Regions,
    /// The pauses of a cycle have no sizes, and the cycle ends in a line that has. The first bean counts each of its pauses,
    /// and the others count the whole time of each cycle.
    Cycles,
}

impl LogStyle {
    /// That of HotSpot's simplest collector.
    pub const PLAIN: LogStyle = LogStyle {
        layout: LogLayout::Joined,
        promotion_failure: " (promotion failed) ",
        jdk8_names: &[],
        operations: ["GenCollectForAllocation", "GenCollectFull"],
        other_operations: &[],
    };

    /// The entry of [`LogStyle::jdk8_names`].
    pub fn jdk8_name(&self, name: &str) -> Option<&'static str> {
        look_up(self.jdk8_names, name)
    }

    /// The entry of [`LogStyle::other_operations`].
    pub fn other_operation(&self, name: &str) -> Option<&'static str> {
        look_up(self.other_operations, name)
    }
}

fn look_up(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(key, _)| *key == name).map(|(_, value)| *value)
}
