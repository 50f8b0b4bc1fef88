//! What depends on the processor.

use super::Address;

/// Sixteen bytes that move in one register.
#[cfg(target_arch = "x86_64")]
pub(crate) type Vector = std::arch::x86_64::__m128i;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) type Vector = u128;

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

/// The number of set bits. Rust's baseline for x86-64 lacks the instruction, so `count_ones` takes a dozen.
#[inline(always)]
pub(crate) fn count_ones(word: u64) -> usize {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("popcnt") {
        let count: usize;
        // SAFETY: the processor has the instruction, which touches only these registers and the flags.
        unsafe { std::arch::asm!("popcnt {}, {}", lateout(reg) count, in(reg) word, options(pure, nomem, nostack)) };
        return count;
    }
    word.count_ones() as usize
}
