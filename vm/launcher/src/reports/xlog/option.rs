//! Configures the log from `-Xlog[:selections[:output[:decorators[:output-options]]]]`.

use std::process;
use std::time::Duration;

use super::{Decorators, Level, Log, Output, Selection, TagSet};
use crate::destination::{Destination, LogFile, Rotation};
use crate::refusal::Refusal;
use crate::spelling;

const DEFAULT_ROTATION: Rotation = Rotation { count: 5, size: 20 << 20 };
const MAX_FILE_COUNT: u64 = 1000;

impl Log {
    /// Applies one whole `-Xlog` option. As in HotSpot, what is wrong with it is itself logged.
    pub fn configure(&mut self, option: &str, uptime: Duration) -> Result<(), Refusal> {
        let outcome = match option.strip_prefix("-Xlog:") {
            Some("disable") => {
                for output in &mut self.outputs {
                    output.selections.clear();
                }
                Ok(Vec::new())
            }
            Some("async") => Ok(vec!["-Xlog:async is ignored: Midden writes each line at once.".to_owned()]),
            fields => self.select(fields.unwrap_or_default()),
        };
        match outcome {
            Ok(warnings) => {
                for warning in &warnings {
                    self.write(uptime, Level::Warning, TagSet::LOGGING, warning);
                }
                Ok(())
            }
            Err(error) => {
                let is_logged = self.wants(Level::Error, TagSet::LOGGING);
                self.write(uptime, Level::Error, TagSet::LOGGING, &error);
                let reason = if is_logged { ", see error log for details.".to_owned() } else { format!(": {error}") };
                Err(Refusal::Option(format!("Invalid -Xlog option '{option}'{reason}")))
            }
        }
    }

    /// Returns the warnings that the option deserves.
    fn select(&mut self, text: &str) -> Result<Vec<String>, String> {
        let fields = fields(text)?;
        let [selections, output, decorators, options] = [0, 1, 2, 3].map(|n| fields.get(n).copied().unwrap_or(""));
        let selections = match selections {
            "" => vec![Selection::all(Level::Info)],
            list => list.split(',').map(Selection::parse).collect::<Result<_, _>>()?,
        };
        // Checked before the file is opened, so that a refused option archives no earlier log.
        Decorators::default().choose(decorators)?;

        let mut warnings: Vec<String> = selections.iter().filter_map(Selection::warning).collect();
        if fields.len() > 4 {
            warnings.push(format!("Ignoring excess -Xlog options: \"{}\"", fields[4..].join(":")));
        }
        let name = self.output_name(output)?;
        let index = if let Some(index) = self.outputs.iter().position(|output| output.name == name) {
            if !options.is_empty() {
                warnings.push("Output options for existing outputs are ignored.".to_owned());
            }
            index
        } else {
            self.outputs.push(self.open(name, options)?);
            self.outputs.len() - 1
        };
        self.outputs[index].selections.extend(selections);
        self.outputs[index].writer.get_mut().decorators.choose(decorators)?;
        Ok(warnings)
    }

    /// The one spelling by which an output is recognised when it is named again.
    fn output_name(&self, text: &str) -> Result<String, String> {
        if let Some(index) = text.strip_prefix('#') {
            let output = index.parse().ok().and_then(|index: usize| self.outputs.get(index));
            return output.map(|output| output.name.clone()).ok_or_else(|| format!("Invalid output index '{text}'"));
        }
        let path = match text.split_once('=') {
            _ if text.is_empty() => return Ok("stdout".to_owned()),
            _ if text == "stdout" || text == "stderr" => return Ok(text.to_owned()),
            Some(("file", path)) => path,
            Some(_) if !text.starts_with('"') => return Err(format!("Unsupported log output type: {text}")),
            _ => text,
        };
        let path = path.strip_prefix('"').and_then(|path| path.strip_suffix('"')).unwrap_or(path);
        if path.contains('"') {
            return Err(format!("Output name can not be partially quoted: {text}"));
        }
        Ok(format!("file={path}"))
    }

    fn open(&self, name: String, options: &str) -> Result<Output, String> {
        let path = self.epoch.expand(&name["file=".len()..], &process::id().to_string());
        let file = LogFile::create(&path, rotation(options)?)
            .map_err(|error| format!("Error opening log file '{path}': {error}"))?;
        Ok(Output::new(name, Destination::File(file)))
    }
}

/// Splits at the colons that are outside double quotes.
fn fields(text: &str) -> Result<Vec<&str>, String> {
    let mut is_quoted = false;
    let fields: Vec<&str> = text
        .split(|c| {
            is_quoted ^= c == '"';
            c == ':' && !is_quoted
        })
        .collect();
    if is_quoted {
        return Err(format!("Missing terminating quote in -Xlog option '{}'", fields[fields.len() - 1]));
    }
    Ok(fields)
}

fn rotation(options: &str) -> Result<Rotation, String> {
    let mut rotation = DEFAULT_ROTATION;
    for option in options.split_terminator(',') {
        let (key, value, limit, field) = match option.split_once('=') {
            Some((key @ "filecount", value)) => (key, value, MAX_FILE_COUNT, &mut rotation.count),
            Some((key @ "filesize", value)) => (key, value, u64::MAX, &mut rotation.size),
            other => {
                return Err(format!("Invalid option '{}' for log file output.", other.map_or(option, |(key, _)| key)));
            }
        };
        *field = spelling::number(value)
            .filter(|&number| number <= limit)
            .ok_or_else(|| format!("Invalid option: {key} must be in range [0, {limit}]"))?;
    }
    Ok(rotation)
}

/// The text of `-Xlog:help`.
pub fn help() -> String {
    let tag_sets: Vec<String> = TagSet::ALL.iter().map(|set| set.selection()).collect();
    let decorators: Vec<String> = Decorators::names().collect();
    format!(include_str!("help.txt"), tag_sets = tag_sets.join(" "), decorators = decorators.join(", "))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::clock::Epoch;

    fn log(options: &[String]) -> Log {
        let mut log = Log::new(Epoch::before(Duration::ZERO));
        for option in options {
            log.configure(option, Duration::ZERO).unwrap();
        }
        log
    }

    #[test]
    fn options_for_one_file_add_up_and_the_last_match_decides() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a:%p.log").display().to_string();
        let log = log(&[format!("-Xlog:gc*=debug,gc+cpu=off:file=\"{path}\""), format!("-Xlog:gc+age:\"{path}\":tg")]);
        for tags in [TagSet::GC, TagSet::GC_CPU, TagSet::GC_AGE] {
            for level in [Level::Trace, Level::Debug, Level::Info] {
                log.write(Duration::ZERO, level, tags, level.name());
            }
        }
        let written = fs::read_to_string(path.replace("%p", &process::id().to_string())).unwrap();
        assert_eq!(written, "[gc] debug\n[gc] info\n[gc,age] info\n");
    }

    #[test]
    fn warnings_are_on_until_disabled() {
        assert!(log(&[]).wants(Level::Warning, TagSet::GC_ERGO));
        assert!(!log(&[]).wants(Level::Info, TagSet::GC));
        assert!(log(&["-Xlog".to_owned()]).wants(Level::Info, TagSet::GC_CPU));
        assert!(!log(&["-Xlog".to_owned(), "-Xlog:disable".to_owned()]).wants(Level::Error, TagSet::GC));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, message) in [
            ("gc::foo", "Invalid decorator 'foo'."),
            ("gc:foo=x", "Unsupported log output type: foo=x"),
            ("gc:#5", "Invalid output index '#5'"),
            ("gc:file=\"a:b", "Missing terminating quote in -Xlog option 'file=\"a:b'"),
            ("gc:x.log::foo=3", "Invalid option 'foo' for log file output."),
            ("gc:x.log::filecount=1001", "Invalid option: filecount must be in range [0, 1000]"),
        ] {
            assert_eq!(log(&[]).select(text), Err(message.to_owned()));
        }
    }
}
