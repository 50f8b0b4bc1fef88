//! What depends on the processor.

use super::Address;

/// Starts bringing the line at `address` into the cache. Any address will do.
#[inline(always)]
pub(crate) fn prefetch(address: Address) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and changes no memory, and every x86-64 has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.as_ptr::<i8>());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
