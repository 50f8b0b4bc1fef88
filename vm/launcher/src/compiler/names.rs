//! How compiled methods are named in reports that are read a line at a time.

use std::fmt::Display;

use midden_runtime::compiled::CodeEvent;

/// A class file may put any character in a name. Those that could break a line are written as escapes.
pub fn on_one_line(name: impl Display) -> String {
    let mut line = String::new();
    for character in name.to_string().chars() {
        if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// `Class::method @ bci (N bytes)`, with the size of the bytecode. Only a loop's code has the `@ bci`.
pub fn title(&CodeEvent { method, loop_bci, .. }: &CodeEvent<'_>) -> String {
    let entry = loop_bci.map(|bci| format!(" @ {bci}")).unwrap_or_default();
    let size = method.bytecode().ok().flatten().map_or(0, |code| code.bytes.len());
    on_one_line(format_args!("{}::{}{entry} ({size} bytes)", method.holder.java_name(), method.name))
}
