//! Passes the runtime's news of compiled code to the reports that are on, and writes PrintCompilation's lines.

use std::sync::{Arc, Once};
use std::time::Duration;

use midden_gc::Flags;
use midden_jdk::Stream;
use midden_runtime::compiled::{CodeEvent, CodeOutcome};

use super::commands::Commands;
use super::flags::{BACKGROUND_COMPILATION, DUMP_PERF_MAP, PRINT_COMPILATION};
use super::perf_map::PerfMap;
use super::{call_sites, disassembly, names};
use crate::console;
use crate::refusal::Refusal;

pub struct CodeReport {
    prints_compilation: bool,
    is_blocking: bool,
    commands: Arc<Commands>,
    perf_map: Option<PerfMap>,
    /// The cache may fill again and again, as code is freed. As on HotSpot, only the first time is worth a warning.
    cache_warning: Once,
}

impl CodeReport {
    pub fn open(flags: &Flags, commands: Arc<Commands>) -> Result<Self, Refusal> {
        Ok(Self {
            prints_compilation: flags.is_on(&PRINT_COMPILATION),
            is_blocking: !flags.is_on(&BACKGROUND_COMPILATION),
            commands,
            perf_map: flags.is_on(&DUMP_PERF_MAP).then(PerfMap::of_this_process).transpose()?,
            cache_warning: Once::new(),
        })
    }

    pub fn record(&self, uptime: Duration, event: &CodeEvent<'_>) {
        if self.prints_compilation {
            console::print(Stream::Stdout, &self.compilation_line(uptime, event));
        }
        match event.outcome {
            CodeOutcome::Installed { code, sites, positions } => {
                if let Some(map) = &self.perf_map {
                    map.add(code, event.method);
                }
                if self.commands.prints(event.method) {
                    let (id, title, size) = (event.id, names::title(event), code.len());
                    let comments = |offset| call_sites::comments(sites, positions, offset);
                    let listing = disassembly::listing(code, code.as_ptr().addr() as u64, comments);
                    let text = format!("Compiled method {id} {title}: {size} bytes of machine code\n{listing}\n");
                    console::print(Stream::Stdout, &text);
                }
            }
            CodeOutcome::CacheFull => self.cache_warning.call_once(|| {
                console::warn("CodeCache is full. Compiler has been disabled.");
                console::warn("Try increasing the code cache size using -XX:ReservedCodeCacheSize=");
            }),
            CodeOutcome::Retired | CodeOutcome::Failed(_) => {}
        }
    }

    /// HotSpot's line, as it is without tiers. Its fifth attribute marks a native method, and Midden compiles none.
    fn compilation_line(&self, uptime: Duration, event: &CodeEvent<'_>) -> String {
        let has_handlers = event.method.bytecode().ok().flatten().is_some_and(|code| !code.handlers.is_empty());
        let is_awaited = self.is_blocking && !matches!(event.outcome, CodeOutcome::Retired);
        let attributes = [
            (event.loop_bci.is_some(), '%'),
            (event.method.is_synchronized(), 's'),
            (has_handlers, '!'),
            (is_awaited, 'b'),
        ];
        let attributes: String = attributes.iter().map(|&(holds, mark)| if holds { mark } else { ' ' }).collect();
        let remark = match event.outcome {
            CodeOutcome::Installed { .. } => String::new(),
            CodeOutcome::Retired => "   made not entrant".to_owned(),
            CodeOutcome::Failed(reason) => format!("   COMPILE SKIPPED: {}", names::on_one_line(reason)),
            CodeOutcome::CacheFull => "   COMPILE SKIPPED: code cache is full".to_owned(),
        };
        format!("{} {:4} {attributes:12}{}{remark}\n", uptime.as_millis(), event.id, names::title(event))
    }
}
