//! `JNINativeInterface`: every function, in the order of `jni.h`.

use std::sync::LazyLock;

use midden_runtime::Handle;

use super::{arrays::*, buffers::*, calls::*, classes::*, exceptions::*, fields::*};
use super::{invocation::*, objects::*, references::*, strings::*};
use crate::entry::addresses;

/// A generic function for each primitive type, in JNI's order, after any other types that are given.
macro_rules! for_primitives {
    ($function:ident $(, $first:ty)?) => {
        addresses![
            $($function::<$first>,)?
            $function::<bool>, $function::<i8>, $function::<u16>, $function::<i16>,
            $function::<i32>, $function::<i64>, $function::<f32>, $function::<f64>,
        ]
    };
}

/// The three forms of a call (with `...`, a `va_list` and an array) for each result type.
macro_rules! for_results {
    ($variadic:ident, $function:ident) => {
        for_results!($variadic, $function, Option<Handle>, bool, i8, u16, i16, i32, i64, f32, f64, ())
    };
    ($variadic:ident, $function:ident, $($ty:ty),*) => {
        addresses![$($variadic::<$ty>, $function::<$ty, List>, $function::<$ty, Array>),*]
    };
}

#[rustfmt::skip]
static TABLE: LazyLock<Vec<usize>> = LazyLock::new(|| [
    &[0; 4][..],
    &addresses![
        GetVersion, DefineClass, FindClass, FromReflectedMethod, FromReflectedField, ToReflectedMethod,
        GetSuperclass, IsAssignableFrom, ToReflectedField,
        Throw, ThrowNew, ExceptionOccurred, ExceptionDescribe, ExceptionClear, FatalError,
        PushLocalFrame, PopLocalFrame, NewGlobalRef, DeleteGlobalRef, DeleteLocalRef, IsSameObject, NewLocalRef,
        EnsureLocalCapacity,
        AllocObject, NewObject, NewObjectWith::<List>, NewObjectWith::<Array>, GetObjectClass, IsInstanceOf,
        GetMethodID,
    ],
    &for_results!(CallMethod, CallMethodWith),
    &for_results!(CallNonvirtualMethod, CallNonvirtualMethodWith),
    &addresses![GetFieldID],
    &for_primitives!(GetField, Option<Handle>),
    &for_primitives!(SetField, Option<Handle>),
    &addresses![GetStaticMethodID],
    &for_results!(CallStaticMethod, CallStaticMethodWith),
    &addresses![GetStaticFieldID],
    &for_primitives!(GetStaticField, Option<Handle>),
    &for_primitives!(SetStaticField, Option<Handle>),
    &addresses![
        NewString, GetStringLength, GetStringChars, ReleaseStringChars,
        NewStringUTF, GetStringUTFLength, GetStringUTFChars, ReleaseStringChars,
        GetArrayLength, NewObjectArray, GetObjectArrayElement, SetObjectArrayElement,
    ],
    &for_primitives!(NewArray),
    // An array knows its own element type, so one function serves all eight.
    &addresses![GetArrayElements].repeat(8),
    &addresses![ReleaseArrayElements].repeat(8),
    &addresses![GetArrayRegion].repeat(8),
    &addresses![SetArrayRegion].repeat(8),
    &addresses![
        RegisterNatives, UnregisterNatives, MonitorEnter, MonitorExit, GetJavaVM, GetStringRegion, GetStringUTFRegion,
        GetPrimitiveArrayCritical, ReleasePrimitiveArrayCritical,
        // GetStringCritical and its release. Most strings are Latin-1, and have to be copied anyway.
        GetStringChars, ReleaseStringChars,
        NewWeakGlobalRef, DeleteWeakGlobalRef, ExceptionCheck,
        NewDirectByteBuffer, GetDirectBufferAddress, GetDirectBufferCapacity, GetObjectRefType, GetModule,
        IsVirtualThread, GetStringUTFLengthAsLong,
    ],
].concat());

/// The table that every `JNIEnv` points at.
pub(crate) fn functions() -> *const () {
    TABLE.as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_are_at_the_indices_that_the_specification_gives() {
        let indices = [6, 33, 94, 113, 144, 163, 171, 199, 215, 222, 228, 233, 235];
        #[rustfmt::skip]
        let functions = addresses![
            FindClass, GetMethodID, GetFieldID, GetStaticMethodID, GetStaticFieldID, NewString, GetArrayLength,
            GetArrayRegion, RegisterNatives, GetPrimitiveArrayCritical, ExceptionCheck, GetModule,
            GetStringUTFLengthAsLong,
        ];
        assert_eq!(indices.map(|index| TABLE[index]), functions);
        assert_eq!(TABLE.len(), 236);
    }
}
