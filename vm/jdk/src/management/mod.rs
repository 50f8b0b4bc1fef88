//! `java.lang.management`: the function table (`jmm.h`) through which libmanagement and libmanagement_ext ask the VM.
//!
//! The pools and collectors are those of the heap's registry entry, and their [history] comes from its events.

mod attributes;
mod beans;
mod commands;
mod flags;
mod history;
mod memory;
mod notifications;
mod thread_info;
mod thread_usage;
mod thresholds;

use std::path::Path;
use std::ptr;
use std::sync::LazyLock;

use midden_runtime::{Handle, Thread, Thrown, errors};

use crate::entry::{addresses, entry};
use crate::settings::settings;
use attributes::*;
use commands::*;
use flags::{GetVMGlobalNames, GetVMGlobals, SetVMGlobal};
pub(crate) use history::sink;
use memory::*;
use notifications::SetGCNotificationEnabled;
use thread_info::*;
use thread_usage::*;
use thresholds::{SetPoolSensor, SetPoolThreshold};

const VERSION_3: i32 = 0x2003_0000;
const VERSION_4: i32 = 0x2004_0000;

fn unsupported(thread: &mut Thread, feature: &str) -> Thrown {
    thread.throw(errors::UNSUPPORTED_OPERATION, format_args!("Midden does not support {feature}"))
}

/// Defines functions that throw, whatever their arguments.
macro_rules! refusals {
    ($($name:ident: $feature:literal,)*) => {
        entry! {$(
            fn $name(thread) -> i64 {
                Err(unsupported(thread, concat!($feature, " (jmm_", stringify!($name), ")")))
            }
        )*}
    };
}

refusals! {
    GetLongAttributes: "reading attributes in bulk",
    GetThreadCpuTime: "JDK 5's query of processor time",
    GetInternalThreadTimes: "the times of internal threads",
}

entry! {
    fn GetVersion(_thread) -> i32 {
        Ok(VERSION_3)
    }

    fn DumpHeap0(thread, path: Handle, only_live: bool) -> i32 {
        let path = path.text(thread);
        settings().tools.dump_heap(thread, Path::new(&path), only_live).map(|()| 0)
    }
}

#[rustfmt::skip]
static TABLE_3: LazyLock<Vec<usize>> = LazyLock::new(|| [
    &[0; 2][..],
    &addresses![
        GetVersion, GetOptionalSupport, GetThreadInfo,
        GetMemoryPools, GetMemoryManagers, GetMemoryPoolUsage, GetPeakMemoryPoolUsage,
        GetOneThreadAllocatedMemory, GetThreadAllocatedMemory, GetMemoryUsage,
        GetLongAttribute, GetBoolAttribute, SetBoolAttribute, GetLongAttributes,
        FindCircularBlockedThreads, GetThreadCpuTime, GetVMGlobalNames, GetVMGlobals, GetInternalThreadTimes,
        ResetStatistic, SetPoolSensor, SetPoolThreshold, GetPoolCollectionUsage, GetGCExtAttributeInfo, GetLastGCStat,
        GetThreadCpuTimeWithKind, GetThreadCpuTimesWithKind, DumpHeap0, FindDeadlocks, SetVMGlobal,
        GetTotalThreadAllocatedMemory, DumpThreads, SetGCNotificationEnabled,
        GetDiagnosticCommands, GetDiagnosticCommandInfo, GetDiagnosticCommandArgumentsInfo, ExecuteDiagnosticCommand,
        SetDiagnosticFrameworkNotificationEnabled,
    ],
].concat());

/// Version 4 has one more function, before that for one thread's allocation.
static TABLE_4: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let (first, rest) = TABLE_3.split_at(9);
    [first, &addresses![GetTotalThreadAllocatedMemory], rest].concat()
});

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(version: i32) -> *const usize {
    match version {
        VERSION_3 => TABLE_3.as_ptr(),
        VERSION_4 => TABLE_4.as_ptr(),
        _ => ptr::null(),
    }
}
