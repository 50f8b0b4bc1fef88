//! Functions that compiled code calls directly, by the C convention. None can collect, throw or look at the stack.
//!
//! An object is passed as its address.

use midden_gc::{ARRAY_BASE, ObjectRef};

use crate::{Class, ThreadState};

/// # Safety
/// It is the address of an object.
unsafe fn object_at(address: usize) -> ObjectRef {
    // SAFETY: the caller's promise, and no object is at address 0.
    unsafe { ObjectRef::from_bits((address >> 3) as u32).unwrap_unchecked() }
}

/// 1 if `class` is a subtype of `other`, or else 0.
pub extern "C" fn is_subtype(class: &Class, other: &Class) -> u32 {
    class.learn_supertype(other).into()
}

/// Copies elements between arrays of references, through the barrier.
///
/// # Safety
/// The thread is the caller's, the ranges lie in the arrays, and the target can hold whatever the source does.
pub unsafe extern "C" fn copy_references(
    thread: &ThreadState,
    from: usize,
    from_index: u32,
    to: usize,
    to_index: u32,
    count: u32,
) {
    let offset = |index: u32| ARRAY_BASE + index as usize * size_of::<u32>();
    // SAFETY: the caller's promise.
    unsafe {
        let (from, to) = (object_at(from), object_at(to));
        thread.mutator.copy_references(from.slot(offset(from_index)), to, to.slot(offset(to_index)), count as usize);
    }
}

/// Makes `to` a clone of `from`, through the barrier.
///
/// # Safety
/// The thread is the caller's, and `to` is a new object of the class and length of `from`.
pub unsafe extern "C" fn copy_body(thread: &ThreadState, from: usize, to: usize) {
    // SAFETY: the caller's promise.
    unsafe { thread.mutator.copy_body(object_at(from), object_at(to)) }
}
