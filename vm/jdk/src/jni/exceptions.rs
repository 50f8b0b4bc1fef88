//! Throwing and catching.

use midden_classfile::Name;
use midden_runtime::known::{self, KnownMethod};
use midden_runtime::{Class, Handle, Result, Thread, fatal};

use super::Status;
use crate::entry::entry;

static PRINT_STACK_TRACE: KnownMethod = KnownMethod::new("java/lang/Throwable", "printStackTrace", "()V");

entry! {
    pub(super) fn Throw(thread, exception: Handle) -> Status {
        let _pending = thread.throw_object(exception);
        Ok(Status::OK)
    }

    pub(super) fn ThrowNew(thread, class: &'static Class, message: Option<Name<'_>>) -> Status {
        // The new exception replaces any other, and its constructor cannot run while one is pending.
        take_pending(thread);
        let exception = new_exception(thread, class, message)?;
        let _pending = thread.throw_object(exception);
        Ok(Status::OK)
    }

    pub(super) fn ExceptionOccurred(thread) -> Option<Handle> {
        Ok(thread.pending_exception())
    }

    pub(super) fn ExceptionCheck(thread) -> bool {
        Ok(thread.check_exception().is_err())
    }

    pub(super) fn ExceptionClear(thread) -> () {
        take_pending(thread);
        Ok(())
    }

    pub(super) fn ExceptionDescribe(thread) -> () {
        if let Some(exception) = take_pending(thread) {
            describe(thread, exception);
        }
        Ok(())
    }

    pub(super) fn FatalError(_thread, message: Option<Name<'_>>) -> () {
        fatal(format_args!("a native method gave up: {}", message.unwrap_or_default()))
    }
}

fn take_pending(thread: &Thread) -> Option<Handle> {
    thread.check_exception().err().map(|thrown| thread.catch(thrown))
}

fn new_exception(thread: &mut Thread, class: &'static Class, message: Option<Name<'_>>) -> Result<Handle> {
    let Some(message) = message else { return thread.construct(class, "()V", &[]) };
    let message = thread.new_string_of_name(message)?;
    thread.construct(class, "(Ljava/lang/String;)V", &[message.into()])
}

fn describe(thread: &mut Thread, exception: Handle) {
    let name = thread.java_thread().and_then(|java_thread| known::thread::NAME.get(thread, java_thread));
    eprint!("Exception in thread \"{}\" ", name.map(|name| name.text(thread)).unwrap_or_default());
    if let Err(thrown) = PRINT_STACK_TRACE.call(thread, &[exception.into()]) {
        thread.catch(thrown);
        eprintln!("{}", thread.describe_exception(exception));
    }
}
