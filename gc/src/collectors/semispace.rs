//! The SemiSpace collector.

use crate::collector::*;
use crate::events::PauseKind;
use crate::flags::Flag;

pub(super) static INFO: CollectorInfo = CollectorInfo {
    name: "SemiSpace",
    flag: &Flag::boolean("UseSemiSpaceGC", false, "Copy all live objects between two halves of the heap"),
    flags: &[],
    pools: &[PoolInfo { name: "SemiSpace Heap", usage_threshold: true }],
    managers: &[ManagerInfo { name: "SemiSpace", pools: &[0], pauses: &[PauseKind::Full] }],
    phases: &[],
};
