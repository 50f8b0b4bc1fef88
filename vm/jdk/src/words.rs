//! The quoting of options in environment variables, and of diagnostic commands.

/// Splits at white space outside quotes, unless a quote is left open. Unlike a shell's, a backslash is not special.
pub fn split_words(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let mut word = String::new();
        while let Some(first) = rest.chars().next().filter(|first| !first.is_ascii_whitespace()) {
            let part;
            (part, rest) = match first {
                '"' | '\'' => rest[1..].split_once(first)?,
                _ => rest.split_at(first.len_utf8()),
            };
            word += part;
        }
        words.push(word);
        rest = rest.trim_ascii_start();
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_quotes_but_no_escapes() {
        assert_eq!(split_words(" -Da='é \"b'c\t\"\"\n-Dd=\\t ").unwrap(), ["-Da=é \"bc", "", "-Dd=\\t"]);
        assert_eq!(split_words("-Da='b"), None);
    }
}
