//! JDK 17.

use midden_runtime::known::{KnownField, KnownMethod, member_name, thread as thread_fields};
use midden_runtime::{
    Backtrace, Builtin, Class, Handle, IntoBuiltin, Method, Result, StackFrame, Thread, Value, errors, known_fields,
};

use crate::jvm::stack_walk::{self, CLASSES_ONLY, SHOW_HIDDEN_FRAMES};
use crate::jvm::{objects, reflect, threads, trace, unsupported};
use crate::release::{MainForm, Release};

pub(super) const RELEASE: Release = Release {
    feature: 17,
    source_launcher: "jdk.compiler/com.sun.tools.javac.launcher.Main",
    builtin,
    find_native,
    join_group,
    unmounting: None,
    has_bean_within_cycles: false,
    main_form: |_| MainForm { is_static: true, takes_arguments: true },
};

static FIND_NATIVE: KnownMethod =
    KnownMethod::new("java/lang/ClassLoader", "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)J");
static ADD_TO_GROUP: KnownMethod = KnownMethod::new("java/lang/ThreadGroup", "add", "(Ljava/lang/Thread;)V");
/// Whether the thread was stopped before it started.
static STILLBORN: KnownField<bool> = KnownField::new("java/lang/Thread", "stillborn");

known_fields! {
    mod frame_info = "java/lang/StackFrameInfo" {
        MEMBER_NAME: Option<Handle> = "memberName";
        BCI: i32 = "bci";
    }
}

/// A bit of a walk's mode.
const GET_CALLER_CLASS: i64 = 0x4;

fn builtin(method: &'static Method) -> Option<Builtin> {
    if !method.is_native() {
        return None;
    }
    Some(match (method.holder.name.0, method.name.0) {
        (b"java/lang/Thread", b"start0") => start.into_builtin(),
        (b"java/lang/Thread", b"sleep") => sleep.into_builtin(),
        (b"java/lang/Thread", b"stop0") => stop.into_builtin(),
        (b"java/lang/Thread", b"suspend0") => suspend.into_builtin(),
        // No thread is ever suspended. `Thread.stop` calls this first.
        (b"java/lang/Thread", b"resume0") => (|_: &mut Thread, _: Handle| Ok(())).into_builtin(),
        (b"java/lang/StackTraceElement", b"initStackTraceElements") => describe_backtrace.into_builtin(),
        (b"java/lang/StackTraceElement", b"initStackTraceElement") => describe_frame.into_builtin(),
        (stack_walk::WALKER, b"callStackWalk") => {
            let walk_own = |thread: &mut Thread, walker, mode, skip, count, start, buffer| {
                walk(thread, walker, skip, None, Batch { mode, count, start, buffer })
            };
            walk_own.into_builtin()
        }
        (stack_walk::WALKER, b"fetchStackFrames") => fetch_frames.into_builtin(),
        (b"jdk/internal/misc/ScopedMemoryAccess", b"closeScope0") => {
            let close = |thread: &mut Thread, _: Handle, _scope: Handle, _error: Handle| {
                thread.await_scoped_accesses();
                Ok(true)
            };
            close.into_builtin()
        }
        _ => return None,
    })
}

fn find_native(thread: &mut Thread, method: &'static Method, symbol: Handle) -> Result<i64> {
    FIND_NATIVE.call(thread, &[method.holder.loader.object(thread).into(), symbol.into()]).map(Value::long)
}

fn join_group(thread: &mut Thread, group: Option<Handle>, java_thread: Handle) -> Result<()> {
    ADD_TO_GROUP.call(thread, &[group.into(), java_thread.into()]).map(drop)
}

fn start(thread: &mut Thread, java_thread: Handle) -> Result<()> {
    if STILLBORN.get(thread, java_thread) {
        return crate::threads::start(thread, java_thread, |_, _| Ok(()));
    }
    threads::start(thread, java_thread)
}

fn sleep(thread: &mut Thread, millis: i64) -> Result<()> {
    let time = objects::timeout(thread, millis)?;
    threads::sleep(thread, time)
}

/// The interpreter's polls cannot throw, so a thread that is running can be stopped only by itself.
fn stop(thread: &mut Thread, java_thread: Handle, death: Handle) -> Result<()> {
    if threads::is_current(thread, java_thread) {
        return Err(thread.throw_object(death));
    }
    if thread_fields::EETOP.get(thread, java_thread) != 0 {
        return Err(unsupported(thread, "JVM_StopThread", "Thread.stop on another thread that is alive"));
    }
    STILLBORN.set(thread, java_thread, true);
    Ok(())
}

fn suspend(thread: &mut Thread, java_thread: Handle) -> Result<()> {
    match thread_fields::EETOP.get(thread, java_thread) {
        0 => Ok(()),
        _ => Err(unsupported(thread, "JVM_SuspendThread", "Thread.suspend")),
    }
}

fn describe_backtrace(thread: &mut Thread, elements: Handle, throwable: Handle) -> Result<()> {
    let frames = Backtrace::frames(thread, throwable);
    trace::describe_all(thread, elements, frames)
}

/// A request for up to `count` frames, to go into `buffer` from `start`.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub mode: i64,
    pub count: i32,
    pub start: i32,
    pub buffer: Handle,
}

pub(super) fn walk(
    thread: &mut Thread,
    walker: Handle,
    skip: i32,
    continuation: Option<Handle>,
    first: Batch,
) -> Result<Option<Handle>> {
    let mode = if first.mode & GET_CALLER_CLASS == 0 { first.mode } else { first.mode & !SHOW_HIDDEN_FRAMES };
    stack_walk::walk(thread, walker, mode, skip, continuation, |thread, anchor| {
        Ok([first.count, first.start, fill(thread, anchor, first)?])
    })
}

pub(super) fn fetch_frames(
    thread: &mut Thread,
    _walker: Handle,
    mode: i64,
    anchor: i64,
    count: i32,
    start: i32,
    buffer: Handle,
) -> Result<i32> {
    fill(thread, anchor, Batch { mode, count, start, buffer })
}

/// Gives the next frames of a walk, and returns the index after the last.
fn fill(thread: &mut Thread, anchor: i64, Batch { mode, count, start, buffer }: Batch) -> Result<i32> {
    let frames = stack_walk::next_frames(thread, anchor, count, start, buffer)?;
    let first = frames.first().map(|frame| frame.method);
    if let Some(method) = first.filter(|method| mode & GET_CALLER_CLASS != 0 && method.is_caller_sensitive()) {
        let message = format!("StackWalker::getCallerClass called from @CallerSensitive {method} method");
        return Err(thread.throw(errors::UNSUPPORTED_OPERATION, message));
    }
    for (index, &frame) in (start as usize..).zip(&frames) {
        thread.scope(|thread| {
            if mode & CLASSES_ONLY != 0 {
                buffer.set_element(thread, index, Some(frame.method.holder.mirror(thread)));
                return Ok(());
            }
            let info = thread.non_null(buffer.element(thread, index))?;
            set_frame(thread, info, frame)
        })?;
    }
    Ok(start + frames.len() as i32)
}

/// Describes `frame` in a `StackFrameInfo`. Its `MemberName` is never invoked, so it is left unresolved: it has the
/// method's name, its descriptor, and its place in its class.
fn set_frame(thread: &mut Thread, info: Handle, StackFrame { method, bci }: StackFrame) -> Result<()> {
    let member = thread.non_null(frame_info::MEMBER_NAME.get(thread, info))?;
    let (name, descriptor) = (thread.intern(method.name)?, thread.intern(method.descriptor.text())?);
    member_name::CLASS.set(thread, member, Some(method.holder.mirror(thread)));
    member_name::NAME.set(thread, member, Some(name));
    member_name::TYPE.set(thread, member, Some(descriptor));
    member_name::FLAGS.set(thread, member, reflect::member_flags(method));
    member_name::VM_INDEX.set(thread, member, method.index.into());
    frame_info::BCI.set(thread, info, bci.into());
    Ok(())
}

pub(super) fn describe_frame(thread: &mut Thread, element: Handle, info: Handle) -> Result<()> {
    let member = thread.non_null(frame_info::MEMBER_NAME.get(thread, info))?;
    let mirror = thread.non_null(member_name::CLASS.get(thread, member))?;
    let index = member_name::VM_INDEX.get(thread, member) as usize;
    let method = thread.non_null(Class::from_mirror(thread, mirror).methods().get(index))?;
    let bci = frame_info::BCI.get(thread, info) as u16;
    trace::describe(thread, element, StackFrame { method, bci })
}
