//! The lab: `midden lab`. It starts VMs as processes and reads their logs, so it measures HotSpot as it does Midden.
//!
//! This crate is the inside of the `midden` executable. Its stable interfaces are its commands and its files.

mod record;
mod report;

/// Runs `midden lab` with the arguments after `lab`.
pub fn main(arguments: impl Iterator<Item = std::ffi::OsString>) -> std::process::ExitCode {
    todo!("{}", arguments.count())
}
