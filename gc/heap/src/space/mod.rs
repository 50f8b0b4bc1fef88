//! Spaces: the parts that collectors are composed from.

mod bump;
mod free_list;
mod generations;
mod geometry;
mod immix;
mod old;
mod regions;
mod starts;
mod tenured;
mod young;

pub use bump::BumpSpace;
pub use free_list::FreeListSpace;
pub use generations::Generations;
pub use geometry::Geometry;
pub(crate) use immix::{Allowance, ImmixSpace};
pub(crate) use old::OldGeneration;
pub(crate) use regions::{Candidate, RegionSpace};
pub(crate) use regions::{Part, RegionFlags, RememberedCard, Role};
pub use tenured::Tenured;
pub(crate) use young::tenure;
pub use young::{Scavenged, YoungGeneration};

pub use crate::memory::Memory;

/// The sizes of spaces and generations are multiples of this.
pub const SPACE_ALIGNMENT: crate::Bytes = crate::Bytes::kib(64);
