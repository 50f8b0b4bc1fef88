//! Class data sharing. Midden neither maps nor writes an archive, so the library builds everything afresh.

use super::unsupported;
use crate::entry::{Jobject, exports};

const FEATURE: &str = "class data sharing";

exports! {
    fn JVM_IsSharingEnabled(_thread) -> bool {
        Ok(false)
    }

    fn JVM_IsCDSDumpingEnabled(_thread) -> bool {
        Ok(false)
    }

    fn JVM_IsDumpingClassList(_thread) -> bool {
        Ok(false)
    }

    /// Leaves the class's archived fields null, which tells its initialiser to compute them.
    fn JVM_InitializeFromArchive(_thread, _class: Jobject) -> () {
        Ok(())
    }

    // The library calls the rest only after a yes to one of the questions above, or for `jcmd`.

    fn JVM_DefineArchivedModules(thread) -> () {
        Err(unsupported(thread, "JVM_DefineArchivedModules", FEATURE))
    }

    fn JVM_LookupLambdaProxyClassFromArchive(thread) -> Jobject {
        Err(unsupported(thread, "JVM_LookupLambdaProxyClassFromArchive", FEATURE))
    }

    fn JVM_RegisterLambdaProxyClassForArchiving(thread) -> () {
        Err(unsupported(thread, "JVM_RegisterLambdaProxyClassForArchiving", FEATURE))
    }

    fn JVM_LogLambdaFormInvoker(thread) -> () {
        Err(unsupported(thread, "JVM_LogLambdaFormInvoker", FEATURE))
    }

    fn JVM_NeedsClassInitBarrierForCDS(thread) -> bool {
        Err(unsupported(thread, "JVM_NeedsClassInitBarrierForCDS", FEATURE))
    }

    fn JVM_DumpClassListToFile(thread) -> () {
        Err(unsupported(thread, "JVM_DumpClassListToFile", FEATURE))
    }

    fn JVM_DumpDynamicArchive(thread) -> () {
        Err(unsupported(thread, "JVM_DumpDynamicArchive", FEATURE))
    }
}

/// No bit is set: no archive is being used or written.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetCDSConfigStatus() -> i32 {
    0
}

/// Zero says that no archive is being written, so the library picks its own seed.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetRandomSeedForDumping() -> i64 {
    0
}
