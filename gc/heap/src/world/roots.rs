//! The references from outside the heap: the runtime's, and those of the heap's own tables.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Handles, Slice};
use crate::{Root, Runtime, Slot};

pub(crate) struct Roots {
    pub(crate) runtime: Arc<dyn Runtime>,
    pub(crate) strong: Mutex<Handles>,
    pub(crate) weak: Mutex<Handles>,
    pub(crate) anchors: Mutex<Handles>,
    /// The head of the list of references that await their queues: one of the strong handles.
    pub(crate) pending: Slot,
}

/// Visits the slots of a table beside the program, which is kept out of it for one chunk at a time.
pub(crate) fn visit_concurrently(table: &Mutex<Handles>, mut visit: impl FnMut(Slot)) {
    let mut chunk = 0;
    while table.lock().visit_chunk(chunk, &mut visit) {
        chunk += 1;
    }
}

impl Slice<'_> {
    /// Visits every handle and anchor, strong or weak, as to heal it.
    pub fn each_handle(&self, mut visit: impl FnMut(Slot)) {
        let roots = &self.services.roots;
        for table in [&roots.strong, &roots.weak, &roots.anchors] {
            visit_concurrently(table, &mut visit);
        }
    }
}

impl Roots {
    pub(crate) fn new(runtime: Arc<dyn Runtime>) -> Roots {
        let mut strong = Handles::default();
        let pending = strong.insert(None, None);
        Roots { runtime, strong: Mutex::new(strong), weak: Mutex::default(), anchors: Mutex::default(), pending }
    }

    /// In a stop: visits the runtime's roots, set after set.
    pub(crate) fn each_of_runtime(&self, mut visit: impl FnMut(Root)) {
        for set in 0..self.runtime.root_sets() {
            self.runtime.each_root_in(set, &mut visit);
        }
    }

    /// In a stop: visits all slots outside the heap once each, weak ones too, as to update them after a trace.
    pub(crate) fn each_slot(&self, mut visit: impl FnMut(Slot)) {
        self.each_of_runtime(|root| {
            if let Root::Slot(slot) = root {
                visit(slot);
            }
        });
        for table in [&self.strong, &self.weak, &self.anchors] {
            for slot in table.lock().slots() {
                visit(slot);
            }
        }
    }
}
