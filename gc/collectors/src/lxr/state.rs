//! The work that one pause leaves to the collector's thread, and to the next pause.

use midden_gc::trace::{Backlog, Job};
use midden_gc::{Extent, ObjectRef};

use super::trace::Trace;

#[derive(Default)]
pub(super) struct State {
    /// The objects that the last pause incremented for the roots.
    pub(super) roots: Vec<ObjectRef>,
    pub(super) increments: Backlog<ObjectRef>,
    pub(super) decrements: Backlog<Job>,
    /// Whether objects may have been freed since the last sweep.
    pub(super) has_freed: bool,
    pub(super) trace: Option<Trace>,
    /// After a trace: the part of the heap whose white objects have yet to be freed.
    pub(super) unswept: Option<Extent>,
}

impl State {
    /// Whether the marks are in use.
    pub(super) fn is_tracing(&self) -> bool {
        self.trace.is_some() || self.unswept.is_some()
    }
}
