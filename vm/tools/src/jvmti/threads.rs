//! Threads and their stacks.

use std::ffi::c_char;
use std::ptr;

use midden_jdk::{Env, Jobject, call_out, threads};
use midden_runtime::known::{KnownField, KnownMethod, thread as fields};
use midden_runtime::{Handle, StackFrame, Thread};

use super::abi::{Error, MethodId, Out, Reference, Status, give_text, local};
use super::environment::Caller;
use super::{classes, sampling};

static GROUP: KnownMethod = KnownMethod::new("java/lang/Thread", "getThreadGroup", "()Ljava/lang/ThreadGroup;");
static CONTEXT_LOADER: KnownField<Option<Handle>> = KnownField::new("java/lang/Thread", "contextClassLoader");

/// `jvmtiThreadInfo`
#[repr(C)]
pub(super) struct ThreadInfo {
    name: *mut c_char,
    priority: i32,
    is_daemon: bool,
    group: Jobject,
    context_loader: Jobject,
}

/// `jvmtiFrameInfo`
#[repr(C)]
pub(super) struct FrameInfo {
    method: MethodId,
    /// The bytecode index, or -1 in a native method.
    location: i64,
}

pub(super) extern "C" fn get_current_thread(caller: Caller, out: Out<Jobject>) -> Status {
    caller.enter(|thread| out.put(local(thread.current_thread())))
}

pub(super) extern "C" fn get_all_threads(caller: Caller, count: Out<i32>, out: Out<*mut Jobject>) -> Status {
    caller.enter(|thread| out.put_all(count, threads::all(thread).into_iter().map(local).collect()))
}

pub(super) extern "C" fn get_thread_info(caller: Caller, subject: Reference, out: Out<ThreadInfo>) -> Status {
    caller.enter(|thread| {
        let subject = subject.thread(thread)?;
        let mut group = None;
        thread.with_exception_aside(|thread| {
            group = GROUP.call(thread, &[subject.into()]).ok().and_then(|group| group.reference());
            thread.take_pending();
        });
        let name = fields::NAME.get(thread, subject).map(|name| name.modified_utf8(thread));
        out.put(ThreadInfo {
            name: give_text(name.unwrap_or_default()),
            priority: fields::PRIORITY.get(thread, subject),
            is_daemon: fields::DAEMON.get(thread, subject),
            group: local(group),
            context_loader: local(CONTEXT_LOADER.get(thread, subject)),
        })
    })
}

pub(super) extern "C" fn run_agent_thread(
    caller: Caller,
    subject: Reference,
    body: Option<unsafe extern "C" fn(Caller, Env, usize)>,
    argument: usize,
    priority: i32,
) -> Status {
    let body = body.ok_or(Error::NULL_POINTER)?;
    caller.enter_scope(|thread| {
        let subject = subject.thread(thread)?;
        if fields::EETOP.get(thread, subject) != 0 {
            return Err(Error::INVALID_THREAD);
        }
        fields::DAEMON.set(thread, subject, true);
        fields::PRIORITY.set(thread, subject, priority);
        let run = move |thread: &mut Thread, _| {
            // SAFETY: it is the agent's `jvmtiStartFunction`, with the argument that it gave.
            call_out(thread, |env| unsafe { body(caller, env, argument) });
            Ok(())
        };
        threads::start(thread, subject, run).map_err(|_| Error::OUT_OF_MEMORY)
    })
}

pub(super) extern "C" fn get_thread_local_storage(caller: Caller, subject: Reference, out: Out<usize>) -> Status {
    caller.enter_scope(|thread| out.put(caller.local_of(id_of(thread, subject)?).storage))
}

pub(super) extern "C" fn set_thread_local_storage(caller: Caller, subject: Reference, data: usize) -> Status {
    caller.enter_scope(|thread| id_of(thread, subject).map(|id| caller.change_local(id, |local| local.storage = data)))
}

fn id_of(thread: &mut Thread, subject: Reference) -> Result<i64, Error> {
    subject.thread(thread).map(|subject| fields::ID.get(thread, subject))
}

pub(super) extern "C" fn get_frame_count(caller: Caller, subject: Reference, out: Out<i32>) -> Status {
    caller.enter_scope(|thread| out.put(stack_of(thread, subject)?.len() as i32))
}

/// A negative `start` counts from the outermost frame.
pub(super) unsafe extern "C" fn get_stack_trace(
    caller: Caller,
    subject: Reference,
    start: i32,
    most: i32,
    buffer: *mut FrameInfo,
    count: Out<i32>,
) -> Status {
    let most = usize::try_from(most).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    let buffer = ptr::NonNull::new(buffer).ok_or(Error::NULL_POINTER)?;
    caller.enter_scope(|thread| {
        let frames = stack_of(thread, subject)?;
        let first = if start < 0 { frames.len().checked_add_signed(start as isize) } else { Some(start as usize) };
        let first = first.filter(|&first| first < frames.len() || start == 0).ok_or(Error::ILLEGAL_ARGUMENT)?;
        let wanted = &frames[first..frames.len().min(first + most)];
        for (index, frame) in wanted.iter().enumerate() {
            let location = if frame.method.is_native() { -1 } else { frame.bci.into() };
            // SAFETY: the agent's buffer has room for `most` frames.
            unsafe { buffer.add(index).write(FrameInfo { method: classes::id_of(thread, frame.method), location }) };
        }
        count.put(wanted.len() as i32)
    })
}

/// Another thread's is read with the world stopped.
fn stack_of(thread: &mut Thread, subject: Reference) -> Result<Vec<StackFrame>, Error> {
    let subject = subject.thread(thread)?;
    if thread.current_thread().is_some_and(|current| current.is_same(thread, subject)) {
        return Ok(sampling::own_frames(thread));
    }
    threads::stacks(thread, &[subject]).pop().flatten().ok_or(Error::THREAD_NOT_ALIVE)
}
