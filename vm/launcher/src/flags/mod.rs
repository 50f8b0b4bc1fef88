//! The `-XX:` flags: one table of the heap's, each collector's and the launcher's own, and how they are spelt.

pub mod foreign;
pub mod runtime_flags;

use std::collections::BTreeMap;

use midden_gc::flags::{FlagKind, ONE_PERCENT, Origin, Value};
use midden_gc::{Flag, Flags};
use midden_jdk::{FlagState, FlagValue};

use crate::refusal::Refusal;
use crate::reports::lifetime_file;
use crate::{compiler, controls, spelling};

pub static PRINT_FLAGS_FINAL: Flag = Flag::boolean("PrintFlagsFinal", false, "Print every flag's final value at start");
pub static PRINT_GC: Flag = Flag::boolean("PrintGC", false, "Log each pause in JDK 8's format (-verbose:gc)");
pub static PRINT_GC_DETAILS: Flag =
    Flag::boolean("PrintGCDetails", false, "Log each pause by generation, and the heap at exit, in JDK 8's format");
pub static PRINT_GC_TIME_STAMPS: Flag = Flag::boolean("PrintGCTimeStamps", false, "Add the uptime to JDK 8's log");
pub static PRINT_GC_DATE_STAMPS: Flag = Flag::boolean("PrintGCDateStamps", false, "Add the date to JDK 8's log");
pub static PRINT_TENURING_DISTRIBUTION: Flag =
    Flag::boolean("PrintTenuringDistribution", false, "Log the age table of each young collection in JDK 8's format");
pub static PRINT_TLAB: Flag = Flag::boolean("PrintTLAB", false, "Log each thread's use of TLABs in JDK 8's format");
pub static PRINT_FLS_STATISTICS: Flag = Flag::integer(
    "PrintFLSStatistics",
    0,
    (0, u32::MAX as u64),
    "Above 0, log the free lists before and after each collection in JDK 8's format",
);
pub static PRINT_PAUSE_HISTOGRAM: Flag =
    Flag::boolean("PrintPauseHistogram", false, "Draw the pauses on stderr at exit");
pub static IGNORE_UNRECOGNIZED: Flag =
    Flag::boolean("IgnoreUnrecognizedVMOptions", false, "Pass over options that Midden does not know");
static UNLOCK_DIAGNOSTIC: Flag =
    Flag::boolean("UnlockDiagnosticVMOptions", true, "Needed by HotSpot before some flags; Midden locks none");
static UNLOCK_EXPERIMENTAL: Flag =
    Flag::boolean("UnlockExperimentalVMOptions", true, "Needed by HotSpot before some flags; Midden locks none");

static OWN_FLAGS: &[&Flag] = &[
    &PRINT_FLAGS_FINAL,
    &PRINT_GC,
    &PRINT_GC_DETAILS,
    &PRINT_GC_TIME_STAMPS,
    &PRINT_GC_DATE_STAMPS,
    &PRINT_TENURING_DISTRIBUTION,
    &PRINT_TLAB,
    &PRINT_FLS_STATISTICS,
    &PRINT_PAUSE_HISTOGRAM,
    &IGNORE_UNRECOGNIZED,
    &UNLOCK_DIAGNOSTIC,
    &UNLOCK_EXPERIMENTAL,
];

/// A flag whose value is text. The heap has none: it opens no files.
pub struct TextFlag {
    pub name: &'static str,
    /// What `--help-extra` calls its value.
    placeholder: &'static str,
    /// Whether each value is added as a line, instead of replacing the last.
    is_list: bool,
    help: &'static str,
}

pub static PAUSE_HISTOGRAM_FILE: TextFlag = TextFlag {
    name: "PauseHistogramFile",
    placeholder: "file",
    is_list: false,
    help: "Write the pauses to this file as an HdrHistogram interval log",
};
pub static GC_EVENT_FILE: TextFlag = TextFlag {
    name: "GCEventFile",
    placeholder: "file",
    is_list: false,
    help: "Write the heap's events to this file as JSON Lines",
};
pub static HEAP_DUMP_PATH: TextFlag = TextFlag {
    name: "HeapDumpPath",
    placeholder: "path",
    is_list: false,
    help: "The file or folder for HeapDumpOnOutOfMemoryError; by default java_pid<pid>.hprof",
};
pub static LIFETIME_FILE: TextFlag = TextFlag {
    name: "LifetimeFile",
    placeholder: "file",
    is_list: false,
    help: "Follow a sample of objects, and at exit write their lifetimes to this file as JSON Lines",
};
pub static COMPILE_COMMAND: TextFlag = TextFlag {
    name: "CompileCommand",
    placeholder: "command",
    is_list: true,
    help: "exclude, compileonly or print, then a comma and Class::method; or quiet. It may be repeated",
};

static TEXT_FLAGS: &[&TextFlag] =
    &[&PAUSE_HISTOGRAM_FILE, &GC_EVENT_FILE, &HEAP_DUMP_PATH, &LIFETIME_FILE, &COMPILE_COMMAND];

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
    [&midden_gc::flags::all(), OWN_FLAGS, runtime_flags::ALL, compiler::flags::ALL, lifetime_file::FLAGS].concat()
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

    fn text_and_origin(&self, flag: &TextFlag) -> (String, Origin) {
        self.texts.get(flag.name).cloned().unwrap_or((String::new(), Origin::Default))
    }

    /// Every flag as tools see it, given the heap's `values`.
    pub fn states(&self, values: &Flags) -> Vec<FlagState> {
        let describe = |(name, entry)| match entry {
            Entry::Value(flag) => state(flag, values),
            Entry::Text(flag) => {
                let (text, origin) = self.text_and_origin(flag);
                FlagState { name, value: FlagValue::Text(text), origin, is_manageable: controls::is_manageable(name) }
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
            let kind = if controls::is_manageable(name) { "{manageable}" } else { "{product}" };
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
    FlagState { name: flag.name, value, origin: values.origin(flag), is_manageable: controls::is_manageable(flag.name) }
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
    use midden_gc::flags::{MAX_HEAP_SIZE, NEW_RATIO, USE_TLAB};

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
    fn the_listing_has_hotspots_columns() {
        let settings = settings(&["MaxNewSize=8m"]);
        let mut values = settings.values.clone();
        values.settle(&MAX_HEAP_SIZE, Value::Number(6318718976));
        let listing = settings.listing(&values);
        for line in [
            "   size_t MaxHeapSize                              = 6318718976                                {product} {ergonomic}",
            "   size_t MaxNewSize                               = 8388608                                   {product} {command line}",
            "     bool UseTLAB                                  = true                                      {product} {default}",
        ] {
            assert!(listing.lines().any(|listed| listed == line), "{line}\nis not in\n{listing}");
        }
    }

    #[test]
    fn no_two_flags_share_a_name() {
        assert_eq!(table().len(), with_values().len() + TEXT_FLAGS.len());
    }
}
