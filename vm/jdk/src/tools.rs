//! The points at which the VM calls on the code that serves tools, which is in a crate above this one.

use std::ffi::{CStr, c_void};
use std::path::Path;

use midden_gc::HeapConfig;
use midden_runtime::{Builtin, Method, Options, Result, Thread};

/// Attaching, diagnostic commands, counters, heap dumps, agents and recordings.
pub trait Tools: Send + Sync {
    /// The VM is about to be made, so this is the time to subscribe to its events.
    fn before_start(&self, heap: &mut HeapConfig, options: &mut Options);

    /// The VM has no class yet, and the caller is outside the heap. An error stops the VM from starting.
    fn before_boot(&self) -> std::result::Result<(), String>;

    /// The class library can run any Java code, and `main` is next. An error stops the VM from starting.
    fn after_boot(&self, thread: &mut Thread) -> std::result::Result<(), String>;

    /// The program is over, and its shutdown hooks have run.
    fn before_exit(&self, thread: &mut Thread);

    /// What `GetEnv` gives for a version that is not JNI's.
    fn environment(&self, version: i32) -> Option<*const c_void>;

    /// A file that is patched into a module of the boot loader's; or for no module, one that is appended to its path.
    /// It comes with the name of its jar or folder.
    fn boot_file(&self, module: Option<&str>, file: &[u8]) -> Option<(Vec<u8>, &'static str)>;

    /// The Rust code that stands in for `method` of a boot class, if the tools supply it.
    fn builtin(&self, method: &'static Method) -> Option<Builtin>;

    /// A tool wants to attach, or a user wants a thread dump. The caller is the Signal Dispatcher.
    fn on_sigquit(&self, thread: &mut Thread);

    /// `HotSpotDiagnosticMXBean.dumpHeap`
    fn dump_heap(&self, thread: &mut Thread, path: &Path, only_live: bool) -> Result<()>;

    /// `HeapDumpOnOutOfMemoryError`, to a file or a folder. `message` is the error's.
    fn dump_heap_on_out_of_memory(&self, thread: &mut Thread, place: &Path, message: &str);

    /// The commands that the DiagnosticCommand MBean offers. They never change.
    fn bean_commands(&self) -> Vec<BeanCommand>;

    /// Runs a command line for that MBean, and returns its output.
    fn run_bean_command(&self, thread: &mut Thread, line: &str) -> Result<String>;
}

/// A diagnostic command, as its MBean describes it.
pub struct BeanCommand {
    /// As in `GC.run`.
    pub name: &'static CStr,
    /// What it does.
    pub help: &'static CStr,
    /// What it costs the program.
    pub impact: &'static CStr,
    /// What the caller needs under a SecurityManager.
    pub permission: Permission,
    /// Its options and arguments.
    pub parameters: Vec<BeanParameter>,
}

/// A `java.security.Permission`.
#[derive(Clone, Copy)]
pub struct Permission {
    /// The dotted name of its class.
    pub class: &'static CStr,
    /// The first argument of its constructor.
    pub name: &'static CStr,
    /// The second, if there is one.
    pub action: Option<&'static CStr>,
}

/// An option or argument of a [`BeanCommand`].
pub struct BeanParameter {
    /// As in `-all`.
    pub name: &'static CStr,
    /// What it means.
    pub help: &'static CStr,
    /// As in `BOOLEAN`.
    pub type_name: &'static CStr,
    /// Its value if it is left out.
    pub default: Option<&'static CStr>,
    /// Whether it must be given.
    pub is_mandatory: bool,
    /// Whether it is given by name, and not by position.
    pub is_option: bool,
}
