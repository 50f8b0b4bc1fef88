//! What only libverify, the JDK's verifier of old class files, imports. Midden does not run it, so these throw.

use midden_runtime::errors;

use crate::entry::enter_current;

macro_rules! unsupported {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() -> i64 {
            let message = concat!("Midden does not implement ", stringify!($name));
            // SAFETY: the caller is foreign code.
            unsafe { enter_current(|thread| Err::<i64, _>(thread.throw(errors::INTERNAL, message))) }
        }
    )*};
}

unsupported! {
    JVM_FindClassFromClass JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers
    JVM_GetCPFieldSignatureUTF JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF
    JVM_GetCPMethodSignatureUTF JVM_GetClassCPEntriesCount JVM_GetClassCPTypes JVM_GetClassFieldsCount
    JVM_GetClassMethodsCount JVM_GetClassNameUTF JVM_GetFieldIxModifiers JVM_GetMethodIxArgsSize
    JVM_GetMethodIxByteCode JVM_GetMethodIxByteCodeLength JVM_GetMethodIxExceptionIndexes
    JVM_GetMethodIxExceptionTableEntry JVM_GetMethodIxExceptionTableLength JVM_GetMethodIxExceptionsCount
    JVM_GetMethodIxLocalsCount JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers JVM_GetMethodIxNameUTF
    JVM_GetMethodIxSignatureUTF JVM_IsConstructorIx JVM_IsSameClassPackage JVM_IsVMGeneratedMethodIx JVM_ReleaseUTF
}
