//! The reports on compiled code: PrintCompilation, listings and the map for `perf`.

use std::fs;

use crate::{assert_has, hot, run};

fn only(method: &str) -> String {
    format!("-XX:-TieredCompilation -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Hot::{method}")
}

#[test]
fn compilations_have_hotspots_columns() {
    assert_has(&hot(&only("guarded"), "calls 20000"), "#    1  s!b        Hot::guarded (8 bytes)\n");
    let log = hot(&only("loop"), "loop");
    assert!(log.contains("    1 %  b        Hot::loop @ ") && log.contains(" (23 bytes)\n"), "{log}");
}

#[test]
fn code_that_was_surprised_is_replaced() {
    let log = hot(&only("turn"), "calls 40000");
    assert_has(&log, "#    1    b        Hot::turn (13 bytes)\n…#    2    b        Hot::turn (13 bytes)\n");
    assert_has(&log, "#    1             Hot::turn (13 bytes)   made not entrant\n");
}

#[test]
fn midden_lists_machine_code() {
    let listing =
        |options| hot(&format!("{} -XX:CompileCommand=print,Hot::link {options}", only("link")), "calls 20000");
    let inlined = listing("");
    assert_has(&inlined, "Compiled method 1 Hot::link (8 bytes): # bytes of machine code\n  0x…:  push rbp\n");
    assert_has(&inlined, "; thread.tlab_cursor\n");
    assert_has(&inlined, "; allocate Hot\n~;   at Hot.make(Hot.java:#) bci 0\n~;   at Hot.link(Hot.java:#) bci 1\n");

    let called = listing("-XX:CompileCommand=exclude,Hot::make");
    assert_has(&called, "; invoke\n~;   at Hot.link(Hot.java:#) bci 1\n");
    assert!(!called.contains("Hot.make"), "{called}");
}

#[test]
fn perf_is_told_the_names_of_methods() {
    let options = format!("-Xbatch {} -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit", only("square"));
    let path = format!("/tmp/perf-{}.map", run(&format!("{options} Hot pid")).exits_with(0).stdout);
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    assert_has(&map, "@ @ int Hot.square(int)\n");
    assert_has(&map, "@ @ long Hot.square(long)\n");
}
