//! Spaces: the parts that collectors are composed from, and the policies that size them.

mod bump;
mod cards;
mod free_blocks;
mod free_list;
mod geometry;
mod live_map;
mod old;
mod resize;
mod starts;
mod tenured;
mod young;

pub use bump::BumpSpace;
pub use cards::CardTable;
pub use free_list::FreeListSpace;
pub use geometry::Geometry;
pub(crate) use live_map::LiveMap;
pub(crate) use old::OldGeneration;
pub use resize::Resizer;
pub use tenured::Tenured;
pub use young::YoungGeneration;

pub use crate::average::{Average, PromotionEstimate};
pub use crate::memory::Memory;

/// The sizes of spaces and generations are multiples of this.
pub const SPACE_ALIGNMENT: crate::Bytes = crate::Bytes::kib(64);
