//! Where the words of a command line come from: the process's arguments, `@files` and the environment.

use std::collections::VecDeque;
use std::env;
use std::ffi::OsString;

use midden_home::argument_file;
use midden_jdk::{Stream, split_words};

use crate::console;
use crate::refusal::Refusal;

pub const LAUNCHER_VARIABLE: &str = "JDK_JAVA_OPTIONS";

/// The words that have yet to be parsed. A file is opened only when its turn comes, so one that is named after the
/// program is left to the program.
pub struct Words {
    /// What is left of the last file. Files do not nest.
    from_file: VecDeque<String>,
    from_environment: VecDeque<String>,
    from_process: VecDeque<OsString>,
    pub expands_files: bool,
    /// Whether the last word came from [`LAUNCHER_VARIABLE`], or from a file that it names.
    pub is_in_environment: bool,
}

impl Words {
    pub fn new(from_environment: Vec<String>, from_process: impl IntoIterator<Item = OsString>) -> Self {
        Self {
            from_file: VecDeque::new(),
            from_environment: from_environment.into(),
            from_process: from_process.into_iter().collect(),
            expands_files: true,
            is_in_environment: false,
        }
    }

    /// The next word for the launcher.
    pub fn take(&mut self) -> Result<Option<String>, Refusal> {
        loop {
            if let Some(word) = self.from_file.pop_front() {
                return Ok(Some(word));
            }
            self.is_in_environment = !self.from_environment.is_empty();
            let word = self.from_environment.pop_front().map(OsString::from).or_else(|| self.from_process.pop_front());
            let Some(word) = word.map(text).transpose()? else { return Ok(None) };
            match word.strip_prefix('@').filter(|name| self.expands_files && !name.is_empty()) {
                Some(escaped) if escaped.starts_with('@') => return Ok(Some(escaped.to_owned())),
                Some(name) => {
                    self.from_file = argument_file::read(name, console::warn).map_err(Refusal::Launcher)?.into()
                }
                None => return Ok(Some(word)),
            }
        }
    }

    /// The words for the program, as they are.
    pub fn rest(self) -> Vec<OsString> {
        self.from_file.into_iter().map(OsString::from).chain(self.from_process).collect()
    }
}

/// The words of [`LAUNCHER_VARIABLE`]. They go before the process's own.
pub fn launcher_variable() -> Result<Vec<String>, Refusal> {
    split_words(&pick_up(LAUNCHER_VARIABLE, "NOTE: ")?)
        .ok_or_else(|| Refusal::Launcher(format!("Unmatched quote in environment variable {LAUNCHER_VARIABLE}")))
}

/// The words of a variable that HotSpot reads itself, and which so holds only options for the VM, of one word each.
pub fn vm_variable(name: &str) -> Result<Vec<String>, Refusal> {
    split_words(&pick_up(name, "")?).ok_or_else(|| Refusal::Option(format!("Unmatched quote in {name}")))
}

/// Options that the command line does not show are announced.
fn pick_up(name: &str, prefix: &str) -> Result<String, Refusal> {
    let Some(value) = env::var_os(name).map(text).transpose()? else { return Ok(String::new()) };
    console::print(Stream::Stderr, &format!("{prefix}Picked up {name}: {value}\n"));
    Ok(value)
}

pub fn text(word: OsString) -> Result<String, Refusal> {
    word.into_string().map_err(|word| Refusal::Launcher(format!("{word:?} is not valid UTF-8")))
}
