//! The roots of a trace, as tasks that workers can share.

use super::Tracer;
use crate::world::{Handles, Stopped};
use crate::{Root, Runtime, Slot};

/// A task has so many of the heap's own slots.
const SLOTS_IN_TASK: usize = 512;

/// The roots of one trace: a task for each of the runtime's sets, such as a thread, and some for the heap's tables.
pub struct RootTasks<'a> {
    runtime: &'a dyn Runtime,
    sets: usize,
    /// The strong handles; and in a partial trace, the anchors of shapes.
    slots: Vec<Slot>,
    is_whole_heap: bool,
}

impl RootTasks<'_> {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.sets + self.slots.len().div_ceil(SLOTS_IN_TASK)
    }

    /// Visits the slots of the task with this number.
    #[inline]
    pub fn visit(&self, task: usize, mut visit: impl FnMut(Slot)) {
        if task >= self.sets {
            let slots = self.slots.chunks(SLOTS_IN_TASK).nth(task - self.sets);
            for &slot in slots.expect("there is such a task") {
                visit(slot);
            }
            return;
        }
        self.runtime.each_root_in(task, &mut |root| match root {
            Root::Slot(slot) => visit(slot),
            Root::Shape(shape) => {
                if self.is_whole_heap
                    && let Some(anchor) = shape.anchor()
                {
                    visit(anchor);
                }
            }
        });
    }
}

/// The slots of a table whose objects a trace may move or find dead.
pub(super) fn concerning<T: Tracer>(tracer: &T, table: &mut Handles) -> Vec<Slot> {
    if T::WHOLE_HEAP || tracer.moves_old() {
        table.slots().collect()
    } else {
        table.young_slots(|object| tracer.is_young(object)).to_vec()
    }
}

impl Stopped<'_> {
    /// Visits the runtime's roots and the strong handles; and in a partial trace, the anchors of shapes.
    pub fn visit_roots<T: Tracer>(&self, tracer: &mut T) {
        let roots = &self.services.roots;
        let mut slots: Vec<Slot> = roots.strong.lock().slots().collect();
        if !T::WHOLE_HEAP {
            slots.append(&mut concerning(tracer, &mut roots.anchors.lock()));
        }
        let runtime = &*roots.runtime;
        tracer.visit_root_tasks(&RootTasks { runtime, sets: runtime.root_sets(), slots, is_whole_heap: T::WHOLE_HEAP });
    }

    /// The slots of all weak handles and anchors.
    pub fn weak_slots(&self) -> Vec<Slot> {
        let roots = &self.services.roots;
        roots.weak.lock().slots().chain(roots.anchors.lock().slots()).collect()
    }

    /// Some of those: at least each that has been made since the last partial trace. The next such trace is shown only
    /// the ones with young objects.
    pub fn new_weak_slots(&self) -> Vec<Slot> {
        let roots = &self.services.roots;
        [roots.weak.lock().recent(), roots.anchors.lock().recent()].concat()
    }
}
