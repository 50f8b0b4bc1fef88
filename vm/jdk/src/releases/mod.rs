//! The versions of the class library, in a module for each. A module states what its version changed, and inherits
//! the rest from the one before.

mod jdk17;
mod jdk21;
mod jdk25;

use crate::Release;

/// The versions that Midden runs on, oldest first.
pub static RELEASES: [&Release; 3] = [&jdk17::RELEASE, &jdk21::RELEASE, &jdk25::RELEASE];
