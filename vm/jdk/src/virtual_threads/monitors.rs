//! The states through which the library follows a virtual thread that unmounts at a monitor.

use std::time::Duration;

use midden_runtime::known::KnownField;
use midden_runtime::{Handle, Result, Thread, Unmounting, known_fields};

known_fields! {
    mod fields = "java/lang/VirtualThread" {
        STATE: i32 = "state";
        IS_NOTIFIED: bool = "notified";
        TIMEOUT: i64 = "timeout";
        IS_LISTED: bool = "onWaitingList";
        NEXT: Option<Handle> = "next";
    }
    mod state = "java/lang/VirtualThread" {
        BLOCKING: i32 = "BLOCKING";
        BLOCKED: i32 = "BLOCKED";
        WAITING: i32 = "WAITING";
        WAIT: i32 = "WAIT";
        TIMED_WAITING: i32 = "TIMED_WAITING";
        TIMED_WAIT: i32 = "TIMED_WAIT";
    }
}

/// Some patch releases wake a waiting thread for an interrupt only if this is set.
static IS_INTERRUPTIBLE: KnownField<bool> = KnownField::new("java/lang/VirtualThread", "interruptibleWait");

pub(crate) struct States;

impl Unmounting for States {
    fn block(&self, thread: &Thread, virtual_thread: Handle) {
        fields::STATE.set(thread, virtual_thread, state::BLOCKING.get_static(thread));
    }

    fn wait(&self, thread: &Thread, virtual_thread: Handle, timeout: Option<Duration>) {
        if IS_INTERRUPTIBLE.find().is_some() {
            IS_INTERRUPTIBLE.set(thread, virtual_thread, true);
        }
        fields::IS_NOTIFIED.set(thread, virtual_thread, false);
        fields::TIMEOUT.set(thread, virtual_thread, timeout.map_or(0, |time| time.as_millis() as i64));
        let waiting = if timeout.is_some() { &state::TIMED_WAITING } else { &state::WAITING };
        fields::STATE.set(thread, virtual_thread, waiting.get_static(thread));
    }

    /// A thread that has yet to finish unmounting sees the flag, and changes its state itself.
    fn notify(&self, thread: &Thread, virtual_thread: Handle) {
        fields::IS_NOTIFIED.set(thread, virtual_thread, true);
        for waiting in [&state::WAIT, &state::TIMED_WAIT] {
            let (from, to) = (waiting.get_static(thread), state::BLOCKED.get_static(thread));
            virtual_thread.get(thread).compare_and_set_int(fields::STATE.field(), from, to);
        }
    }
}

/// Waits for threads that should try for a monitor, and gives the first of a list of them.
pub(crate) fn take_unblocked(thread: &mut Thread) -> Result<Option<Handle>> {
    let mut first = None;
    for virtual_thread in thread.await_unblocked().into_iter().rev() {
        if !fields::IS_LISTED.get(thread, virtual_thread) {
            fields::IS_LISTED.set(thread, virtual_thread, true);
            fields::NEXT.set(thread, virtual_thread, first.replace(virtual_thread));
        }
    }
    Ok(first)
}
