//! Raw memory.

mod address;
pub(crate) mod os;

pub use address::{Address, Bytes};
