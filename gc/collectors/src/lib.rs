//! Midden's built-in collectors.
//!
//! They have no unsafe code, and see only `midden-gc`'s public interface, so whatever one does a collector in any other
//! crate can do. Each is a file, or a folder that also holds the spaces, traces and policies that it alone uses.
//! `midden lab new --from` copies one, with the modules that it imports as `crate::<module>`.

#![forbid(unsafe_code)]

pub mod baker;
pub mod cms;
pub mod epsilon;
pub mod g1;
pub mod gen_copy;
pub mod gen_immix;
pub mod immix;
pub mod lxr;
pub mod mark_compact;
pub mod mark_sweep;
pub mod par_new;
pub mod parallel;
pub mod semispace;
pub mod serial;
pub mod shenandoah;
pub mod sticky_immix;

use midden_gc::CollectorInfo;

/// Every built-in collector. The first is the default.
pub static COLLECTORS: &[&CollectorInfo] = &[
    &serial::INFO,
    &par_new::INFO,
    &parallel::INFO,
    &cms::INFO,
    &g1::INFO,
    &shenandoah::INFO,
    &lxr::INFO,
    &immix::INFO,
    &gen_immix::INFO,
    &sticky_immix::INFO,
    &gen_copy::INFO,
    &semispace::INFO,
    &baker::INFO,
    &mark_sweep::INFO,
    &mark_compact::INFO,
    &epsilon::INFO,
];

/// The files of this crate, which `midden lab new` copies from: the path of each under `src`, and its text.
pub static SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));
