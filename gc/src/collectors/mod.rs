//! The collectors, one to a file, and their registry.

mod cms;
mod epsilon;
mod mark_sweep;
mod semispace;
mod serial;

use crate::CollectorInfo;

/// Every built-in collector. The first is the default.
pub static COLLECTORS: &[&CollectorInfo] =
    &[&serial::INFO, &cms::INFO, &semispace::INFO, &mark_sweep::INFO, &epsilon::INFO];
