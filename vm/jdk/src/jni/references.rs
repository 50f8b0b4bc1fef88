//! Local, global and weak global references.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ptr;

use midden_gc::Slot;
use midden_runtime::{Global, Handle, HandleMark, Thread, Weak};

use super::Status;
use crate::entry::{Env, FromForeign, GLOBAL_TAG, IntoForeign, Jobject, WEAK_TAG, entry};

/// The most local references that may be asked for at once: HotSpot's `MaxJNILocalCapacity`.
const MAX_LOCAL_CAPACITY: i32 = 1 << 16;

thread_local! {
    /// The frames that the innermost native method has pushed. It has no destructor, because C code often detaches
    /// its thread, which runs Java, after Rust's destructors have run.
    static LOCAL_FRAMES: ManuallyDrop<RefCell<Vec<HandleMark>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// Calls foreign code that may use JNI. Its local references are in the caller's scope. It cannot pop its callers' local
/// frames, and those that it leaves are forgotten.
#[inline]
pub fn call_out<T>(thread: &mut Thread, call: impl FnOnce(Env) -> T) -> T {
    let (env, outer) = (ptr::from_ref(thread.state()), LOCAL_FRAMES.with(|frames| frames.take()));
    let result = thread.outside_heap(|| call(env));
    LOCAL_FRAMES.with(|frames| frames.replace(outer));
    result
}

fn check_capacity(capacity: i32) -> Status {
    if (0..=MAX_LOCAL_CAPACITY).contains(&capacity) { Status::OK } else { Status::ERROR }
}

// These three work on the caller's handle scope, so they cannot have one of their own as an `entry!` does.

#[allow(non_snake_case)]
pub(super) unsafe extern "C" fn PushLocalFrame(env: Env, capacity: i32) -> Status {
    let status = check_capacity(capacity);
    if status == Status::OK {
        // SAFETY: foreign code passes its own thread's `JNIEnv`.
        let mark = unsafe { (*env).enter(|thread| thread.open_scope()) };
        LOCAL_FRAMES.with(|frames| frames.borrow_mut().push(mark));
    }
    status
}

#[allow(non_snake_case)]
pub(super) unsafe extern "C" fn PopLocalFrame(env: Env, result: Jobject) -> Jobject {
    let mark = LOCAL_FRAMES.with(|frames| frames.borrow_mut().pop());
    // SAFETY: foreign code passes its own thread's `JNIEnv`, and a valid reference.
    unsafe {
        (*env).enter(|thread| {
            let result = Option::<Handle>::from_foreign(thread, result).unwrap_or_default();
            result.into_foreign(thread, || {
                if let Some(mark) = mark {
                    thread.close_scope(mark);
                }
            })
        })
    }
}

#[allow(non_snake_case)]
pub(super) unsafe extern "C" fn DeleteLocalRef(env: Env, reference: Jobject) {
    // SAFETY: foreign code passes its own thread's `JNIEnv`, and a valid reference.
    unsafe {
        (*env).enter(|thread| {
            if let Ok(Some(handle)) = Option::<Handle>::from_foreign(thread, reference) {
                thread.delete_handle(handle);
            }
        });
    }
}

fn tagged(slot: Slot, tag: usize) -> Jobject {
    slot.as_ptr().map_addr(|address| address | tag)
}

/// The slot of a reference that has this tag.
///
/// # Safety
/// The reference is valid.
unsafe fn slot_of(reference: Jobject, tag: usize) -> Option<Slot> {
    // SAFETY: only `tagged` sets a tag, and it does so on a slot's address.
    (reference.addr() & tag != 0).then(|| unsafe { Slot::from_ptr(reference.map_addr(|address| address & !tag)) })
}

entry! {
    pub(super) fn EnsureLocalCapacity(_thread, capacity: i32) -> Status {
        Ok(check_capacity(capacity))
    }

    pub(super) fn NewLocalRef(_thread, object: Option<Handle>) -> Option<Handle> {
        Ok(object)
    }

    pub(super) fn NewGlobalRef(thread, object: Option<Handle>) -> Jobject {
        let global = object.map(|object| ManuallyDrop::new(Global::new(thread, object)));
        Ok(global.map_or(ptr::null_mut(), |global| tagged(global.slot(), GLOBAL_TAG)))
    }

    pub(super) fn DeleteGlobalRef(_thread, reference: Jobject) -> () {
        // SAFETY: with this tag it came from `NewGlobalRef`, and JNI lets it be deleted once.
        drop(unsafe { slot_of(reference, GLOBAL_TAG).map(|slot| Global::from_slot(slot)) });
        Ok(())
    }

    pub(super) fn NewWeakGlobalRef(thread, object: Option<Handle>) -> Jobject {
        let weak = object.map(|object| ManuallyDrop::new(Weak::new(thread, object)));
        Ok(weak.map_or(ptr::null_mut(), |weak| tagged(weak.slot(), WEAK_TAG)))
    }

    pub(super) fn DeleteWeakGlobalRef(_thread, reference: Jobject) -> () {
        // SAFETY: with this tag it came from `NewWeakGlobalRef`, and JNI lets it be deleted once.
        drop(unsafe { slot_of(reference, WEAK_TAG).map(|slot| Weak::from_slot(slot)) });
        Ok(())
    }

    /// The result is a `jobjectRefType`: invalid, local, global or weak.
    pub(super) fn GetObjectRefType(_thread, reference: Jobject) -> i32 {
        Ok(match reference.addr() & (GLOBAL_TAG | WEAK_TAG) {
            GLOBAL_TAG => 2,
            WEAK_TAG => 3,
            _ => i32::from(!reference.is_null()),
        })
    }
}
