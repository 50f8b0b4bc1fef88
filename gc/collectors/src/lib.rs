//! Midden's built-in collectors.

#![forbid(unsafe_code)]

pub use midden_gc::COLLECTORS;

/// The files of this crate, which `midden lab new` copies from: the path of each under `src`, and its text.
pub static SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));
