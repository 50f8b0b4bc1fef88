//! Library methods that compiled code runs as Rust, which has vector instructions and well-kept crates.
//!
//! A routine gives the same result as its method. Wherever the method would throw, the routine *declines* before it has
//! written anything, and the method runs. It is a leaf: it cannot collect, so the arrays stay where they are.
//!
//! Another thread may race on an array. A routine's safety rests only on lengths, which never change, so such a program
//! gets some answer, as it would from the method.

mod arrays;
mod checksums;
mod integers;
mod text;

use std::marker::PhantomData;

use midden_gc::{ARRAY_BASE, LENGTH_OFFSET};
use midden_runtime::Method;

/// The result of a routine that leaves the call to its method. Any other is the method's result, or for a method that
/// returns an array, says that this is the one it wrote.
pub const DECLINED: i64 = i64::MIN;

#[derive(Clone, Copy)]
pub struct Routine {
    /// A C function of the method's arguments. A receiver's place is taken by its field `state`.
    pub function: usize,
    /// Which of those it writes, if any. The caller sees that no other is the same array.
    pub writes: Option<usize>,
}

impl Routine {
    pub fn of(method: &Method) -> Option<Self> {
        let key = (method.holder.name.0, method.name.0, method.descriptor.text().0);
        [arrays::find, checksums::find, integers::find, text::find].into_iter().find_map(|find| find(key))
    }
}

/// A class, a name and a descriptor.
type Key<'a> = (&'a [u8], &'a [u8], &'a [u8]);

fn reads(function: *const ()) -> Option<Routine> {
    Some(Routine { function: function as usize, writes: None })
}

fn writes(function: *const (), argument: usize) -> Option<Routine> {
    Some(Routine { function: function as usize, writes: Some(argument) })
}

/// Defines C functions whose bodies give `None` to decline.
macro_rules! routines {
    ($($(#[$about:meta])* fn $name:ident($($argument:ident: $ty:ty),*) $body:block)*) => {$(
        $(#[$about])*
        extern "C" fn $name($($argument: $ty),*) -> i64 {
            #[inline(always)]
            fn attempt($($argument: $ty),*) -> Option<i32> $body
            attempt($($argument),*).map_or(super::DECLINED, i64::from)
        }
    )*};
}
use routines;

/// An argument that is null or an array of primitives, seen as elements of `T`, for which any bits are a value.
/// Only compiled code makes one, and it lasts for one call.
#[repr(transparent)]
struct Array<T, const ELEMENT_BYTES: usize>(usize, PhantomData<T>);

type Bytes = Array<u8, 1>;
type Chars = Array<u16, 2>;
/// The `byte[]` of a string that is not Latin-1.
type Utf16 = Array<u16, 1>;
type Ints = Array<u32, 4>;
type Longs = Array<u64, 8>;

impl<T, const ELEMENT_BYTES: usize> Array<T, ELEMENT_BYTES> {
    #[inline(always)]
    fn elements(&self) -> Option<*mut [T]> {
        if self.0 == 0 {
            return None;
        }
        // SAFETY: it is the address of an array.
        let length = unsafe { *((self.0 + LENGTH_OFFSET) as *const u32) } as usize;
        Some(std::ptr::slice_from_raw_parts_mut(
            (self.0 + ARRAY_BASE) as *mut T,
            length * ELEMENT_BYTES / size_of::<T>(),
        ))
    }

    #[inline(always)]
    fn all(&self) -> Option<&[T]> {
        // SAFETY: the elements are aligned to a word, stay put during the call, and no other argument writes them.
        self.elements().map(|elements| unsafe { &*elements })
    }

    #[inline(always)]
    fn part(&self, start: i32, count: i32) -> Option<&[T]> {
        self.all()?.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(count).ok()?)
    }

    /// Only for the argument that the routine [`writes`].
    #[inline(always)]
    fn part_mut<'a>(self, start: i32, count: i32) -> Option<&'a mut [T]> {
        // SAFETY: as in `all`, and no other argument is this array.
        let all = unsafe { &mut *self.elements()? };
        all.get_mut(usize::try_from(start).ok()?..)?.get_mut(..usize::try_from(count).ok()?)
    }
}
