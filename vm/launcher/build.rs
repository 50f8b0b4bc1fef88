//! Makes the executable stand in for `libjvm.so`.
//!
//! The JDK's native libraries name `libjvm.so` as a dependency. The dynamic loader takes an object that is already
//! loaded under that name instead of searching for it, so they bind to the functions exported here.

fn main() {
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    for prefix in ["JVM_", "JNI_", "jio_"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={prefix}*");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
