//! Throwing and catching.

use std::io::{Write, stderr};

use midden_classfile::Name;
use midden_runtime::known::{self, KnownMethod};
use midden_runtime::{Class, Handle, Result, Thread, fatal};

use super::Status;
use crate::entry::{Env, IntoForeign, enter_with_exception, entry};

static PRINT_STACK_TRACE: KnownMethod = KnownMethod::new("java/lang/Throwable", "printStackTrace", "()V");

entry! {
    pub(super) fn Throw(thread, exception: Handle) -> Status {
        let _pending = thread.throw_object(exception);
        Ok(Status::OK)
    }

    pub(super) fn ThrowNew(thread, class: &'static Class, message: Option<Name<'_>>) -> Status {
        let exception = new_exception(thread, class, message)?;
        let _pending = thread.throw_object(exception);
        Ok(Status::OK)
    }

    pub(super) fn FatalError(_thread, message: Option<Name<'_>>) -> () {
        fatal(format_args!("a native method gave up: {}", message.unwrap_or_default()))
    }
}

/// Defines the functions that are about the pending exception, which an `entry!` would hide from them.
macro_rules! about_pending {
    ($(fn $name:ident($thread:ident) -> $result:ty $body:block)*) => {$(
        #[allow(non_snake_case)]
        pub(super) unsafe extern "C" fn $name(env: Env) -> <$result as IntoForeign>::Raw {
            let body = |$thread: &mut Thread| -> Result<$result> { $body };
            // SAFETY: foreign code passes its own thread's `JNIEnv`.
            unsafe { enter_with_exception(env, body) }
        }
    )*};
}

about_pending! {
    fn ExceptionOccurred(thread) -> Option<Handle> {
        Ok(thread.pending_exception())
    }

    fn ExceptionCheck(thread) -> bool {
        Ok(thread.check_exception().is_err())
    }

    fn ExceptionClear(thread) -> () {
        thread.take_pending();
        Ok(())
    }

    fn ExceptionDescribe(thread) -> () {
        if let Some(exception) = thread.take_pending() {
            describe(thread, exception);
        }
        Ok(())
    }
}

fn new_exception(thread: &mut Thread, class: &'static Class, message: Option<Name<'_>>) -> Result<Handle> {
    let Some(message) = message else { return thread.construct(class, "()V", &[]) };
    let message = thread.new_string_of_name(message)?;
    thread.construct(class, "(Ljava/lang/String;)V", &[message.into()])
}

fn describe(thread: &mut Thread, exception: Handle) {
    let name = thread.current_thread().and_then(|java_thread| known::thread::NAME.get(thread, java_thread));
    _ = write!(stderr(), "Exception in thread \"{}\" ", name.map(|name| name.text(thread)).unwrap_or_default());
    if let Err(thrown) = PRINT_STACK_TRACE.call(thread, &[exception.into()]) {
        thread.catch(thrown);
        _ = writeln!(stderr(), "{}", thread.describe_exception(exception));
    }
}
