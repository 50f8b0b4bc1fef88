//! The collectors, one to a file, and their registry.

mod cms;
mod epsilon;
mod g1;
mod gen_copy;
mod gen_immix;
mod immix;
mod mark_compact;
mod mark_sweep;
mod par_new;
mod parallel;
mod semispace;
mod serial;
mod sticky_immix;

use crate::flags::Value;
use crate::{CollectorInfo, Flags};

/// Every built-in collector. The first is the default.
pub static COLLECTORS: &[&CollectorInfo] = &[
    &serial::INFO,
    &par_new::INFO,
    &parallel::INFO,
    &cms::INFO,
    &g1::INFO,
    &immix::INFO,
    &gen_immix::INFO,
    &sticky_immix::INFO,
    &gen_copy::INFO,
    &semispace::INFO,
    &mark_sweep::INFO,
    &mark_compact::INFO,
    &epsilon::INFO,
];

/// JDK 8 has a flag for each generation's collector. This leaves on only the flag of the pair that they name.
pub(crate) fn merge_pairs(mut flags: Flags) -> Flags {
    if flags.is_on(&parallel::PARALLEL_OLD) {
        flags.settle(parallel::INFO.flag, Value::Bool(true));
    }
    if flags.is_on(cms::INFO.flag) {
        flags.forget(par_new::INFO.flag);
    }
    flags
}
