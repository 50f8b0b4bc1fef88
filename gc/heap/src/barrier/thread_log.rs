//! A list of objects for each thread, which a barrier's slow path adds to without a lock.

use parking_lot::Mutex;

use super::ThreadState;
use crate::ObjectRef;
use crate::setup::Setup;
use crate::world::Stopped;

/// A sequential store buffer. Its objects are not roots, so drain it before any of them moves or is freed.
#[derive(Debug)]
pub struct ThreadLog {
    /// Among each thread's lists.
    index: usize,
    published: Mutex<Vec<ObjectRef>>,
}

impl ThreadLog {
    /// An empty one.
    pub fn new(setup: &Setup) -> ThreadLog {
        ThreadLog { index: setup.next_thread_log(), published: Mutex::default() }
    }

    /// Adds to the thread's own list, and returns how long that now is.
    #[inline]
    pub fn push(&self, thread: &ThreadState, object: ObjectRef) -> usize {
        let mut logs = thread.logs.borrow_mut();
        if logs.len() <= self.index {
            logs.resize(self.index + 1, Vec::new());
        }
        logs[self.index].push(object);
        logs[self.index].len()
    }

    /// Empties the thread's own list, and returns what was in it.
    pub fn take(&self, thread: &ThreadState) -> Vec<ObjectRef> {
        thread.logs.borrow_mut().get_mut(self.index).map(std::mem::take).unwrap_or_default()
    }

    /// Adds to the list that all threads share. [`Barrier::detach`](super::Barrier::detach) must publish what an exiting
    /// thread has.
    pub fn publish(&self, objects: impl IntoIterator<Item = ObjectRef>) {
        self.published.lock().extend(objects);
    }

    /// Empties the shared list, and returns what was in it. Mutators may be running.
    pub fn take_published(&self) -> Vec<ObjectRef> {
        std::mem::take(&mut self.published.lock())
    }

    /// Empties the shared list and every thread's, and returns what was in them.
    pub fn drain(&self, world: &Stopped) -> Vec<ObjectRef> {
        let mut logged = self.take_published();
        world.each_thread(|thread| logged.append(&mut self.take(thread)));
        logged
    }
}
