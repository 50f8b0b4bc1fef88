//! A heap size as the user writes it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeapSize {
    /// Of the program's minimum heap.
    Multiple(f64),
    Megabytes(f64),
}

impl HeapSize {
    /// Rounds up to whole megabytes. `minimum` may be costly, and is asked only for a multiple.
    pub fn megabytes(self, minimum: impl FnOnce() -> Result<u32>) -> Result<u32> {
        let exact = match self {
            Self::Multiple(factor) => factor * f64::from(minimum()?),
            Self::Megabytes(megabytes) => megabytes,
        };
        // In binary, 1.1 × 50 is a hair above 55.
        let rounded = (exact - 1e-9).ceil().max(1.0);
        ensure!(rounded <= f64::from(u32::MAX), "a heap of {self} is too large");
        Ok(rounded as u32)
    }
}

impl FromStr for HeapSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let number = |unit| lower.strip_suffix(unit)?.parse::<f64>().ok().filter(|n| n.is_finite() && *n > 0.0);
        let megabytes = [('k', 1.0 / 1024.0), ('m', 1.0), ('g', 1024.0)]
            .into_iter()
            .find_map(|(unit, scale)| Some(Self::Megabytes(number(unit)? * scale)));
        number('x').map(Self::Multiple).or(megabytes).with_context(|| {
            format!(
                "'{text}' is not a heap size: write a multiple of the minimum (1.5x) or a size (256m), \
                 with a decimal point, not a comma"
            )
        })
    }
}

impl fmt::Display for HeapSize {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Multiple(factor) => write!(f, "{factor}x"),
            Self::Megabytes(megabytes) => write!(f, "{megabytes}m"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_round_up_to_megabytes() {
        for (text, expected) in [("1.1x", 55), ("1.25X", 63), (" 256M", 256), ("1.5g", 1536), ("1500k", 2)] {
            assert_eq!(text.parse::<HeapSize>().unwrap().megabytes(|| Ok(50)).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "1", "1,5x", "0x", "-2m", "infx", "nanx", "2é"] {
            assert!(text.parse::<HeapSize>().is_err(), "{text}");
        }
    }
}
