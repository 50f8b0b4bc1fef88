//! The heap as a program sees it: its figures, `System.gc`, and reference objects.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use midden_gc::Cause;
use midden_runtime::{Handle, Object, Result, Thread, ThreadState, vm};

use crate::entry::exports;

/// When `System.gc` was last called, in milliseconds since the VM started.
static LAST_REQUESTED_COLLECTION: AtomicU64 = AtomicU64::new(0);

exports! {
    fn JVM_HasReferencePendingList(_thread) -> bool {
        Ok(vm().heap.has_pending_references())
    }

    fn JVM_WaitForReferencePendingList(thread) -> () {
        thread.wait_for_pending_references();
        Ok(())
    }

    fn JVM_GetAndClearReferencePendingList(thread) -> Option<Handle> {
        // SAFETY: the list is a root until it is taken, and this thread allows no collection before it has a handle.
        Ok(vm().heap.take_pending_references(&thread.mutator).map(|head| unsafe { thread.object(head) }.handle()))
    }

    fn JVM_ReferenceRefersTo(thread, reference: Handle, object: Option<Handle>) -> bool {
        refers_to(thread, reference, object)
    }

    fn JVM_PhantomReferenceRefersTo(thread, reference: Handle, object: Option<Handle>) -> bool {
        refers_to(thread, reference, object)
    }

    fn JVM_IsFinalizationEnabled(_thread) -> bool {
        Ok(vm().options.finalizes)
    }

    /// HotSpot counts finalizations for its recorder.
    fn JVM_ReportFinalizationComplete(_thread) -> () {
        Ok(())
    }

    fn JVM_ReferenceClear(thread, reference: Handle) -> () {
        clear(thread, reference)
    }
}

pub(super) fn clear(thread: &mut Thread, reference: Handle) -> Result<()> {
    reference.get(thread).clear_referent();
    Ok(())
}

pub(super) fn referent(thread: &mut Thread, reference: Handle) -> Result<Option<Handle>> {
    Ok(reference.get(thread).referent().map(Object::handle))
}

pub(super) fn refers_to(thread: &mut Thread, reference: Handle, object: Option<Handle>) -> Result<bool> {
    Ok(reference.get(thread).refers_to(object.map(|object| object.get(thread))))
}

/// # Safety
/// The caller is a native method.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_GC() {
    let state = ThreadState::current().expect("a native method runs on an attached thread");
    // SAFETY: the state is this thread's, and a native method runs outside the heap.
    unsafe { state.enter(|thread| thread.collect(Cause::SystemGc)) };
    LAST_REQUESTED_COLLECTION.store(vm().sched.now().as_millis() as u64, Relaxed);
}

/// An upper bound on the milliseconds since the whole heap was traced. RMI calls `System.gc` when it grows too large.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    (vm().sched.now().as_millis() as u64).saturating_sub(LAST_REQUESTED_COLLECTION.load(Relaxed)) as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_TotalMemory() -> i64 {
    vm().heap.usage().committed.get() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FreeMemory() -> i64 {
    let usage = vm().heap.usage();
    usage.committed.get().saturating_sub(usage.used.get()) as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_MaxMemory() -> i64 {
    vm().heap.usage().max.map_or(i64::MAX, |max| max.get() as i64)
}
