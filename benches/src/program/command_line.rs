//! The words that follow `java`, parted where the lab's options must go.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use midden_home::argument_file;
use serde::{Deserialize, Serialize};

/// The launcher's options whose value is the next word.
const OPTIONS_WITH_VALUE: [&str; 15] = [
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-opens",
    "--add-exports",
    "--add-reads",
    "--patch-module",
    "--enable-native-access",
    "--source",
    "--java-home",
];
/// Those whose value is the program.
const PROGRAM_OPTIONS: [&str; 3] = ["-jar", "-m", "--module"];
/// Linux takes no word of more than 128 KiB.
const LONGEST_PASSED: usize = 100_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CommandLine {
    pub options: Vec<String>,
    /// The main class, jar, module or source file, and what follows. Empty if there is none.
    pub arguments: Vec<String>,
}

impl CommandLine {
    /// Reads the `@files` as the launcher would, so that no option hides from the lab.
    pub fn split(words: &[String]) -> Result<Self> {
        // Each word, and whether it may name a file. Files do not nest.
        let mut rest: VecDeque<_> = words.iter().map(|word| (word.clone(), true)).collect();
        let mut options: Vec<String> = Vec::new();
        let (mut expands_files, mut awaits_value, mut start) = (true, false, None);
        while let Some((mut word, may_expand)) = rest.pop_front() {
            match word.strip_prefix('@').filter(|name| expands_files && may_expand && !name.is_empty()) {
                Some(escaped) if escaped.starts_with('@') => word = escaped.to_owned(),
                Some(name) => {
                    let read = argument_file::read(name, |warning| eprintln!("warning: {warning}"));
                    for word in read.map_err(|cause| anyhow!("@{name}: {cause}"))?.into_iter().rev() {
                        rest.push_front((word, false));
                    }
                    continue;
                }
                None => {}
            }
            if !awaits_value && (!word.starts_with('-') || word.starts_with("--module=")) {
                let is_announced = options.last().is_some_and(|last| PROGRAM_OPTIONS.contains(&last.as_str()));
                start = Some(options.len() - usize::from(is_announced));
                options.push(word);
                break;
            }
            expands_files &= word != "--disable-@files";
            awaits_value = !awaits_value && OPTIONS_WITH_VALUE.contains(&word.as_str());
            options.push(word);
        }
        let mut arguments = options.split_off(start.unwrap_or(options.len()));
        arguments.extend(rest.into_iter().map(|(word, _)| word));
        Ok(Self { options, arguments })
    }

    /// The main class, jar, module or source file.
    pub fn program(&self) -> Option<&str> {
        self.arguments.iter().map(String::as_str).find(|word| !PROGRAM_OPTIONS.contains(word))
    }

    /// The values of the options with these names, whether they follow a space, an `=` or a `:`.
    pub fn values_of<'a>(&'a self, names: &[&str]) -> Vec<&'a str> {
        let mut values = Vec::new();
        for (index, option) in self.options.iter().enumerate() {
            match names.iter().find_map(|name| option.strip_prefix(name)) {
                Some("") => values.extend(self.options.get(index + 1).map(String::as_str)),
                Some(rest) => values.extend(rest.strip_prefix(['=', ':'])),
                None => {}
            }
        }
        values
    }

    /// Options that are too long for a command line go through `file`.
    pub fn pass_to(&self, command: &mut Command, file: &Path) -> Result<()> {
        if self.options.iter().any(|option| option.len() > LONGEST_PASSED || option.starts_with('@')) {
            let quoted =
                |it: &String| it.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").replace('\r', r"\r");
            fs::write(file, self.options.iter().map(|option| format!("\"{}\"\n", quoted(option))).join(""))?;
            command.arg(format!("@{}", file.display()));
        } else {
            command.args(&self.options);
        }
        command.args(&self.arguments);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> CommandLine {
        CommandLine::split(&shlex::split(line).unwrap()).unwrap()
    }

    #[test]
    fn options_end_where_the_program_is_named() {
        for (line, program, options) in [
            ("-cp a.jar -ea p.Main -Xmx1", Some("p.Main"), 3),
            ("-jar lib/a.jar x", Some("lib/a.jar"), 0),
            ("-p . -m a/b.C", Some("a/b.C"), 2),
            ("-cp a.jar -version", None, 3),
        ] {
            assert_eq!((split(line).program(), split(line).options.len()), (program, options), "{line}");
        }
    }

    #[test]
    fn files_are_read_up_to_the_program_and_long_options_return_to_one() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("options");
        fs::write(&file, "\u{feff}# Options\r\n\r\n-Xmx1g -cp\r\n\"my classes\" Main\r\n").unwrap();
        let mut line = split(&format!("-ea @{0} @{0}", file.display()));
        assert_eq!(line.options, ["-ea", "-Xmx1g", "-cp", "my classes"]);
        assert_eq!(line.arguments, ["Main".to_owned(), format!("@{}", file.display())]);
        assert_eq!(line.values_of(&["-cp"]), ["my classes"]);

        line.options.push(format!("-Dtext={}", "a\\\"# \n".repeat(LONGEST_PASSED)));
        let mut command = Command::new("java");
        line.pass_to(&mut command, &file).unwrap();
        let words: Vec<_> = command.get_args().map(|word| word.to_str().unwrap().to_owned()).collect();
        assert!(words.len() == 3 && CommandLine::split(&words).unwrap().options == line.options);
    }
}
