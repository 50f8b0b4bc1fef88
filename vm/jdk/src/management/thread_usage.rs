//! The memory and processor time that threads have used.

use midden_runtime::{Handle, Thread, ThreadState, known, vm};

use crate::entry::entry;
use crate::threads::{self, cpu_clocks};

/// The id by which the library means the calling thread.
const CURRENT: i64 = 0;
/// The answer for a thread that is not alive, or cannot be measured.
const UNKNOWN: i64 = -1;

entry! {
    pub(super) fn GetOneThreadAllocatedMemory(thread, id: i64) -> i64 {
        Ok(if is_current(thread, id) { allocated(thread) } else { allocated_by(thread, &[id])[0] })
    }

    pub(super) fn GetThreadAllocatedMemory(thread, ids: Handle, results: Handle) -> () {
        let ids = ids.get(thread).to_vec();
        let sizes = allocated_by(thread, &ids);
        results.get(thread).write_values(0, &sizes);
        Ok(())
    }

    pub(super) fn GetTotalThreadAllocatedMemory(thread) -> i64 {
        Ok(thread.with_world_stopped(|_, states| {
            vm().allocated_by_ended_threads().get() as i64 + states.iter().copied().map(allocated).sum::<i64>()
        }))
    }

    pub(super) fn GetThreadCpuTimeWithKind(thread, id: i64, with_system: bool) -> i64 {
        Ok(cpu_nanos(thread, id, with_system))
    }

    pub(super) fn GetThreadCpuTimesWithKind(thread, ids: Handle, results: Handle, with_system: bool) -> () {
        let ids = ids.get(thread).to_vec();
        let times: Vec<i64> = ids.into_iter().map(|id| cpu_nanos(thread, id, with_system)).collect();
        results.get(thread).write_values(0, &times);
        Ok(())
    }
}

/// A thread's `Thread.getId`.
pub(super) fn id_of(asker: &Thread, state: &ThreadState) -> Option<i64> {
    state.java_thread_for(asker).map(|java_thread| known::thread::ID.get(asker, java_thread))
}

fn is_current(thread: &Thread, id: i64) -> bool {
    id == CURRENT || id_of(thread, thread) == Some(id)
}

/// The thread is the caller, or is stopped.
fn allocated(state: &ThreadState) -> i64 {
    state.mutator.allocated().get() as i64
}

fn allocated_by(thread: &mut Thread, ids: &[i64]) -> Vec<i64> {
    thread.with_world_stopped(|asker, states| {
        let alive: Vec<(Option<i64>, i64)> =
            states.iter().map(|state| (id_of(asker, state), allocated(state))).collect();
        ids.iter().map(|&id| alive.iter().find(|it| it.0 == Some(id)).map_or(UNKNOWN, |it| it.1)).collect()
    })
}

fn cpu_nanos(thread: &mut Thread, id: i64, with_system: bool) -> i64 {
    thread
        .scope(|thread| {
            let id = if id == CURRENT { id_of(thread, thread)? } else { id };
            let is_alive = || threads::all(thread).into_iter().any(|it| known::thread::ID.get(thread, it) == id);
            // A thread is alive a moment before it has a clock, and has one a moment after.
            let nanos = cpu_clocks::nanos(id, with_system);
            (is_current(thread, id) || is_alive()).then(|| nanos.unwrap_or(0))
        })
        .unwrap_or(UNKNOWN)
}
