//! What depends on the version of the JDK, or on what its image holds.

use std::fs;

use crate::support::{self, Vm};
use crate::{assert_has, programs, run};

/// A run on JDK 25 whose folder holds these source files.
fn on_latest(files: &[(&str, &str)]) -> Vm {
    let vm = Vm::new().env("JAVA_HOME", std::env::var_os("LATEST_JDK").expect("LATEST_JDK is not set"));
    for (name, source) in files {
        fs::write(vm.folder().join(name), source).unwrap();
    }
    vm
}

#[test]
fn an_option_is_known_from_the_version_that_brought_it() {
    for (option, since) in [
        ("--finalization=disabled", 21),
        ("--illegal-native-access=deny", 25),
        ("--sun-misc-unsafe-memory-access=deny", 25),
    ] {
        let outcome = run(&format!("{option} Probe arguments"));
        if support::release() < since {
            assert_has(&outcome.exits_with(1).stderr, &format!("Unrecognized option: {option}"));
        } else {
            assert_eq!(outcome.exits_with(0).stdout, "[]\n");
        }
    }
}

#[test]
fn the_library_passes_its_own_assertions() {
    assert_eq!(run("-ea -esa Surroundings library").exits_with(0).stdout, "true true true true\n");
}

#[test]
#[ignore = "needs jlink and the JDK's jmods"]
fn midden_runs_on_a_compressed_image_that_has_no_compiler() {
    let folder = tempfile::tempdir().unwrap();
    let image = folder.path().join("image");
    support::jdk_tool(
        "jlink",
        ["--add-modules", "java.base,java.management", "--compress=2", "--output", image.to_str().unwrap()],
    );
    let on_image = || Vm::new().env("JAVA_HOME", "missing").line("--java-home").arguments([&image]);
    assert_eq!(
        on_image().arguments(["-cp", &programs()]).line("Probe arguments a").run().exits_with(0).stdout,
        "[a]\n"
    );

    let vm = on_image().line("Hello.java");
    fs::write(vm.folder().join("Hello.java"), "class Hello {}").unwrap();
    assert_has(&vm.run().exits_with(1).stderr, "running a source file needs javac, but …has no module jdk.compiler");
}

#[test]
#[ignore = "needs JDK 25 in the folder that LATEST_JDK names"]
fn a_source_program_may_have_an_instance_main_and_several_files() {
    let vm = on_latest(&[
        ("Greet.java", "void main() { IO.println(Words.HELLO); }"),
        ("Words.java", "class Words { static String HELLO = \"hello\"; }"),
    ]);
    assert_eq!(vm.line("Greet.java").run().exits_with(0).stdout, "hello\n");
}

#[test]
#[ignore = "needs JDK 25 in the folder that LATEST_JDK names"]
fn midden_replays_virtual_threads_from_a_seed() {
    let source = "
        void main() throws Exception {
            var order = new StringBuffer();
            try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
                for (int i = 0; i < 40; i++) {
                    int id = i;
                    threads.execute(() -> {
                        for (int step = 0; step < 20; step++) {
                            synchronized (order) { order.append(id).append(' '); Thread.yield(); }
                            LockSupport.parkNanos(new byte[4000].length);
                        }
                    });
                }
            }
            IO.println(order);
        }";
    let compiler = on_latest(&[("Turns.java", source)]).line("-m jdk.compiler/com.sun.tools.javac.Main Turns.java");
    let compiled = compiler.run().exits_with(0);
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let options = format!("-XX:Seed={seed} -Xmn1m -Djdk.virtualThreadScheduler.parallelism=3 -Xlog:gc -cp");
        on_latest(&[]).line(&options).arguments([compiled.folder.path()]).line("Turns").run().exits_with(0).stdout
    });
    assert_has(&first, "Pause Young…39 ");
    assert_eq!(first, again);
    assert_ne!(first.lines().last(), other.lines().last());
}
