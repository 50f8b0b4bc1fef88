//! The method patterns of `-XX:CompileCommand`: `java/lang/String.index*` or `java.lang.String::indexOf(I)I`.

use std::fmt;
use std::iter::Peekable;

const UNPARSABLE: &str = "Could not parse method pattern";

#[derive(Debug)]
pub struct Pattern {
    /// With slashes.
    class: Wildcard,
    method: Wildcard,
    /// How the descriptor begins.
    signature: String,
}

impl Pattern {
    /// Takes as many of the `words` as make a pattern. A signature is a word of its own. The error is HotSpot's.
    pub fn parse<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<Self, &'static str> {
        let first = words.next().ok_or("Method pattern missing from command")?;
        let (class, method) = match (first.split_once("::"), first.split_once('.')) {
            (Some((class, _)), _) if class.contains('/') => return Err("Method pattern uses '/' together with '::'"),
            (None, Some((_, rest))) if rest.contains('.') => return Err("Method pattern uses multiple '.' in pattern"),
            (Some(names), _) | (None, Some(names)) => names,
            (None, None) => (first, words.next().ok_or(UNPARSABLE)?),
        };
        let (class, method) = (Wildcard::parse(&class.replace('.', "/"))?, Wildcard::parse(method)?);
        if method.text.contains('/') {
            return Err(UNPARSABLE);
        }
        let is_initializer = ["<init>", "<clinit>"].contains(&method.text.as_str());
        if class.text.contains(['<', '>']) || method.text.contains(['<', '>']) && !is_initializer {
            return Err("Chars '<' and '>' only allowed in <init> and <clinit>");
        }
        let signature = words.next_if(|word| word.starts_with('(')).unwrap_or_default().replace('.', "/");
        if signature.contains('*') {
            return Err("Wildcard * not allowed in signature");
        }
        Ok(Self { class, method, signature })
    }

    /// The names are as a class file has them.
    pub fn matches(&self, class: &str, method: &str, descriptor: &str) -> bool {
        self.class.matches(class) && self.method.matches(method) && descriptor.starts_with(&self.signature)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}{}", self.class, self.method, self.signature)
    }
}

/// A name that may have a `*` at either end.
#[derive(Debug)]
struct Wildcard {
    is_open_at_start: bool,
    text: String,
    is_open_at_end: bool,
}

impl Wildcard {
    fn parse(name: &str) -> Result<Self, &'static str> {
        let (is_open_at_start, text) = name.strip_prefix('*').map_or((false, name), |rest| (true, rest));
        let (is_open_at_end, text) = text.strip_suffix('*').map_or((false, text), |rest| (true, rest));
        if name.is_empty() || text.contains(['.', ':', ';', '[', ']', '(', ')']) {
            Err(UNPARSABLE)
        } else if name == "**" {
            Err("** Not a valid pattern")
        } else if text.contains('*') {
            Err("Embedded * not allowed")
        } else {
            Ok(Self { is_open_at_start, text: text.to_owned(), is_open_at_end })
        }
    }

    fn matches(&self, name: &str) -> bool {
        match (self.is_open_at_start, self.is_open_at_end) {
            (true, true) => name.contains(&self.text),
            (true, false) => name.ends_with(&self.text),
            (false, true) => name.starts_with(&self.text),
            (false, false) => name == self.text,
        }
    }
}

impl fmt::Display for Wildcard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let star = |is_open| if is_open { "*" } else { "" };
        write!(out, "{}{}{}", star(self.is_open_at_start), self.text, star(self.is_open_at_end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Pattern, &'static str> {
        Pattern::parse(&mut text.split_whitespace().peekable())
    }

    #[test]
    fn stars_and_signatures_choose_methods() {
        let matches = |text| parse(text).unwrap().matches("java/lang/String", "indexOf", "(Ljava/lang/String;)I");
        for text in [
            "java/lang/String.indexOf",
            "java/lang/String indexOf (L",
            "java.lang.String::indexOf (Ljava.lang.String;)I",
            "*.*",
            "*String::index*",
            "java.*::*Of",
            "*lang*.*dex*",
        ] {
            assert!(matches(text), "{text}");
        }
        for text in ["String.indexOf", "*lang.*", "lang*.*", "*.index", "*.*index", "*.indexOf (I)I", "*.*last*"] {
            assert!(!matches(text), "{text}");
        }
    }

    #[test]
    fn mistakes_get_hotspots_messages() {
        for (text, message) in [
            ("", "Method pattern missing from command"),
            ("*", UNPARSABLE),
            ("A::", UNPARSABLE),
            ("::b", UNPARSABLE),
            ("[I::b", UNPARSABLE),
            ("A::b::c", UNPARSABLE),
            ("A (I)V", UNPARSABLE),
            ("a.A.b", "Method pattern uses multiple '.' in pattern"),
            ("a/A::b", "Method pattern uses '/' together with '::'"),
            ("A*B::c", "Embedded * not allowed"),
            ("A::**", "** Not a valid pattern"),
            ("A::<x>", "Chars '<' and '>' only allowed in <init> and <clinit>"),
            ("A::b (*", "Wildcard * not allowed in signature"),
        ] {
            assert_eq!(parse(text).unwrap_err(), message, "{text}");
        }
    }
}
