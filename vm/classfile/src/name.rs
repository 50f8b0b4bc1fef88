//! Text as class files hold it: modified UTF-8 (JVMS 4.4.7).
//!
//! It is not `str`, because a Java string may hold an unpaired surrogate.

use std::fmt;

/// A name, descriptor or string constant in modified UTF-8.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name<'a>(pub &'a [u8]);

impl<'a> Name<'a> {
    /// Wraps text that has no NUL and no supplementary character, so that both encodings agree on it.
    pub const fn of(text: &'a str) -> Self {
        Self(text.as_bytes())
    }

    /// The UTF-16 units. A byte that starts no valid sequence stands for itself, as JNI's callers expect.
    pub fn units(self) -> impl Iterator<Item = u16> + 'a {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let low_six = |byte: u8| u16::from(byte & 0x3f);
            let (unit, length) = match *rest {
                [] => return None,
                [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => (u16::from(a & 0x1f) << 6 | low_six(b), 2),
                [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
                    (u16::from(a & 0x0f) << 12 | low_six(b) << 6 | low_six(c), 3)
                }
                [a, ..] => (u16::from(a), 1),
            };
            rest = &rest[length..];
            Some(unit)
        })
    }

    /// Whether the bytes are modified UTF-8: whole sequences, no zero byte, and no longer than they need be.
    pub(crate) fn is_well_formed(self, allows_overlong: bool) -> bool {
        let mut rest = self.0;
        loop {
            rest = match rest {
                [] => return true,
                [0x01..=0x7f, rest @ ..] | [0xc0, 0x80, rest @ ..] => rest,
                [0xc0 | 0xc1, ..] | [0xe0, 0x80..=0x9f, ..] if !allows_overlong => return false,
                [0xc0..=0xdf, 0x80..=0xbf, rest @ ..] | [0xe0..=0xef, 0x80..=0xbf, 0x80..=0xbf, rest @ ..] => rest,
                _ => return false,
            };
        }
    }

    /// The package part of a class name: `java/lang` for `java/lang/Object`, empty for the unnamed package.
    pub fn package(self) -> Self {
        Self(&self.0[..self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
    }

    /// Whether the name begins with `prefix`.
    pub fn starts_with(self, prefix: &str) -> bool {
        self.0.starts_with(prefix.as_bytes())
    }

    /// The name as Java programs write it: `java.lang.Object`.
    pub fn dotted(self) -> String {
        self.to_string().replace('/', ".")
    }

    /// The same, still in modified UTF-8.
    pub fn with_dots(self) -> Vec<u8> {
        self.replacing(b'/', b'.')
    }

    /// A dotted name as class files write it.
    pub fn with_slashes(self) -> Vec<u8> {
        self.replacing(b'.', b'/')
    }

    fn replacing(self, old: u8, new: u8) -> Vec<u8> {
        self.0.iter().map(|&byte| if byte == old { new } else { byte }).collect()
    }
}

impl PartialEq<&str> for Name<'_> {
    fn eq(&self, text: &&str) -> bool {
        self.0 == text.as_bytes()
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&String::from_utf16_lossy(&self.units().collect::<Vec<u16>>()))
    }
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Encodes UTF-16 units. The result holds no zero byte.
pub fn encode_modified_utf8(units: impl IntoIterator<Item = u16>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for unit in units {
        let continuation = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
        match unit {
            0x01..=0x7f => bytes.push(unit as u8),
            0 | 0x80..=0x7ff => bytes.extend([0xc0 | (unit >> 6) as u8, continuation(0)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, continuation(6), continuation(0)]),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_survives_a_round_trip_without_a_zero_byte() {
        let bytes = encode_modified_utf8(0..=u16::MAX);
        assert!(!bytes.contains(&0));
        assert!(Name(&bytes).is_well_formed(false));
        assert!(Name(&bytes).units().eq(0..=u16::MAX));
    }

    #[test]
    fn a_class_in_the_unnamed_package_has_an_empty_package() {
        assert_eq!(Name::of("java/lang/Object").package(), "java/lang");
        assert_eq!(Name::of("Main").package(), "");
    }
}
