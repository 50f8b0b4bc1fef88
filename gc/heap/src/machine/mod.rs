//! How much of the machine this process may use.

mod cgroup;

use std::path::Path;
use std::sync::LazyLock;

use cgroup::ControlGroups;

use crate::Bytes;
use crate::flags::{self, Flags};

/// The groups are found once. Their limits are read each time, since those of a running container can be changed.
static GROUPS: LazyLock<ControlGroups> = LazyLock::new(|| ControlGroups::find(Path::new("/")));

/// The least of the machine's memory, the control groups' limit and `ulimit -d`.
pub fn memory() -> Bytes {
    // SAFETY: `sysconf` only reads system constants.
    let machine = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    Bytes::new(machine.min(data_limit()).min(GROUPS.memory_limit().unwrap_or(usize::MAX)))
}

/// The processors that this process may use, or `ActiveProcessorCount` if that is set.
pub fn processors(flags: &Flags) -> usize {
    match flags.number(&flags::ACTIVE_PROCESSOR_COUNT) {
        0 => allowed_processors(),
        given => given,
    }
}

/// The processors in this process's affinity mask, or the control groups' quota, rounded up, if that is less.
pub fn allowed_processors() -> usize {
    processors_in_mask().min(GROUPS.processor_limit().unwrap_or(usize::MAX)).max(1)
}

/// Whether a control group limits this process's memory or processors.
pub fn is_limited() -> bool {
    GROUPS.memory_limit().is_some() || GROUPS.processor_limit().is_some()
}

/// The kernel counts a heap's whole reservation against this, since all of it is writable.
fn data_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call only writes to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_DATA, &mut limit) };
    limit.rlim_cur as usize
}

/// `std::thread::available_parallelism` would apply the quota too, and round it down.
fn processors_in_mask() -> usize {
    /// The most that Linux can be built for. It refuses a mask that is shorter than its own.
    const MAX_PROCESSORS: usize = 8192;
    let mut mask = [0u64; MAX_PROCESSORS / 64];
    // SAFETY: a `cpu_set_t` is such an array of any length, and the call writes no more than the size it is given.
    unsafe { libc::sched_getaffinity(libc::getpid(), size_of_val(&mask), mask.as_mut_ptr().cast()) };
    mask.iter().map(|word| word.count_ones() as usize).sum()
}
