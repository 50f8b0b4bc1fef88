//! How much of the machine this process may use.

use crate::Bytes;
use crate::flags::{self, Flags};

/// The machine's memory, or the container's limit if that is lower.
pub fn memory() -> Bytes {
    // SAFETY: `sysconf` only reads system constants.
    let machine = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    Bytes::new(machine.min(limit.unwrap_or(usize::MAX)))
}

/// The processors that this process may use, or `ActiveProcessorCount` if that is set.
pub fn processors(flags: &Flags) -> usize {
    match flags.number(&flags::ACTIVE_PROCESSOR_COUNT) {
        0 => std::thread::available_parallelism().map_or(1, usize::from),
        given => given,
    }
}
