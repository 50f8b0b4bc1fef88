//! Checksums and digests.

use super::{Bytes, Ints, Key, Longs, Routine, Writes, off_heap, reads, routines, with_fields};

const CRC_32: &[u8] = b"java/util/zip/CRC32";
const CRC_32C: &[u8] = b"java/util/zip/CRC32C";
const ADLER_32: &[u8] = b"java/util/zip/Adler32";

pub fn find(key: Key) -> Option<Routine> {
    let digest = |function: *const ()| with_fields(&["state"], function, Writes::Argument(0));
    match key {
        (CRC_32, b"update", b"(II)I") => reads(crc_32_of_byte as _),
        (CRC_32, b"updateBytes0", b"(I[BII)I") => reads(crc_32_of_array as _),
        (CRC_32, b"updateByteBuffer0", b"(IJII)I") => reads(crc_32_of_memory as _),
        (CRC_32C, b"updateBytes", b"(I[BII)I") => reads(crc_32c_of_array as _),
        (CRC_32C, b"updateDirectByteBuffer", b"(IJII)I") => reads(crc_32c_of_memory as _),
        (ADLER_32, b"update", b"(II)I") => reads(adler_32_of_byte as _),
        (ADLER_32, b"updateBytes", b"(I[BII)I") => reads(adler_32_of_array as _),
        (ADLER_32, b"updateByteBuffer", b"(IJII)I") => reads(adler_32_of_memory as _),
        (b"sun/security/provider/SHA", b"implCompress0", b"([BI)V") => digest(sha_1 as _),
        (b"sun/security/provider/SHA2", b"implCompress0", b"([BI)V") => digest(sha_256 as _),
        (b"sun/security/provider/SHA5", b"implCompress0", b"([BI)V") => digest(sha_512 as _),
        _ => None,
    }
}

fn crc_32(sum: i32, bytes: &[u8]) -> i32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(sum as u32);
    hasher.update(bytes);
    hasher.finalize() as i32
}

/// The library keeps this one's complement.
fn crc_32c(sum: i32, bytes: &[u8]) -> i32 {
    !crc32c::crc32c_append(!sum as u32, bytes) as i32
}

fn adler_32(sum: i32, bytes: &[u8]) -> i32 {
    let mut hasher = simd_adler32::Adler32::from_checksum(sum as u32);
    hasher.write(bytes);
    hasher.finish() as i32
}

/// Of a part of a direct buffer, which the library has checked, and keeps alive.
fn of_memory(checksum: fn(i32, &[u8]) -> i32, sum: i32, address: usize, start: i32, count: i32) -> Option<i32> {
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    if address == 0 {
        return None;
    }
    // SAFETY: the buffer has those bytes, and a checksum only reads them.
    unsafe { off_heap(|| checksum(sum, std::slice::from_raw_parts((address + start) as *const u8, count))) }
}

routines! {
    fn crc_32_of_byte(sum: i32, byte: i32) {
        Some(crc_32(sum, &[byte as u8]))
    }

    fn crc_32_of_array(sum: i32, bytes: Bytes, start: i32, count: i32) {
        Some(crc_32(sum, bytes.part(start, count)?))
    }

    fn crc_32_of_memory(sum: i32, address: usize, start: i32, count: i32) {
        of_memory(crc_32, sum, address, start, count)
    }

    fn crc_32c_of_array(sum: i32, bytes: Bytes, start: i32, end: i32) {
        Some(crc_32c(sum, bytes.part(start, end.checked_sub(start)?)?))
    }

    fn crc_32c_of_memory(sum: i32, address: usize, start: i32, end: i32) {
        of_memory(crc_32c, sum, address, start, end.checked_sub(start)?)
    }

    fn adler_32_of_byte(sum: i32, byte: i32) {
        Some(adler_32(sum, &[byte as u8]))
    }

    fn adler_32_of_array(sum: i32, bytes: Bytes, start: i32, count: i32) {
        Some(adler_32(sum, bytes.part(start, count)?))
    }

    fn adler_32_of_memory(sum: i32, address: usize, start: i32, count: i32) {
        of_memory(adler_32, sum, address, start, count)
    }

    fn sha_1(state: Ints, bytes: Bytes, start: i32) {
        sha1::block_api::compress(state.part_mut(0, 5)?.try_into().ok()?, bytes.part(start, 64)?.as_chunks().0);
        Some(0)
    }

    fn sha_256(state: Ints, bytes: Bytes, start: i32) {
        sha2::block_api::compress256(state.part_mut(0, 8)?.try_into().ok()?, bytes.part(start, 64)?.as_chunks().0);
        Some(0)
    }

    fn sha_512(state: Longs, bytes: Bytes, start: i32) {
        sha2::block_api::compress512(state.part_mut(0, 8)?.try_into().ok()?, bytes.part(start, 128)?.as_chunks().0);
        Some(0)
    }
}
