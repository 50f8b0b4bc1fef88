//! What the JDK's tools ask of a VM: attaching (`jcmd`, `jstack`, `jmap`), diagnostic commands, the counters that `jps`
//! and `jstat` read, and heap dumps.
//!
//! This crate lies above `midden-jdk`, which reaches it only through the trait [`Tools`].

mod attach;
mod diagnostics;
mod heap_dump;
mod jmx_agent;
mod perf_data;

use std::path::Path;

use midden_gc::HeapConfig;
use midden_jdk::tools::{BeanCommand, Tools};
use midden_runtime::{Builtin, Method, Options, Result, Thread};

use crate::diagnostics::{Caller, Command};

/// Serves the JDK's tools as HotSpot does.
#[derive(Clone, Copy, Debug)]
pub struct Serviceability {
    /// Whether to keep counters in a file, for `jps` and `jstat`.
    pub shares_counters: bool,
    /// Whether tools may attach.
    pub is_attachable: bool,
}

impl Tools for Serviceability {
    fn before_start(&self, heap: &mut HeapConfig, options: &mut Options) {
        if self.shares_counters {
            heap.sinks.push(perf_data::open());
        }
        options.observer = perf_data::observe(options.observer.clone());
        if self.is_attachable {
            attach::remove_stale_socket();
        }
    }

    fn after_boot(&self, thread: &mut Thread) -> std::result::Result<(), String> {
        attach::finish_boot();
        perf_data::publish(self.is_attachable);
        jmx_agent::start_if_configured(thread).map_err(|thrown| {
            format!("Cannot start the JMX agent: {}", thread.describe_exception(thread.catch(thrown)))
        })
    }

    fn builtin(&self, method: &'static Method) -> Option<Builtin> {
        perf_data::builtin(method)
    }

    fn on_sigquit(&self, thread: &mut Thread) {
        if self.is_attachable && attach::is_requested() {
            attach::start(thread);
        } else {
            diagnostics::print_state(thread);
        }
    }

    fn dump_heap(&self, thread: &mut Thread, path: &Path, only_live: bool) -> Result<()> {
        heap_dump::dump_for_bean(thread, path, only_live)
    }

    fn dump_heap_on_out_of_memory(&self, thread: &mut Thread, place: &Path, message: &str) {
        heap_dump::dump_on_out_of_memory(thread, place, message);
    }

    fn bean_commands(&self) -> Vec<BeanCommand> {
        Command::all_for(Caller::Bean).filter_map(Command::for_bean).collect()
    }

    fn run_bean_command(&self, thread: &mut Thread, line: &str) -> Result<String> {
        diagnostics::execute(thread, line, Caller::Bean)
    }
}
