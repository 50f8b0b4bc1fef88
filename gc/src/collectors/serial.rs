//! The Serial collector.

use crate::collector::*;
use crate::events::PauseKind;
use crate::flags::Flag;

pub(super) static INFO: CollectorInfo = CollectorInfo {
    name: "Serial",
    flag: &Flag::boolean(
        "UseSerialGC",
        false,
        "Copy the young generation and compact the old, on one thread (the default)",
    ),
    flags: crate::flags::GENERATION_FLAGS,
    pools: &[
        PoolInfo { name: "Eden Space", usage_threshold: false },
        PoolInfo { name: "Survivor Space", usage_threshold: false },
        PoolInfo { name: "Tenured Gen", usage_threshold: true },
    ],
    managers: &[
        ManagerInfo { name: "Copy", pools: &[0, 1], pauses: &[PauseKind::Young] },
        ManagerInfo { name: "MarkSweepCompact", pools: &[0, 1, 2], pauses: &[PauseKind::Full] },
    ],
    phases: &[],
};
