//! Traces that move objects as they reach them: one on a single thread, and three plans for a [team](evacuate).

mod ageing;
mod evacuate;
mod mark_region;
mod parallel_scavenge;
mod region_evacuation;
mod scavenge;

pub(crate) use mark_region::{MARK_REGION_PHASES, trace_all_blocks, trace_young_blocks};
pub use parallel_scavenge::{PARALLEL_SCAVENGE_PHASES, scavenge_in_parallel};
pub(crate) use region_evacuation::{Evacuated, REGION_EVACUATION_PHASES, Thresholds, evacuate_regions};
pub use scavenge::Scavenger;
