//! What the JDK's class library asks of a VM.

mod launch;

pub use launch::{Assertion, AssertionScope, BootError, Launch, Program, Stream, run};
