//! The native methods of `java.lang.Thread`.

use midden_runtime::known::{KnownField, KnownMethod, THREAD, thread as fields};
use midden_runtime::{Handle, Result, Thread, vm};

use super::objects::timeout;
use super::{trace, unsupported};
use crate::entry::{Jobject, exports};
use crate::threads;

static RUN: KnownMethod = KnownMethod::new("java/lang/Thread", "run", "()V");
/// Whether the thread was stopped before it started.
static STILLBORN: KnownField<bool> = KnownField::new("java/lang/Thread", "stillborn");

exports! {
    fn JVM_StartThread(thread, java_thread: Handle) -> () {
        threads::start(thread, java_thread, |thread, java_thread| {
            if STILLBORN.get(thread, java_thread) {
                return Ok(());
            }
            RUN.call(thread, &[java_thread.into()]).map(drop)
        })
    }

    fn JVM_CurrentThread(thread, _class: Jobject) -> Option<Handle> {
        current(thread)
    }

    fn JVM_Yield(thread, _class: Jobject) -> () {
        thread.outside_heap(|| vm().sched.yield_now());
        Ok(())
    }

    fn JVM_Sleep(thread, _class: Jobject, millis: i64) -> () {
        sleep(thread, millis)
    }

    /// The library has set the thread's flag already.
    fn JVM_Interrupt(thread, java_thread: Handle) -> () {
        thread.unpark(java_thread);
        Ok(())
    }

    fn JVM_HoldsLock(thread, _class: Jobject, object: Handle) -> bool {
        Ok(thread.holds_lock(object.get(thread)))
    }

    /// As with HotSpot on Linux, the operating system is not told.
    fn JVM_SetThreadPriority(thread, java_thread: Handle, priority: i32) -> () {
        fields::PRIORITY.set(thread, java_thread, priority);
        Ok(())
    }

    fn JVM_SetNativeThreadName(thread, java_thread: Handle, name: Handle) -> () {
        if is_current(thread, java_thread) {
            threads::set_native_name(&name.text(thread));
        }
        Ok(())
    }

    fn JVM_GetAllThreads(thread, _class: Jobject) -> Handle {
        let threads = threads::all(thread);
        thread.new_object_array(THREAD.get(), threads, |_, java_thread| Ok(Some(java_thread)))
    }

    fn JVM_DumpThreads(thread, _class: Jobject, threads: Handle) -> Handle {
        dump(thread, threads)
    }

    /// The interpreter's polls cannot throw, so a thread that is running can be stopped only by itself.
    fn JVM_StopThread(thread, java_thread: Handle, death: Handle) -> () {
        if is_current(thread, java_thread) {
            return Err(thread.throw_object(death));
        }
        if fields::EETOP.get(thread, java_thread) != 0 {
            return Err(unsupported(thread, "JVM_StopThread", "Thread.stop on another thread that is alive"));
        }
        STILLBORN.set(thread, java_thread, true);
        Ok(())
    }

    fn JVM_SuspendThread(thread, java_thread: Handle) -> () {
        match fields::EETOP.get(thread, java_thread) {
            0 => Ok(()),
            _ => Err(unsupported(thread, "JVM_SuspendThread", "Thread.suspend")),
        }
    }

    /// No thread is ever suspended. `Thread.stop` calls this first.
    fn JVM_ResumeThread(_thread) -> () {
        Ok(())
    }
}

pub(super) fn current(thread: &mut Thread) -> Result<Option<Handle>> {
    Ok(thread.java_thread())
}

fn is_current(thread: &Thread, java_thread: Handle) -> bool {
    thread.java_thread().is_some_and(|current| current.is_same(thread, java_thread))
}

fn sleep(thread: &mut Thread, millis: i64) -> Result<()> {
    let time = timeout(thread, millis)?;
    if time.is_zero() {
        thread.outside_heap(|| vm().sched.yield_now());
    }
    thread.sleep(time)
}

/// A `StackTraceElement[]` for each element of `threads`.
fn dump(thread: &mut Thread, threads: Handle) -> Result<Handle> {
    let threads: Option<Vec<Handle>> = (0..threads.length(thread)).map(|it| threads.element(thread, it)).collect();
    let threads = thread.non_null(threads)?;
    let component = trace::ELEMENT.load(thread)?.array_class(thread)?;
    let stacks = threads::stacks(thread, &threads);
    thread.new_object_array(component, stacks, |thread, stack| {
        stack.map(|frames| trace::elements(thread, &frames)).transpose()
    })
}
