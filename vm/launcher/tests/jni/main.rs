//! The JNI table, as a user's own library sees it. `Natives.out` is what HotSpot prints.

#[path = "../support/mod.rs"]
mod support;

use std::fs;

use support::Vm;

fn check(options: &str) {
    let vm = Vm::new();
    support::compile_library("tests/jni/natives.c", &vm.folder().join("libnatives.so"));

    let classes = support::compile(&[support::path("tests/jni/Natives.java")], &[]);
    let vm = vm.line(options).line("-Xmx32m -Djava.library.path=.").arguments(["-cp", &classes, "Natives"]);
    let outcome = vm.run().exits_with(0);
    let version = match support::release() {
        17 => "a0000",
        21 => "150000",
        _ => "180000",
    };
    let expected = fs::read_to_string(support::path("tests/jni/Natives.out")).unwrap();
    assert_eq!(outcome.stdout, expected.replacen("a0000", version, 1), "{outcome}");
    let described = "Exception in thread \"main\" java.lang.IllegalStateException: described";
    assert!(outcome.stderr.contains(described), "{outcome}");
}

#[test]
fn a_users_library_works_on_serial() {
    check("-XX:+UseSerialGC");
}

/// Every collection moves every object.
#[test]
fn midden_a_users_library_works_on_semispace() {
    check("-XX:+UseSemiSpaceGC -XX:+UnlockDiagnosticVMOptions -XX:+VerifyAfterGC");
}
