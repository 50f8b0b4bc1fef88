//! Single figures and switches, which `jmm.h` names by number.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use midden_runtime::{Handle, Result, Thread, vm};

use super::history::HISTORY;
use super::{memory, unsupported};
use crate::entry::{FromForeign, Jobject, entry};
use crate::settings::settings;
use crate::threads;

// Bits of `jmmOptionalSupport`.
const LOW_MEMORY_DETECTION_SUPPORT: u32 = 1 << 0;
const COMPILATION_TIME_SUPPORT: u32 = 1 << 1;
const CONTENTION_MONITORING_SUPPORT: u32 = 1 << 2;
const CURRENT_THREAD_CPU_TIME_SUPPORT: u32 = 1 << 3;
const OTHER_THREAD_CPU_TIME_SUPPORT: u32 = 1 << 4;
const MONITOR_USAGE_SUPPORT: u32 = 1 << 5;
const SYNCHRONIZER_USAGE_SUPPORT: u32 = 1 << 6;
const THREAD_ALLOCATED_MEMORY_SUPPORT: u32 = 1 << 7;
const DIAGNOSTIC_COMMAND_SUPPORT: u32 = 1 << 8;
const SUPPORT: u32 = LOW_MEMORY_DETECTION_SUPPORT
    | COMPILATION_TIME_SUPPORT
    | CONTENTION_MONITORING_SUPPORT
    | CURRENT_THREAD_CPU_TIME_SUPPORT
    | OTHER_THREAD_CPU_TIME_SUPPORT
    | MONITOR_USAGE_SUPPORT
    | SYNCHRONIZER_USAGE_SUPPORT
    | THREAD_ALLOCATED_MEMORY_SUPPORT
    | DIAGNOSTIC_COMMAND_SUPPORT;

// `jmmLongAttribute`
const CLASSES_LOADED: i32 = 1;
const CLASSES_UNLOADED: i32 = 2;
const THREADS_STARTED: i32 = 3;
const THREADS_LIVE: i32 = 4;
const THREADS_PEAK: i32 = 5;
const THREADS_DAEMON: i32 = 6;
const START_MILLIS: i32 = 7;
const COMPILATION_MILLIS: i32 = 8;
const GC_MILLIS: i32 = 9;
const GC_COUNT: i32 = 10;
const UPTIME_MILLIS: i32 = 11;
const LOADED_CLASS_BYTES: i32 = 101;
const UNLOADED_CLASS_BYTES: i32 = 102;
const FLAG_COUNT: i32 = 104;
const SAFEPOINT_COUNT: i32 = 105;
const REACHING_MILLIS: i32 = 106;
const STOPPED_MILLIS: i32 = 107;
const RUNNING_MILLIS: i32 = 108;
const PROCESS_ID: i32 = 201;
const PHYSICAL_MEMORY: i32 = 202;
const GC_EXTRA_ATTRIBUTES: i32 = 401;

// `jmmBoolAttribute`
const VERBOSE_GC: i32 = 21;
const VERBOSE_CLASS: i32 = 22;
const CONTENTION_MONITORING: i32 = 23;
const THREAD_CPU_TIME: i32 = 24;
const THREAD_ALLOCATED_MEMORY: i32 = 25;

// `jmmStatisticType`
const PEAK_THREAD_COUNT: i32 = 801;
const CONTENTION_TIME: i32 = 803;
const PEAK_POOL_USAGE: i32 = 805;

// All are measured regardless. The switches say only whether the figures are given out.
static CONTENTION_ENABLED: AtomicBool = AtomicBool::new(false);
static CPU_TIME_ENABLED: AtomicBool = AtomicBool::new(true);
static ALLOCATED_MEMORY_ENABLED: AtomicBool = AtomicBool::new(true);

entry! {
    pub(super) fn GetOptionalSupport(_thread, support: *mut u32) -> i32 {
        // SAFETY: libmanagement passes a word of bit fields to fill in.
        unsafe { support.write(SUPPORT) };
        Ok(0)
    }

    pub(super) fn GetLongAttribute(thread, bean: Option<Handle>, attribute: i32) -> i64 {
        figure(thread, bean, attribute).map(u64::cast_signed)
    }

    pub(super) fn GetBoolAttribute(_thread, attribute: i32) -> bool {
        Ok(is_on(attribute))
    }

    /// Returns the old setting.
    pub(super) fn SetBoolAttribute(thread, attribute: i32, on: bool) -> bool {
        match attribute {
            CONTENTION_MONITORING => Ok(CONTENTION_ENABLED.swap(on, Relaxed)),
            THREAD_CPU_TIME => Ok(CPU_TIME_ENABLED.swap(on, Relaxed)),
            THREAD_ALLOCATED_MEMORY => Ok(ALLOCATED_MEMORY_ENABLED.swap(on, Relaxed)),
            _ if is_on(attribute) == on => Ok(on),
            _ => Err(unsupported(thread, "switching verbose output while it runs")),
        }
    }

    /// `subject` is a `jvalue`, which holds a reference only for a pool's statistic.
    pub(super) fn ResetStatistic(thread, subject: Jobject, statistic: i32) -> bool {
        match statistic {
            PEAK_THREAD_COUNT => threads::reset_peak(),
            // The library asks this only for all threads at once.
            CONTENTION_TIME => thread.with_world_stopped(|_, all| { for state in all { state.reset_stall_times(); } }),
            PEAK_POOL_USAGE => {
                // SAFETY: for this statistic it is the pool's bean.
                let pool = unsafe { Handle::from_foreign(thread, subject) }?;
                memory::reset_peak(thread, pool)?;
            }
            _ => return Err(unsupported(thread, &format!("resetting the jmm statistic {statistic}"))),
        }
        Ok(true)
    }
}

fn figure(thread: &mut Thread, bean: Option<Handle>, attribute: i32) -> Result<u64> {
    Ok(match attribute {
        CLASSES_LOADED => vm().class_counts().loaded,
        CLASSES_UNLOADED => vm().class_counts().unloaded,
        THREADS_STARTED => threads::statistics().started,
        THREADS_LIVE => threads::statistics().live,
        THREADS_PEAK => threads::statistics().peak,
        THREADS_DAEMON => threads::statistics().daemon,
        START_MILLIS => settings().started.as_millis() as u64,
        UPTIME_MILLIS => vm().sched.now().as_millis() as u64,
        COMPILATION_MILLIS => vm().compilation_time().as_millis() as u64,
        GC_MILLIS => memory::collections(thread, bean, |collections| collections.time.as_millis() as u64)?,
        GC_COUNT => memory::collections(thread, bean, |collections| collections.count)?,
        GC_EXTRA_ATTRIBUTES => memory::EXTRA_ATTRIBUTES as u64,
        LOADED_CLASS_BYTES => (vm().metadata_usage().used + vm().class_counts().unloaded_metadata).get() as u64,
        UNLOADED_CLASS_BYTES => vm().class_counts().unloaded_metadata.get() as u64,
        SAFEPOINT_COUNT => HISTORY.lock().safepoints,
        REACHING_MILLIS => HISTORY.lock().reaching.as_millis() as u64,
        STOPPED_MILLIS => HISTORY.lock().stopped.as_millis() as u64,
        RUNNING_MILLIS => vm().sched.now().saturating_sub(HISTORY.lock().stopped).as_millis() as u64,
        FLAG_COUNT => settings().controls.flags().len() as u64,
        PROCESS_ID => std::process::id().into(),
        PHYSICAL_MEMORY => HISTORY.lock().physical_memory.get() as u64,
        _ => return Err(unsupported(thread, &format!("HotSpot's internal counters (jmm attribute {attribute})"))),
    })
}

pub(super) fn monitors_contention() -> bool {
    CONTENTION_ENABLED.load(Relaxed)
}

fn is_on(attribute: i32) -> bool {
    match attribute {
        VERBOSE_GC => settings().verbose.gc,
        VERBOSE_CLASS => settings().verbose.classes,
        CONTENTION_MONITORING => monitors_contention(),
        THREAD_CPU_TIME => CPU_TIME_ENABLED.load(Relaxed),
        THREAD_ALLOCATED_MEMORY => ALLOCATED_MEMORY_ENABLED.load(Relaxed),
        _ => false,
    }
}
