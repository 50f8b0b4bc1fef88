//! Making the objects and taking the locks that compiled code did without, when it leaves by a side exit.

use midden_classfile::BasicType;

use super::{CompiledFrame, Exit, Source};
use crate::thread::Frame;
use crate::{Handle, JavaValue, Result, Thread};

/// A value that stays good while objects are made.
#[derive(Clone, Copy)]
enum Held {
    Bits(u64),
    Object(Handle),
    Remade(u16),
}

impl Held {
    /// # Safety
    /// Nothing has collected since the exit, and the value has this type.
    unsafe fn read(thread: &Thread, frame: CompiledFrame, source: Source, ty: BasicType) -> Self {
        let bits = frame.read(thread, source);
        match source {
            Source::Remade(index) => Self::Remade(index),
            // SAFETY: the caller's promise.
            _ if ty == BasicType::Reference
                && let Some(object) = unsafe { thread.object_from_bits(bits) } =>
            {
                Self::Object(object.handle())
            }
            _ => Self::Bits(bits),
        }
    }

    fn object(self, remade: &[Handle]) -> Option<Handle> {
        match self {
            Self::Bits(_) => None,
            Self::Object(object) => Some(object),
            Self::Remade(index) => remade.get(usize::from(index)).copied(),
        }
    }
}

/// Fills the registers that were left null for such objects. If there is no room for them, an OutOfMemoryError is
/// pending, and the frames that lack one have been ended.
///
/// # Safety
/// `frames`, outermost first, have just been made for `exit`, which is that of `frame`, and nothing has collected since.
pub(super) unsafe fn remake(thread: &mut Thread, frame: CompiledFrame, exit: &Exit, frames: &[*mut Frame]) {
    // SAFETY: the caller's promise; a recipe has the type of each field.
    let read = |source: Source, ty: BasicType| unsafe { Held::read(thread, frame, source, ty) };
    let fields = exit.objects.iter().map(|it| it.fields.iter().map(|&(_, ty, source)| read(source, ty)).collect());
    let fields: Vec<Vec<Held>> = fields.collect();
    let locks: Vec<Held> = exit.locks.iter().map(|&source| read(source, BasicType::Reference)).collect();

    let allocated = exit.objects.iter().map(|recipe| match recipe.class.is_array() {
        true => thread.allocate_array_of_class(recipe.class, recipe.length as i32),
        false => thread.allocate(recipe.class),
    });
    let remade = allocated.collect::<Result<Vec<Handle>>>().unwrap_or_default();
    for ((recipe, values), object) in exit.objects.iter().zip(fields).zip(&remade) {
        for (&(offset, ty, _), value) in recipe.fields.iter().zip(values) {
            let bits = if let Held::Bits(bits) = value { bits } else { value.object(&remade).to_bits(thread) };
            // SAFETY: the compiled code would have stored the same.
            unsafe { object.get(thread).store(ty, offset as usize, bits) };
        }
    }
    locks.into_iter().filter_map(|lock| lock.object(&remade)).for_each(|object| thread.enter_monitor(object));

    let mut is_lost = false;
    for (&record, live) in frames.iter().zip(&exit.frames) {
        for &(register, source) in live {
            let Source::Remade(index) = source else { continue };
            let object = Held::Remade(index).object(&remade);
            is_lost |= object.is_none();
            // SAFETY: the frame has that register, and expects this object there.
            unsafe { *(*record).registers.add(register.into()) = object.to_bits(thread) };
        }
        if is_lost {
            // SAFETY: the caller's promise.
            unsafe { abandon(thread, record) };
        }
    }
}

/// Frees a frame's locks, and has the pending exception pass it by.
///
/// # Safety
/// The frame is the thread's, is interpreted, and has its `pc` saved.
unsafe fn abandon(thread: &mut Thread, record: *mut Frame) {
    // SAFETY: the caller's promise; and a lock's register holds a reference.
    unsafe {
        let Frame { method, pc, registers } = *record;
        for register in method.code().into_iter().flat_map(|it| it.lock_registers(method, it.index_of(pc) as u32)) {
            if let Some(object) = thread.object_from_bits(*registers.add(register)).map(|it| it.handle()) {
                thread.with_exception_aside(|thread| _ = thread.exit_monitor(object));
            }
        }
        (*record).pc = std::ptr::null();
    }
}
