//! The `-XX:` flags: one table of the heap's, each collector's and the launcher's own, and how they are spelt.

pub mod foreign;
mod listing;
mod own;
pub mod runtime_flags;

use std::collections::BTreeMap;

use midden_gc::flags::{FlagKind, ONE_PERCENT, Origin, Value};
use midden_gc::{Flag, Flags};

pub use self::listing::{MANAGEABLE, help, state};
pub use self::own::*;
use crate::refusal::Refusal;
use crate::{compiler, spelling};

#[derive(Clone, Copy)]
enum Entry {
    Value(&'static Flag),
    Text(&'static TextFlag),
}

impl Entry {
    fn type_name(self) -> &'static str {
        match self {
            Self::Value(Flag { kind: FlagKind::Bool, .. }) => "bool",
            Self::Value(Flag { kind: FlagKind::Integer { .. }, .. }) => "uintx",
            Self::Value(Flag { kind: FlagKind::Size { .. }, .. }) => "size_t",
            Self::Value(Flag { kind: FlagKind::Percentage, .. }) => "double",
            Self::Text(TextFlag { is_list: true, .. }) => "ccstrlist",
            Self::Text(_) => "ccstr",
        }
    }

    fn is_switch(self) -> bool {
        matches!(self, Self::Value(Flag { kind: FlagKind::Bool, .. }))
    }
}

/// Every flag but those that take text.
fn with_values() -> Vec<&'static Flag> {
    [&midden_gc::flags::all(), OWN_FLAGS, runtime_flags::ALL, compiler::flags::ALL].concat()
}

fn table() -> BTreeMap<&'static str, Entry> {
    let texts = TEXT_FLAGS.iter().map(|flag| (flag.name, Entry::Text(flag)));
    with_values().into_iter().map(|flag| (flag.name, Entry::Value(flag))).chain(texts).collect()
}

/// The parts of what follows `-XX:`.
struct Spelt<'a> {
    /// All but the sign.
    setting: &'a str,
    name: &'a str,
    value: Option<&'a str>,
}

impl<'a> Spelt<'a> {
    fn of(option: &'a str) -> Self {
        let setting = option.strip_prefix(['+', '-']).unwrap_or(option);
        let (name, value) = setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(value)));
        Self { setting, name, value }
    }
}

/// Whether what follows `-XX:` names one of Midden's flags.
pub fn is_known(option: &str) -> bool {
    table().contains_key(Spelt::of(option).name)
}

/// The flags of one run.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub values: Flags,
    texts: BTreeMap<&'static str, (String, Origin)>,
}

impl Settings {
    /// Applies what follows `-XX:`: `+Name`, `-Name` or `Name=value`.
    pub fn apply(&mut self, option: &str) -> Result<(), Refusal> {
        let Spelt { setting, name, value } = Spelt::of(option);
        let has_sign = setting.len() < option.len();
        let entry = *table().get(name).ok_or_else(|| unrecognized(option))?;

        let improper = || format!("Improperly specified VM option '{setting}'");
        let outcome = match (entry, value) {
            _ if entry.is_switch() && !has_sign => Err(format!("Missing +/- setting for VM option '{setting}'")),
            _ if has_sign && !entry.is_switch() => Err(format!("Unexpected +/- setting in VM option '{setting}'")),
            (Entry::Value(flag), None) if has_sign => {
                self.values.set(flag, Value::Bool(option.starts_with('+'))).map_err(|_| improper())
            }
            (Entry::Value(flag @ Flag { kind: FlagKind::Percentage, .. }), Some(value)) => match value.parse::<f64>() {
                Ok(percent @ 0.0..=100.0) => {
                    let parts = (percent * ONE_PERCENT as f64).round() as u64;
                    self.values.set(flag, Value::Number(parts)).map_err(|_| improper())
                }
                Ok(percent) => Err(format!(
                    "double {name}={percent:.6} is outside the allowed range [ 0.000000 ... 100.000000 ]\n{}",
                    improper()
                )),
                Err(_) => Err(improper()),
            },
            (Entry::Value(flag), Some(value)) if !has_sign => match spelling::number(value) {
                Some(number) => self
                    .values
                    .set(flag, Value::Number(number))
                    .map_err(|bad| format!("{} {bad}\n{}", entry.type_name(), improper())),
                None => Err(improper()),
            },
            (Entry::Text(flag), Some(value)) => {
                let earlier = self.text(flag).filter(|_| flag.is_list);
                let text = earlier.map_or_else(|| value.to_owned(), |earlier| format!("{earlier}\n{value}"));
                self.texts.insert(flag.name, (text, Origin::Given));
                Ok(())
            }
            _ => Err(improper()),
        };
        outcome.map_err(Refusal::Option)
    }

    /// The flag's value, unless that is empty.
    pub fn text(&self, flag: &TextFlag) -> Option<&str> {
        self.texts.get(flag.name).map(|(text, _)| text.as_str()).filter(|text| !text.is_empty())
    }

    /// Records what a tool has set.
    pub fn change_text(&mut self, flag: &TextFlag, text: &str) {
        self.texts.insert(flag.name, (text.to_owned(), Origin::Changed));
    }
}

/// The refusal of what follows `-XX:`, if it names no flag.
pub fn unrecognized(option: &str) -> Refusal {
    let (Spelt { setting, name, .. }, table) = (Spelt::of(option), table());
    let advice = match spelling::nearest(name, table.keys().copied()) {
        Some(near) if table[near].is_switch() => format!("Did you mean '(+/-){near}'?"),
        Some(near) => format!("Did you mean '{near}=<value>'?"),
        None => "Midden has only some of HotSpot's flags: --help-extra lists them.".to_owned(),
    };
    Refusal::Option(format!("Unrecognized VM option '{setting}'\n{advice}"))
}

#[cfg(test)]
mod tests {
    use midden_gc::flags::{NEW_RATIO, USE_TLAB};

    use super::*;

    fn settings(options: &[&str]) -> Settings {
        let mut settings = Settings::default();
        options.iter().for_each(|option| settings.apply(option).unwrap());
        settings
    }

    #[test]
    fn the_last_value_wins() {
        let settings = settings(&["+UseTLAB", "-UseTLAB", "NewRatio=7", "NewRatio=0x10", "PauseHistogramFile=a=b"]);
        assert!(!settings.values.is_on(&USE_TLAB));
        assert_eq!(settings.values.number(&NEW_RATIO), 16);
        assert_eq!(settings.text(&PAUSE_HISTOGRAM_FILE), Some("a=b"));
    }

    #[test]
    fn mistakes_get_hotspots_messages() {
        for (option, message) in [
            ("UseTLAB=true", "Missing +/- setting for VM option 'UseTLAB=true'"),
            ("+UseTLAB=true", "Improperly specified VM option 'UseTLAB=true'"),
            ("+NewRatio", "Unexpected +/- setting in VM option 'NewRatio'"),
            ("NewRatio", "Improperly specified VM option 'NewRatio'"),
            ("NewRatio=-1", "Improperly specified VM option 'NewRatio=-1'"),
            ("PauseHistogramFile", "Improperly specified VM option 'PauseHistogramFile'"),
            ("SurviveRatio=8", "Unrecognized VM option 'SurviveRatio=8'\nDid you mean 'SurvivorRatio=<value>'?"),
            ("+UseTlab", "Unrecognized VM option 'UseTlab'\nDid you mean '(+/-)UseTLAB'?"),
            (
                "TargetSurvivorRatio=101",
                "uintx TargetSurvivorRatio=101 is outside the allowed range [ 0 ... 100 ]\n\
                 Improperly specified VM option 'TargetSurvivorRatio=101'",
            ),
        ] {
            assert_eq!(Settings::default().apply(option), Err(Refusal::Option(message.to_owned())));
        }
    }

    #[test]
    fn no_two_flags_share_a_name() {
        assert_eq!(table().len(), with_values().len() + TEXT_FLAGS.len());
    }
}
