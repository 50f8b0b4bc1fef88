//! The "Signal Dispatcher" thread, which acts on the [signals] that have been caught.

use std::ffi::c_int;

use midden_runtime::known::KnownMethod;
use midden_runtime::{Result, Thread};

use crate::settings::settings;
use crate::{signals, threads, warn};

static DISPATCH: KnownMethod = KnownMethod::new("jdk/internal/misc/Signal", "dispatch", "(I)V");

pub(crate) fn start(thread: &mut Thread) -> Result<()> {
    threads::start_service(thread, "Signal Dispatcher", dispatch_forever)
}

fn dispatch_forever(thread: &mut Thread) {
    while let Ok(signal) = thread.outside_heap(signals::next) {
        thread.scope(|thread| match signal {
            libc::SIGQUIT => settings().tools.on_sigquit(thread),
            _ => dispatch(thread, signal),
        });
    }
}

fn dispatch(thread: &mut Thread, signal: c_int) {
    if let Err(thrown) = DISPATCH.call(thread, &[signal.into()]) {
        let exception = thread.describe_exception(thread.catch(thrown));
        warn(&format!("signal {signal} did not reach its handler: {exception}"));
    }
}
