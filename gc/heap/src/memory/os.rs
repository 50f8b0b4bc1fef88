//! What the heap asks of the kernel, apart from mappings.

use std::ptr;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Processor time, over all threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuTime {
    /// In the program.
    pub user: Duration,
    /// In the kernel.
    pub system: Duration,
}

impl CpuTime {
    pub(crate) fn since(self, earlier: CpuTime) -> CpuTime {
        CpuTime { user: self.user.saturating_sub(earlier.user), system: self.system.saturating_sub(earlier.system) }
    }
}

impl std::ops::AddAssign for CpuTime {
    fn add_assign(&mut self, more: CpuTime) {
        self.user += more.user;
        self.system += more.system;
    }
}

/// That of `RUSAGE_SELF`, the process, or of `RUSAGE_THREAD`.
pub(crate) fn cpu_time(who: libc::c_int) -> CpuTime {
    // SAFETY: `rusage` is all integers, so zero is a value of it, and the call only writes to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    CpuTime { user: duration(usage.ru_utime), system: duration(usage.ru_stime) }
}

pub(crate) fn futex_wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
    let timeout = timeout.map(|timeout| libc::timespec {
        tv_sec: timeout.as_secs().try_into().unwrap_or(libc::time_t::MAX),
        tv_nsec: timeout.subsec_nanos().into(),
    });
    let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the kernel only reads the word and the timeout, and both outlive the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAIT | PRIVATE, expected, timeout) };
}

pub(crate) fn futex_wake_all(word: &AtomicU32) {
    // SAFETY: the kernel uses the address only as a key.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | PRIVATE, i32::MAX) };
}

const PRIVATE: libc::c_int = libc::FUTEX_PRIVATE_FLAG;

/// The kernel's number for the calling thread.
pub(crate) fn thread_id() -> i32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() }
}

/// Whether a thread of this process is waiting for an event, or is gone. One that waits for a processor or a disk is
/// not.
pub(crate) fn is_asleep(thread: i32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/self/task/{thread}/stat"));
    // The state follows the name, which is in brackets and may hold anything.
    status.map_or(true, |status| status.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('S')))
}
