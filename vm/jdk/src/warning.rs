//! Warnings that belong to no log.

use std::io::{Write, stderr};

/// Prints a warning on standard error. If that is closed, there is nobody to tell.
pub fn warn(message: &str) {
    _ = stderr().write_all(format!("Midden warning: {message}\n").as_bytes());
}
