//! The flags that the launcher acts on itself, and all that take text.

use midden_gc::flags::{FlagKind, INITIAL_RAM_PERCENTAGE, MAX_RAM_PERCENTAGE, MIN_RAM_PERCENTAGE, ONE_PERCENT, Value};
use midden_gc::{Flag, Flags};

pub static PRINT_FLAGS_FINAL: Flag = Flag::boolean("PrintFlagsFinal", false, "Print every flag's final value at start");
pub static PRINT_GC: Flag = Flag::boolean("PrintGC", false, "Log each pause in JDK 8's format (-verbose:gc)");
pub static PRINT_GC_DETAILS: Flag =
    Flag::boolean("PrintGCDetails", false, "Log each pause by generation, and the heap at exit, in JDK 8's format");
pub static PRINT_GC_TIME_STAMPS: Flag = Flag::boolean("PrintGCTimeStamps", false, "Add the uptime to JDK 8's log");
pub static PRINT_GC_DATE_STAMPS: Flag = Flag::boolean("PrintGCDateStamps", false, "Add the date to JDK 8's log");
pub static PRINT_TENURING_DISTRIBUTION: Flag =
    Flag::boolean("PrintTenuringDistribution", false, "Log the age table of each young collection in JDK 8's format");
pub static PRINT_TLAB: Flag = Flag::boolean("PrintTLAB", false, "Log each thread's use of TLABs in JDK 8's format");
pub static PRINT_FLS_STATISTICS: Flag = Flag::integer(
    "PrintFLSStatistics",
    0,
    (0, u32::MAX as u64),
    "Above 0, log the free lists before and after each collection in JDK 8's format",
);
pub static PRINT_PAUSE_HISTOGRAM: Flag =
    Flag::boolean("PrintPauseHistogram", false, "Draw the pauses on stderr at exit");
pub static LIFETIME_RESOLUTION: Flag = distance(
    "LifetimeResolution",
    0,
    "For LifetimeFile: bytes allocated between two searches for deaths; 0 lets their cost decide",
);
pub static LIFETIME_SAMPLE_INTERVAL: Flag = distance(
    "LifetimeSampleInterval",
    8 << 10,
    "For LifetimeFile: mean bytes allocated between two samples; 0 follows every object",
);
pub static IGNORE_UNRECOGNIZED: Flag =
    Flag::boolean("IgnoreUnrecognizedVMOptions", false, "Pass over options that neither Midden nor HotSpot knows");
pub(super) static UNLOCK_DIAGNOSTIC: Flag =
    Flag::boolean("UnlockDiagnosticVMOptions", false, "Accept HotSpot's diagnostic flags; none listed here needs it");
pub(super) static UNLOCK_EXPERIMENTAL: Flag = Flag::boolean(
    "UnlockExperimentalVMOptions",
    false,
    "Accept HotSpot's experimental flags; none listed here needs it",
);
static INITIAL_RAM_FRACTION: Flag = fraction("InitialRAMFraction", 64, "InitialRAMPercentage, as one part in so many");
static MAX_RAM_FRACTION: Flag = fraction("MaxRAMFraction", 4, "MaxRAMPercentage, as one part in so many");
static MIN_RAM_FRACTION: Flag = fraction("MinRAMFraction", 2, "MinRAMPercentage, as one part in so many");

pub(super) static OWN_FLAGS: &[&Flag] = &[
    &PRINT_FLAGS_FINAL,
    &PRINT_GC,
    &PRINT_GC_DETAILS,
    &PRINT_GC_TIME_STAMPS,
    &PRINT_GC_DATE_STAMPS,
    &PRINT_TENURING_DISTRIBUTION,
    &PRINT_TLAB,
    &PRINT_FLS_STATISTICS,
    &PRINT_PAUSE_HISTOGRAM,
    &LIFETIME_RESOLUTION,
    &LIFETIME_SAMPLE_INTERVAL,
    &IGNORE_UNRECOGNIZED,
    &UNLOCK_DIAGNOSTIC,
    &UNLOCK_EXPERIMENTAL,
    &INITIAL_RAM_FRACTION,
    &MAX_RAM_FRACTION,
    &MIN_RAM_FRACTION,
];

const fn fraction(name: &'static str, default: u64, help: &'static str) -> Flag {
    Flag::integer(name, default, (1, u64::MAX), help)
}

/// A fraction of memory stands for the percentage that replaced it, unless that is given too.
pub fn settle_memory_shares(flags: &mut Flags) {
    for (fraction, percentage) in [
        (&INITIAL_RAM_FRACTION, &INITIAL_RAM_PERCENTAGE),
        (&MAX_RAM_FRACTION, &MAX_RAM_PERCENTAGE),
        (&MIN_RAM_FRACTION, &MIN_RAM_PERCENTAGE),
    ] {
        if flags.is_given(fraction) {
            flags.settle_default(percentage, Value::Number(100 * ONE_PERCENT / flags.number(fraction) as u64));
        }
    }
}

/// At most a terabyte, so that it can be added to the count of bytes allocated.
const fn distance(name: &'static str, default: u64, help: &'static str) -> Flag {
    let mut flag = Flag::size(name, default, help);
    flag.kind = FlagKind::Size { min: 0, max: 1 << 40 };
    flag
}

/// A flag whose value is text. The heap has none: it opens no files.
#[derive(Debug)]
pub struct TextFlag {
    pub name: &'static str,
    /// What `--help-extra` calls its value.
    pub(super) placeholder: &'static str,
    /// Whether each value is added as a line, instead of replacing the last.
    pub(super) is_list: bool,
    pub(super) help: &'static str,
}

pub static PAUSE_HISTOGRAM_FILE: TextFlag = TextFlag {
    name: "PauseHistogramFile",
    placeholder: "file",
    is_list: false,
    help: "Write the pauses to this file as an HdrHistogram interval log",
};
pub static GC_EVENT_FILE: TextFlag = TextFlag {
    name: "GCEventFile",
    placeholder: "file",
    is_list: false,
    help: "Write the heap's events to this file as JSON Lines",
};
pub static HEAP_DUMP_PATH: TextFlag = TextFlag {
    name: "HeapDumpPath",
    placeholder: "path",
    is_list: false,
    help: "The file or folder for HeapDumpOnOutOfMemoryError; by default java_pid<pid>.hprof",
};
pub static ON_ERROR: TextFlag = TextFlag {
    name: "OnError",
    placeholder: "commands",
    is_list: true,
    help: "Shell commands, separated by semicolons, to run after a fatal error; %p is the process's id",
};
pub static ON_OUT_OF_MEMORY_ERROR: TextFlag = TextFlag {
    name: "OnOutOfMemoryError",
    placeholder: "commands",
    is_list: true,
    help: "Shell commands, as for OnError, to run when the heap or Metaspace first runs out",
};
pub static LIFETIME_FILE: TextFlag = TextFlag {
    name: "LifetimeFile",
    placeholder: "file",
    is_list: false,
    help: "Follow a sample of objects, and at exit write their lifetimes to this file as JSON Lines",
};
pub static COMPILE_COMMAND: TextFlag = TextFlag {
    name: "CompileCommand",
    placeholder: "command",
    is_list: true,
    help: "exclude, compileonly, inline, dontinline or print, then a comma and Class::method; or quiet",
};
pub static COMPILE_COMMAND_FILE: TextFlag = TextFlag {
    name: "CompileCommandFile",
    placeholder: "file",
    is_list: false,
    help: "Read a CompileCommand from each line of this file, before those of the command line",
};

pub(super) static TEXT_FLAGS: &[&TextFlag] = &[
    &PAUSE_HISTOGRAM_FILE,
    &GC_EVENT_FILE,
    &HEAP_DUMP_PATH,
    &ON_ERROR,
    &ON_OUT_OF_MEMORY_ERROR,
    &LIFETIME_FILE,
    &COMPILE_COMMAND,
    &COMPILE_COMMAND_FILE,
];
