//! The C types of JVMTI's parameters and results.
//!
//! # Invariants
//! - TI1. Only an agent's call makes a [`Reference`], a [`Text`] or a [`MethodId`], and it passes what the specification
//!   requires. So their methods are safe.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::num::NonZeroU32;
use std::ptr;

use midden_jdk::{FromForeign, Jobject};
use midden_runtime::known::{CLASS, THREAD};
use midden_runtime::{Class, Handle, Method, Thread};

/// A `jvmtiError`: Rust guarantees that `Ok` is 0.
pub(super) type Status = Result<(), Error>;

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(super) struct Error(NonZeroU32);

macro_rules! errors {
    ($($name:ident = $number:literal),*) => {
        impl Error {
            $(pub const $name: Self = Self(NonZeroU32::new($number).unwrap());)*

            /// The name of one that Midden can return.
            pub fn name(number: u32) -> Option<&'static str> {
                match number {
                    0 => Some("JVMTI_ERROR_NONE"),
                    $($number => Some(concat!("JVMTI_ERROR_", stringify!($name))),)*
                    _ => None,
                }
            }
        }
    };
}

errors! {
    INVALID_THREAD = 10, THREAD_NOT_ALIVE = 15, INVALID_OBJECT = 20, INVALID_CLASS = 21, CLASS_NOT_PREPARED = 22,
    INVALID_METHODID = 23, INVALID_MONITOR = 50, NOT_MONITOR_OWNER = 51, NOT_AVAILABLE = 98, MUST_POSSESS_CAPABILITY = 99,
    NULL_POINTER = 100, ABSENT_INFORMATION = 101, INVALID_EVENT_TYPE = 102, ILLEGAL_ARGUMENT = 103, NATIVE_METHOD = 104,
    CLASS_LOADER_UNSUPPORTED = 106, OUT_OF_MEMORY = 110, ACCESS_DENIED = 111, WRONG_PHASE = 112, UNATTACHED_THREAD = 115
}

/// Where a result goes.
#[repr(transparent)]
pub(super) struct Out<'a, T>(Option<&'a mut MaybeUninit<T>>);

impl<T> Out<'_, T> {
    pub fn put(self, value: T) -> Status {
        self.0.ok_or(Error::NULL_POINTER)?.write(value);
        Ok(())
    }

    /// For a result that the agent may decline.
    pub fn offer(self, value: impl FnOnce() -> T) {
        if let Some(place) = self.0 {
            place.write(value());
        }
    }
}

impl<T> Out<'_, *mut T> {
    /// Gives the agent an array to `Deallocate`, and its length.
    pub fn put_all(self, count: Out<'_, i32>, values: Vec<T>) -> Status {
        count.put(values.len() as i32)?;
        self.put(give(values))
    }
}

/// Copies the values to memory that `Deallocate` frees.
pub(super) fn give<T>(values: Vec<T>) -> *mut T {
    // SAFETY: the block has room for the values and is aligned for any C type, and each is written once.
    unsafe {
        let block = libc::malloc(size_of_val(&values[..]).max(1)).cast::<T>();
        assert!(!block.is_null(), "there is no memory for an agent's result");
        for (index, value) in values.into_iter().enumerate() {
            block.add(index).write(value);
        }
        block
    }
}

/// The same for a string, in modified UTF-8.
pub(super) fn give_text(text: impl Into<Vec<u8>>) -> *mut c_char {
    give(CString::new(text).unwrap_or_default().into_bytes_with_nul()).cast()
}

/// A local reference in the agent's scope.
pub(super) fn local(handle: impl Into<Option<Handle>>) -> Jobject {
    handle.into().map_or(ptr::null_mut(), Handle::as_ptr)
}

/// A `jobject` of any strength.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Reference(Jobject);

impl Reference {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn object(self, thread: &mut Thread) -> Result<Handle, Error> {
        // SAFETY: TI1.
        unsafe { Option::<Handle>::from_foreign(thread, self.0) }.unwrap_or_default().ok_or(Error::INVALID_OBJECT)
    }

    pub fn class(self, thread: &mut Thread) -> Result<&'static Class, Error> {
        let mirror = self.object(thread).ok().filter(|it| it.class(thread) == CLASS.get());
        Ok(Class::from_mirror(thread, mirror.ok_or(Error::INVALID_CLASS)?))
    }

    /// Null stands for the current thread.
    pub fn thread(self, thread: &mut Thread) -> Result<Handle, Error> {
        let found = if self.is_null() { thread.current_thread() } else { self.object(thread).ok() };
        found.filter(|it| it.class(thread).is_subclass_of(THREAD.get())).ok_or(Error::INVALID_THREAD)
    }
}

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Text(*const c_char);

impl Text {
    pub fn read(self) -> Result<String, Error> {
        if self.0.is_null() {
            return Err(Error::NULL_POINTER);
        }
        // SAFETY: TI1.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}

/// A `jmethodID`, whose class may have been unloaded.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct MethodId(pub *const Method);
