//! Sliding compaction in one pass over the heap (Kermany and Petrank's Compressor, 2006).
//!
//! An object's new address is its card's, from a table, plus the live words before it in the card, from the
//! bitmap. So the addresses are worked out without reading the heap, no forwarding pointer displaces a mark word,
//! and an object's references are updated in the pass that moves it.
//!
//! The old generation is filled first, with its own objects and then the young ones. What it cannot hold slides down
//! the young spaces, in the order given.
//!
//! # Invariants
//! - K1. Objects keep their order, and none goes to a later space or further up its own. So a move overwrites only
//!   garbage, or what has already moved.
//! - K2. Objects that start in one card go to one space.

mod parallel;
mod plan;
mod relocation;
mod spaces;

pub use parallel::mark_compact_in_parallel;
pub use plan::{MARK_COMPACT_PHASES, Part, mark_compact};
pub use spaces::{compact_arena, compact_free_list, compact_parts};
