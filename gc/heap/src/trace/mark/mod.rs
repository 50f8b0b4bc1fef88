//! Traces that move nothing, and note what they reach in a bitmap.

mod concurrent;
mod parallel;
mod reachable;
mod serial;
mod snapshot;

pub(crate) use concurrent::ConcurrentMarker;
pub(super) use parallel::ParallelMarker;
pub(crate) use reachable::Reachable;
pub use serial::{Marked, mark_heap};
pub(super) use serial::{Reach, prefetch};
pub(crate) use snapshot::SnapshotMarker;
