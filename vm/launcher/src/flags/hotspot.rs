//! Every product, diagnostic and experimental flag of the JDK's HotSpot, so that a start script's are checked as HotSpot
//! checks them and tools can read them back. A flag that Midden declares hides the row of the same name.
//!
//! The test `the_table_of_flags_is_hotspots` compares a file in `hotspot/` with what `java` prints, and can make it anew.

use std::str::FromStr;
use std::sync::LazyLock;

use midden_gc::{Flag, Flags};
use midden_jdk::FlagValue;

use super::{UNLOCK_DIAGNOSTIC, UNLOCK_EXPERIMENTAL};
use crate::{jdk, spelling};

/// One row of the table.
#[derive(Debug)]
pub struct HotSpotFlag {
    pub name: &'static str,
    pub type_name: &'static str,
    /// `product`, `diagnostic` or `experimental`.
    pub kind: &'static str,
    /// The declared value, before HotSpot adapts it to the machine or the collector.
    default: &'static str,
    /// `MIN..MAX`, with both ends included. An end that is left out is the type's.
    range: &'static str,
}

/// By release, newest first, each sorted by name. A launch that names only Midden's flags never reads them.
static TABLES: [(u16, LazyLock<Vec<HotSpotFlag>>); 3] = [
    (25, LazyLock::new(|| read(include_str!("hotspot/25.tsv")))),
    (21, LazyLock::new(|| read(include_str!("hotspot/21.tsv")))),
    (17, LazyLock::new(|| read(include_str!("hotspot/17.tsv")))),
];

fn read(table: &'static str) -> Vec<HotSpotFlag> {
    table.lines().skip(1).map(HotSpotFlag::of).collect()
}

/// That of the JDK's release, and then the older ones.
fn tables() -> impl Iterator<Item = &'static [HotSpotFlag]> {
    TABLES.iter().filter(|(release, _)| *release <= jdk::feature()).map(|(_, table)| &table[..])
}

/// The flags of the JDK's release.
pub fn all() -> &'static [HotSpotFlag] {
    tables().next().unwrap_or_default()
}

/// It also finds a flag that an older release had, since start scripts outlive their flags.
pub fn find(name: &str) -> Option<&'static HotSpotFlag> {
    tables().find_map(|table| Some(&table[table.binary_search_by_key(&name, |flag| flag.name).ok()?]))
}

/// Why a text is no value of a flag.
#[derive(Debug, PartialEq, Eq)]
pub enum Unfit {
    Malformed,
    /// With HotSpot's line about it.
    OutOfRange(String),
}

impl HotSpotFlag {
    fn of(row: &'static str) -> Self {
        let mut columns = row.split('\t');
        let [name, type_name, kind, default, range] = std::array::from_fn(|_| columns.next().unwrap_or_default());
        Self { name, type_name, kind, default, range }
    }

    /// The switch that has yet to be turned on before this flag can be given or read, if there is one.
    pub fn lock(&self, values: &Flags) -> Option<&'static Flag> {
        let switch = match self.kind {
            "diagnostic" => &UNLOCK_DIAGNOSTIC,
            "experimental" => &UNLOCK_EXPERIMENTAL,
            _ => return None,
        };
        if values.is_on(switch) { None } else { Some(switch) }
    }

    pub fn default(&self) -> FlagValue {
        match self.type_name {
            "bool" => FlagValue::Switch(self.default == "true"),
            "ccstr" | "ccstrlist" => FlagValue::Text(self.default.to_owned()),
            "double" => FlagValue::Fraction(self.default.parse().expect("the table has a number")),
            _ => FlagValue::Integer(self.default.parse().expect("the table has a number")),
        }
    }

    /// Reads what follows `Name=`.
    pub fn parse(&self, text: &str) -> Result<FlagValue, Unfit> {
        match self.type_name {
            "bool" => Err(Unfit::Malformed),
            "ccstr" | "ccstrlist" => Ok(FlagValue::Text(text.to_owned())),
            "double" => match text.parse::<f64>() {
                Ok(number) if number.is_finite() => self.check(number, (f64::MIN, f64::MAX), FlagValue::Fraction),
                _ => Err(Unfit::Malformed),
            },
            "int" => self.parse_integer(text, (i32::MIN.into(), i32::MAX.into())),
            "intx" => self.parse_integer(text, (i64::MIN.into(), i64::MAX.into())),
            "uint" => self.parse_integer(text, (0, u32::MAX.into())),
            _ => self.parse_integer(text, (0, u64::MAX.into())),
        }
    }

    fn parse_integer(&self, text: &str, limits: (i128, i128)) -> Result<FlagValue, Unfit> {
        let (sign, digits) = match text.strip_prefix('-') {
            Some(digits) if limits.0 < 0 => (-1, digits),
            _ => (1, text),
        };
        let magnitude = spelling::number(digits).ok_or(Unfit::Malformed)?;
        self.check(sign * i128::from(magnitude), limits, FlagValue::Integer)
    }

    fn check<T>(&self, number: T, limits: (T, T), as_value: fn(T) -> FlagValue) -> Result<FlagValue, Unfit>
    where
        T: Copy + FromStr + PartialOrd,
    {
        let (min, max) = self.range.split_once("..").unwrap_or_default();
        let (min, max) = (min.parse().unwrap_or(limits.0), max.parse().unwrap_or(limits.1));
        if (min..=max).contains(&number) {
            return Ok(as_value(number));
        }
        let (Self { name, type_name, .. }, [number, min, max]) = (self, [number, min, max].map(as_value));
        Err(Unfit::OutOfRange(format!("{type_name} {name}={number} is outside the allowed range [ {min} ... {max} ]")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_can_be_found_and_read() {
        for (_, table) in &TABLES {
            assert!(table.is_sorted_by_key(|flag| flag.name));
            for flag in table.iter() {
                assert_eq!(flag.default().to_string(), flag.default, "{}", flag.name);
            }
        }
    }

    #[test]
    fn the_type_decides_how_a_value_is_spelt() {
        let parse = |name, text| find(name).unwrap().parse(text).map(|value| value.to_string());
        assert_eq!(parse("PerMethodRecompilationCutoff", "-1").unwrap(), "-1");
        assert_eq!(parse("InitialCodeCacheSize", "0x10m").unwrap(), "16777216");
        assert_eq!(parse("CompileThresholdScaling", "0.5").unwrap(), "0.500000");
        assert_eq!(parse("ErrorFile", "a=b").unwrap(), "a=b");
        for (name, text) in [("StringTableSize", "-1"), ("MaxInlineLevel", "1.5"), ("ZCollectionInterval", "inf")] {
            assert_eq!(parse(name, text), Err(Unfit::Malformed), "{name}");
        }
        assert!(matches!(parse("G1ConcRefinementThreads", "4g"), Err(Unfit::OutOfRange(_))));
    }
}
