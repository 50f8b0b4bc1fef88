//! The Epsilon collector.

use crate::collector::*;
use crate::flags::Flag;

pub(super) static INFO: CollectorInfo = CollectorInfo {
    name: "Epsilon",
    flag: &Flag::boolean("UseEpsilonGC", false, "Allocate and never collect"),
    flags: &[],
    pools: &[PoolInfo { name: "Epsilon Heap", usage_threshold: true }],
    managers: &[ManagerInfo { name: "Epsilon Heap", pools: &[0], pauses: &[] }],
    phases: &[],
};
