//! Who waits for which lock, and who owns it: for `ThreadInfo` and for thread dumps.

use midden_runtime::known::{self, KnownClass};
use midden_runtime::{Handle, Thread, ThreadState, ThreadStatus, known_fields};

static SYNCHRONIZER: KnownClass = KnownClass::new("java/util/concurrent/locks/AbstractOwnableSynchronizer");

known_fields! {
    mod java_thread = "java/lang/Thread" { PARK_BLOCKER: Option<Handle> = "parkBlocker"; }
    mod synchronizer = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        OWNER: Option<Handle> = "exclusiveOwnerThread";
    }
}

/// What a thread is blocked on, waiting on or parked for.
#[derive(Clone, Copy)]
pub struct Awaited {
    /// The monitor, or the object that it is parked for.
    pub lock: Handle,
    /// A `java.lang.Thread`.
    pub owner: Option<Handle>,
}

/// `all` the threads are stopped, and `state` is one of them.
pub fn awaited_by(asker: &Thread, state: &ThreadState, all: &[&ThreadState]) -> Option<Awaited> {
    let thread = state.java_thread_for(asker)?;
    let status = known::thread::STATUS.get(asker, thread);
    if [ThreadStatus::Parked as i32, ThreadStatus::TimedParked as i32].contains(&status) {
        let lock = park_blocker(asker, state.current_thread_for(asker)?)?;
        return Some(Awaited { lock, owner: owner_of(asker, lock) });
    }
    let lock = state.blocker_for(asker)?;
    let owner = all.iter().find(|other| other.holds_lock(lock.get(asker)));
    Some(Awaited { lock, owner: owner.and_then(|owner| owner.java_thread_for(asker)) })
}

pub(crate) fn park_blocker(asker: &Thread, thread: Handle) -> Option<Handle> {
    java_thread::PARK_BLOCKER.get(asker, thread)
}

/// A thread does not know which locks of `java.util.concurrent` it owns, so the whole heap is searched.
pub fn owned_synchronizers(thread: &mut Thread) -> Vec<Handle> {
    let Some(class) = SYNCHRONIZER.loaded() else { return Vec::new() };
    thread.find_objects(|object| object.class().is_subclass_of(class) && synchronizer::OWNER.follow(object).is_some())
}

/// Those of the `synchronizers` that `java_thread` owns.
pub fn owned_by(asker: &Thread, java_thread: Handle, synchronizers: &[Handle]) -> Vec<Handle> {
    let is_its_own = |&lock: &Handle| owner_of(asker, lock).is_some_and(|owner| owner.is_same(asker, java_thread));
    synchronizers.iter().copied().filter(is_its_own).collect()
}

fn owner_of(thread: &Thread, lock: Handle) -> Option<Handle> {
    if SYNCHRONIZER.is_instance(thread, lock) { synchronizer::OWNER.get(thread, lock) } else { None }
}
