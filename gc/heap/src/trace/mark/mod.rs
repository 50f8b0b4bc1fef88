//! Traces that move nothing, and note what they reach in a bitmap.

mod concurrent;
mod parallel;
mod reachable;
mod serial;

pub use concurrent::ConcurrentMarker;
pub use parallel::{MarkWorker, ParallelMarker};
pub(crate) use reachable::Reachable;
pub(super) use serial::Reach;
pub use serial::{Marked, mark_heap};
