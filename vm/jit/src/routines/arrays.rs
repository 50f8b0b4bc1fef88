//! Comparing arrays, and copying memory.

use super::{Bytes, Key, Routine, Writes, off_heap, reads, routines, with_fields};

pub fn find(key: Key) -> Option<Routine> {
    match key {
        (b"java/lang/StringLatin1" | b"java/lang/StringUTF16" | b"java/util/Arrays", b"equals", b"([B[B)Z") => {
            reads(equal as _)
        }
        (b"java/util/Arrays", b"equals", b"([C[C)Z") => reads(equal_chars as _),
        (b"jdk/internal/util/ArraysSupport", b"vectorizedMismatch", b"(Ljava/lang/Object;JLjava/lang/Object;JII)I") => {
            reads(mismatch as _)
        }
        (b"jdk/internal/misc/Unsafe", b"copyMemory0", _) => with_fields(&[], copy_memory as _, Writes::Anything),
        (b"jdk/internal/misc/Unsafe", b"setMemory0", _) => with_fields(&[], set_memory as _, Writes::Anything),
        _ => None,
    }
}

routines! {
    fn equal(left: Bytes, right: Bytes) {
        let (left, right) = (left.all()?, right.all()?);
        Some((left.len() == right.len() && common_prefix(left, right) == left.len()).into())
    }

    fn equal_chars(left: super::Chars, right: super::Chars) {
        Some((left.all()? == right.all()?).into())
    }

    /// Gives the index of the first elements that differ, or else the complement of how many it has not compared.
    /// Memory off the heap may be a mapped file that has been cut short, which is left to the method.
    fn mismatch(left: usize, left_offset: usize, right: usize, right_offset: usize, count: i32, log_size: i32) {
        if left == 0 || right == 0 {
            return None;
        }
        let size = usize::try_from(count).ok()? << log_size;
        // SAFETY: the method reads the same bytes with `Unsafe`, so its caller answers for them.
        let [left, right] = [left + left_offset, right + right_offset].map(|it| unsafe { std::slice::from_raw_parts(it as *const u8, size) });
        let same = common_prefix(left, right);
        Some(if same == size { !0 } else { (same >> log_size) as i32 })
    }

    /// If it faults, the method fills again, and throws.
    fn set_memory(base: usize, offset: usize, size: usize, value: i32) {
        // SAFETY: whoever calls `Unsafe` answers for the place, and the closure does nothing but write.
        unsafe {
            off_heap(|| {
                ((base + offset) as *mut u8).write_bytes(value as u8, size);
                0
            })
        }
    }

    /// If it faults, the method copies again, and throws.
    fn copy_memory(from: usize, from_offset: usize, to: usize, to_offset: usize, size: usize) {
        let (from, to) = ((from + from_offset) as *const u8, (to + to_offset) as *mut u8);
        // SAFETY: whoever calls `Unsafe` answers for both places, and the closure does nothing but copy.
        unsafe {
            off_heap(|| {
                from.copy_to(to, size);
                0
            })
        }
    }
}

/// How many bytes the two begin with in common.
#[inline(always)]
pub fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    const BLOCK: usize = 64;
    const WORD: usize = size_of::<u64>();
    let length = left.len().min(right.len());
    let (left, right) = (&left[..length], &right[..length]);
    let blocks = left.as_chunks::<BLOCK>().0.iter().zip(right.as_chunks::<BLOCK>().0);
    let mut same = 0;
    for (x, y) in blocks {
        if x.iter().zip(y).fold(0, |all, (x, y)| all | x ^ y) != 0 {
            break;
        }
        same += BLOCK;
    }
    while let (Some(x), Some(y)) = (left[same..].first_chunk::<WORD>(), right[same..].first_chunk::<WORD>()) {
        let difference = u64::from_le_bytes(*x) ^ u64::from_le_bytes(*y);
        if difference != 0 {
            return same + difference.trailing_zeros() as usize / 8;
        }
        same += WORD;
    }
    while same < length && left[same] == right[same] {
        same += 1;
    }
    same
}
