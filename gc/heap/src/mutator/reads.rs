//! Every way in which a thread reads a reference.

use super::Mutator;
use crate::emit::{Hook, Place, ReadStrength};
use crate::object::bits_of;
use crate::{Address, ObjectRef, Slot};

impl Mutator {
    /// Reads a field or an element.
    #[inline(always)]
    pub fn load(&self, holder: ObjectRef, slot: Slot) -> Option<ObjectRef> {
        self.read(ReadStrength::Strong, Some(holder), slot)
    }

    /// Reads a slot outside the heap whose object is known to be alive.
    #[inline(always)]
    pub fn load_root(&self, slot: Slot) -> Option<ObjectRef> {
        self.read(ReadStrength::Strong, None, slot)
    }

    /// Reads a slot of `holder`, or with none a root. The result of a peek may only be
    /// [compared](Mutator::is_same), and only before the next chance of a pause.
    #[inline(always)]
    pub fn read(&self, strength: ReadStrength, holder: Option<ObjectRef>, slot: Slot) -> Option<ObjectRef> {
        let hook = Hook::AfterRead(strength, if holder.is_some() { Place::Heap } else { Place::Root });
        let value = slot.load();
        if !self.hooks.has(hook) {
            return value;
        }
        let inputs = [address_of(holder), slot.address().get(), address_of(value), 0];
        if self.diagnostics.is_some() && strength != ReadStrength::Peek {
            return self.read_with_diagnostics(hook, inputs);
        }
        self.run(hook, inputs).and_then(|address| self.state.object_at(address))
    }

    /// Whether two peeks found one object. It may have moved between them.
    pub fn is_same(one: Option<ObjectRef>, other: Option<ObjectRef>) -> bool {
        one == other || one.map(ObjectRef::current) == other.map(ObjectRef::current)
    }

    #[cold]
    fn read_with_diagnostics(&self, hook: Hook, inputs: [usize; 4]) -> Option<ObjectRef> {
        let every = self.diagnostics.as_ref().and_then(|it| it.drop_reads_every());
        let is_strong = matches!(hook, Hook::AfterRead(ReadStrength::Strong, _));
        let is_dropped = is_strong && super::count_down(&self.until_dropped_read, every);
        let address = if is_dropped { inputs[2] } else { self.run(hook, inputs).unwrap_or(inputs[2]) };
        let object = self.state.object_at(address);
        self.check_read(object, None);
        object
    }

    /// For `VerifyBarriers`: panics if a load has given the thread an object that it must not have. Compiled code knows the
    /// load's [site](crate::Runtime::access_site).
    pub fn check_read(&self, object: Option<ObjectRef>, site: Option<u32>) {
        if let (Some(diagnostics), Some(object)) = (&self.diagnostics, object)
            && diagnostics.checks_reads()
            && self.hooks.is_stale(object)
        {
            diagnostics.report_stale(object, site);
        }
    }

    /// What compiled code calls for a [`Step::SlowRead`](crate::barrier::Step::SlowRead). It returns an address.
    ///
    /// # Safety
    /// The arguments are that step's.
    pub unsafe fn slow_read(&self, strength: ReadStrength, holder: usize, slot: usize) -> usize {
        let read = self.state.begin_slow_read(strength, holder, slot);
        address_of(self.hooks.slow_paths().slow_read(&self.state, read))
    }

    /// Leaves in the slot what a read would give, for an access that then takes it as it is.
    #[inline(always)]
    pub(super) fn heal(&self, holder: ObjectRef, slot: Slot) {
        if self.hooks.has(Hook::FIELD_READ) {
            self.load(holder, slot);
        }
    }
}

#[inline(always)]
fn address_of(object: Option<ObjectRef>) -> usize {
    Address::expand(bits_of(object)).get()
}
