//! The whole groups of Base64. The library does the padding, the line breaks and the errors.

use base64::engine::general_purpose::{GeneralPurpose, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use base64::{DecodeError, DecodeSliceError, Engine};

use super::{Bytes, Key, Routine, routines, writes};

pub fn find(key: Key) -> Option<Routine> {
    match key {
        (b"java/util/Base64$Encoder", b"encodeBlock", b"([BII[BIZ)V") => writes(encode as _, 3),
        (b"java/util/Base64$Decoder", b"decodeBlock", b"([BII[BIZZ)I") => writes(decode as _, 3),
        _ => None,
    }
}

fn engine(is_url: i32) -> &'static GeneralPurpose {
    if is_url == 0 { &STANDARD_NO_PAD } else { &URL_SAFE_NO_PAD }
}

routines! {
    fn encode(from: Bytes, start: i32, end: i32, to: Bytes, to_start: i32, is_url: i32) {
        let count = end.checked_sub(start).filter(|count| count % 3 == 0)?;
        let to = to.part_mut(to_start, (count / 3).checked_mul(4)?)?;
        engine(is_url).encode_slice(from.part(start, count)?, to).ok().map(|_| 0)
    }

    /// Up to the first group with another character in it. Gives how many bytes that has made.
    fn decode(from: Bytes, start: i32, end: i32, to: Bytes, to_start: i32, is_url: i32) {
        let (text, room) = (from.part(start, end.checked_sub(start)?)?, (to.all()?.len() as i32).checked_sub(to_start)?);
        let to = to.part_mut(to_start, room)?;
        let mut groups = (text.strip_suffix(b"=").unwrap_or(text).len() / 4).min(to.len() / 3);
        loop {
            groups = match engine(is_url).decode_slice(&text[..groups * 4], &mut to[..groups * 3]) {
                Ok(count) => return Some(count as i32),
                Err(DecodeSliceError::DecodeError(DecodeError::InvalidByte(offset, _))) => offset / 4,
                Err(_) => groups.checked_sub(1)?,
            };
        }
    }
}
