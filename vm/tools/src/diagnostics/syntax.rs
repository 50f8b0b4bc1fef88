//! The command lines of diagnostic commands: options such as `-all` or `-parallel=2`, and arguments by position.

use std::collections::BTreeMap;
use std::ffi::CStr;

use midden_jdk::split_words;

use super::Caller;

/// An option, which is given by name, or an argument. The MBean's C code reads the strings.
pub(crate) struct Parameter {
    pub name: &'static CStr,
    pub help: &'static CStr,
    kind: Kind,
    pub is_mandatory: bool,
    pub is_option: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Switch,
    Number,
    Text,
}

/// The text of one of this module's constants.
pub(super) fn text(constant: &'static CStr) -> &'static str {
    constant.to_str().expect("the constants are ASCII")
}

impl Parameter {
    pub(super) const fn switch(name: &'static CStr, help: &'static CStr) -> Self {
        Self { name, help, kind: Kind::Switch, is_mandatory: false, is_option: true }
    }

    pub(super) const fn number(name: &'static CStr, help: &'static CStr) -> Self {
        Self { name, help, kind: Kind::Number, is_mandatory: false, is_option: true }
    }

    pub(super) const fn optional(name: &'static CStr, help: &'static CStr) -> Self {
        Self { name, help, kind: Kind::Text, is_mandatory: false, is_option: false }
    }

    pub(super) const fn mandatory(name: &'static CStr, help: &'static CStr) -> Self {
        Self::optional(name, help).required()
    }

    /// An option that is given as `name=text`.
    pub(super) const fn named(name: &'static CStr, help: &'static CStr) -> Self {
        Self { is_option: true, ..Self::optional(name, help) }
    }

    pub(super) const fn required(self) -> Self {
        Self { is_mandatory: true, ..self }
    }

    pub fn type_name(&self) -> &'static CStr {
        match self.kind {
            Kind::Switch => c"BOOLEAN",
            Kind::Number => c"INT",
            Kind::Text => c"STRING",
        }
    }

    pub fn default(&self) -> Option<&'static CStr> {
        (self.kind == Kind::Switch).then_some(c"false")
    }

    fn check(&self, value: &str) -> Result<(), String> {
        let problem = match self.kind {
            Kind::Switch if !["", "true", "false"].contains(&value.to_ascii_lowercase().as_str()) => "Boolean",
            Kind::Number if value.parse::<u32>().is_err() => "Integer",
            _ => return Ok(()),
        };
        Err(format!("{problem} parsing error in command argument '{}'. Could not parse: {value}.", text(self.name)))
    }
}

/// The words of a command line, less any that are empty.
pub(super) fn words(line: &str) -> Result<Vec<String>, String> {
    let mut words = split_words(line).ok_or("Format error in diagnostic command arguments")?;
    words.retain(|word| !word.is_empty());
    Ok(words)
}

/// What a command is run with.
pub(super) struct Arguments {
    pub caller: Caller,
    given: BTreeMap<&'static str, String>,
}

impl Arguments {
    pub fn parse(parameters: &[Parameter], words: &[String], caller: Caller) -> Result<Self, String> {
        if parameters.is_empty() && !words.is_empty() {
            return Err("The argument list of this diagnostic command should be empty.".to_owned());
        }
        let mut positions = parameters.iter().filter(|parameter| !parameter.is_option);
        let mut given = BTreeMap::new();
        for word in words {
            let (key, value) = word.split_once('=').unwrap_or((word, ""));
            // A mistyped option must not become the name of a file.
            let found = match parameters.iter().find(|option| option.is_option && text(option.name) == key) {
                Some(option) => Some((option, value)),
                None if word.starts_with('-') => None,
                None => positions.next().map(|argument| (argument, word.as_str())),
            };
            let (parameter, value) = found.ok_or_else(|| format!("Unknown argument '{key}' in diagnostic command."))?;
            parameter.check(value)?;
            if given.insert(text(parameter.name), value.to_owned()).is_some() {
                return Err("Duplicates in diagnostic command arguments".to_owned());
            }
        }
        match parameters.iter().find(|it| it.is_mandatory && !given.contains_key(text(it.name))) {
            Some(missing) => Err(format!("The argument '{}' is mandatory.", text(missing.name))),
            None => Ok(Self { caller, given }),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given.get(name).map(String::as_str)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.given.iter().map(|(name, value)| (*name, value.as_str()))
    }

    pub fn is_on(&self, switch: &str) -> bool {
        self.get(switch).is_some_and(|value| !value.eq_ignore_ascii_case("false"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments, String> {
        let parameters =
            [Parameter::mandatory(c"file", c""), Parameter::switch(c"-all", c""), Parameter::number(c"-n", c"")];
        Arguments::parse(&parameters, &words(line)?, Caller::Tool)
    }

    #[test]
    fn options_and_arguments_mix() {
        let arguments = parse(r#" -n=2  "a b=\c" -all "#).unwrap();
        assert_eq!((arguments.get("file"), arguments.get("-n")), (Some(r"a b=\c"), Some("2")));
        assert!(arguments.is_on("-all"));
        assert!(!parse("-all=FALSE a").unwrap().is_on("-all"));
    }

    #[test]
    fn mistakes_are_named() {
        for (line, message) in [
            ("-all", "The argument 'file' is mandatory."),
            ("a b", "Unknown argument 'b' in diagnostic command."),
            ("-al a", "Unknown argument '-al' in diagnostic command."),
            ("a -all=3", "Boolean parsing error in command argument '-all'. Could not parse: 3."),
            ("a -n=x", "Integer parsing error in command argument '-n'. Could not parse: x."),
            ("a -all -all", "Duplicates in diagnostic command arguments"),
            ("'a", "Format error in diagnostic command arguments"),
        ] {
            assert_eq!(parse(line).err().as_deref(), Some(message));
        }
    }
}
