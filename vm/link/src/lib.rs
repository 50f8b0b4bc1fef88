//! The link arguments of a Midden executable. They have a crate of their own so that a build script can use them without
//! compiling the VM.

/// Makes the package's executables stand in for `libjvm.so`. Call it from `main` in `build.rs`.
///
/// The JDK's native libraries name `libjvm.so` as a dependency. The dynamic loader takes an object that is already
/// loaded under that name instead of searching for it, so they bind to the functions that the executable exports.
pub fn stand_in_for_libjvm() {
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    for prefix in ["JVM_", "JNI_", "jio_"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={prefix}*");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
