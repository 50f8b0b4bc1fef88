//! The ways in which a launch is refused, with HotSpot's words on HotSpot's streams. All end in status 1.

use midden_jdk::Stream;

use crate::console;

/// Why no program will run.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The command line names no program.
    NothingToRun,
    /// The command line has the wrong shape, or no JDK is at hand.
    Launcher(String),
    /// One option is unknown, misspelt or out of range.
    Option(String),
    /// The options are sound one by one, but no VM can be made from them.
    Initialization(String),
}

impl Refusal {
    pub fn report(&self) {
        match self {
            Self::NothingToRun => console::print(Stream::Stderr, crate::USAGE),
            Self::Launcher(message) => console::print(Stream::Stderr, &format!("Error: {message}\n")),
            Self::Option(message) => console::print(
                Stream::Stderr,
                &format!(
                    "{message}\nError: Could not create the Java Virtual Machine.\n\
                     Error: A fatal exception has occurred. Program will exit.\n"
                ),
            ),
            Self::Initialization(message) => {
                console::print(Stream::Stdout, &format!("Error occurred during initialization of VM\n{message}\n"));
            }
        }
    }
}
