//! Checksums and digests.

use super::{Bytes, Ints, Key, Longs, Routine, reads, routines, writes};

pub fn find(key: Key) -> Option<Routine> {
    match key {
        (b"java/util/zip/CRC32", b"updateBytes0", b"(I[BII)I") => reads(crc_32 as _),
        (b"java/util/zip/CRC32C", b"updateBytes", b"(I[BII)I") => reads(crc_32c as _),
        (b"java/util/zip/Adler32", b"updateBytes", b"(I[BII)I") => reads(adler_32 as _),
        (b"sun/security/provider/SHA", b"implCompress0", b"([BI)V") => writes(sha_1 as _, 0),
        (b"sun/security/provider/SHA2", b"implCompress0", b"([BI)V") => writes(sha_256 as _, 0),
        (b"sun/security/provider/SHA5", b"implCompress0", b"([BI)V") => writes(sha_512 as _, 0),
        _ => None,
    }
}

routines! {
    fn crc_32(sum: i32, bytes: Bytes, start: i32, count: i32) {
        let mut hasher = crc32fast::Hasher::new_with_initial(sum as u32);
        hasher.update(bytes.part(start, count)?);
        Some(hasher.finalize() as i32)
    }

    /// The library keeps this one's complement.
    fn crc_32c(sum: i32, bytes: Bytes, start: i32, end: i32) {
        Some(!crc32c::crc32c_append(!sum as u32, bytes.part(start, end.checked_sub(start)?)?) as i32)
    }

    fn adler_32(sum: i32, bytes: Bytes, start: i32, count: i32) {
        let mut hasher = simd_adler32::Adler32::from_checksum(sum as u32);
        hasher.write(bytes.part(start, count)?);
        Some(hasher.finish() as i32)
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
