//! Spaces: the parts that collectors are composed from, and the policies that size them.

mod adaptive;
mod blocks;
mod bump;
mod cards;
pub(crate) mod cycle_start;
mod dead_wood;
mod free_blocks;
mod free_list;
mod generations;
mod geometry;
mod immix;
mod live_map;
mod object_log;
mod old;
mod overhead;
mod pause_model;
pub(crate) mod region_policy;
mod regions;
mod resize;
mod starts;
mod tenured;
mod young;

pub(crate) use adaptive::SizePolicy;
pub use bump::BumpSpace;
pub use cards::CardTable;
pub use dead_wood::DeadWood;
pub use free_list::FreeListSpace;
pub use generations::Generations;
pub use geometry::Geometry;
pub(crate) use immix::{Allowance, ImmixSpace};
pub(crate) use live_map::LiveMap;
pub use object_log::ObjectLog;
pub(crate) use old::OldGeneration;
pub(crate) use overhead::OverheadLimit;
pub(crate) use region_policy::RegionPolicy;
pub(crate) use regions::{Candidate, RegionSpace};
pub(crate) use regions::{Part, RegionFlags, RememberedCard, Role};
pub use resize::Resizer;
pub use tenured::Tenured;
pub use young::{Scavenged, YoungGeneration};

pub use crate::average::{Average, PromotionEstimate};
pub use crate::memory::Memory;

/// The sizes of spaces and generations are multiples of this.
pub const SPACE_ALIGNMENT: crate::Bytes = crate::Bytes::kib(64);
