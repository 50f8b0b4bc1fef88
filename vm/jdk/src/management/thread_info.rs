//! `ThreadInfo`: what each thread is doing, and whom it is waiting for.

use midden_runtime::known::{self, KnownClass};
use midden_runtime::{Handle, Result, StackFrame, Thread, ThreadState, ThreadStatus, Value, known_fields};

use super::thread_usage::id_of;
use crate::entry::entry;
use crate::jvm::trace;

static THREAD_INFO: KnownClass = KnownClass::new("java/lang/management/ThreadInfo");
static SYNCHRONIZER: KnownClass = KnownClass::new("java/util/concurrent/locks/AbstractOwnableSynchronizer");
const CONSTRUCTOR: &str =
    "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;)V";

/// Added to a thread's status while it runs foreign code.
const IN_NATIVE: i32 = 0x0040_0000;

known_fields! {
    mod java_thread = "java/lang/Thread" { PARK_BLOCKER: Option<Handle> = "parkBlocker"; }
    mod synchronizer = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        OWNER: Option<Handle> = "exclusiveOwnerThread";
    }
}

/// One thread, at a moment when all were stopped.
struct Sighting {
    id: i64,
    thread: Handle,
    status: i32,
    /// What it is blocked on, waiting on or parked for.
    lock: Option<Handle>,
    lock_owner: Option<Handle>,
    frames: Vec<StackFrame>,
}

entry! {
    pub(super) fn GetThreadInfo(thread, ids: Handle, max_depth: i32, results: Handle) -> i32 {
        let infos = thread_infos(thread, Some(ids), max_depth)?;
        let count = infos.length(thread) as i32;
        thread.copy_array(infos, 0, results, 0, count).map(|()| 0)
    }

    /// The library does not ask for the locks that are held, because `GetOptionalSupport` does not offer them.
    pub(super) fn DumpThreads(
        thread, ids: Option<Handle>, _monitors: bool, _synchronizers: bool, max_depth: i32,
    ) -> Handle {
        thread_infos(thread, ids, max_depth)
    }

    pub(super) fn FindCircularBlockedThreads(thread) -> Option<Handle> {
        let deadlocked = deadlocked_on_monitors(thread);
        if deadlocked.is_empty() {
            return Ok(None);
        }
        thread.new_object_array(known::THREAD.get(), deadlocked, |_, java_thread| Ok(Some(java_thread))).map(Some)
    }
}

/// The `ThreadInfo` of each id, null where no thread has it; or of every thread. A negative depth is no limit.
fn thread_infos(thread: &mut Thread, ids: Option<Handle>, max_depth: i32) -> Result<Handle> {
    let ids: Option<Vec<i64>> = ids.map(|ids| ids.get(thread).to_vec());
    let sightings = look(thread, ids.as_deref(), max_depth.try_into().unwrap_or(usize::MAX));
    let ids = ids.unwrap_or_else(|| sightings.iter().map(|sighting| sighting.id).collect());
    let class = THREAD_INFO.load(thread)?;
    thread.new_object_array(class, ids, |thread, id| {
        let Some(seen) = sightings.iter().find(|sighting| sighting.id == id) else { return Ok(None) };
        let state = [seen.thread.into(), seen.status.into(), seen.lock.into(), seen.lock_owner.into()];
        // How often and how long it has blocked and waited are not measured.
        let contention = [Value::Long(-1); 4];
        let trace = trace::elements(thread, &seen.frames)?;
        thread.construct(class, CONSTRUCTOR, &[&state[..], &contention, &[trace.into()]].concat()).map(Some)
    })
}

/// Stops the world to see the live threads that have these ids, or all of them.
fn look(thread: &mut Thread, ids: Option<&[i64]>, max_depth: usize) -> Vec<Sighting> {
    thread.with_world_stopped(|asker, states| {
        // A thread that is being attached has no id yet.
        let is_wanted = |id: &i64| *id != 0 && ids.is_none_or(|ids| ids.contains(id));
        let wanted = states.iter().filter(|state| id_of(asker, state).filter(is_wanted).is_some());
        wanted.filter_map(|state| Sighting::of(asker, state, states, max_depth)).collect()
    })
}

impl Sighting {
    fn of(asker: &Thread, state: &ThreadState, all: &[&ThreadState], max_depth: usize) -> Option<Self> {
        let thread = state.java_thread_for(asker)?;
        let mut status = known::thread::STATUS.get(asker, thread);
        if status == ThreadStatus::Terminated as i32 {
            return None;
        }
        let (lock, lock_owner) = if [ThreadStatus::Parked as i32, ThreadStatus::TimedParked as i32].contains(&status) {
            let blocker = java_thread::PARK_BLOCKER.get(asker, thread);
            let ownable = blocker.filter(|&blocker| SYNCHRONIZER.is_instance(asker, blocker));
            (blocker, ownable.and_then(|lock| synchronizer::OWNER.get(asker, lock)))
        } else {
            let monitor = state.blocker_for(asker);
            let owner = monitor.and_then(|monitor| all.iter().find(|other| other.holds_lock(monitor.get(asker))));
            (monitor, owner.and_then(|owner| owner.java_thread_for(asker)))
        };
        let is_in_native = state.frames().next().is_some_and(|frame| frame.method.is_native());
        if is_in_native && status == ThreadStatus::Runnable as i32 && !std::ptr::eq(state, asker.state()) {
            status |= IN_NATIVE;
        }
        let frames: Vec<StackFrame> =
            state.frames().filter(|frame| !frame.method.is_hidden()).take(max_depth).collect();
        // These handles keep the classes loaded once the thread has moved on.
        frames.iter().for_each(|frame| _ = frame.method.holder.mirror(asker));
        Some(Self { id: known::thread::ID.get(asker, thread), thread, status, lock, lock_owner, frames })
    }
}

/// The threads on a cycle in which each is blocked on a monitor that the next one owns.
fn deadlocked_on_monitors(thread: &mut Thread) -> Vec<Handle> {
    let mut blocked = look(thread, None, 0);
    blocked.retain(|sighting| sighting.status == ThreadStatus::Blocked as i32);
    let position = |owner: Handle| blocked.iter().position(|sighting| sighting.thread.is_same(thread, owner));
    // A thread that has just been handed the monitor still shows as blocked, on itself.
    let waits_for = |&index: &usize| blocked[index].lock_owner.and_then(position).filter(|&owner| owner != index);
    let is_on_cycle =
        |start: &usize| std::iter::successors(waits_for(start), waits_for).take(blocked.len()).any(|it| it == *start);
    (0..blocked.len()).filter(is_on_cycle).map(|index| blocked[index].thread).collect()
}
