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
use crate::settings::settings;
pub use buffers::direct_buffer;
pub use invocation::{JavaVm, java_vm};
pub(crate) use invocation::{attach_daemon, detach_current};
pub use references::call_out;
pub(crate) use table::functions;

/// JNI's versions: 1.1, 1.2, 1.4, 1.6, 1.8, 9, 10, 19, 20, 21 and 24.
const VERSIONS: [i32; 11] =
    [0x1_0001, 0x1_0002, 0x1_0004, 0x1_0006, 0x1_0008, 0x9_0000, 0xa_0000, 0x13_0000, 0x14_0000, 0x15_0000, 0x18_0000];

/// Those that are no newer than the library, oldest first.
fn versions() -> impl Iterator<Item = i32> {
    VERSIONS.into_iter().filter(|version| version >> 16 <= settings().release.feature.into())
}

pub(crate) fn supports_version(version: i32) -> bool {
    versions().any(|known| known == version)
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
