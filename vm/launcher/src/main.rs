//! The `midden` command: reads `java`'s arguments, finds a JDK, sets up the logs and starts the VM.

mod class_path;
mod clock;
mod command_line;
mod console;
mod destination;
mod flags;
mod gc_log;
mod jdk;
mod observer;
mod options;
mod pauses;
mod refusal;
mod reports;
mod runtime_flags;
mod spelling;
mod xlog;

use std::env;
use std::process::ExitCode;
use std::sync::Arc;

use midden_gc::{HeapConfig, OsScheduler, Scheduler};
use midden_jdk::{BootError, Launch, Program, Stream};

use crate::command_line::{CommandLine, Request};
use crate::options::Options;
use crate::refusal::Refusal;
use crate::reports::Reports;

const USAGE: &str = include_str!("usage.txt");

fn main() -> ExitCode {
    let outcome = Request::parse(env::args_os().skip(1), env::var_os("CLASSPATH")).and_then(|request| {
        match request {
            Request::Usage(stream) => console::print(stream, USAGE),
            Request::FlagHelp(stream) => console::print(stream, &flags::help()),
            Request::LogHelp => console::print(Stream::Stdout, &xlog::help()),
            Request::Run(line) => return run(line),
        }
        Ok(())
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(refusal) => {
            refusal.report();
            ExitCode::FAILURE
        }
    }
}

/// Returns only if the VM does not start.
fn run(line: CommandLine) -> Result<(), Refusal> {
    let scheduler: Arc<dyn Scheduler> = Arc::new(OsScheduler::new());
    let options = Options::parse(&line.vm_options)?;
    let Reports { sinks, observer, at_exit } = Reports::open(&options, &scheduler)?;
    let runtime = options.for_runtime(observer);
    let flags = options.settings.values;
    if line.program == Program::None && line.show_version.is_none() && !flags.is_on(&flags::PRINT_FLAGS_FINAL) {
        return Err(Refusal::NothingToRun);
    }

    let mut heap = HeapConfig::new(flags);
    heap.sinks = sinks;
    heap.scheduler = scheduler;
    let Err(error) = midden_jdk::run(Launch {
        properties: [line.properties(), options.properties].concat(),
        java_home: jdk::find(line.java_home)?,
        program: line.program,
        arguments: line.arguments,
        vm_arguments: line.vm_options,
        options: runtime,
        assertions: options.assertions,
        show_version: line.show_version,
        heap,
        at_exit,
    });
    Err(match error {
        BootError::Heap(error) if error.is_bad_option() => Refusal::Option(error.to_string()),
        error => Refusal::Initialization(error.to_string()),
    })
}
