//! The operations that a request can name. Most are older ways to ask for a diagnostic command.

use std::fs;

use midden_jdk::settings::settings;
use midden_runtime::{Result, Thread};

use super::protocol::{Reply, Request};
use crate::agents::Agent;
use crate::diagnostics::{self, histogram, properties, thread_dump};
use crate::heap_dump::DumpOptions;

/// The text of the reply, or of the refusal.
type Outcome = std::result::Result<String, String>;

pub(super) fn run(thread: &mut Thread, request: &Request) -> Reply {
    let [first, second, third] = request.arguments.each_ref().map(String::as_str);
    let outcome = match request.operation.as_str() {
        "jcmd" => catching(thread, |thread| diagnostics::execute(thread, first, diagnostics::Caller::Tool)),
        "properties" => catching(thread, properties::of_system),
        "agentProperties" => catching(thread, properties::of_agents),
        "printflag" => Ok(print_flag(first)),
        "setflag" => settings().controls.set_flag(first, second).map(|()| String::new()),
        "threaddump" => {
            let detail = thread_dump::Detail { synchronizers: first.contains('l'), allocation: first.contains('e') };
            Ok(thread_dump::take(thread, detail))
        }
        "datadump" => {
            diagnostics::print_state(thread);
            Ok(String::new())
        }
        "inspectheap" => inspect_heap(thread, first, second, third),
        "dumpheap" => dump_heap(thread, first, second, third),
        "load" => Agent::new(first, second == "true", Some(third)).and_then(|agent| agent.attach(thread)),
        unknown => Err(format!("Operation {unknown} not recognized!")),
    };
    outcome.map_or_else(Reply::failure, Reply::success)
}

fn catching(thread: &mut Thread, operation: impl FnOnce(&mut Thread) -> Result<String>) -> Outcome {
    operation(thread).map_err(|thrown| thread.describe_exception(thread.catch(thrown)))
}

fn print_flag(name: &str) -> String {
    let flag = settings().controls.flags().into_iter().find(|flag| flag.name == name);
    flag.map_or_else(|| format!("no such flag '{name}'"), |flag| flag.as_option()) + "\n"
}

fn wants_only_live(operation: &str, argument: &str) -> std::result::Result<bool, String> {
    match argument {
        "" | "-live" => Ok(true),
        "-all" => Ok(false),
        _ => Err(format!("Invalid argument to {operation} operation: {argument}")),
    }
}

/// `most_threads` is only a limit, and one thread counts.
fn inspect_heap(thread: &mut Thread, objects: &str, file: &str, most_threads: &str) -> Outcome {
    if !most_threads.is_empty() && most_threads.parse::<u32>().is_err() {
        return Err(format!("Invalid parallel thread number: [{most_threads}]"));
    }
    let table = histogram::take(thread, wants_only_live("inspectheap", objects)?);
    if file.is_empty() {
        return Ok(table);
    }
    thread.outside_heap(|| fs::write(file, table)).map_err(|error| format!("Unable to create {file}: {error}"))?;
    Ok(format!("Heap inspection file created: {file}\n"))
}

fn dump_heap(thread: &mut Thread, file: &str, objects: &str, gzip_level: &str) -> Outcome {
    if file.is_empty() {
        return Err("No dump file specified".to_owned());
    }
    if !gzip_level.is_empty() {
        return Err(diagnostics::NO_COMPRESSION.to_owned());
    }
    let options = DumpOptions { only_live: wants_only_live("dumpheap", objects)?, overwrites: false };
    Ok(diagnostics::dump_heap(thread, file, options))
}
