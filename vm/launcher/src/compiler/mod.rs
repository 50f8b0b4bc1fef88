//! The launcher's side of the compiler: its flags and commands, and the reports on the code that it makes.

mod call_sites;
mod commands;
mod disassembly;
pub mod flags;
mod names;
mod pattern;
mod perf_map;
mod report;

use std::sync::Arc;

use midden_gc::Flags;
use midden_jit::Jit;
use midden_runtime::compiled::{Artifact, Compilation, Compiler, Request};
use midden_runtime::{Method, Thread};

pub use self::commands::Commands;
pub use self::flags::Mode;
use self::flags::{BACKGROUND_COMPILATION, COMPILE_THRESHOLD, RESERVED_CODE_CACHE_SIZE, USE_COMPILER};
pub use self::report::CodeReport;
use crate::refusal::Refusal;

/// The compiling tier that the settled `flags` ask for, if they ask for one.
pub fn compilation(flags: &Flags, commands: &Arc<Commands>) -> Result<Option<Compilation>, Refusal> {
    if !flags.is_on(&USE_COMPILER) {
        return Ok(None);
    }
    let directives = commands.clone();
    let directives = Box::new(move |method: &Method| directives.directive(method));
    let jit = Jit::new(directives, flags::eliminations(flags), flags.is_on(&flags::IMPLICIT_NULL_CHECKS))
        .map_err(|reason| Refusal::Initialization(format!("Cannot make a compiler: {reason}. -Xint needs none.")))?;
    Ok(Some(Compilation {
        compiler: Box::new(Selective { jit, commands: commands.clone() }),
        threshold: flags.number(&COMPILE_THRESHOLD) as u32,
        threads: flags::compiler_threads(flags),
        is_blocking: !flags.is_on(&BACKGROUND_COMPILATION),
        code_cache_size: flags.number(&RESERVED_CODE_CACHE_SIZE),
    }))
}

/// Applies `compileonly`. The compiler does not know of it, so a selected method still has its callees inlined.
struct Selective {
    jit: Jit,
    commands: Arc<Commands>,
}

// SAFETY: every artifact is the `Jit`'s, unchanged.
unsafe impl Compiler for Selective {
    fn compile(&self, thread: &mut Thread, request: Request) -> Result<Artifact, String> {
        self.jit.compile(thread, request)
    }

    fn accepts(&self, method: &'static Method) -> bool {
        self.commands.selects(method) && self.jit.accepts(method)
    }
}
