//! A list for each thread, which a barrier's slow path adds to without a lock.

use std::cell::RefMut;

use parking_lot::Mutex;

use super::ThreadState;
use crate::ObjectRef;
use crate::setup::Setup;
use crate::world::Stopped;

/// A sequential store buffer, of objects, slots or records of the barrier's own. Its entries are not roots, so drain it
/// before any object that they name moves or is freed.
#[derive(Debug)]
pub struct ThreadLog<T = ObjectRef> {
    /// Among each thread's lists.
    index: usize,
    published: Mutex<Vec<T>>,
}

impl<T: Send + 'static> ThreadLog<T> {
    /// An empty one.
    pub fn new(setup: &Setup) -> Self {
        ThreadLog { index: setup.next_thread_log(), published: Mutex::default() }
    }

    #[inline(always)]
    fn list_of<'a>(&self, thread: &'a ThreadState) -> RefMut<'a, Vec<T>> {
        RefMut::map(thread.logs.borrow_mut(), |logs| {
            if logs.len() <= self.index {
                logs.resize_with(self.index + 1, || None);
            }
            let list = logs[self.index].get_or_insert_with(|| Box::new(Vec::<T>::new()));
            debug_assert!(list.is::<Vec<T>>());
            // SAFETY: no other log of this heap has the index, so the line above made the list. A check would cost a call.
            unsafe { &mut *std::ptr::from_mut(&mut **list).cast::<Vec<T>>() }
        })
    }

    /// Adds to the thread's own list, and returns how long that now is.
    #[inline]
    pub fn push(&self, thread: &ThreadState, entry: T) -> usize {
        let mut list = self.list_of(thread);
        list.push(entry);
        list.len()
    }

    /// Empties the thread's own list, and returns what was in it.
    pub fn take(&self, thread: &ThreadState) -> Vec<T> {
        let mut list = self.list_of(thread);
        let likely_length = list.len();
        std::mem::replace(&mut list, Vec::with_capacity(likely_length))
    }

    /// Adds to the list that all threads share. [`Barrier::detach`](super::Barrier::detach) must publish what an exiting
    /// thread has.
    pub fn publish(&self, entries: impl IntoIterator<Item = T>) {
        self.published.lock().extend(entries);
    }

    /// Empties the shared list, and returns what was in it. Mutators may be running.
    pub fn take_published(&self) -> Vec<T> {
        std::mem::take(&mut self.published.lock())
    }

    /// Empties the shared list and every thread's, and returns what was in them.
    pub fn drain(&self, world: &Stopped) -> Vec<T> {
        let mut logged = self.take_published();
        world.each_thread(|thread| {
            let mut own = self.take(thread);
            // The longer list is not copied.
            if own.len() > logged.len() {
                std::mem::swap(&mut own, &mut logged);
            }
            logged.append(&mut own);
        });
        logged
    }
}
