//! A remembered set of objects: a bit in each header, which a barrier tests inline, and a list of those that it has
//! logged (Blackburn and Hosking, 2004).

use super::{Emitter, Operator, ThreadLog, ThreadState, Width};
use crate::memory::{Address, Memory};
use crate::setup::Setup;
use crate::world::Stopped;
use crate::{Extent, HeaderBits, Mark, ObjectRef, StartError};

/// The objects that have been logged since it was last drained, each once. It takes one header bit.
#[derive(Debug)]
pub struct ObjectLog {
    bit: HeaderBits,
    /// The bit's value in an object that may be logged.
    unlogged: u8,
    memory: Extent,
    logged: ThreadLog,
}

impl ObjectLog {
    /// An empty log for the objects in `memory`, all of which are unlogged. The barrier tells them from the rest.
    pub fn new(setup: &Setup, memory: &Memory) -> Result<ObjectLog, StartError> {
        let (bit, logged) = (setup.claim_header_bits(1), ThreadLog::new(setup));
        Ok(ObjectLog { bit, unlogged: 0, memory: memory.extent(), logged })
    }

    /// An empty log for a heap whose old objects lie among the young. An object counts as logged until it is
    /// [armed](ObjectLog::arm), so the barrier needs no other test.
    pub fn for_armed_objects(setup: &Setup, heap: Extent) -> ObjectLog {
        ObjectLog { bit: setup.claim_header_bits(1), unlogged: 1, memory: heap, logged: ThreadLog::new(setup) }
    }

    /// Its bit, for a barrier that tests it together with others.
    pub fn bit(&self) -> HeaderBits {
        self.bit
    }

    /// The mark of an object whose next write is to be logged.
    #[inline(always)]
    #[must_use]
    pub fn arm(&self, mark: Mark) -> Mark {
        self.bit.with(mark, self.unlogged)
    }

    /// For a barrier: not 0 if the object at this address has not been logged.
    #[inline(always)]
    pub fn is_unlogged<E: Emitter>(&self, emit: &mut E, object: E::Word) -> E::Word {
        let header = emit.load(Width::U8, object);
        let bit = emit.apply_constant(Operator::And, header, self.bit.mask());
        if self.unlogged == 0 { emit.apply_constant(Operator::Equal, bit, 0) } else { bit }
    }

    /// For [`Barrier::log`](super::Barrier::log): puts an object in the thread's own list, unless another thread just
    /// has. [`ObjectLog::detach`] must follow.
    #[inline]
    pub fn log_on(&self, thread: &ThreadState, object: ObjectRef) {
        if self.claim(object) {
            self.logged.push(thread, object);
        }
    }

    /// For [`Barrier::detach`](super::Barrier::detach): keeps what an exiting thread has logged.
    pub fn detach(&self, thread: &ThreadState) {
        self.logged.publish(self.logged.take(thread));
    }

    /// For [`Barrier::slow_path`](super::Barrier::slow_path): puts the holder of a write in the shared list, unless
    /// another thread just has. That takes a lock, and needs nothing when a thread exits.
    ///
    /// # Panics
    /// If the address is not in the log's memory.
    pub fn log(&self, holder: usize) {
        let address = Address::new(holder);
        assert!(self.memory.contains(address) && holder.is_multiple_of(8), "{address:?} is no object of the log's");
        // SAFETY: only a collector has a log, and it is trusted to pass the holder that its barrier was given.
        let object = unsafe { ObjectRef::at(address) };
        if self.claim(object) {
            self.logged.publish([object]);
        }
    }

    #[inline]
    fn claim(&self, object: ObjectRef) -> bool {
        self.bit.swap(object, 1 - self.unlogged) == self.unlogged
    }

    /// Whether it has been logged.
    #[inline]
    pub fn holds(&self, object: ObjectRef) -> bool {
        self.bit.get(object.mark()) != self.unlogged
    }

    /// Empties the log, and returns what was in it, unlogged again.
    pub fn drain(&self, world: &Stopped) -> Vec<ObjectRef> {
        let logged = self.take(world);
        for &object in &logged {
            self.rearm(object);
        }
        logged
    }

    /// The same, but the caller [rearms](ObjectLog::rearm) each, as a worker can when it reads the object anyway.
    pub fn take(&self, world: &Stopped) -> Vec<ObjectRef> {
        self.logged.drain(world)
    }

    /// Makes an object unlogged, in a pause in which no other worker is changing its mark.
    #[inline(always)]
    pub fn rearm(&self, object: ObjectRef) {
        self.bit.set(object, self.unlogged);
    }
}
