//! What differs between the versions of the class library. Each is described in [`crate::releases`].
//!
//! A difference that the library itself shows, such as a field that has moved or a function that it imports, is not
//! listed here: the code that needs it asks the library.

use midden_runtime::{Builtin, Handle, Method, Result, Thread, Unmounting};

/// A version of the class library.
pub struct Release {
    /// Its number, such as 21.
    pub feature: u16,
    /// The module and class that build and run a source file.
    pub source_launcher: &'static str,
    /// The Rust code for a native method whose signature or meaning is this version's own.
    pub(crate) builtin: fn(&'static Method) -> Option<Builtin>,
    /// The address of a native method's symbol in the libraries of its class loader, or 0.
    pub(crate) find_native: fn(&mut Thread, &'static Method, symbol: Handle) -> Result<i64>,
    /// Does for a thread that the VM starts or attaches what `Thread.start` does to its group.
    pub(crate) join_group: fn(&mut Thread, group: Option<Handle>, java_thread: Handle) -> Result<()>,
    /// How its virtual threads unmount at a monitor, if they can.
    pub(crate) unmounting: Option<&'static dyn Unmounting>,
    /// Whether the pauses inside concurrent cycles may have a bean of their own, as G1's do.
    pub(crate) has_bean_within_cycles: bool,
    /// The `main` that `LauncherHelper` has just found.
    pub(crate) main_form: fn(&Thread) -> MainForm,
}

pub(crate) struct MainForm {
    pub is_static: bool,
    pub takes_arguments: bool,
}
