//! The `JVM_*` functions, through which the JDK's C libraries reach the VM, and the [builtins](builtin) beside them.
//!
//! Their names and parameters are those of HotSpot's `jvm.h`. Many are registered directly as native methods, and so
//! take a receiver or a class that they do not need. A few take no `JNIEnv`, and are plain C functions here.

mod archive;
mod arrays;
mod builtins;
mod callers;
mod classes;
mod constant_pool;
mod linked_only;
mod loading;
mod machine;
mod memory;
mod modules;
mod nesting;
pub(crate) mod objects;
pub(crate) mod reflect;
mod reflective_call;
pub(crate) mod stack_walk;
pub(crate) mod threads;
pub(crate) mod trace;
mod widening;

pub(crate) use builtins::builtin;
use midden_runtime::{Thread, Thrown, errors};

/// Throws UnsupportedOperationException for a function that Midden does not implement.
pub(crate) fn unsupported(thread: &mut Thread, function: &str, feature: &str) -> Thrown {
    thread.throw(errors::UNSUPPORTED_OPERATION, format_args!("{function}: Midden does not support {feature}"))
}
