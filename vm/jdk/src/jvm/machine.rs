//! Clocks and processors. Nothing here touches the heap, so the C functions do not enter the VM.

use std::time::Duration;

use midden_runtime::compiled::leaves::{current_time_millis, nano_time};
use midden_runtime::{Class, Result, Thread, vm};
use parking_lot::Mutex;

use crate::entry::{Env, Jobject};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime(_env: Env, _class: Jobject) -> i64 {
    nano_time()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis(_env: Env, _class: Jobject) -> i64 {
    current_time_millis()
}

/// The nanoseconds since `epoch_second`; -1 asks the library to try again with a second less than 2^32 away.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetNanoTimeAdjustment(_env: Env, _class: Jobject, epoch_second: i64) -> i64 {
    nanos_since(epoch_second)
}

pub(super) fn nanos_since(epoch_second: i64) -> i64 {
    let now = vm().sched.wall_clock();
    let seconds = now.as_secs().cast_signed().checked_sub(epoch_second).filter(|it| it.unsigned_abs() < 1 << 32);
    seconds.map_or(-1, |seconds| seconds * NANOS_PER_SECOND + i64::from(now.subsec_nanos()))
}

/// The processors that the process's affinity and control group allow it, unless `ActiveProcessorCount` says otherwise.
#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    /// Finding out reads several files, and libraries ask often.
    const GOOD_FOR: Duration = Duration::from_millis(20);
    static LAST: Mutex<Option<(Duration, i32)>> = Mutex::new(None);
    let (mut last, now) = (LAST.lock(), vm().sched.now());
    last.take_if(|(time, _)| now > *time + GOOD_FOR);
    last.get_or_insert_with(|| (now, midden_gc::machine::processors(vm().heap.flags()) as i32)).1
}

/// Lets the library's own metrics read the control group's limits.
#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    true
}

/// Whether the library's metrics should report a container: the control group limits memory or processors.
#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    midden_gc::machine::is_limited()
}

/// Whether a long can be compared and swapped without a lock.
#[unsafe(no_mangle)]
extern "C" fn JVM_SupportsCX8() -> bool {
    cfg!(target_has_atomic = "64")
}

/// `VectorSupport.getMaxLaneCount`: -1 says that no compiler uses vector registers, so the library computes by lane.
pub(super) fn max_vector_lanes(_: &mut Thread, _element: &'static Class) -> Result<i32> {
    Ok(-1)
}
