//! ParNew: [Serial](crate::serial)'s generations and policies, with the young one copied by `ParallelGCThreads`
//! workers.

use midden_gc::collector::{Collector, CollectorInfo, LogStyle, ManagerInfo, PoolInfo, Setup, Stopped, Workers};
use midden_gc::flags::{self, Flag};
use midden_gc::space::{Scavenged, Tenured, YoungGeneration};
use midden_gc::trace::{MARK_COMPACT_PHASES, PARALLEL_SCAVENGE_PHASES, scavenge_in_parallel};
use midden_gc::{PauseKind, StartError};

use crate::serial::{self, Serial, YoungCollection};

/// Its entry in the registry.
pub static INFO: CollectorInfo = CollectorInfo {
    name: "ParNew",
    flag: &Flag::boolean("UseParNewGC", false, "Copy the young generation in parallel; compact the old on one thread"),
    flags: &[
        &flags::NEW_SIZE,
        &flags::MAX_NEW_SIZE,
        &flags::NEW_RATIO,
        &flags::SURVIVOR_RATIO,
        &flags::MAX_TENURING_THRESHOLD,
        &flags::SCAVENGE_BEFORE_FULL_GC,
        &flags::TARGET_SURVIVOR_RATIO,
        &flags::PRETENURE_SIZE_THRESHOLD,
        &flags::MARK_SWEEP_DEAD_RATIO,
        &flags::MARK_SWEEP_ALWAYS_COMPACT_COUNT,
        &flags::PARALLEL_GC_THREADS,
    ],
    pools: &[
        PoolInfo { name: "Par Eden Space", usage_threshold: false },
        PoolInfo { name: "Par Survivor Space", usage_threshold: false },
        serial::OLD_POOL,
    ],
    managers: &[ManagerInfo { name: "ParNew", pools: &[0, 1], pauses: &[PauseKind::Young] }, serial::FULL_MANAGER],
    phases: &[&PARALLEL_SCAVENGE_PHASES, &MARK_COMPACT_PHASES],
    create,
};

struct ParNew(Workers);

fn create(setup: &mut Setup) -> Result<Box<dyn Collector>, StartError> {
    let workers = setup.parallel_workers()?;
    Serial::create(setup, ParNew(workers))
}

impl YoungCollection for ParNew {
    const NAME: &str = "ParNew";
    const TITLE: &str = "par new generation";
    const LOG_STYLE: &LogStyle = &LogStyle { promotion_failure: " (promotion failed)", ..LogStyle::PLAIN };

    fn scavenge(&self, world: &Stopped, young: &YoungGeneration, old: &Tenured) -> Scavenged {
        scavenge_in_parallel(world, &self.0, young, old)
    }
}
