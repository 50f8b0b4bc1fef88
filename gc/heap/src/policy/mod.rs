//! Policies: when to collect, how much, and how large to make the [spaces](crate::space).

mod adaptive;
pub(crate) mod cycle_start;
mod dead_wood;
mod overhead;
mod pause_model;
pub(crate) mod region_policy;
mod resize;

pub(crate) use adaptive::SizePolicy;
pub(crate) use cycle_start::CycleStart;
pub use dead_wood::DeadWood;
pub(crate) use overhead::OverheadLimit;
pub(crate) use region_policy::RegionPolicy;
pub use resize::Resizer;

pub use crate::average::{Average, PromotionEstimate};
