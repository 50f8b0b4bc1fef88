//! `java.lang.Thread`: how one starts, attaches and ends, and the count of those that keep the VM alive.

use std::cell::Cell;
use std::collections::HashSet;
use std::ffi::CString;
use std::io::{Write, stderr};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use midden_classfile::Name;
use midden_runtime::known::{KnownField, KnownMethod, THREAD, thread as fields};
use midden_runtime::{Global, Handle, NewThread, Result, StackFrame, Thread, ThreadStatus, errors, known_fields, vm};
use parking_lot::Mutex;

use super::objects::timeout;
use super::{trace, unsupported};
use crate::entry::Jobject;
use crate::management::cpu_clocks;

const NORMAL_PRIORITY: i32 = 5;
const SERVICE_PRIORITY: i32 = 9;
const NAMED_CONSTRUCTOR: &str = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
const NAMELESS_CONSTRUCTOR: &str = "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V";

static RUN: KnownMethod = KnownMethod::new("java/lang/Thread", "run", "()V");
static EXIT: KnownMethod = KnownMethod::new("java/lang/Thread", "exit", "()V");
static DISPATCH_UNCAUGHT: KnownMethod =
    KnownMethod::new("java/lang/Thread", "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");
static ADD_TO_GROUP: KnownMethod = KnownMethod::new("java/lang/ThreadGroup", "add", "(Ljava/lang/Thread;)V");
/// Whether the thread was stopped before it started.
static STILLBORN: KnownField<bool> = KnownField::new("java/lang/Thread", "stillborn");

known_fields! {
    mod group = "java/lang/ThreadGroup" {
        PARENT: Option<Handle> = "parent";
    }
}

/// The group of the first thread.
static MAIN_GROUP: OnceLock<Global> = OnceLock::new();
static STATISTICS: Mutex<ThreadStatistics> = Mutex::new(ThreadStatistics { live: 0, daemon: 0, peak: 0, started: 0 });
/// The threads that the VM waits for. A thread leaves [`STATISTICS`] before its joiners wake, and this count after.
static NON_DAEMONS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// How the current thread was counted, until it finishes.
    static MEMBERSHIP: Cell<Option<Membership>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
struct Membership {
    is_daemon: bool,
    /// Whether the VM made the operating-system thread, and so may name it.
    is_spawned: bool,
}

/// The figures of `ThreadMXBean`.
#[derive(Clone, Copy)]
pub(crate) struct ThreadStatistics {
    pub live: u64,
    pub daemon: u64,
    pub peak: u64,
    pub started: u64,
}

exports! {
    fn JVM_StartThread(thread, java_thread: Handle) -> () {
        start(thread, java_thread, |thread, java_thread| match STILLBORN.get(thread, java_thread) {
            true => Ok(()),
            false => RUN.call(thread, &[java_thread.into()]).map(drop),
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
            set_native_name(&name.text(thread));
        }
        Ok(())
    }

    fn JVM_GetAllThreads(thread, _class: Jobject) -> Handle {
        let threads = all(thread);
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

impl Membership {
    fn count_in(self) {
        let mut statistics = STATISTICS.lock();
        statistics.live += 1;
        statistics.started += 1;
        statistics.daemon += u64::from(self.is_daemon);
        statistics.peak = statistics.peak.max(statistics.live);
        NON_DAEMONS.fetch_add(u32::from(!self.is_daemon), SeqCst);
    }

    fn count_out(self, announce: impl FnOnce()) {
        let mut statistics = STATISTICS.lock();
        statistics.live -= 1;
        statistics.daemon -= u64::from(self.is_daemon);
        drop(statistics);
        announce();
        if !self.is_daemon {
            NON_DAEMONS.fetch_sub(1, SeqCst);
            vm().sched.wake(&NON_DAEMONS);
        }
    }
}

pub(crate) fn statistics() -> ThreadStatistics {
    *STATISTICS.lock()
}

pub(crate) fn reset_peak() {
    let mut statistics = STATISTICS.lock();
    statistics.peak = statistics.live;
}

/// The threads that are alive, oldest first. One that is still being attached has no id yet, and is left out.
pub(crate) fn all(thread: &Thread) -> Vec<Handle> {
    let mut threads = thread.java_threads();
    threads.retain(|&it| fields::EETOP.get(thread, it) != 0 && fields::ID.get(thread, it) != 0);
    threads
}

pub(super) fn current(thread: &mut Thread) -> Result<Option<Handle>> {
    Ok(thread.java_thread())
}

fn is_current(thread: &Thread, java_thread: Handle) -> bool {
    thread.java_thread().is_some_and(|current| current.is_same(thread, java_thread))
}

pub(crate) fn name_of(thread: &Thread, java_thread: Handle) -> String {
    fields::NAME.get(thread, java_thread).map(|name| name.text(thread)).unwrap_or_default()
}

fn sleep(thread: &mut Thread, millis: i64) -> Result<()> {
    let time = timeout(thread, millis)?;
    if time.is_zero() {
        thread.outside_heap(|| vm().sched.yield_now());
    }
    thread.sleep(time)
}

/// Names the calling thread for `top` and debuggers. The kernel keeps the first 15 bytes.
fn set_native_name(name: &str) {
    if let Some(name) = CString::new(name).ok().filter(|_| MEMBERSHIP.get().is_some_and(|it| it.is_spawned)) {
        // SAFETY: the argument is a C string, which the kernel only copies.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    }
}

/// Runs `body` on a new thread whose object is `java_thread`.
fn start(
    thread: &mut Thread,
    java_thread: Handle,
    body: impl FnOnce(&mut Thread, Handle) -> Result<()> + Send + 'static,
) -> Result<()> {
    let requested = usize::try_from(fields::STACK_SIZE.get(thread, java_thread)).ok().filter(|&size| size > 0);
    let membership = Membership { is_daemon: fields::DAEMON.get(thread, java_thread), is_spawned: true };
    let run = move |thread: &mut Thread| {
        MEMBERSHIP.set(Some(membership));
        let java_thread = thread.java_thread().expect("a thread is bound before it is spawned");
        set_native_name(&name_of(thread, java_thread));
        cpu_clocks::register_current(fields::ID.get(thread, java_thread));
        // An exception stays pending, for `finish_current` to dispatch.
        _ = body(thread, java_thread);
        finish_current(thread);
    };
    let registered = thread.outside_heap(|| NewThread::register(requested.unwrap_or(vm().options.stack_size)));
    let started = registered.and_then(|new| {
        new.bind(thread, java_thread);
        // Here, not in the new thread, or the VM could exit before that ran.
        membership.count_in();
        thread.outside_heap(|| new.spawn(run)).inspect_err(|_| {
            membership.count_out(|| {
                fields::EETOP.set(thread, java_thread, 0);
                fields::STATUS.set(thread, java_thread, ThreadStatus::New as i32);
            });
        })
    });
    let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
    started.map_err(|_| thread.throw(errors::OUT_OF_MEMORY, message))
}

/// Starts a daemon of the VM's own in the system group. It runs `body` instead of `Thread.run`.
pub(crate) fn start_service(thread: &mut Thread, name: &str, body: fn(&mut Thread)) -> Result<()> {
    let main = MAIN_GROUP.get().map(|main| main.handle(thread));
    let system = std::iter::successors(main, |&child| group::PARENT.get(thread, child)).last();
    let name = thread.new_string(name)?;
    let java_thread = thread.construct(THREAD.get(), NAMED_CONSTRUCTOR, &[system.into(), name.into()])?;
    fields::DAEMON.set(thread, java_thread, true);
    fields::PRIORITY.set(thread, java_thread, SERVICE_PRIORITY);
    ADD_TO_GROUP.call(thread, &[system.into(), java_thread.into()])?;
    start(thread, java_thread, move |thread, _| {
        body(thread);
        Ok(())
    })
}

/// Makes the `java.lang.Thread` of a thread that is already running. The first is the main thread, and its group
/// is the default for the others.
pub(crate) fn attach_current(
    thread: &mut Thread,
    group: Option<Handle>,
    name: Option<&str>,
    daemon: bool,
) -> Result<Handle> {
    let is_main = MAIN_GROUP.get().is_none();
    let group = thread.non_null(group.or_else(|| MAIN_GROUP.get().map(|main| main.handle(thread))))?;
    MAIN_GROUP.get_or_init(|| Global::new(thread, group));

    let class = THREAD.initialized(thread)?;
    let descriptor = if name.is_some() { NAMED_CONSTRUCTOR } else { NAMELESS_CONSTRUCTOR };
    let constructor = class.declared_method(Name::of("<init>"), Name::of(descriptor));
    let constructor = constructor.expect("the constructors are part of Thread's public API");
    let name = name.map(|name| thread.new_string(name)).transpose()?;
    let java_thread = thread.allocate(class)?;
    // The constructor inherits from the current thread, which is the very one that it is making.
    fields::PRIORITY.set(thread, java_thread, NORMAL_PRIORITY);
    thread.bind(java_thread);
    thread.call(constructor, &[java_thread.into(), group.into(), name.into()])?;
    fields::DAEMON.set(thread, java_thread, daemon);
    // `System.initPhase1` adds the main thread itself.
    if !is_main {
        ADD_TO_GROUP.call(thread, &[group.into(), java_thread.into()])?;
    }
    let membership = Membership { is_daemon: daemon, is_spawned: false };
    membership.count_in();
    MEMBERSHIP.set(Some(membership));
    cpu_clocks::register_current(fields::ID.get(thread, java_thread));
    Ok(java_thread)
}

/// Ends the calling thread as far as Java code can tell. A pending exception goes to its uncaught-exception handler.
pub(crate) fn finish_current(thread: &mut Thread) {
    thread.scope(|thread| {
        let uncaught = thread.check_exception().err().map(|thrown| thread.catch(thrown));
        let (Some(membership), Some(java_thread)) = (MEMBERSHIP.take(), thread.java_thread()) else { return };
        if let Some(exception) = uncaught {
            dispatch_uncaught(thread, java_thread, exception);
        }
        // There is nobody left to tell if these fail.
        _ = EXIT.call(thread, &[java_thread.into()]).map_err(|thrown| thread.catch(thrown));
        membership.count_out(|| _ = thread.announce_death().map_err(|thrown| thread.catch(thrown)));
        cpu_clocks::forget(fields::ID.get(thread, java_thread));
    });
}

fn dispatch_uncaught(thread: &mut Thread, java_thread: Handle, exception: Handle) {
    if let Err(thrown) = DISPATCH_UNCAUGHT.call(thread, &[java_thread.into(), exception.into()]) {
        let (class, name) = (thread.catch(thrown).class(thread).java_name(), name_of(thread, java_thread));
        // Not `eprintln!`, which panics if the stream is closed.
        _ = writeln!(stderr(), "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"");
    }
}

/// Waits until every other thread is a daemon or has finished.
pub(crate) fn await_non_daemons(thread: &mut Thread) {
    let own = u32::from(MEMBERSHIP.get().is_some_and(|membership| !membership.is_daemon));
    thread.outside_heap(|| {
        let mut count = NON_DAEMONS.load(SeqCst);
        while count > own {
            vm().sched.wait_while(&NON_DAEMONS, count);
            count = NON_DAEMONS.load(SeqCst);
        }
    });
}

/// The stack of each of `threads` at one instant; `None` for one that is not alive. Handles in the caller's scope
/// keep the frames' classes alive.
fn stacks(thread: &mut Thread, threads: &[Handle]) -> Vec<Option<Vec<StackFrame>>> {
    thread.with_world_stopped(|thread, states| {
        let owners: Vec<Option<Handle>> = states.iter().map(|state| state.java_thread_for(thread)).collect();
        let mut kept = HashSet::new();
        let mut stack_of = |wanted: Handle| {
            let position = owners.iter().position(|owner| owner.is_some_and(|owner| owner.is_same(thread, wanted)))?;
            let frames: Vec<StackFrame> = states[position].frames().collect();
            for class in frames.iter().map(|frame| frame.method.holder) {
                if class.is_unloadable() && kept.insert(std::ptr::from_ref(class)) {
                    class.mirror(thread);
                }
            }
            (fields::EETOP.get(thread, wanted) != 0).then_some(frames)
        };
        threads.iter().map(|&wanted| stack_of(wanted)).collect()
    })
}

/// A `StackTraceElement[]` for each element of `threads`.
fn dump(thread: &mut Thread, threads: Handle) -> Result<Handle> {
    let threads: Option<Vec<Handle>> = (0..threads.length(thread)).map(|it| threads.element(thread, it)).collect();
    let threads = thread.non_null(threads)?;
    let component = trace::ELEMENT.load(thread)?.array_class(thread)?;
    let stacks = stacks(thread, &threads);
    thread.new_object_array(component, stacks, |thread, stack| {
        stack.map(|frames| trace::elements(thread, &frames)).transpose()
    })
}
