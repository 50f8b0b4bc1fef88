//! The `-XX:` flags: one table of the heap's, each collector's and the launcher's own, and how they are spelt. Behind it
//! stands the table of HotSpot's, whose values are checked and kept, but do nothing.

pub mod foreign;
mod hotspot;
mod listing;
mod own;
pub mod runtime_flags;
mod table;

use std::collections::BTreeMap;

use midden_gc::flags::{FlagKind, Origin, Value};
use midden_gc::{CollectorInfo, Flag, Flags};
use midden_jdk::FlagValue;

use self::hotspot::{HotSpotFlag, Unfit};
pub use self::own::*;
pub use self::table::Table;
use self::table::{Entry, Spelt};
use crate::refusal::Refusal;
use crate::spelling;

/// Whether what follows `-XX:` names one of HotSpot's flags.
fn is_hotspots(option: &str) -> bool {
    hotspot::find(Spelt::of(option).name).is_some()
}

/// The flags of one run.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub table: Table,
    pub values: Flags,
    texts: BTreeMap<&'static str, (String, Origin)>,
    /// What was given to flags that only HotSpot has.
    foreign: BTreeMap<&'static str, FlagValue>,
}

impl Settings {
    pub fn new(collectors: &[&'static CollectorInfo]) -> Self {
        Self { table: Table::new(collectors), ..Self::default() }
    }

    /// Applies what follows `-XX:`: `+Name`, `-Name` or `Name=value`.
    pub fn apply(&mut self, option: &str) -> Result<(), Refusal> {
        let Spelt { setting, name, value } = Spelt::of(option);
        let entry = self.table.find(name).ok_or_else(|| self.table.unrecognized(option))?;
        let has_sign = setting.len() < option.len();
        if entry.is_switch() && !has_sign {
            return Err(Refusal::Option(format!("Missing +/- setting for VM option '{setting}'")));
        }
        if has_sign && !entry.is_switch() {
            return Err(Refusal::Option(format!("Unexpected +/- setting in VM option '{setting}'")));
        }

        let is_on = option.starts_with('+');
        let outcome = match (entry, value) {
            (Entry::Value(flag), None) if has_sign => self.set(flag, Value::Bool(is_on)),
            (Entry::Value(flag), Some(text)) if !has_sign => parse(flag, text).and_then(|value| self.set(flag, value)),
            (Entry::Text(flag), Some(text)) => {
                let text = match self.text(flag) {
                    Some(earlier) if flag.is_list => format!("{earlier}\n{text}"),
                    _ => text.to_owned(),
                };
                self.texts.insert(flag.name, (text, Origin::Given));
                Ok(())
            }
            (Entry::Foreign(flag), None) if has_sign => {
                self.keep(flag, FlagValue::Switch(is_on));
                Ok(())
            }
            (Entry::Foreign(flag), Some(text)) => flag.parse(text).map(|value| self.keep(flag, value)),
            _ => Err(Unfit::Malformed),
        };
        outcome.map_err(|unfit| {
            let improper = format!("Improperly specified VM option '{setting}'");
            Refusal::Option(match unfit {
                Unfit::Malformed => improper,
                Unfit::OutOfRange(complaint) => format!("{complaint}\n{improper}"),
            })
        })
    }

    fn set(&mut self, flag: &'static Flag, value: Value) -> Result<(), Unfit> {
        self.values
            .set(flag, value)
            .map_err(|bad| Unfit::OutOfRange(format!("{} {bad}", Entry::Value(flag).type_name())))
    }

    fn keep(&mut self, flag: &HotSpotFlag, mut value: FlagValue) {
        if let ("ccstrlist", Some(FlagValue::Text(earlier))) = (flag.type_name, self.foreign.get(flag.name)) {
            value = FlagValue::Text(format!("{earlier}\n{value}"));
        }
        self.foreign.insert(flag.name, value);
    }

    /// Refuses what follows `-XX:` if HotSpot wants an option before it that unlocks it.
    fn check_unlocked(&self, option: &str) -> Result<(), Refusal> {
        if let Some(flag @ HotSpotFlag { name, kind, .. }) = hotspot::find(Spelt::of(option).name)
            && let Some(switch) = flag.lock(&self.values)
        {
            return Err(Refusal::Option(format!(
                "Error: VM option '{name}' is {kind} and must be enabled via -XX:+{}.\n\
                 Error: The unlock option must precede '{name}'.",
                switch.name
            )));
        }
        Ok(())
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

/// Reads the value of one of Midden's flags that take a number or a word.
fn parse(flag: &Flag, text: &str) -> Result<Value, Unfit> {
    if let FlagKind::Choice(words) = flag.kind {
        let complaint = || format!("Unknown -XX:{} option: it is one of {}", flag.name, words.join(", "));
        return flag.value_of(text).ok_or_else(|| Unfit::OutOfRange(complaint()));
    }
    if flag.kind != FlagKind::Percentage {
        return spelling::number(text).map(Value::Number).ok_or(Unfit::Malformed);
    }
    match text.parse::<f64>() {
        Ok(percent @ 0.0..=100.0) => Ok(Value::percent(percent)),
        Ok(percent) => Err(Unfit::OutOfRange(format!(
            "double {}={percent:.6} is outside the allowed range [ 0.000000 ... 100.000000 ]",
            flag.name
        ))),
        Err(_) => Err(Unfit::Malformed),
    }
}

#[cfg(test)]
mod tests {
    use midden_collectors::COLLECTORS;
    use midden_gc::flags::{NEW_RATIO, USE_TLAB};

    use super::*;

    fn settings(options: &[&str]) -> Settings {
        let mut settings = Settings::new(COLLECTORS);
        for option in options {
            settings.apply(option).unwrap();
        }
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
            ("MaxInlineLevl=3", "Unrecognized VM option 'MaxInlineLevl=3'\nDid you mean 'MaxInlineLevel=<value>'?"),
            ("+MaxInlineLevel", "Unexpected +/- setting in VM option 'MaxInlineLevel'"),
            ("UseAES=1", "Missing +/- setting for VM option 'UseAES=1'"),
            ("+UseAES=1", "Improperly specified VM option 'UseAES=1'"),
            ("+UseTlab", "Unrecognized VM option 'UseTlab'\nDid you mean '(+/-)UseTLAB'?"),
            (
                "TargetSurvivorRatio=101",
                "uintx TargetSurvivorRatio=101 is outside the allowed range [ 0 ... 100 ]\n\
                 Improperly specified VM option 'TargetSurvivorRatio=101'",
            ),
        ] {
            assert_eq!(Settings::new(COLLECTORS).apply(option), Err(Refusal::Option(message.to_owned())));
        }
    }
}
