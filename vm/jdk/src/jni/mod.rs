//! The Java Native Interface: the functions behind a `JNIEnv*` and a `JavaVM*`. They have the specification's names.
//!
//! A local reference is a [`Handle`](midden_runtime::Handle), a global one is the address of a slot that the heap owns,
//! and the id of a method or field is its address.

mod arrays;
mod buffers;
mod calls;
mod classes;
mod exceptions;
mod fields;
mod invocation;
mod objects;
mod references;
mod strings;
mod table;

use midden_runtime::Thread;

use crate::entry::IntoForeign;
pub(crate) use references::with_own_local_frames;
pub(crate) use table::functions;

/// `JNI_VERSION_10`, the last that JDK 17 knows.
const VERSION: i32 = 0x000a_0000;

/// Whether this is one of JNI's versions: 1.1, 1.2, 1.4, 1.6, 1.8, 9 or 10.
pub(crate) fn supports_version(version: i32) -> bool {
    matches!(version, 0x0001_0001 | 0x0001_0002 | 0x0001_0004 | 0x0001_0006 | 0x0001_0008 | 0x0009_0000 | VERSION)
}

/// A `jint` that tells how a function went.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(crate) struct Status(i32);

impl Status {
    pub const OK: Self = Self(0);
    const ERROR: Self = Self(-1);
    const DETACHED: Self = Self(-2);
    const BAD_VERSION: Self = Self(-3);
    const NO_MEMORY: Self = Self(-4);
    const EXISTS: Self = Self(-5);
}

/// What an entry that throws returns.
impl Default for Status {
    fn default() -> Self {
        Self::ERROR
    }
}

impl IntoForeign for Status {
    type Raw = Self;

    fn into_foreign(self, _: &Thread, close_scope: impl FnOnce()) -> Self {
        close_scope();
        self
    }
}
