//! No bytes may make the parser, the format checks or the verifier panic, hang or exhaust memory.

#![no_main]

#[path = "../../vm/classfile/tests/support/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    exercise::exercise(bytes);
});
