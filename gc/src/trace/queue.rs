//! The grey part of a trace.

use crate::{ObjectRef, Slot};

/// Reference arrays are scanned this many elements at a time, which bounds both one step and the growth of a stack.
const CHUNK: usize = 256;

/// Reference arrays that are partly scanned, each with the index to go on from.
#[derive(Default)]
pub(super) struct PartialArrays(Vec<(ObjectRef, u32)>);

/// A bounded piece of a reference array.
pub(super) struct Chunk {
    array: ObjectRef,
    start: usize,
    end: usize,
}

impl PartialArrays {
    /// The first piece of `array`. The rest is kept for later.
    ///
    /// # Safety
    /// It is an array of references, which stays where it is until the trace ends.
    #[inline(always)]
    pub(super) unsafe fn begin(&mut self, array: ObjectRef) -> Chunk {
        self.split(array, 0)
    }

    #[inline]
    pub(super) fn next(&mut self) -> Option<Chunk> {
        self.0.pop().map(|(array, start)| self.split(array, start as usize))
    }

    #[inline(always)]
    fn split(&mut self, array: ObjectRef, start: usize) -> Chunk {
        let length = array.length() as usize;
        let end = length.min(start + CHUNK);
        if end < length {
            self.0.push((array, end as u32));
        }
        Chunk { array, start, end }
    }
}

impl Chunk {
    #[inline(always)]
    pub(super) fn each_slot(self, visit: impl FnMut(Slot)) {
        // SAFETY: `begin` was promised an array of references, and `split` keeps within its length.
        unsafe { self.array.each_element(self.start..self.end, visit) }
    }
}

/// A stack whose items leave through a short queue. Each is prefetched as it joins the queue, so its cache miss
/// overlaps the work on those ahead of it (Cher, Hosking and Vijaykumar, 2004).
pub(super) struct PrefetchStack<T, const N: usize> {
    stack: Vec<T>,
    queue: [Option<T>; N],
    joined: usize,
    left: usize,
}

impl<T: Copy, const N: usize> PrefetchStack<T, N> {
    pub(super) fn new() -> Self {
        PrefetchStack { stack: Vec::with_capacity(4 * CHUNK), queue: [None; N], joined: 0, left: 0 }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.stack.len() + (self.joined - self.left)
    }

    #[inline(always)]
    pub(super) fn push(&mut self, item: T) {
        self.stack.push(item);
    }

    #[inline(always)]
    pub(super) fn pop(&mut self, prefetch: impl Fn(T)) -> Option<T> {
        while self.joined - self.left < N
            && let Some(item) = self.stack.pop()
        {
            prefetch(item);
            self.queue[self.joined % N] = Some(item);
            self.joined += 1;
        }
        let item = self.queue[self.left % N].take()?;
        self.left += 1;
        Some(item)
    }
}
