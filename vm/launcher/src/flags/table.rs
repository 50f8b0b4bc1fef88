//! The flags of one executable: the heap's, its collectors' and the launcher's own.

use std::collections::BTreeMap;

use midden_gc::flags::FlagKind;
use midden_gc::{CollectorInfo, Flag};

use super::hotspot::{self, HotSpotFlag};
use super::own::{OWN_FLAGS, TEXT_FLAGS, TextFlag};
use super::runtime_flags;
use crate::refusal::Refusal;
use crate::{compiler, spelling};

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub(super) collectors: Vec<&'static CollectorInfo>,
    pub(super) entries: BTreeMap<&'static str, Entry>,
}

impl Table {
    pub fn new(collectors: &[&'static CollectorInfo]) -> Self {
        let values = with_values(collectors).into_iter().map(|flag| (flag.name, Entry::Value(flag)));
        let texts = TEXT_FLAGS.iter().map(|flag| (flag.name, Entry::Text(flag)));
        Self { collectors: collectors.to_vec(), entries: values.chain(texts).collect() }
    }

    /// Whether what follows `-XX:` names one of Midden's flags.
    pub fn has(&self, option: &str) -> bool {
        self.entries.contains_key(Spelt::of(option).name)
    }

    /// Midden's flag of this name, or else HotSpot's.
    pub(super) fn find(&self, name: &str) -> Option<Entry> {
        self.entries.get(name).copied().or_else(|| hotspot::find(name).map(Entry::Foreign))
    }

    /// Midden's flags, and those of HotSpot's that it lacks.
    pub(super) fn with_hotspots(&self) -> BTreeMap<&'static str, Entry> {
        let mut whole: BTreeMap<_, _> = hotspot::all().iter().map(|flag| (flag.name, Entry::Foreign(flag))).collect();
        whole.extend(&self.entries);
        whole
    }

    /// The refusal of what follows `-XX:`, if it names no flag.
    pub(super) fn unrecognized(&self, option: &str) -> Refusal {
        let (Spelt { setting, name, .. }, table) = (Spelt::of(option), self.with_hotspots());
        let advice = match spelling::nearest(name, table.keys().copied()) {
            Some(near) if table[near].is_switch() => format!("Did you mean '(+/-){near}'?"),
            Some(near) => format!("Did you mean '{near}=<value>'?"),
            None => "--help-extra lists Midden's flags.".to_owned(),
        };
        Refusal::Option(format!("Unrecognized VM option '{setting}'\n{advice}"))
    }
}

/// Every flag but those that take text.
fn with_values(collectors: &[&'static CollectorInfo]) -> Vec<&'static Flag> {
    [&midden_gc::flags::of(collectors), OWN_FLAGS, runtime_flags::ALL, compiler::flags::ALL].concat()
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Entry {
    Value(&'static Flag),
    Text(&'static TextFlag),
    /// One that only HotSpot has.
    Foreign(&'static HotSpotFlag),
}

impl Entry {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Value(Flag { kind: FlagKind::Bool, .. }) => "bool",
            Self::Value(Flag { kind: FlagKind::Integer { .. }, name, .. }) => {
                hotspot::find(name).map_or("uintx", |flag| flag.type_name)
            }
            Self::Value(Flag { kind: FlagKind::Size { .. }, .. }) => "size_t",
            Self::Value(Flag { kind: FlagKind::Percentage, .. }) => "double",
            Self::Text(TextFlag { is_list: true, .. }) => "ccstrlist",
            Self::Text(_) | Self::Value(Flag { kind: FlagKind::Choice(_), .. }) => "ccstr",
            Self::Foreign(flag) => flag.type_name,
        }
    }

    pub fn is_switch(self) -> bool {
        matches!(
            self,
            Self::Value(Flag { kind: FlagKind::Bool, .. }) | Self::Foreign(HotSpotFlag { type_name: "bool", .. })
        )
    }
}

/// The parts of what follows `-XX:`.
pub(super) struct Spelt<'a> {
    /// All but the sign.
    pub setting: &'a str,
    pub name: &'a str,
    pub value: Option<&'a str>,
}

impl<'a> Spelt<'a> {
    pub fn of(option: &'a str) -> Self {
        let setting = option.strip_prefix(['+', '-']).unwrap_or(option);
        let (name, value) = setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(value)));
        Self { setting, name, value }
    }
}

#[cfg(test)]
mod tests {
    use midden_collectors::COLLECTORS;

    use super::*;

    #[test]
    fn no_two_flags_share_a_name() {
        assert_eq!(Table::new(COLLECTORS).entries.len(), with_values(COLLECTORS).len() + TEXT_FLAGS.len());
    }

    #[test]
    fn the_flags_are_those_of_the_collectors_given() {
        let (all, first) = (Table::new(COLLECTORS), Table::new(&COLLECTORS[..1]));
        for name in ["UseG1GC", "G1PeriodicGCInterval"] {
            assert!(all.has(name) && all.help().contains(name) && all.catalogue().contains(name));
            assert!(!first.has(name) && !first.help().contains(name) && !first.catalogue().contains(name));
        }
        assert!(all.manageable("G1PeriodicGCInterval").is_some() && first.manageable("G1PeriodicGCInterval").is_none());
    }
}
