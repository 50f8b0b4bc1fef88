//! Young collections that copy between survivor spaces: on one thread, and as a plan for a team.

mod ageing;
mod parallel_scavenge;
mod scavenge;

pub use ageing::AgeTables;
pub use parallel_scavenge::{PARALLEL_SCAVENGE_PHASES, scavenge_in_parallel};
pub use scavenge::Scavenger;
