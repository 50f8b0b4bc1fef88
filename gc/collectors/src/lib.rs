//! Midden's built-in collectors.

#![forbid(unsafe_code)]

pub use midden_gc::COLLECTORS;
