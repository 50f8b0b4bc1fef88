//! Midden's heap.

mod collector;
mod collectors;
mod error;
pub mod events;
pub mod flags;
mod memory;
mod scheduler;

pub use collector::{CollectorInfo, ManagerInfo, PhaseInfo, PoolInfo};
pub use collectors::COLLECTORS;
pub use error::{OutOfMemory, StartError};
pub use events::{Cause, Event, EventSink, PauseKind, PoolUsage, Usage};
pub use flags::{Flag, Flags, HEAP_FLAGS};
pub use memory::{Address, Bytes};
pub use scheduler::{OsScheduler, Scheduler};
