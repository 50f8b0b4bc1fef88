//! The flags that say whether and when methods are compiled, and what is told of it.

use midden_gc::flags::Value;
use midden_gc::{Flag, Flags};
use midden_jit::Eliminations;

use crate::refusal::Refusal;
use crate::{console, spelling};

const DEFAULT_THRESHOLD: u64 = 1000;
const MOST_COMPILERS: usize = 64;
/// HotSpot needs 2496k. A smaller cache is quick to fill, for those who want to see that happen.
const LEAST_CODE_CACHE: u64 = 64 << 10;
const GREATEST_CODE_CACHE: u64 = 2 << 30;
/// A call's 32-bit displacement must reach across the cache, so it stays a page under that.
const REACHABLE_CODE_CACHE: u64 = GREATEST_CODE_CACHE - (4 << 10);

pub static USE_COMPILER: Flag = Flag::boolean("UseCompiler", true, "Compile hot methods; -Xint turns it off");
pub static BACKGROUND_COMPILATION: Flag =
    Flag::boolean("BackgroundCompilation", true, "Go on interpreting while a method is compiled; -Xbatch turns it off");
pub static COMPILE_THRESHOLD: Flag = Flag::integer(
    "CompileThreshold",
    DEFAULT_THRESHOLD,
    (0, (1 << 30) - 1),
    "Calls after which a method is compiled; -Xcomp makes it 0",
);
static COMPILER_COUNT: Flag = Flag::integer(
    "CICompilerCount",
    0,
    (0, i32::MAX as u64),
    "Threads that compile; 0 means one for each two processors, up to 4",
);
static TIERED_STOP_AT_LEVEL: Flag =
    Flag::integer("TieredStopAtLevel", 4, (0, 4), "0 only interprets; every other level is Midden's one compiler");
pub static RESERVED_CODE_CACHE_SIZE: Flag =
    Flag::size("ReservedCodeCacheSize", 240 << 20, "Most machine code, from 64k to 2g; 240m");
pub static DO_ESCAPE_ANALYSIS: Flag =
    Flag::boolean("DoEscapeAnalysis", true, "Find the objects that stay within one compiled method");
static ELIMINATE_ALLOCATIONS: Flag =
    Flag::boolean("EliminateAllocations", true, "Keep the fields of such objects in registers, and allocate nothing");
static ELIMINATE_LOCKS: Flag = Flag::boolean("EliminateLocks", true, "Do not lock such objects");
pub static IMPLICIT_NULL_CHECKS: Flag =
    Flag::boolean("ImplicitNullChecks", true, "Let compiled code find null by a SIGSEGV, and not by a test");
pub static PRINT_COMPILATION: Flag =
    Flag::boolean("PrintCompilation", false, "Print a line when a method's code is installed, retired or given up");
pub static DUMP_PERF_MAP: Flag =
    Flag::boolean("DumpPerfMapAtExit", false, "Name compiled methods for perf in /tmp/perf-PID.map, as they are made");

pub static ALL: &[&Flag] = &[
    &USE_COMPILER,
    &BACKGROUND_COMPILATION,
    &COMPILE_THRESHOLD,
    &COMPILER_COUNT,
    &TIERED_STOP_AT_LEVEL,
    &RESERVED_CODE_CACHE_SIZE,
    &DO_ESCAPE_ANALYSIS,
    &ELIMINATE_ALLOCATIONS,
    &ELIMINATE_LOCKS,
    &IMPLICIT_NULL_CHECKS,
    &PRINT_COMPILATION,
    &DUMP_PERF_MAP,
];

/// `-Xint`, `-Xmixed` or `-Xcomp`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Interpreted,
    #[default]
    Mixed,
    Compiled,
}

impl Mode {
    pub fn of(option: &str) -> Option<Self> {
        match option {
            "-Xint" => Some(Self::Interpreted),
            "-Xmixed" => Some(Self::Mixed),
            "-Xcomp" => Some(Self::Compiled),
            _ => None,
        }
    }

    /// As in HotSpot, a mode overrides what earlier options said of these two switches.
    pub fn enter(self, flags: &mut Flags) {
        flags.settle(&USE_COMPILER, Value::Bool(self != Self::Interpreted));
        flags.settle(&BACKGROUND_COMPILATION, Value::Bool(self != Self::Compiled));
    }
}

pub fn eliminations(flags: &Flags) -> Eliminations {
    let is_on = |flag| flags.is_on(&DO_ESCAPE_ANALYSIS) && flags.is_on(flag);
    Eliminations { allocations: is_on(&ELIMINATE_ALLOCATIONS), locks: is_on(&ELIMINATE_LOCKS) }
}

/// A thread that waits for its code keeps only one compiler busy, and a seeded run must not depend on the machine.
pub fn compiler_threads(flags: &Flags) -> usize {
    match flags.number(&COMPILER_COUNT) {
        0 if flags.is_on(&BACKGROUND_COMPILATION) => (midden_gc::machine::processors(flags) / 2).clamp(1, 4),
        given => given.clamp(1, MOST_COMPILERS),
    }
}

/// The size in either spelling of the option that limits the code cache.
pub fn code_cache_size_in(option: &str) -> Option<&str> {
    option.strip_prefix("-XX:ReservedCodeCacheSize=").or(option.strip_prefix("-Xmaxjitcodesize"))
}

pub fn set_code_cache_size(flags: &mut Flags, option: &str, size: &str) -> Result<(), Refusal> {
    let invalid = || Refusal::Option(format!("Invalid maximum code cache size: {option}."));
    let size = spelling::number(size).filter(|&size| size > 0).ok_or_else(invalid)?;
    flags.set(&RESERVED_CODE_CACHE_SIZE, Value::Number(size)).map_err(|_| invalid())
}

/// Makes the flags say what will happen, once every option has been read.
pub fn settle(flags: &mut Flags, mode: Mode) -> Result<(), Refusal> {
    if mode == Mode::Interpreted && flags.is_on(&USE_COMPILER) {
        console::warn("UseCompiler disabled due to -Xint.");
    }
    if mode == Mode::Interpreted || flags.number(&TIERED_STOP_AT_LEVEL) == 0 {
        flags.settle(&USE_COMPILER, Value::Bool(false));
    }
    if mode == Mode::Compiled {
        flags.settle(&COMPILE_THRESHOLD, Value::Number(0));
    }
    let size = checked_code_cache_size(flags.number(&RESERVED_CODE_CACHE_SIZE) as u64).map_err(Refusal::Option)?;
    flags.settle(&RESERVED_CODE_CACHE_SIZE, Value::Number(size));
    Ok(())
}

fn checked_code_cache_size(size: u64) -> Result<u64, String> {
    let invalid = "Invalid ReservedCodeCacheSize";
    match size {
        ..LEAST_CODE_CACHE => Err(format!("{invalid}: {}K. Must be at least {}K.", size >> 10, LEAST_CODE_CACHE >> 10)),
        LEAST_CODE_CACHE..=GREATEST_CODE_CACHE => Ok(size.min(REACHABLE_CODE_CACHE)),
        _ => Err(format!("{invalid}={}M. Must be at most {}M.", size >> 20, GREATEST_CODE_CACHE >> 20)),
    }
}
