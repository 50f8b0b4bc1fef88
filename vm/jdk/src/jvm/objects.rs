//! The natives of `Object`, and `String.intern`.

use std::time::Duration;

use midden_runtime::{Class, Handle, Result, Thread, errors};

use crate::entry::exports;

exports! {
    fn JVM_IHashCode(thread, object: Option<Handle>) -> i32 {
        identity_hash(thread, object)
    }

    fn JVM_InternString(thread, string: Handle) -> Handle {
        intern(thread, string)
    }
}

pub(super) fn class_of(thread: &mut Thread, object: Handle) -> Result<&'static Class> {
    Ok(object.class(thread))
}

pub(super) fn identity_hash(thread: &mut Thread, object: Option<Handle>) -> Result<i32> {
    Ok(object.map_or(0, |object| object.get(thread).identity_hash()))
}

pub(super) fn intern(thread: &mut Thread, string: Handle) -> Result<Handle> {
    Ok(thread.intern_string(string))
}

/// The time that `wait` or `sleep` was given.
pub(crate) fn timeout(thread: &mut Thread, millis: i64) -> Result<Duration> {
    let millis = u64::try_from(millis).map_err(|_| thread.throw(errors::ILLEGAL_ARGUMENT, "timeout value is negative"));
    millis.map(Duration::from_millis)
}

pub(super) fn wait(thread: &mut Thread, object: Handle, millis: i64) -> Result<()> {
    let time = timeout(thread, millis)?;
    thread.wait(object, (!time.is_zero()).then_some(time))
}

pub(super) fn notify(thread: &mut Thread, object: Handle) -> Result<()> {
    thread.notify(object, 1)
}

pub(super) fn notify_all(thread: &mut Thread, object: Handle) -> Result<()> {
    thread.notify(object, usize::MAX)
}
