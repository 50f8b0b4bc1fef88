//! The heap's flags: what each one is, and the values of one run.
//!
//! A launcher parses text and calls [`Flags::set`]. The heap then works out every value that was not given, and
//! reports the final ones in its first event.
//!
//! ```
//! use midden_gc::flags::{Flags, SURVIVOR_RATIO, Value};
//!
//! let mut flags = Flags::new();
//! assert_eq!(flags.number(&SURVIVOR_RATIO), 8);
//! flags.set(&SURVIVOR_RATIO, Value::Number(4)).unwrap();
//! assert!(flags.is_given(&SURVIVOR_RATIO));
//! assert!(flags.set(&SURVIVOR_RATIO, Value::Number(0)).is_err());
//! ```

mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;
pub use table::*;

use crate::Bytes;

/// The declaration of one `-XX:` flag.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flag {
    /// HotSpot's name for it, where HotSpot has one.
    pub name: &'static str,
    /// Its type and range.
    pub kind: FlagKind,
    /// Its value unless it is given or worked out.
    pub default: Value,
    /// What it does, in one line.
    pub help: &'static str,
    /// Whether it may be [changed](crate::Heap::change_flag) while the program runs.
    pub is_manageable: bool,
    /// Whether turning it on also chooses the collector that reads it.
    pub chooses_collector: bool,
    /// The values that `lab tune` tries, as they are typed.
    pub trial_values: &'static [&'static str],
    /// The values that the test kit tries, beside the default.
    pub test_values: &'static [&'static str],
}

/// A flag's type. Ranges include both ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum FlagKind {
    /// `-XX:+Name` or `-XX:-Name`: HotSpot's `bool`.
    Bool,
    /// A count, ratio or percentage: HotSpot's `uintx`.
    Integer { min: u64, max: u64 },
    /// A number of bytes: HotSpot's `size_t`.
    Size { min: u64, max: u64 },
    /// From 0 to 100, with a fraction: HotSpot's `double`. It is held as a multiple of [`ONE_PERCENT`].
    Percentage,
    /// One of these words: HotSpot's `ccstr`. It is held as its index.
    Choice(&'static [&'static str]),
}

/// The value of a [`FlagKind::Percentage`] counts millionths of the whole.
pub const ONE_PERCENT: u64 = 10_000;

/// A flag's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// Of a [`FlagKind::Bool`].
    Bool(bool),
    /// Of a flag of any other kind.
    Number(u64),
}

impl Value {
    /// The value of a [`FlagKind::Percentage`].
    pub const fn percent(percent: f64) -> Value {
        Value::Number((percent * ONE_PERCENT as f64).round() as u64)
    }
}

/// Where a flag's value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// From its declaration.
    Default,
    /// From the user.
    Given,
    /// The heap worked it out.
    Ergonomic,
    /// From the user, and then the heap changed it.
    Adjusted,
    /// From [`Heap::change_flag`](crate::Heap::change_flag), while the program runs.
    Changed,
}

/// A value that its flag cannot take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum BadValue {
    /// A number for a boolean flag, or the reverse.
    #[error("{name} does not take that type of value")]
    WrongType { name: &'static str },
    /// HotSpot prints this after the name of the flag's type.
    #[error("{name}={value} is outside the allowed range [ {min} ... {max} ]")]
    OutOfRange { name: &'static str, value: u64, min: u64, max: u64 },
    /// The heap reads the flag only as it starts.
    #[error("{name} cannot be changed")]
    Fixed { name: &'static str },
    /// The change would put the least free ratio above the greatest.
    #[error("MinHeapFreeRatio ({min}) must not exceed MaxHeapFreeRatio ({max})")]
    FreeRatiosCross { min: usize, max: usize },
    /// The change would put the soft limit above the hard one.
    #[error("SoftMaxHeapSize must be less than or equal to the maximum heap size")]
    SoftAboveMaximum,
}

impl Flag {
    const fn new(name: &'static str, kind: FlagKind, default: Value, help: &'static str) -> Flag {
        Flag {
            name,
            kind,
            default,
            help,
            is_manageable: false,
            chooses_collector: false,
            trial_values: &[],
            test_values: &[],
        }
    }

    /// The same flag, which tools may change while the program runs. Read it anew at each use.
    #[must_use]
    pub const fn manageable(self) -> Flag {
        Flag { is_manageable: true, ..self }
    }

    /// The same switch, as a second name for the collector that lists it.
    #[must_use]
    pub const fn choosing_collector(self) -> Flag {
        Flag { chooses_collector: true, ..self }
    }

    /// The same flag, with values that may make a program faster.
    #[must_use]
    pub const fn trying(self, trial_values: &'static [&'static str]) -> Flag {
        Flag { trial_values, ..self }
    }

    /// The same flag, with values that take its collector down rare paths. Put the most telling first. They are
    /// spelt as after the `=` of a command line, or as `true` and `false`.
    #[must_use]
    pub const fn testing(self, test_values: &'static [&'static str]) -> Flag {
        Flag { test_values, ..self }
    }

    /// Declares a switch.
    pub const fn boolean(name: &'static str, default: bool, help: &'static str) -> Flag {
        Flag::new(name, FlagKind::Bool, Value::Bool(default), help)
    }

    /// Declares a number from `min` to `max`.
    pub const fn integer(name: &'static str, default: u64, (min, max): (u64, u64), help: &'static str) -> Flag {
        Flag::new(name, FlagKind::Integer { min, max }, Value::Number(default), help)
    }

    /// Declares a size in bytes.
    pub const fn size(name: &'static str, default: u64, help: &'static str) -> Flag {
        Flag::bounded_size(name, default, (0, u64::MAX), help)
    }

    /// Declares a size in bytes, from `min` to `max`.
    pub const fn bounded_size(name: &'static str, default: u64, (min, max): (u64, u64), help: &'static str) -> Flag {
        Flag::new(name, FlagKind::Size { min, max }, Value::Number(default), help)
    }

    /// Declares a percentage that may have a fraction.
    pub const fn percentage(name: &'static str, default: f64, help: &'static str) -> Flag {
        Flag::new(name, FlagKind::Percentage, Value::percent(default), help)
    }

    /// Declares a choice among words, of which the first is the default.
    pub const fn choice(name: &'static str, words: &'static [&'static str], help: &'static str) -> Flag {
        Flag::new(name, FlagKind::Choice(words), Value::Number(0), help)
    }

    /// The value of a choice that `word` stands for.
    pub fn value_of(&self, word: &str) -> Option<Value> {
        let FlagKind::Choice(words) = self.kind else { return None };
        words.iter().position(|&it| it == word).map(|index| Value::Number(index as u64))
    }

    fn check(&self, value: Value) -> Result<(), BadValue> {
        let name = self.name;
        let (min, max, value) = match (self.kind, value) {
            (FlagKind::Bool, Value::Bool(_)) => return Ok(()),
            (FlagKind::Integer { min, max } | FlagKind::Size { min, max }, Value::Number(value)) => (min, max, value),
            (FlagKind::Percentage, Value::Number(value)) => (0, 100 * ONE_PERCENT, value),
            (FlagKind::Choice(words), Value::Number(value)) => (0, words.len() as u64 - 1, value),
            _ => return Err(BadValue::WrongType { name }),
        };
        if (min..=max).contains(&value) { Ok(()) } else { Err(BadValue::OutOfRange { name, value, min, max }) }
    }
}

/// Something that has flags of its own: a collector's entry in the registry.
pub trait Declares {
    /// All of them.
    fn declared_flags(&self) -> Vec<&'static Flag>;
}

/// Every flag of the heap and of these collectors, once each, sorted by name.
pub fn of(collectors: &[&impl Declares]) -> Vec<&'static Flag> {
    let mut flags = HEAP_FLAGS.to_vec();
    flags.extend(collectors.iter().flat_map(|collector| collector.declared_flags()));
    flags.sort_by_key(|flag| flag.name);
    flags.dedup_by_key(|flag| flag.name);
    flags
}

/// The values of one run. It can hold any [`Flag`], so a launcher may keep its own here too.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    changed: BTreeMap<&'static str, (Value, Origin)>,
    /// What has been changed since the heap started. Clones share it, so a collector's copy follows.
    live: Arc<RwLock<BTreeMap<&'static str, Value>>>,
}

impl Flags {
    /// Every flag at its default.
    pub fn new() -> Flags {
        Flags::default()
    }

    /// Records a value that the user gave. The last one wins.
    ///
    /// `-Xms` sets [`INITIAL_HEAP_SIZE`] and [`MIN_HEAP_SIZE`], `-Xmx` sets [`MAX_HEAP_SIZE`], and `-Xmn` sets
    /// [`NEW_SIZE`] and [`MAX_NEW_SIZE`].
    pub fn set(&mut self, flag: &Flag, value: Value) -> Result<(), BadValue> {
        flag.check(value)?;
        self.changed.insert(flag.name, (value, Origin::Given));
        Ok(())
    }

    /// Records a value that was worked out from other flags or from the machine.
    pub fn settle(&mut self, flag: &Flag, value: Value) {
        if self.value(flag) != value {
            let origin = if self.is_given(flag) { Origin::Adjusted } else { Origin::Ergonomic };
            self.changed.insert(flag.name, (value, origin));
        }
    }

    /// [`Flags::settle`], unless the user gave the flag.
    pub fn settle_default(&mut self, flag: &Flag, value: Value) {
        if !self.is_given(flag) {
            self.settle(flag, value);
        }
    }

    /// [`Flags::settle_default`], but the flag's [origin](Flags::origin) changes even if its value does not.
    pub fn decide(&mut self, flag: &Flag, value: Value) {
        if !self.is_given(flag) {
            self.changed.insert(flag.name, (value, Origin::Ergonomic));
        }
    }

    /// [`Flags::settle`] for a size.
    pub fn settle_size(&mut self, flag: &Flag, size: Bytes) {
        self.settle(flag, Value::Number(size.get() as u64));
    }

    /// Puts a flag back to its default.
    pub(crate) fn forget(&mut self, flag: &Flag) {
        self.changed.remove(flag.name);
    }

    /// Gives these flags a life of their own, since one set may be cloned to start many heaps.
    pub(crate) fn unshare(&mut self) {
        let live = self.live.read().clone();
        self.live = Arc::new(RwLock::new(live));
    }

    /// For [`Heap::change_flag`](crate::Heap::change_flag), which knows whether the flag may change.
    pub(crate) fn change(&self, flag: &Flag, value: Value) -> Result<(), BadValue> {
        let ratios = [&MIN_HEAP_FREE_RATIO, &MAX_HEAP_FREE_RATIO];
        flag.check(value)?;
        let mut live = self.live.write();
        let proposed = Flags { changed: self.changed.clone(), live: Arc::new(RwLock::new(live.clone())) };
        proposed.live.write().insert(flag.name, value);
        let [min, max] = ratios.map(|ratio| proposed.number(ratio));
        if min > max {
            return Err(BadValue::FreeRatiosCross { min, max });
        }
        if proposed.size(&SOFT_MAX_HEAP_SIZE) > proposed.size(&MAX_HEAP_SIZE) {
            return Err(BadValue::SoftAboveMaximum);
        }
        live.insert(flag.name, value);
        Ok(())
    }

    fn setting(&self, flag: &Flag) -> (Value, Origin) {
        let live = self.live.read().get(flag.name).map(|&value| (value, Origin::Changed));
        live.or_else(|| self.changed.get(flag.name).copied()).unwrap_or((flag.default, Origin::Default))
    }

    /// The flag's value.
    pub fn value(&self, flag: &Flag) -> Value {
        self.setting(flag).0
    }

    /// Where the flag's value came from.
    pub fn origin(&self, flag: &Flag) -> Origin {
        self.setting(flag).1
    }

    /// Whether the user gave the flag.
    pub fn is_given(&self, flag: &Flag) -> bool {
        matches!(self.origin(flag), Origin::Given | Origin::Adjusted)
    }

    /// Whether a boolean flag is on.
    pub fn is_on(&self, flag: &Flag) -> bool {
        self.value(flag) == Value::Bool(true)
    }

    /// The value of an integer flag.
    pub fn number(&self, flag: &Flag) -> usize {
        match self.value(flag) {
            Value::Number(number) => number as usize,
            Value::Bool(on) => usize::from(on),
        }
    }

    /// The word of a choice.
    pub fn word(&self, flag: &Flag) -> &'static str {
        let FlagKind::Choice(words) = flag.kind else { panic!("{} is no choice", flag.name) };
        words[self.number(flag)]
    }

    /// The part of `whole` that a percentage flag stands for.
    pub fn share(&self, flag: &Flag, whole: Bytes) -> Bytes {
        Bytes::new((whole.get() as u128 * self.number(flag) as u128 / u128::from(100 * ONE_PERCENT)) as usize)
    }

    /// The value of a size flag.
    pub fn size(&self, flag: &Flag) -> Bytes {
        Bytes::new(self.number(flag))
    }
}
