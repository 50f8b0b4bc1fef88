//! Making the objects and taking the locks that compiled code did without, when it leaves by a side exit.

use midden_classfile::BasicType;

use super::{CompiledFrame, Exit, Recipe, Source};
use crate::thread::Frame;
use crate::{Handle, JavaValue, Result, Thread};

/// A value that stays good while objects are made.
#[derive(Clone, Copy)]
enum Held {
    /// A primitive, or null.
    Bits(u64),
    Object(Handle),
    Remade(u16),
}

impl Held {
    /// # Safety
    /// Nothing has collected since the exit, and the value has this type.
    unsafe fn read(thread: &Thread, frame: CompiledFrame, source: Source, ty: BasicType) -> Self {
        if let Source::Remade(index) = source {
            return Self::Remade(index);
        }
        let bits = frame.read(thread, source);
        // SAFETY: the caller's promise.
        let object = (ty == BasicType::Reference).then(|| unsafe { thread.object_from_bits(bits) }).flatten();
        object.map_or(Self::Bits(bits), |object| Self::Object(object.handle()))
    }

    fn object(self, remade: &[Handle]) -> Option<Handle> {
        match self {
            Self::Bits(_) => None,
            Self::Object(object) => Some(object),
            Self::Remade(index) => remade.get(usize::from(index)).copied(),
        }
    }
}

/// Fills the registers that were left null for such objects. If there is no room for them, an OutOfMemoryError takes the
/// place of any pending exception, and passes by each frame from the outermost that lacks one.
///
/// # Safety
/// `frames`, outermost first, have just been made for `exit`, which is that of `frame`. Each has its `pc`, and nothing
/// has collected since the exit.
pub(super) unsafe fn remake(thread: &mut Thread, frame: CompiledFrame, exit: &Exit, frames: &[*mut Frame]) {
    // SAFETY: the caller's promise; a recipe has the type of each field.
    let read = |source: Source, ty: BasicType| unsafe { Held::read(thread, frame, source, ty) };
    let values = exit.objects.iter().map(|it| it.fields.iter().map(|&(_, ty, source)| read(source, ty)).collect());
    let values: Vec<Vec<Held>> = values.collect();
    let locks: Vec<Held> = exit.locks.iter().map(|&source| read(source, BasicType::Reference)).collect();

    let pending = thread.check_exception().map_err(|thrown| thread.catch(thrown)).err();
    let outcome = make_objects(thread, &exit.objects, values).map_err(|thrown| thread.catch(thrown));
    let remade = outcome.as_deref().unwrap_or_default();
    locks.into_iter().filter_map(|lock| lock.object(remade)).for_each(|object| thread.enter_monitor(object));

    let mut is_lost = false;
    for (&record, live) in frames.iter().zip(&exit.frames) {
        for &(register, source) in live {
            let Source::Remade(index) = source else { continue };
            is_lost |= outcome.is_err();
            // SAFETY: the frame has that register, and expects this object there.
            unsafe { *(*record).registers.add(register.into()) = Held::Remade(index).object(remade).to_bits(thread) };
        }
        if is_lost {
            // SAFETY: the caller's promise.
            unsafe { abandon(thread, record) };
        }
    }
    if let Some(exception) = outcome.err().or(pending) {
        thread.exception_slot().store(Some(exception.get(thread).raw()));
    }
}

/// `values` has those of each recipe's fields.
fn make_objects(thread: &mut Thread, recipes: &[Recipe], values: Vec<Vec<Held>>) -> Result<Vec<Handle>> {
    let allocated = recipes.iter().map(|recipe| match recipe.class.is_array() {
        true => thread.allocate_array_of_class(recipe.class, recipe.length as i32),
        false => thread.allocate(recipe.class),
    });
    let remade: Vec<Handle> = allocated.collect::<Result<_>>()?;
    for ((recipe, values), object) in recipes.iter().zip(values).zip(&remade) {
        for (&(offset, ty, _), value) in recipe.fields.iter().zip(values) {
            let bits = if let Held::Bits(bits) = value { bits } else { value.object(&remade).to_bits(thread) };
            // SAFETY: the object is of the recipe's class and length, so it has a place of this type there; the value is
            // what the code stored in it, and nothing has collected since `bits` was read.
            unsafe { object.get(thread).store(ty, offset as usize, bits) };
        }
    }
    Ok(remade)
}

/// Frees a frame's locks, and has the next exception pass it by.
///
/// # Safety
/// The frame is the thread's, is interpreted, and has its `pc` saved.
unsafe fn abandon(thread: &mut Thread, record: *mut Frame) {
    // SAFETY: the caller's promise; and a lock's register holds a reference.
    unsafe {
        let Frame { method, pc, registers } = *record;
        for register in method.code().into_iter().flat_map(|it| it.lock_registers(method, it.index_of(pc) as u32)) {
            if let Some(object) = thread.object_from_bits(*registers.add(register)).map(|it| it.handle()) {
                // Only code that javac did not write can fail here, and the OutOfMemoryError comes first.
                _ = thread.exit_monitor(object).map_err(|thrown| thread.catch(thrown));
            }
        }
        (*record).pc = std::ptr::null();
    }
}
