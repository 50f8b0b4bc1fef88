//! The bracketed fields before a line: `[0.078s][info ][gc,heap     ]`.

use std::process;
use std::time::Duration;

use super::{Level, TagSet};
use crate::clock::{Epoch, ISO_8601};

/// What a decorator may say about a line.
pub struct Stamp {
    pub epoch: Epoch,
    pub uptime: Duration,
    pub level: Level,
    pub tags: TagSet,
}

struct Decorator {
    name: &'static str,
    abbreviation: &'static str,
    text: fn(&Stamp) -> String,
}

const fn decorator(name: &'static str, abbreviation: &'static str, text: fn(&Stamp) -> String) -> Decorator {
    Decorator { name, abbreviation, text }
}

/// In the order in which they are printed, whatever the order in which they were asked for.
const DECORATORS: &[Decorator] = &[
    decorator("time", "t", |stamp| stamp.epoch.local(stamp.uptime).strftime(ISO_8601).to_string()),
    decorator("utctime", "utc", |stamp| stamp.epoch.at(stamp.uptime).strftime(ISO_8601).to_string()),
    decorator("uptime", "u", |stamp| format!("{:.3}s", stamp.uptime.as_secs_f64())),
    decorator("timemillis", "tm", |stamp| format!("{}ms", stamp.epoch.at(stamp.uptime).as_millisecond())),
    decorator("uptimemillis", "um", |stamp| format!("{}ms", stamp.uptime.as_millis())),
    decorator("timenanos", "tn", |stamp| format!("{}ns", stamp.epoch.nano_time(stamp.uptime).as_nanos())),
    decorator("uptimenanos", "un", |stamp| format!("{}ns", stamp.uptime.as_nanos())),
    decorator("hostname", "hn", |_| rustix::system::uname().nodename().to_string_lossy().into_owned()),
    decorator("pid", "p", |_| process::id().to_string()),
    decorator("tid", "ti", |_| rustix::thread::gettid().as_raw_nonzero().to_string()),
    decorator("level", "l", |stamp| stamp.level.name().to_owned()),
    decorator("tags", "tg", |stamp| stamp.tags.as_str().to_owned()),
];

const COUNT: usize = DECORATORS.len();

/// The decorators of one output.
pub struct Decorators {
    chosen: [bool; COUNT],
    /// Each field is padded to the widest that it has been, so that columns settle.
    widths: [usize; COUNT],
}

impl Default for Decorators {
    fn default() -> Self {
        let chosen = std::array::from_fn(|index| ["uptime", "level", "tags"].contains(&DECORATORS[index].name));
        Self { chosen, widths: Default::default() }
    }
}

impl Decorators {
    /// `list` is names joined by commas, `none`, or empty for the default.
    pub fn choose(&mut self, list: &str) -> Result<(), String> {
        let mut chosen = if list.is_empty() { Self::default().chosen } else { Default::default() };
        if !list.is_empty() && !list.eq_ignore_ascii_case("none") {
            for word in list.split(',') {
                let index = DECORATORS
                    .iter()
                    .position(|it| it.name.eq_ignore_ascii_case(word) || it.abbreviation.eq_ignore_ascii_case(word))
                    .ok_or_else(|| format!("Invalid decorator '{word}'."))?;
                chosen[index] = true;
            }
        }
        self.chosen = chosen;
        Ok(())
    }

    /// The fields and the space after them.
    pub fn prefix(&mut self, stamp: &Stamp) -> String {
        let mut prefix = String::new();
        for (index, decorator) in DECORATORS.iter().enumerate() {
            if !self.chosen[index] {
                continue;
            }
            let text = (decorator.text)(stamp);
            let width = self.widths[index].max(text.len());
            self.widths[index] = width;
            prefix += &format!("[{text:width$}]");
        }
        if !prefix.is_empty() {
            prefix.push(' ');
        }
        prefix
    }

    pub fn names() -> impl Iterator<Item = String> {
        DECORATORS.iter().map(|decorator| format!("{} ({})", decorator.name, decorator.abbreviation))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamp(level: Level, tags: TagSet) -> Stamp {
        Stamp { epoch: Epoch::before(Duration::ZERO), uptime: Duration::from_millis(78), level, tags }
    }

    #[test]
    fn fields_keep_their_greatest_width() {
        let mut decorators = Decorators::default();
        assert_eq!(decorators.prefix(&stamp(Level::Info, TagSet::GC)), "[0.078s][info][gc] ");
        assert_eq!(decorators.prefix(&stamp(Level::Debug, TagSet::GC_AGE)), "[0.078s][debug][gc,age] ");
        assert_eq!(decorators.prefix(&stamp(Level::Info, TagSet::GC)), "[0.078s][info ][gc    ] ");
    }

    #[test]
    fn the_order_is_fixed() {
        let mut decorators = Decorators::default();
        decorators.choose("tags,un,UM").unwrap();
        assert_eq!(decorators.prefix(&stamp(Level::Info, TagSet::GC)), "[78ms][78000000ns][gc] ");
        decorators.choose("none").unwrap();
        assert_eq!(decorators.prefix(&stamp(Level::Info, TagSet::GC)), "");
        assert_eq!(decorators.choose("none,u"), Err("Invalid decorator 'none'.".to_owned()));
    }
}
