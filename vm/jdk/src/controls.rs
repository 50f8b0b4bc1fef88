//! What tools ask of the launcher while the program runs, and the flags that this crate reads as they change.

use std::fmt;
use std::path::PathBuf;

use midden_gc::Flag;
use midden_gc::events::Snapshot;
use midden_gc::flags::Origin;

/// Read at each `NullPointerException.getMessage`.
pub static SHOW_CODE_DETAILS: Flag =
    Flag::boolean("ShowCodeDetailsInExceptionMessages", true, "Let a NullPointerException say what was null");
/// Read at each SIGQUIT.
pub static PRINT_CONCURRENT_LOCKS: Flag =
    Flag::boolean("PrintConcurrentLocks", false, "On SIGQUIT, also list each thread's java.util.concurrent locks");
/// Read at each SIGQUIT.
pub static PRINT_CLASS_HISTOGRAM: Flag =
    Flag::boolean("PrintClassHistogram", false, "On SIGQUIT, also collect the heap and count its objects by class");
/// Read at each OutOfMemoryError for the heap or metadata.
pub static EXIT_ON_OUT_OF_MEMORY_ERROR: Flag = Flag::boolean(
    "ExitOnOutOfMemoryError",
    false,
    "Exit with status 3 when the heap or Metaspace first runs out; on if the collector never collects",
);
/// The same.
pub static CRASH_ON_OUT_OF_MEMORY_ERROR: Flag =
    Flag::boolean("CrashOnOutOfMemoryError", false, "Make it a fatal error when the heap or Metaspace first runs out");
/// Read when a tool wants to load an agent.
pub static ENABLE_DYNAMIC_AGENT_LOADING: Flag =
    Flag::boolean("EnableDynamicAgentLoading", true, "Let tools load agents into the running VM");

/// The launcher owns the table of flags, the calendar and the layouts of logs.
pub trait Controls: Send + Sync {
    /// Every flag as it is now, by name.
    fn flags(&self) -> Vec<FlagState>;

    /// The same, as `PrintFlagsFinal` lists them.
    fn flag_listing(&self) -> String;

    /// Changes a manageable flag, or says why not.
    fn set_flag(&self, name: &str, value: &str) -> Result<(), String>;

    /// The file or folder to dump the heap to at the first OutOfMemoryError, if it is to be dumped. An empty path is
    /// the working directory.
    fn heap_dump_path(&self) -> Option<PathBuf>;

    /// What to run when things go wrong. A crashing thread asks, so this takes no lock.
    fn error_commands(&self) -> &ErrorCommands;

    /// The lines that the GC log has under `Heap` at exit.
    fn heap_summary(&self, heap: &Snapshot) -> String;

    /// Returns once every line that has been logged is in its file.
    fn flush_logs(&self);

    /// The local time, in a `strftime` format.
    fn local_time(&self, format: &str) -> String;
}

/// Shell commands, as the user wrote them.
#[derive(Debug)]
pub struct ErrorCommands {
    /// `OnError`
    pub on_error: Option<String>,
    /// `OnOutOfMemoryError`
    pub on_out_of_memory: Option<String>,
}

/// A flag of the running VM.
#[derive(Clone, Debug)]
pub struct FlagState {
    /// What follows `-XX:`.
    pub name: &'static str,
    /// Its value.
    pub value: FlagValue,
    /// Where that came from.
    pub origin: Origin,
    /// Whether a tool may change it.
    pub is_manageable: bool,
}

/// A flag's value, in the types that tools know.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub enum FlagValue {
    Switch(bool),
    /// Wide enough for the signed and the unsigned types.
    Integer(i128),
    Fraction(f64),
    Text(String),
}

/// As `PrintFlagsFinal` shows it.
impl fmt::Display for FlagValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Switch(is_on) => write!(out, "{is_on}"),
            Self::Integer(number) => write!(out, "{number}"),
            Self::Fraction(number) => write!(out, "{number:.6}"),
            Self::Text(text) => write!(out, "{text}"),
        }
    }
}

impl FlagState {
    /// The option that would give it this value.
    pub fn as_option(&self) -> String {
        let name = self.name;
        match &self.value {
            FlagValue::Switch(true) => format!("-XX:+{name}"),
            FlagValue::Switch(false) => format!("-XX:-{name}"),
            value => {
                let options: Vec<_> = value.to_string().split('\n').map(|line| format!("-XX:{name}={line}")).collect();
                options.join(" ")
            }
        }
    }
}
