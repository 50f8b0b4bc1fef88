//! Barriers, written once.
//!
//! A collector states its fast paths as functions that are generic over an [`Emitter`]. Each is instantiated twice:
//! with an emitter that does each step at once, behind the function pointers of a [`Mutator`](crate::Mutator); and
//! with one that records the steps as a [`Program`], for a compiler to inline.
//!
//! An emitter loads and stores wherever it is told, so a barrier is [trusted](crate::collector#trust) as the rest of its
//! collector is. It remembers things in a [`CardTable`], an [`ObjectLog`], a [`ThreadLog`], a [`SatbLog`] or a
//! [`SideTable`].
//!
//! An SATB barrier, which reports each reference that is about to be overwritten:
//!
//! ```
//! use std::sync::{Arc, Mutex};
//!
//! use midden_gc::ObjectRef;
//! use midden_gc::barrier::{Access, Barrier, Barriers, Emitter, Hook, ThreadState};
//!
//! #[derive(Default)]
//! struct Snapshot(Mutex<Vec<ObjectRef>>);
//!
//! impl Barrier for Snapshot {
//!     fn before_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {
//!         let old = emit.load_reference(write.slot);
//!         emit.when(old, |emit| emit.log(old));
//!     }
//!
//!     fn log(&self, _: &ThreadState, old: ObjectRef) {
//!         self.0.lock().unwrap().push(old);
//!     }
//! }
//!
//! // A compiler gets steps for writes and for bulk copies, and none for reads.
//! let barriers = Barriers::new(Arc::new(Snapshot::default()));
//! let hooks = [Hook::BeforeWrite, Hook::BeforeCopy, Hook::FIELD_READ];
//! assert_eq!(hooks.map(|hook| barriers.program(hook).is_some()), [true, true, false]);
//! ```

mod cards;
mod object_log;
mod satb_log;
mod side_table;
mod thread_log;

pub use cards::CardTable;
pub use object_log::ObjectLog;
pub use satb_log::SatbLog;
pub use side_table::SideTable;
pub use thread_log::ThreadLog;

pub use crate::emit::{
    Access, Barrier, Barriers, Bulk, Emitter, Hook, Needless, NoBarrier, Operator, Place, Program, Read, ReadStrength,
    SlowRead, Step, ThreadState, Var, Width,
};
pub use crate::memory::CARD;
