//! Raw memory: addresses, mappings, and tables that cost nothing until they are touched.

mod address;
pub(crate) mod arch;
mod live_map;
mod mapping;
pub(crate) mod os;
mod shadow;
mod table;

pub(crate) use address::Span;
pub use address::{Address, Bytes, Extent};
pub(crate) use live_map::LiveMap;
pub use mapping::Memory;
pub(crate) use mapping::{COMPRESSIBLE, Mapping};
pub(crate) use shadow::Shadow;
pub(crate) use table::SideTable;
