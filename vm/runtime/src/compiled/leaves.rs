//! Functions that compiled code calls directly, by the C convention. None can collect, throw or look at the stack.
//!
//! An object is passed as its address, and null as 0.

use midden_gc::{ARRAY_BASE, LENGTH_OFFSET};

use crate::{Class, Object, Thread, ThreadState};

/// Runs `body` on the objects at these addresses.
///
/// # Safety
/// The thread is the caller's and is running, and each address is 0 or an object's.
#[inline(always)]
unsafe fn with_objects<T>(
    state: &'static ThreadState,
    addresses: [usize; 2],
    body: impl for<'t> FnOnce([Option<Object<'t>>; 2]) -> T,
) -> T {
    // SAFETY: the caller's promise. Whoever entered compiled code gave up its `&mut Thread`.
    unsafe {
        let thread = Thread::new(state);
        body(addresses.map(|address| thread.object_from_bits((address >> 3) as u64)))
    }
}

/// 1 if `class` is a subtype of `other`, or else 0.
pub extern "C" fn is_subtype(class: &Class, other: &Class) -> u32 {
    class.learn_supertype(other).into()
}

/// `System.arraycopy`, but it gives 0 where that would throw, and otherwise 1.
///
/// # Safety
/// The thread is the caller's, and `from` and `to` are references.
pub unsafe extern "C" fn copy_array(
    thread: &'static ThreadState,
    from: usize,
    from_index: i32,
    to: usize,
    to_index: i32,
    count: i32,
) -> u32 {
    // SAFETY: the caller's promise.
    unsafe {
        with_objects(thread, [from, to], |[from, to]| {
            let copy = |(from, to)| crate::object::copy_array(from, from_index, to, to_index, count).is_ok();
            from.zip(to).is_some_and(copy).into()
        })
    }
}

/// Copies between two arrays of values, which may be one. Offsets count bytes from the first element.
///
/// # Safety
/// Both arrays have `count` bytes from their offsets.
pub unsafe extern "C" fn copy_values(from: usize, from_offset: usize, to: usize, to_offset: usize, count: usize) {
    let [from, to] = [from + ARRAY_BASE + from_offset, to + ARRAY_BASE + to_offset];
    // SAFETY: the caller's promise.
    unsafe { std::ptr::copy(from as *const u8, to as *mut u8, count) }
}

/// Makes `to` a clone of `from`, through the barrier.
///
/// # Safety
/// The thread is the caller's, and `to` is a new object of the class and length of `from`.
pub unsafe extern "C" fn copy_body(thread: &'static ThreadState, from: usize, to: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        with_objects(thread, [from, to], |[from, to]| {
            if let (Some(from), Some(to)) = (from, to) {
                thread.mutator.copy_body(from.raw(), to.raw());
            }
        });
    }
}

/// `Reference.refersTo`, as 1 or 0.
///
/// # Safety
/// The thread is the caller's, and the others are references, of which the first is to a `Reference`.
pub unsafe extern "C" fn refers_to(thread: &'static ThreadState, reference: usize, object: usize) -> u32 {
    // SAFETY: the caller's promise.
    unsafe {
        with_objects(thread, [reference, object], |[it, object]| it.is_some_and(|it| it.refers_to(object)).into())
    }
}

/// The first element and the length. It is no slice, because Java may be writing to it: a program that races on the
/// bytes gets some answer, as it would from a loop.
///
/// # Safety
/// It is the address of a byte array.
#[inline(always)]
unsafe fn bytes(array: usize) -> (*const u8, usize) {
    // SAFETY: the caller's promise.
    ((array + ARRAY_BASE) as *const u8, unsafe { *((array + LENGTH_OFFSET) as *const u32) } as usize)
}

/// 1 if two arrays have the same bytes, or else 0.
///
/// # Safety
/// Both are byte arrays.
pub unsafe extern "C" fn equal_bytes(left: usize, right: usize) -> i32 {
    // SAFETY: the caller's promise, and both have `length` bytes.
    unsafe {
        let ((left, length), (right, other_length)) = (bytes(left), bytes(right));
        (length == other_length && libc::memcmp(left.cast(), right.cast(), length) == 0).into()
    }
}

/// `String.compareTo` for Latin-1: the difference of the first bytes that differ, or else of the lengths.
///
/// # Safety
/// Both are byte arrays.
pub unsafe extern "C" fn compare_bytes(left: usize, right: usize) -> i32 {
    const WORD: usize = size_of::<u64>();
    // SAFETY: the caller's promise, and only the first `shared` bytes of each are read.
    unsafe {
        let ((left, left_length), (right, right_length)) = (bytes(left), bytes(right));
        let shared = left_length.min(right_length);
        let word = |first: *const u8, index: usize| first.cast::<u64>().add(index).read_unaligned();
        let equal = WORD * (0..shared / WORD).take_while(|&index| word(left, index) == word(right, index)).count();
        let mut differences = (equal..shared).map(|index| i32::from(*left.add(index)) - i32::from(*right.add(index)));
        differences.find(|&difference| difference != 0).unwrap_or(left_length as i32 - right_length as i32)
    }
}
