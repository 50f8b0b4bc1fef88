//! How numbers are spelt on a command line, and which name a misspelt one was meant to be.

/// Decimal or `0x` hex digits, then at most one of `k`, `m`, `g` and `t` in either case.
pub fn number(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let (text, radix) = text.strip_prefix("0x").map_or((text.as_str(), 10), |hex| (hex, 16));
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|&suffix| suffix == unit)?;
    u64::from_str_radix(digits, radix).ok()?.checked_mul(1 << (10 * power))
}

/// The candidate most like `word`, if any is close enough to suggest.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const CLOSE_ENOUGH: f64 = 0.7;
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::normalized_damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|&(likeness, _)| likeness >= CLOSE_ENOUGH)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_hex_and_one_unit() {
        assert_eq!(number("65536"), Some(65536));
        assert_eq!(number("64K"), Some(64 << 10));
        assert_eq!(number("0x1Fm"), Some(31 << 20));
        assert_eq!(number("2t"), Some(2 << 40));
        for bad in ["", "m", "0x", "64mb", "1.5g", "=64m", "-1", "+1", "12q", "1é", "99999999999t"] {
            assert_eq!(number(bad), None, "{bad}");
        }
    }

    #[test]
    fn only_near_misses_are_suggested() {
        let names = ["NewRatio", "SurvivorRatio", "TargetSurvivorRatio", "UseTLAB"];
        assert_eq!(nearest("SurviveRatio", names), Some("SurvivorRatio"));
        assert_eq!(nearest("usetlab", names), Some("UseTLAB"));
        assert_eq!(nearest("UseZGC", names), None);
    }
}
