//! The JVM Tool Interface, as far as measuring memory needs it. `docs/agents.md` lists what there is.
//!
//! Each function is an `extern "C"` one whose parameters have the types of [`abi`], and has the specification's name.

mod abi;
mod classes;
mod environment;
pub(crate) mod events;
mod general;
mod monitors;
pub(crate) mod sampling;
mod table;
pub(crate) mod tags;
mod threads;

use std::ffi::c_void;
use std::ptr;

use midden_jdk::settings::settings;

use self::environment::Environment;
pub(crate) use self::environment::exists as has_environment;

/// A new `jvmtiEnv*`, if `version` is one of JVMTI's and no newer than the JDK.
pub(crate) fn new_environment(version: i32) -> Option<*const c_void> {
    let is_known =
        version & !0x0fff_ffff == general::INTERFACE && version >> 16 & 0xfff <= settings().release.feature.into();
    is_known.then(|| ptr::from_ref(Environment::create(&table::FUNCTIONS)).cast())
}
