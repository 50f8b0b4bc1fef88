//! What flags turn on to expose a bug, or to show the heap. None of it is on a fast path.

mod diagnostics;
pub(crate) mod map;
pub(crate) mod stress;

pub use diagnostics::Diagnostics;
