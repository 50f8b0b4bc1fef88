//! Functions that libjava names in its tables of native methods, so they must exist for it to load. Their methods are
//! builtins, because their signatures differ between [releases](crate::release) or because they have no C side here.

use midden_runtime::errors;

use crate::entry::exports;

macro_rules! linked_only {
    ($($name:ident)*) => {
        exports! {$(
            fn $name(thread) -> i64 {
                Err(thread.throw(errors::INTERNAL, concat!(stringify!($name), " is called for an unknown method")))
            }
        )*}
    };
}

linked_only! {
    JVM_Sleep JVM_SleepNanos JVM_StopThread JVM_SuspendThread JVM_ResumeThread JVM_CreateThreadSnapshot

    JVM_CallStackWalk JVM_MoreStackWalk JVM_SetStackWalkContinuation JVM_ExpandStackFrameInfo
    JVM_InitStackTraceElement JVM_InitStackTraceElementArray JVM_EnsureMaterializedForStackWalk_func

    JVM_CurrentCarrierThread JVM_SetCurrentThread JVM_ScopedValueCache JVM_SetScopedValueCache
    JVM_FindScopedValueBindings JVM_RegisterContinuationMethods JVM_IsContinuationsSupported
    JVM_VirtualThreadStart JVM_VirtualThreadEnd JVM_VirtualThreadMount JVM_VirtualThreadUnmount
    JVM_VirtualThreadHideFrames JVM_VirtualThreadDisableSuspend JVM_VirtualThreadPinnedEvent
    JVM_TakeVirtualThreadListToUnblock JVM_IsForeignLinkerSupported
}
