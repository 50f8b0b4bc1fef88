//! The flags as they are shown: to tools, by `PrintFlagsFinal` and by `--help-extra`.

use midden_gc::flags::{FlagKind, MAX_HEAP_FREE_RATIO, MIN_HEAP_FREE_RATIO, ONE_PERCENT, Origin, Value};
use midden_gc::{Flag, Flags};
use midden_jdk::{FlagState, FlagValue, PRINT_CLASS_HISTOGRAM, PRINT_CONCURRENT_LOCKS, SHOW_CODE_DETAILS};

use super::runtime_flags::HEAP_DUMP_ON_OUT_OF_MEMORY_ERROR;
use super::{Entry, HEAP_DUMP_PATH, Settings, TextFlag, table};

/// Those that HotSpot 17 calls manageable, besides `HeapDumpPath`. Whatever uses one reads it afresh each time.
pub static MANAGEABLE: [&Flag; 6] = [
    &MIN_HEAP_FREE_RATIO,
    &MAX_HEAP_FREE_RATIO,
    &HEAP_DUMP_ON_OUT_OF_MEMORY_ERROR,
    &PRINT_CLASS_HISTOGRAM,
    &PRINT_CONCURRENT_LOCKS,
    &SHOW_CODE_DETAILS,
];

fn is_manageable(name: &str) -> bool {
    name == HEAP_DUMP_PATH.name || MANAGEABLE.iter().any(|flag| flag.name == name)
}

impl Settings {
    fn text_and_origin(&self, flag: &TextFlag) -> (String, Origin) {
        self.texts.get(flag.name).cloned().unwrap_or((String::new(), Origin::Default))
    }

    /// Every flag as tools see it, given the heap's `values`.
    pub fn states(&self, values: &Flags) -> Vec<FlagState> {
        let describe = |(name, entry)| match entry {
            Entry::Value(flag) => state(flag, values),
            Entry::Text(flag) => {
                let (text, origin) = self.text_and_origin(flag);
                FlagState { name, value: FlagValue::Text(text), origin, is_manageable: is_manageable(name) }
            }
        };
        table().into_iter().map(describe).collect()
    }

    /// What PrintFlagsFinal prints, given the `values` that the heap settled on.
    pub fn listing(&self, values: &Flags) -> String {
        let mut listing = "[Global flags]\n".to_owned();
        for (name, entry) in table() {
            let (value, origin) = match entry {
                Entry::Value(flag) => (show(flag, values.value(flag)), values.origin(flag)),
                Entry::Text(flag) => self.text_and_origin(flag),
            };
            let origin = match origin {
                Origin::Default => "default",
                Origin::Given => "command line",
                Origin::Ergonomic => "ergonomic",
                Origin::Adjusted => "command line, ergonomic",
                Origin::Changed => "management",
            };
            let kind = if is_manageable(name) { "{manageable}" } else { "{product}" };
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

pub fn state(flag: &Flag, values: &Flags) -> FlagState {
    let value = match values.value(flag) {
        Value::Bool(is_on) => FlagValue::Switch(is_on),
        Value::Number(parts) if flag.kind == FlagKind::Percentage => {
            FlagValue::Fraction(parts as f64 / ONE_PERCENT as f64)
        }
        Value::Number(number) => FlagValue::Integer(number),
    };
    FlagState { name: flag.name, value, origin: values.origin(flag), is_manageable: is_manageable(flag.name) }
}

fn show(flag: &Flag, value: Value) -> String {
    match value {
        Value::Bool(on) => on.to_string(),
        Value::Number(parts) if flag.kind == FlagKind::Percentage => {
            format!("{:.6}", parts as f64 / ONE_PERCENT as f64)
        }
        Value::Number(number) => number.to_string(),
    }
}

/// The text of `--help-extra`.
pub fn help() -> String {
    // Ranges that end further out than this only guard arithmetic.
    const UNBOUNDED: u64 = u32::MAX as u64;
    let mut help = String::new();
    for (name, entry) in table() {
        let (usage, meaning) = match entry {
            Entry::Text(flag) => (format!("{name}=<{}>", flag.placeholder), flag.help.to_owned()),
            Entry::Value(flag) => {
                let with_default = format!("{} [{}]", flag.help, show(flag, flag.default));
                match flag.kind {
                    FlagKind::Bool => (format!("±{name}"), with_default),
                    FlagKind::Integer { min, max: UNBOUNDED.. } => (format!("{name}=<{min}..>"), with_default),
                    FlagKind::Integer { min, max } => (format!("{name}=<{min}..{max}>"), with_default),
                    FlagKind::Percentage => (format!("{name}=<0.0..100.0>"), with_default),
                    FlagKind::Size { .. } => (format!("{name}=<size>"), flag.help.to_owned()),
                }
            }
        };
        help += &format!("-XX:{usage:<34} {meaning}\n");
    }
    help
}

#[cfg(test)]
mod tests {
    use midden_gc::flags::MAX_HEAP_SIZE;

    use super::*;

    #[test]
    fn the_listing_has_hotspots_columns() {
        let mut settings = Settings::default();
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
