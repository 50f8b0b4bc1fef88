//! The kernel's processor-time clock of each Java thread, and when the thread began.

use std::collections::BTreeMap;
use std::time::Duration;

use libc::clockid_t;
use midden_runtime::vm;
use parking_lot::Mutex;

/// By `Thread.getId`. A thread is here only while it exists, so the kernel cannot have given its clock to another.
static CLOCKS: Mutex<BTreeMap<i64, Registration>> = Mutex::new(BTreeMap::new());

struct Registration {
    clock: clockid_t,
    kernel_id: i32,
    uptime: Duration,
}

/// On Linux, the low bits of a clock's id say which time it counts.
const KIND_BITS: clockid_t = 0b11;
const USER_TIME: clockid_t = 0b01;

pub(crate) fn register_current(id: i64) {
    let mut clock = 0;
    // SAFETY: the calling thread exists, and `clock` is writable.
    if unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) } == 0 {
        let kernel_id = rustix::thread::gettid().as_raw_nonzero().get();
        CLOCKS.lock().insert(id, Registration { clock, kernel_id, uptime: vm().sched.now() });
    }
}

pub(crate) fn forget(id: i64) {
    CLOCKS.lock().remove(&id);
}

/// The kernel's number for a running thread, and the VM's uptime when it began.
pub fn origin(id: i64) -> Option<(i32, Duration)> {
    CLOCKS.lock().get(&id).map(|thread| (thread.kernel_id, thread.uptime))
}

/// `None` for a thread that has not begun to run, or has ended.
pub fn nanos(id: i64, with_system: bool) -> Option<i64> {
    let clocks = CLOCKS.lock();
    let clock = clocks.get(&id)?.clock;
    let clock = if with_system { clock } else { clock & !KIND_BITS | USER_TIME };
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0).then(|| time.tv_sec * 1_000_000_000 + time.tv_nsec)
}
