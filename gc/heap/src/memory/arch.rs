//! What depends on the processor.

use std::sync::atomic::AtomicU8;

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

/// How many bytes [`has_any`] reads.
pub(crate) const STRIDE: usize = 64;

/// Whether any of the bytes has any of `bits`, as a relaxed load of each would find. Rust has no atomic vector load,
/// and a plain one would be a data race with a thread that stores meanwhile.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn has_any(bytes: &[AtomicU8; STRIDE], bits: u8) -> bool {
    let all: u64;
    // SAFETY: the four loads cover exactly the array, need no alignment, and are SSE2, which every x86-64 has. The
    // processor never tears a byte, so they act as relaxed loads of each, which may race with other threads' stores.
    unsafe {
        std::arch::asm!(
            "movdqu {a}, [{bytes}]",
            "movdqu {b}, [{bytes} + 16]",
            "por {a}, {b}",
            "movdqu {b}, [{bytes} + 32]",
            "por {a}, {b}",
            "movdqu {b}, [{bytes} + 48]",
            "por {a}, {b}",
            "pshufd {b}, {a}, 0xee",
            "por {a}, {b}",
            "movq {all}, {a}",
            bytes = in(reg) bytes.as_ptr(),
            a = out(xmm_reg) _,
            b = out(xmm_reg) _,
            all = lateout(reg) all,
            options(readonly, nostack, preserves_flags),
        );
    }
    all & u64::from_ne_bytes([bits; 8]) != 0
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub(crate) fn has_any(bytes: &[AtomicU8; STRIDE], bits: u8) -> bool {
    bytes.iter().any(|byte| byte.load(std::sync::atomic::Ordering::Relaxed) & bits != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bit_is_found_in_every_byte_of_a_stride() {
        for place in 0..STRIDE {
            let bytes = std::array::from_fn(|index| AtomicU8::new(if index == place { 2 } else { 0 }));
            assert!(has_any(&bytes, 2) && !has_any(&bytes, 1), "byte {place}");
        }
    }
}
