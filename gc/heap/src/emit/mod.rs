//! How a barrier is stated, recorded and run. [`barrier`](crate::barrier) presents it.

mod emitter;
mod execute;
mod read;
mod record;
mod thread_state;

use std::sync::Arc;

pub use emitter::{Emitter, Operator, Width};
pub(crate) use execute::Hooks;
pub use read::{Place, Read, ReadStrength, SlowRead};
pub use record::{Program, Step, Var};
pub use thread_state::ThreadState;

use crate::ObjectRef;

/// One write of a reference in the heap. All three are addresses; null is 0.
#[derive(Clone, Copy, Debug)]
pub struct Access<W> {
    /// The object that holds the slot.
    pub holder: W,
    /// The slot.
    pub slot: W,
    /// The object that is being written.
    pub value: W,
}

/// A copy of one or more adjacent references into an object.
#[derive(Clone, Copy, Debug)]
pub struct Bulk<W> {
    /// The address of the object that is written.
    pub holder: W,
    /// The address of the first slot that is read.
    pub from: W,
    /// The address of the first slot that is written.
    pub to: W,
    /// The length in bytes: four for each slot.
    pub bytes: W,
}

/// Kinds of write that a compiler can recognise, and that a barrier may have no use for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Needless {
    /// The value is null.
    pub null_value: bool,
    /// The holder is an instance, and there has been no chance of a pause since the thread allocated it. Either it
    /// came from the thread's buffer, or the barrier has since been [shown](crate::Mutator::make_fresh) all its slots.
    pub fresh_holder: bool,
    /// Such a holder needs no [`Barrier::before_write`] either.
    pub before_fresh: bool,
}

impl Needless {
    /// The barrier sees every write.
    pub const NONE: Needless = Needless { null_value: false, fresh_holder: false, before_fresh: false };

    /// These, and writes of null.
    #[must_use]
    pub const fn and_null_value(self) -> Needless {
        Needless { null_value: true, ..self }
    }

    /// These, and writes into a fresh instance.
    #[must_use]
    pub const fn and_fresh_holder(self) -> Needless {
        Needless { fresh_holder: true, ..self }
    }

    /// These, and what comes before a write into a fresh instance.
    #[must_use]
    pub const fn and_before_fresh(self) -> Needless {
        Needless { before_fresh: true, ..self }
    }
}

/// A collector's fast paths. Each does nothing unless overridden, and one that does nothing is never called.
/// None may collect or wait for a pause.
#[allow(unused_variables)]
pub trait Barrier: Send + Sync + 'static {
    /// The writes after which compiled code may leave out [`Barrier::after_write`], and those that need nothing before.
    const NEEDLESS: Needless = Needless::NONE;

    /// Before a store, a swap or an attempt to compare and swap.
    #[inline(always)]
    fn before_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {}

    /// After a store, a swap, or a compare and swap that succeeded.
    #[inline(always)]
    fn after_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {}

    /// Before a bulk copy. By default, [`Barrier::before_write`] for each slot.
    #[inline(always)]
    fn before_copy<E: Emitter>(&self, emit: &mut E, copy: Bulk<E::Word>) {
        each_write(emit, copy, copy.from, |emit, write| self.before_write(emit, write));
    }

    /// After a bulk copy. By default, [`Barrier::after_write`] for each slot.
    #[inline(always)]
    fn after_copy<E: Emitter>(&self, emit: &mut E, copy: Bulk<E::Word>) {
        each_write(emit, copy, copy.to, |emit, write| self.after_write(emit, write));
    }

    /// After every load of a reference, and before a swap or a compare and swap. Returns the reference that the program
    /// sees. If that is a copy, a strong read must [heal](crate::Slot::replace) the slot: a swap and a bulk copy use what
    /// is left there.
    #[inline(always)]
    fn after_read<E: Emitter>(&self, emit: &mut E, read: Read<E::Word>) -> E::Word {
        read.value
    }

    /// Before `bytes` of adjacent slots, from `first` on, are copied out of `holder`. By default,
    /// [`Barrier::after_read`] for each.
    #[inline(always)]
    fn before_bulk_read<E: Emitter>(&self, emit: &mut E, holder: E::Word, first: E::Word, bytes: E::Word) {
        let end = emit.apply(Operator::Add, first, bytes);
        emit.repeat(first, end, crate::object::SLOT_BYTES, |emit, slot| {
            let value = emit.load_reference(slot);
            self.after_read(emit, Read::of_field(holder, slot, value));
        });
    }

    /// After an object of `size` bytes is allocated and given its header.
    #[inline(always)]
    fn after_allocate<E: Emitter>(&self, emit: &mut E, object: E::Word, size: E::Word) {}

    /// What [`Emitter::log`] calls: the usual slow path, in ordinary Rust.
    fn log(&self, thread: &ThreadState, object: ObjectRef) {
        unreachable!("a barrier that calls its slow path must define it")
    }

    /// What [`Emitter::slow_path`] calls, with arguments whose meaning is the barrier's own. Override it in place of
    /// [`Barrier::log`] for a slow path that takes more than an object, or has a result.
    fn slow_path(&self, thread: &ThreadState, arguments: [usize; 2]) -> usize {
        if let Some(object) = thread.object_at(arguments[0]) {
            self.log(thread, object);
        }
        0
    }

    /// What [`Emitter::slow_read`] calls. It reads the slot again, and returns what the program sees.
    fn slow_read(&self, thread: &ThreadState, read: SlowRead) -> Option<ObjectRef> {
        unreachable!("a barrier that calls its slow path must define it")
    }

    /// For the verifier: whether the object is in memory that is being evacuated beside the program. The heap may then
    /// refer to it, but no thread may, unless it has been left in place.
    fn is_condemned(&self, object: ObjectRef) -> bool {
        false
    }

    /// Brings a thread's state up to date, and hands over what it has logged. This is called at each
    /// [handshake](crate::collector::Slice::begin_handshake), and as a pause begins if the thread has run since the last.
    fn synchronize(&self, thread: &ThreadState) {}

    /// Sets up a new thread's state.
    fn attach(&self, thread: &ThreadState) {}

    /// Takes back whatever an exiting thread's state holds.
    fn detach(&self, thread: &ThreadState) {}
}

/// Shows a bulk copy as single writes, whose values are read from the slots at `values`.
#[inline(always)]
fn each_write<E: Emitter>(
    emit: &mut E,
    copy: Bulk<E::Word>,
    values: E::Word,
    mut write: impl FnMut(&mut E, Access<E::Word>),
) {
    let zero = emit.constant(0);
    emit.repeat(zero, copy.bytes, crate::object::SLOT_BYTES, |emit, offset| {
        let slot = emit.apply(Operator::Add, copy.to, offset);
        let source = emit.apply(Operator::Add, values, offset);
        let value = emit.load_reference(source);
        write(emit, Access { holder: copy.holder, slot, value });
    });
}

/// The barrier of a collector that needs none.
#[derive(Debug)]
pub struct NoBarrier;

impl Barrier for NoBarrier {}

/// A place where a barrier runs, with the inputs that its [`Program`] takes, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hook {
    /// Holder, slot, value.
    BeforeWrite,
    /// Holder, slot, value.
    AfterWrite,
    /// Holder, from, to, bytes.
    BeforeCopy,
    /// Holder, from, to, bytes.
    AfterCopy,
    /// Holder, slot, value. The result replaces the value.
    AfterRead(ReadStrength, Place),
    /// Holder, first slot, bytes.
    BeforeBulkRead,
    /// Object, size.
    AfterAllocate,
}

impl Hook {
    /// The read of an ordinary field or element.
    pub const FIELD_READ: Hook = Hook::AfterRead(ReadStrength::Strong, Place::Heap);

    const ALL: [Hook; 12] = [
        Hook::BeforeWrite,
        Hook::AfterWrite,
        Hook::BeforeCopy,
        Hook::AfterCopy,
        Hook::BeforeBulkRead,
        Hook::AfterAllocate,
        Hook::AfterRead(ReadStrength::Strong, Place::Heap),
        Hook::AfterRead(ReadStrength::Strong, Place::Root),
        Hook::AfterRead(ReadStrength::Weak, Place::Heap),
        Hook::AfterRead(ReadStrength::Weak, Place::Root),
        Hook::AfterRead(ReadStrength::Peek, Place::Heap),
        Hook::AfterRead(ReadStrength::Peek, Place::Root),
    ];

    /// Its position in [`Hook::ALL`].
    #[inline(always)]
    const fn index(self) -> usize {
        match self {
            Hook::BeforeWrite => 0,
            Hook::AfterWrite => 1,
            Hook::BeforeCopy => 2,
            Hook::AfterCopy => 3,
            Hook::BeforeBulkRead => 4,
            Hook::AfterAllocate => 5,
            Hook::AfterRead(strength, place) => 6 + 2 * strength as usize + place as usize,
        }
    }

    /// The one text that both emitters run. A hook with no result of its own returns its third input.
    #[inline(always)]
    fn emit<E: Emitter>(self, barrier: &impl Barrier, emit: &mut E, [a, b, c, d]: [E::Word; 4]) -> E::Word {
        let access = Access { holder: a, slot: b, value: c };
        let copy = Bulk { holder: a, from: b, to: c, bytes: d };
        match self {
            Hook::BeforeWrite => barrier.before_write(emit, access),
            Hook::AfterWrite => barrier.after_write(emit, access),
            Hook::BeforeCopy => barrier.before_copy(emit, copy),
            Hook::AfterCopy => barrier.after_copy(emit, copy),
            Hook::AfterRead(strength, place) => {
                return barrier.after_read(emit, Read { strength, place, holder: a, slot: b, value: c });
            }
            Hook::BeforeBulkRead => barrier.before_bulk_read(emit, a, b, c),
            Hook::AfterAllocate => barrier.after_allocate(emit, a, b),
        }
        c
    }
}

/// Both instantiations of one [`Barrier`], with its type erased.
pub struct Barriers {
    programs: [Option<Program>; Hook::ALL.len()],
    needless: Needless,
    pub(crate) hooks: Hooks,
}

impl Barriers {
    /// Records `barrier`, and compiles it for execution. Its constants must not change from here on.
    pub fn new<B: Barrier>(barrier: Arc<B>) -> Barriers {
        let programs = Hook::ALL.map(|hook| Program::record(&*barrier, hook));
        let hooks = Hooks::new(barrier, |hook| programs[hook.index()].is_some());
        Barriers { programs, needless: B::NEEDLESS, hooks }
    }

    /// See [`Barrier::NEEDLESS`].
    pub fn needless(&self) -> Needless {
        self.needless
    }

    /// What compiled code must do at `hook`, if anything.
    pub fn program(&self, hook: Hook) -> Option<&Program> {
        self.programs[hook.index()].as_ref()
    }
}

#[cfg(test)]
mod tests;
