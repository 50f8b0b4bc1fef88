//! The C calling convention, where Rust cannot express it. A port to another processor replaces only this module.
//!
//! - [`Arguments`] calls a function whose signature is known only at run time.
//! - [`variadic!`] defines a C function that takes `...`, and [`VaList`] reads what it was given.
//! - [`faults`] takes a thread past an access to memory that has faulted.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("Midden runs only on x86-64 Linux");

pub(crate) mod faults;
mod x86_64;

pub(crate) use x86_64::{Arguments, VaList, argument_register, variadic};
