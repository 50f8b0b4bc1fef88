//! Tools for testing a collector with no VM: a small runtime, and property tests against a model heap.
//!
//! ```
//! midden_gc::testkit::conformance(midden_gc::COLLECTORS[0], 2).unwrap();
//! ```

mod compare;
mod model;
mod rig;
mod runtime;
mod script;
mod session;
mod turns;

use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};

pub use rig::{Rig, Thread, flags_from};
pub use turns::Turns;

use crate::CollectorInfo;

/// The scripts are the same on every run, unless `MIDDEN_TEST_SEED` names another seed.
const SEED: u64 = 0x6d69_6464_656e;

/// Runs `cases` random scripts on a collector, under random flags, with several mutators and with the verifier on.
/// A script allocates, stores, copies, changes roots, makes reference objects, handles and classes, collects, and
/// runs out of memory. The collector's workers and its concurrent steps take [`Turns`] with it, and the verifier runs
/// after each such step. After each stop the heap is compared with a model:
///
/// - The reachable graph is the same, with every object's contents, hash and lock, and no two objects overlap.
/// - A reference, weak handle or shape is given up only when it may be, and in a full collection whenever it must be.
/// - The most thorough collection leaves no garbage, and comes before running out of memory.
/// - Every reference that a partial collection must find is remembered.
/// - The ages and sizes in the events add up.
///
/// The error has the seed, and a failing script after shrinking.
pub fn conformance(collector: &'static CollectorInfo, cases: u32) -> Result<(), String> {
    let seed = match std::env::var("MIDDEN_TEST_SEED") {
        Ok(text) => text.parse().map_err(|_| format!("MIDDEN_TEST_SEED={text} is not a number"))?,
        Err(_) => SEED,
    };
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    TestRunner::new(config)
        .run(&script::scripts(), |script| session::run(collector, &script).map_err(TestCaseError::fail))
        .map_err(|failure| format!("{} with MIDDEN_TEST_SEED={seed}: {failure}", collector.name))
}

/// Returns the formatted error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
use ensure;
