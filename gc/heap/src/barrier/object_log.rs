//! A remembered set of objects: a flag for each, which a barrier can test inline, and a list of those that are flagged.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::{Emitter, Operator, Width};
use crate::memory::{Address, Memory, Shadow};
use crate::setup::Setup;
use crate::world::Stopped;
use crate::{ObjectRef, StartError};

/// Objects are at least 16 bytes apart, and a flag takes 4.
const SHIFT: usize = 2;

/// The objects that have been logged since it was last drained, each once.
#[derive(Debug)]
pub struct ObjectLog {
    flags: Shadow,
    logged: Mutex<Vec<ObjectRef>>,
}

fn squeezed(address: Address) -> Address {
    Address::new(address.get() >> SHIFT)
}

impl ObjectLog {
    /// An empty log for the objects in `memory`.
    pub fn new(setup: &Setup, memory: &Memory) -> Result<ObjectLog, StartError> {
        let crate::Extent { start, end } = memory.extent();
        let flags = Shadow::new(crate::Extent { start: squeezed(start), end: squeezed(end) });
        Ok(ObjectLog { flags: flags.map_err(setup.cannot_reserve())?, logged: Mutex::default() })
    }

    fn flag(&self, object: Address) -> &AtomicU32 {
        self.flags.cell(squeezed(object)).expect("the object is in the log's memory")
    }

    /// For a barrier: 1 if the object at this address, which is in the log's memory, has not been logged; or else 0.
    #[inline(always)]
    pub fn is_unlogged<E: Emitter>(&self, emit: &mut E, object: E::Word) -> E::Word {
        let index = emit.apply_constant(Operator::ShiftRight, object, SHIFT);
        let index = emit.apply_constant(Operator::And, index, !(size_of::<u32>() - 1));
        let flag = emit.apply_constant(Operator::Add, index, self.flags.bias());
        let flag = emit.load(Width::U32, flag);
        emit.apply_constant(Operator::Equal, flag, 0)
    }

    /// For a barrier's slow path: logs the holder of a write, unless another thread just has.
    pub fn log(&self, holder: usize) {
        let address = Address::new(holder);
        if self.flag(address).swap(1, Relaxed) == 0 {
            // SAFETY: a barrier is trusted to pass the address of the holder that it was given.
            self.logged.lock().push(unsafe { ObjectRef::at(address) });
        }
    }

    /// Whether it has been logged.
    pub fn holds(&self, object: ObjectRef) -> bool {
        self.flag(object.address()).load(Relaxed) != 0
    }

    /// Empties the log, and returns what was in it.
    pub fn drain(&self, _: &Stopped) -> Vec<ObjectRef> {
        let logged = std::mem::take(&mut *self.logged.lock());
        logged.iter().for_each(|object| self.flag(object.address()).store(0, Relaxed));
        logged
    }
}
