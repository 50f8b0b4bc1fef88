//! The flags as they are shown: to tools, by `PrintFlagsFinal`, by `--help-extra` and by `--list-collectors`.

use midden_gc::flags::{ACTIVE_PROCESSOR_COUNT, FlagKind, ONE_PERCENT, Origin, Value};
use midden_gc::{CollectorInfo, Flag, Flags};
use midden_jdk::{FlagState, FlagValue, PRINT_CLASS_HISTOGRAM, PRINT_CONCURRENT_LOCKS, SHOW_CODE_DETAILS};
use serde_json::json;

use super::runtime_flags::HEAP_DUMP_ON_OUT_OF_MEMORY_ERROR;
use super::{Entry, HEAP_DUMP_PATH, Settings, Table};

/// HotSpot declares these off and turns them on for a heap under 32 GB, as all of Midden's are. Libraries that work out
/// the sizes of objects ask for them.
const COMPRESSION: [&str; 2] = ["UseCompressedOops", "UseCompressedClassPointers"];

impl Settings {
    /// Every flag as tools see it, given the heap's `values`.
    pub fn states(&self, values: &Flags) -> Vec<FlagState> {
        self.visible(values).map(|(name, entry)| self.state(name, entry, values)).collect()
    }

    /// As in HotSpot, tools do not see a flag that is locked.
    fn visible(&self, values: &Flags) -> impl Iterator<Item = (&'static str, Entry)> {
        self.table.with_hotspots().into_iter().filter(|(name, entry)| match entry {
            Entry::Foreign(flag) => flag.lock(values).is_none() || self.foreign.contains_key(name),
            _ => true,
        })
    }

    fn state(&self, name: &'static str, entry: Entry, values: &Flags) -> FlagState {
        let (value, origin) = match entry {
            Entry::Value(flag) => (shown(flag, values.value(flag)), values.origin(flag)),
            Entry::Text(_) => {
                let (text, origin) = self.texts.get(name).cloned().unwrap_or((String::new(), Origin::Default));
                (FlagValue::Text(text), origin)
            }
            Entry::Foreign(flag) => match self.foreign.get(name) {
                Some(value) => (value.clone(), Origin::Given),
                None if COMPRESSION.contains(&name) => (FlagValue::Switch(true), Origin::Ergonomic),
                None => (flag.default(), Origin::Default),
            },
        };
        let is_manageable = name == HEAP_DUMP_PATH.name || self.table.manageable(name).is_some();
        FlagState { name, value, origin, is_manageable }
    }

    /// What PrintFlagsFinal prints, given the `values` that the heap settled on.
    pub fn listing(&self, values: &Flags) -> String {
        let mut listing = "[Global flags]\n".to_owned();
        for (name, entry) in self.visible(values) {
            let FlagState { value, origin, is_manageable, .. } = self.state(name, entry, values);
            let origin = match origin {
                Origin::Default => "default",
                Origin::Given => "command line",
                Origin::Ergonomic => "ergonomic",
                Origin::Adjusted => "command line, ergonomic",
                Origin::Changed => "management",
            };
            let kind = match entry {
                Entry::Foreign(flag) => flag.kind,
                _ if is_manageable => "manageable",
                _ => "product",
            };
            let (kind, value) = (format!("{{{kind}}}"), value.to_string());
            let mut start = format!("{:>9} {name:<40} =", entry.type_name());
            let mut lines = value.split('\n');
            let last = lines.next_back().unwrap_or_default();
            for line in lines {
                listing += &format!("{start} {line}\n");
                start = format!("{:9} {name:<40}+=", "");
            }
            listing += &format!("{start} {last:<38} {kind:>12} {{{origin}}}\n");
        }
        listing
    }
}

fn shown(flag: &Flag, value: Value) -> FlagValue {
    match value {
        Value::Bool(is_on) => FlagValue::Switch(is_on),
        Value::Number(parts) if flag.kind == FlagKind::Percentage => {
            FlagValue::Fraction(parts as f64 / ONE_PERCENT as f64)
        }
        Value::Number(index) if let FlagKind::Choice(words) = flag.kind => {
            FlagValue::Text(words[index as usize].to_owned())
        }
        // HotSpot's way to say that no count was given.
        Value::Number(0) if *flag == ACTIVE_PROCESSOR_COUNT => FlagValue::Integer(-1),
        Value::Number(number) => FlagValue::Integer(number.into()),
    }
}

impl Table {
    /// The flag with this name, if tools may change it and it takes no text.
    pub fn manageable(&self, name: &str) -> Option<&'static Flag> {
        let of_tools =
            [&HEAP_DUMP_ON_OUT_OF_MEMORY_ERROR, &PRINT_CLASS_HISTOGRAM, &PRINT_CONCURRENT_LOCKS, &SHOW_CODE_DETAILS];
        match self.entries.get(name) {
            Some(&Entry::Value(flag)) if flag.is_manageable || of_tools.contains(&flag) => Some(flag),
            _ => None,
        }
    }

    /// The text of `--list-collectors`, which the lab reads. Keys may be added, but none changes its meaning.
    pub fn catalogue(&self) -> String {
        let flag = |flag: &&Flag| json!({ "name": flag.name, "trial_values": flag.trial_values });
        let collector = |collector: &&CollectorInfo| {
            json!({
                "title": collector.name,
                "flag": collector.flag.name,
                "help": collector.flag.help,
                "collects": collector.collects(),
                "flags": Vec::from_iter(collector.flags.iter().map(flag)),
            })
        };
        let collectors = Vec::from_iter(self.collectors.iter().map(collector));
        format!("{:#}\n", json!({ "collectors": collectors, "flags": Vec::from_iter(self.entries.keys()) }))
    }

    /// The text of `--help-extra`.
    pub fn help(&self) -> String {
        // Ranges that end further out than this only guard arithmetic.
        const UNBOUNDED: u64 = u32::MAX as u64;
        let mut help = String::new();
        for (name, &entry) in &self.entries {
            let (usage, meaning) = match entry {
                Entry::Foreign(_) => continue,
                Entry::Text(flag) => (format!("{name}=<{}>", flag.placeholder), flag.help.to_owned()),
                Entry::Value(flag) => {
                    let with_default = format!("{} [{}]", flag.help, shown(flag, flag.default));
                    match flag.kind {
                        FlagKind::Bool => (format!("±{name}"), with_default),
                        FlagKind::Integer { min, max: UNBOUNDED.. } => (format!("{name}=<{min}..>"), with_default),
                        FlagKind::Integer { min, max } => (format!("{name}=<{min}..{max}>"), with_default),
                        FlagKind::Percentage => (format!("{name}=<0.0..100.0>"), with_default),
                        FlagKind::Choice(words) => (format!("{name}=<{}>", words.join("|")), with_default),
                        // Zero stands for a default that the help describes.
                        FlagKind::Size { .. } if flag.default == Value::Number(0) => {
                            (format!("{name}=<size>"), flag.help.to_owned())
                        }
                        FlagKind::Size { .. } => (format!("{name}=<size>"), with_default),
                    }
                }
            };
            help += &format!("-XX:{usage:<34} {meaning}\n");
        }
        help
    }
}

#[cfg(test)]
mod tests {
    use midden_gc::flags::MAX_HEAP_SIZE;

    use super::*;

    #[test]
    fn the_listing_has_hotspots_columns() {
        let mut settings = Settings::new(midden_collectors::COLLECTORS);
        settings.apply("MaxNewSize=8m").unwrap();
        let mut values = settings.values.clone();
        values.settle(&MAX_HEAP_SIZE, Value::Number(6318718976));
        let listing = settings.listing(&values);
        for (start, origin) in [
            (
                "   size_t MaxHeapSize                              = 6318718976                                ",
                "ergonomic",
            ),
            (
                "   size_t MaxNewSize                               = 8388608                                   ",
                "command line",
            ),
            (
                "     bool UseTLAB                                  = true                                      ",
                "default",
            ),
        ] {
            let line = format!("{start}{{product}} {{{origin}}}");
            assert!(listing.lines().any(|listed| listed == line), "{line}\nis not in\n{listing}");
        }
    }
}
