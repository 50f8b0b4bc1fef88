//! The collectors, one to a file, and their registry.

mod epsilon;
mod semispace;
mod serial;

use crate::CollectorInfo;

/// Every built-in collector. The first is the default.
pub static COLLECTORS: &[&CollectorInfo] = &[&serial::INFO, &semispace::INFO, &epsilon::INFO];
