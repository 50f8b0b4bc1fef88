//! The options of `-XX:StartFlightRecording` and `JFR.start`.

use std::time::Duration;

use midden_jdk::warn;

/// HotSpot's limit on a recording that has no other.
const DEFAULT_MAX_SIZE: u64 = 250 << 20;

/// What a recording is asked to be.
#[derive(Clone, Debug, Default)]
pub struct RecordingOptions {
    pub(crate) name: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) delay: Duration,
    pub(crate) duration: Option<Duration>,
    pub(crate) max_age: Option<Duration>,
    max_size: Option<u64>,
    dumps_on_exit: Option<bool>,
}

impl RecordingOptions {
    /// Those of a `-XX:StartFlightRecording`, or what is wrong with them.
    pub fn of_option(option: &str) -> Result<Option<Self>, String> {
        let list = match option.strip_prefix("-XX:StartFlightRecording") {
            Some("") => "",
            Some(rest) if rest.starts_with(['=', ':']) => &rest[1..],
            _ => return Ok(None),
        };
        let pairs =
            list.split(',').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let (options, ignored) = Self::read(pairs).map_err(|fault| format!("Invalid option {option}: {fault}"))?;
        if let Some(ignored) = ignored {
            warn(&ignored);
        }
        Ok(Some(options))
    }

    /// It also gives a sentence about any options that have no effect.
    pub(crate) fn read<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Result<(Self, Option<String>), String> {
        let (mut options, mut ignored) = (Self::default(), Vec::new());
        for (key, value) in pairs {
            let value = value.trim_matches(['"', '\'']);
            let fault = |wanted: &str| format!("{key} is {wanted}, not '{value}'");
            let time = || time(value).ok_or_else(|| fault("a time such as 30s, 5m, 2h or 1d"));
            match (key, value) {
                ("name" | "filename", "") => return Err(format!("{key} is empty")),
                ("name", _) => options.name = Some(value.to_owned()),
                ("filename", _) => options.file = Some(value.to_owned()),
                ("delay", _) => options.delay = time()?,
                ("duration", _) => options.duration = Some(time()?).filter(|it| !it.is_zero()),
                ("maxage", _) => options.max_age = Some(time()?).filter(|it| !it.is_zero()),
                ("maxsize", _) => options.max_size = Some(size(value).ok_or_else(|| fault("a size such as 100m"))?),
                ("dumponexit", "") => options.dumps_on_exit = Some(true),
                ("dumponexit", _) => {
                    options.dumps_on_exit = Some(value.to_lowercase().parse().map_err(|_| fault("true or false"))?);
                }
                ("settings", "default" | "profile" | "default.jfc" | "profile.jfc") | ("disk", "true" | "") => {}
                _ => ignored.push(format!("{key}={value}")),
            }
        }
        let sentence = || format!("ignoring {}; Midden's recorder has no such setting", ignored.join(", "));
        Ok((options, (!ignored.is_empty()).then(sentence)))
    }

    pub(crate) fn dumps_on_exit(&self) -> bool {
        self.dumps_on_exit.unwrap_or(self.file.is_some() || self.duration.is_some())
    }

    /// A size of 0 is no limit.
    pub(crate) fn max_size(&self) -> Option<u64> {
        let has_other_limit = self.duration.is_some() || self.max_age.is_some();
        self.max_size.or((!has_other_limit).then_some(DEFAULT_MAX_SIZE)).filter(|&size| size > 0)
    }
}

fn number_and_unit(text: &str) -> Option<(u64, String)> {
    let (digits, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, unit.to_lowercase()))
}

fn time(text: &str) -> Option<Duration> {
    let (number, unit) = number_and_unit(text)?;
    let nanos: u64 = match unit.as_str() {
        "" if number == 0 => 0,
        "ns" => 1,
        "us" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60 * 1_000_000_000,
        "h" => 3600 * 1_000_000_000,
        "d" => 86_400 * 1_000_000_000,
        _ => return None,
    };
    number.checked_mul(nanos).map(Duration::from_nanos)
}

fn size(text: &str) -> Option<u64> {
    let (number, unit) = number_and_unit(text)?;
    let power = ["", "k", "m", "g"].iter().position(|&known| known == unit.trim_end_matches('b'))?;
    number.checked_mul(1 << (10 * power))
}
