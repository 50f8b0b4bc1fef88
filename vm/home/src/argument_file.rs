//! The syntax of `@files`.

use std::fs::File;
use std::io::{self, Read};
use std::iter::Peekable;
use std::str::Chars;

const GREATEST_SIZE: u64 = 64 << 20;

/// The words of a file.
pub fn read(name: &str, warn: fn(&str)) -> Result<Vec<String>, String> {
    read_text(name).map(|text| split(&text, warn))
}

/// The text of a file in UTF-8.
pub fn read_text(name: &str) -> Result<String, String> {
    let file = File::open(name).map_err(|error| format!("could not open `{name}': {error}"))?;
    let unreadable = |why: &str| format!("loading: {name}: {why}");
    let text = io::read_to_string(file.take(GREATEST_SIZE + 1)).map_err(|error| unreadable(&error.to_string()))?;
    if text.len() as u64 > GREATEST_SIZE {
        return Err(unreadable(&format!("an argument file can be at most {}M", GREATEST_SIZE >> 20)));
    }
    if text.contains('\0') {
        return Err(unreadable("it has zero bytes, so it is not text in UTF-8"));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn split(text: &str, warn: fn(&str)) -> Vec<String> {
    let mut text = text.chars().peekable();
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    while let Some(next) = text.next() {
        match next {
            '#' => {
                // This surprises, but the same file should give the same run on both VMs.
                if let Some(lost) = word.take() {
                    warn(&format!("'{lost}' is ignored, as java ignores it: a # outside quotes follows it"));
                }
                while text.next_if(|&next| !ends_line(next)).is_some() {}
            }
            '"' | '\'' => read_quoted(&mut text, next, word.get_or_insert_default()),
            _ if next.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(next),
        }
    }
    words.extend(word);
    words
}

/// Only here is a backslash special. The end of a line closes a quote, unless a backslash continues it.
fn read_quoted(text: &mut Peekable<Chars<'_>>, quote: char, word: &mut String) {
    while let Some(next) = text.next_if(|&next| !ends_line(next)).filter(|&next| next != quote) {
        if next != '\\' {
            word.push(next);
            continue;
        }
        match text.next() {
            Some('n') => word.push('\n'),
            Some('r') => word.push('\r'),
            Some('t') => word.push('\t'),
            Some('f') => word.push('\x0c'),
            Some('\n' | '\r') => while text.next_if(char::is_ascii_whitespace).is_some() {},
            itself => word.extend(itself),
        }
    }
}

fn ends_line(character: char) -> bool {
    matches!(character, '\n' | '\r')
}
