//! The standard streams.

use std::io::{self, Write};

use midden_jdk::Stream;
pub use midden_jdk::warn;

/// Unlike `print!`, this does not panic when the reader has gone, as `head` does: there is nobody left to tell.
pub fn print(stream: Stream, text: &str) {
    let _ = match stream {
        Stream::Stdout => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(text.as_bytes()),
    };
}
