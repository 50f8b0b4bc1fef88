//! Heap dumps: what is in them, who can read them, and what happens when one cannot be written.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use regex::Regex;

use crate::hprof::Dump;
use crate::programs;
use crate::support::{self, Outcome, Vm};

const CAUGHT: &str = "caught java.lang.OutOfMemoryError: Java heap space\n";
const ANNOUNCED: &str = "java.lang.OutOfMemoryError: Java heap space\nDumping heap to";

/// The heap is large enough that only a dump makes it collect.
fn hoard(vm: Vm, line: &str) -> Outcome {
    vm.arguments(["-cp", &programs(), "-Xms256m", "-Xmx256m"]).line(line).run()
}

/// What it printed, with `N` for each figure that varies.
fn printed(outcome: &Outcome) -> String {
    Regex::new(r"\d[\d.]*\d").unwrap().replace_all(&outcome.stdout, "N").into_owned()
}

fn check_contents(dump: &Dump) {
    let statics = &dump.classes_named("Hoard")[0].statics;
    assert_eq!(statics["answer"], 42);
    assert_eq!(dump.instances("Hoard$Item").len(), 1000);
    let last = &dump.objects[&statics["items"]].fields;
    let values = ["serial", "flag", "tiny", "letter", "small", "large", "single", "real"].map(|name| last[name]);
    assert_eq!(
        values,
        [999, 1, 0xfe, 0x20ac, 0xfffd, 0x0102030405060708, 1.5f32.to_bits().into(), (-2.5f64).to_bits()]
    );
    assert_eq!(dump.objects[&last["next"]].fields["serial"], 998);

    assert!(dump.segments > 3);
    assert!(dump.objects[&statics["numbers"]].elements.iter().copied().eq(0..300_000));
    assert_eq!(dump.objects[&statics["sparse"]].elements[199_998..], [0, statics["items"]]);

    let plugin = &dump.classes[&dump.objects[&statics["plugin"]].class];
    assert_eq!(dump.classes[&dump.objects[&plugin.loader].class].name, "java/net/URLClassLoader");

    let local = dump.instances("Hoard$Local")[0];
    let (thread, depth) = dump.roots.iter().find(|root| root.object == local).unwrap().frame.unwrap();
    assert!(dump.traces[&thread][depth].starts_with("Hoard.main(Hoard.java:5"), "{:?}", dump.traces[&thread]);
}

#[test]
fn midden_dumps_all_objects_or_the_live_ones_under_every_collector() {
    let collectors = midden_collectors::COLLECTORS.iter().map(|collector| format!("-XX:+{}", collector.flag.name));
    for flags in collectors.chain(["-Xcomp -XX:CompileCommand=compileonly,Hoard::main".to_owned()]) {
        let outcome = hoard(Vm::new(), &format!("-Xlog:gc {flags} Hoard all.hprof live.hprof")).exits_with(0);
        let [all, live] = ["all.hprof", "live.hprof"].map(|name| Dump::read(&outcome.folder.path().join(name)));
        let dead = |dump: &Dump| (dump.instances("Hoard$Junk").len(), dump.classes_named("Hoard$Plugin").len() - 1);
        check_contents(&all);
        check_contents(&live);
        assert_eq!(dead(&all), (500, 1), "{outcome}");
        if !flags.contains("Epsilon") {
            assert!(outcome.stdout.contains("Pause Full (Heap Dump Initiated GC)"), "{outcome}");
            assert_eq!((dead(&live), live.unreachable()), ((0, 0), vec![]), "{outcome}");
        }
    }
}

#[test]
fn the_first_full_heap_is_dumped_to_a_private_file() {
    let outcome = hoard(Vm::new(), "-XX:+HeapDumpOnOutOfMemoryError Hoard exhaust exhaust").exits_with(0);
    let created = "Heap dump file created [N bytes in N secs]";
    assert_eq!(printed(&outcome), format!("{ANNOUNCED} java_pidN.hprof ...\n{created}\n{CAUGHT}{CAUGHT}"));
    let file = &support::files(outcome.folder.path(), "java_pid*.hprof")[0];
    let metadata = fs::metadata(file).unwrap();
    assert!(outcome.stdout.contains(&format!("[{} bytes", metadata.len())), "{outcome}");
    assert_eq!(metadata.permissions().mode() & 0o777, 0o600);
    check_contents(&Dump::read(file));
}

#[test]
fn the_dump_goes_into_a_folder_and_comes_before_the_exit() {
    let vm = Vm::new();
    fs::create_dir(vm.folder().join("dumps")).unwrap();
    let flags = "-XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=dumps -XX:+ExitOnOutOfMemoryError";
    let outcome = hoard(vm, &format!("{flags} Hoard exhaust")).exits_with(3);
    assert!(outcome.stdout.ends_with("secs]\nTerminating due to java.lang.OutOfMemoryError: Java heap space\n"));
    check_contents(&Dump::read(&support::files(outcome.folder.path(), "dumps/java_pid*.hprof")[0]));
}

#[test]
fn the_program_goes_on_if_the_file_cannot_be_made() {
    for (path, reason) in [("old.hprof", "File exists"), ("absent/new.hprof", "No such file or directory")] {
        let vm = Vm::new();
        fs::write(vm.folder().join("old.hprof"), "old").unwrap();
        let outcome =
            hoard(vm, &format!("-XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath={path} Hoard exhaust {path}"));
        let thrown = format!("caught java.io.IOException: {reason}\n");
        assert_eq!(
            outcome.stdout,
            format!("{ANNOUNCED} {path} ...\nUnable to create {path}: {reason}\n{CAUGHT}{thrown}")
        );
        assert_eq!(outcome.exits_with(0).file("old.hprof"), "old");
    }
}

#[test]
fn the_program_goes_on_if_the_file_runs_out_of_room() {
    let line = "-XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=a.hprof Hoard exhaust b.hprof";
    let outcome = hoard(Vm::with_file_size(2 << 20), line).exits_with(0);
    let (told, thrown) = ("Dump file is incomplete: File too large", "caught java.io.IOException: File too large");
    assert_eq!(outcome.stdout, format!("{ANNOUNCED} a.hprof ...\n{told}\n{CAUGHT}{thrown}\n"));
}

#[test]
#[ignore = "needs the heap library of Debian's visualvm, installed or named by VISUALVM_HEAP_JAR"]
fn visualvm_reads_a_dump() {
    let installed = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar";
    let jar = env::var("VISUALVM_HEAP_JAR").unwrap_or(installed.to_owned());
    let (outcome, file) = dump_of_all();
    let inspect = support::path("tests/tools/visualvm/Inspect.java");
    let found = support::jdk_tool("java", ["-cp", &jar, inspect.to_str().unwrap(), file.to_str().unwrap()]);
    let instances = Dump::read(&file).objects.len();
    let details = "vm 17\nlast 999 -2.5\nretains 1000\nlocal in Hoard.main";
    assert_eq!(found, format!("items 1000\njunk 500\ninstances {instances}\n{details}\n"), "{outcome}");
}

#[test]
#[ignore = "needs hprof-slurp on PATH"]
fn hprof_slurp_reads_a_dump() {
    let (_outcome, file) = dump_of_all();
    let output = Command::new("hprof-slurp").args(["--filter", "Hoard"]).arg(&file).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let classes = format!("GC class dump: {}\n", Dump::read(&file).classes.len());
    for pattern in
        [r" 1000 \|.*\| Hoard\$Item ", r" 500 \|.*\| Hoard\$Junk ", r"at Hoard.main \(Hoard.java:5", &classes]
    {
        assert!(Regex::new(pattern).unwrap().is_match(&report), "{pattern} is not in\n{report}");
    }
}

/// The file lasts as long as the outcome.
fn dump_of_all() -> (Outcome, PathBuf) {
    let outcome = hoard(Vm::new(), "Hoard all.hprof").exits_with(0);
    let file = outcome.folder.path().join("all.hprof");
    (outcome, file)
}
