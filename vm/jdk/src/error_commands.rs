//! Runs the shell commands of `OnError` and `OnOutOfMemoryError`.

use std::io::{Write, stdout};
use std::process::{self, Command};

use crate::settings::settings;

const SHELL: &str = "/bin/sh";

/// Announces each of the `commands` that `flag` was given, runs it and waits for it. One that fails stops no other.
/// `ending` closes the announcement, which HotSpot spaces differently for the two flags.
pub(crate) fn run(flag: &str, commands: &str, ending: &str) {
    // A command may read the logs, or kill the process.
    settings().controls.flush_logs();
    // The commands matter more than whether anyone still listens.
    let say = |line: String| _ = writeln!(stdout(), "{line}");
    say(format!("# -XX:{flag}=\"{commands}\""));
    for command in split(commands, process::id()) {
        say(format!("#   Executing {SHELL} -c \"{command}\"{ending}"));
        if let Err(error) = Command::new(SHELL).args(["-c", &command]).status() {
            say(format!("#   Cannot run {SHELL}: {error}"));
        }
    }
}

/// As in HotSpot, every semicolon ends a command, even inside quotes. `%p` is the process's id, and `%%` a percent sign.
fn split(commands: &str, process: u32) -> Vec<String> {
    let expand = |command: &str| {
        let parts: Vec<_> = command.split("%%").map(|part| part.replace("%p", &process.to_string())).collect();
        parts.join("%")
    };
    commands.split(';').map(|command| command.trim_start_matches(' ')).filter(|it| !it.is_empty()).map(expand).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_split_and_told_of_the_process() {
        assert_eq!(split(" echo %p %% %%p %t; ;kill -9 %p;", 42), ["echo 42 % %p %t", "kill -9 42"]);
    }
}
