//! `jinfo`, and `jcmd`'s commands about the VM.

use crate::Running;
use crate::support::{self, assert_has};

#[test]
fn jinfo_reads_flags_and_properties() {
    let vm = Running::start("-Xmx32m -XX:NewRatio=3 -XX:+UseParallelGC -Dgreeting=a=b Resident one two");
    assert_eq!(vm.tool("jinfo -flag NewRatio PID"), "-XX:NewRatio=3\n");
    assert_eq!(vm.tool("jinfo -flag UseCompressedOops PID"), "-XX:+UseCompressedOops\n");
    assert_has(&vm.try_tool("jinfo -flag Nope PID").1, "no such flag 'Nope'");
    assert_has(&vm.tool("jinfo -sysprops PID"), "\ngreeting=a\\=b\n");
    let flags = vm.tool("jinfo -flags PID");
    assert_has(&flags, "-XX:MaxHeapSize=33554432 …-XX:NewRatio=3 …-XX:+UseParallelGC ");
    assert!(!flags.contains("UseTLAB"), "{flags}");
    assert_has(&vm.tool("jinfo PID"), "jvm_args: -Xlog:gc*:file=gc.log -Xmx32m …\njava_command: Resident one two\n");
}

#[test]
fn tools_read_the_flags_that_only_hotspot_acts_on() {
    let vm = Running::start("-Xss512k -XX:PerMethodRecompilationCutoff=-1 -XX:-UseSuperWord Resident");
    assert_eq!(vm.tool("jinfo -flag MaxInlineLevel PID"), "-XX:MaxInlineLevel=15\n");
    assert_has(
        &vm.tool("jcmd PID VM.flags"),
        "-XX:PerMethodRecompilationCutoff=-1 …-XX:ThreadStackSize=512 …-XX:-UseSuperWord ",
    );
    assert_has(&vm.tool("jcmd PID VM.flags -all"), "bool UseSuperWord~= false …product} {command line}\n");
    assert_has(&vm.try_tool("jinfo -flag MaxInlineLevel=3 PID").1, "flag 'MaxInlineLevel' cannot be changed");
}

#[test]
fn midden_jcmd_describes_the_vm_and_itself() {
    let vm = Running::start("Resident");
    assert_has(&vm.tool("jcmd PID VM.version"), &format!("Midden 64-Bit VM version #.#.#\nJDK {}", support::release()));
    assert_has(&vm.tool("jcmd PID VM.uptime -date"), "#-#-#T#:#:#.#…: #.# s\n");
    assert_has(&vm.tool("jcmd PID VM.flags -all"), "uintx MaxHeapFreeRatio~= 70~{manageable} {default}\n");
    assert_has(&vm.tool("jcmd PID help"), "available:\nGC.class_histogram\n…\nThread.print\n");
    assert_has(&vm.tool("jcmd PID help GC.heap_dump"), "GC.heap_dump [options] <filename>\n…\t-overwrite : ");
    assert_has(&vm.try_tool("jcmd PID Nope").1, "java.lang.IllegalArgumentException: Unknown diagnostic command");
}

#[test]
fn a_bad_change_is_refused_with_its_reason() {
    let vm = Running::start("-XX:+UseSerialGC Resident");
    for (setting, reason) in [
        ("NewRatio=3", "flag 'NewRatio' cannot be changed"),
        ("Nope=3", "flag Nope does not exist"),
        ("MinHeapFreeRatio=x", "flag value must be an unsigned integer"),
        ("MinHeapFreeRatio=90", "MinHeapFreeRatio error: "),
        ("MaxHeapFreeRatio=101", "MaxHeapFreeRatio error: must have value in range [0...100]"),
        ("PrintConcurrentLocks=3", "flag value must be a boolean"),
    ] {
        let (status, output) = vm.try_tool(&format!("jinfo -flag {setting} PID"));
        assert!(!status.success() && output.contains(reason), "{setting}: {output}");
    }
    assert_eq!(vm.tool("jinfo -flag MinHeapFreeRatio PID"), "-XX:MinHeapFreeRatio=40\n");
}

#[test]
fn changed_switches_take_effect() {
    let vm = Running::start("-Xmx16m Resident");
    assert_has(&vm.obey("null"), "because \"Resident.sink\" is null");
    vm.tool("jinfo -flag -ShowCodeDetailsInExceptionMessages PID");
    assert_eq!(vm.obey("null"), "null\n");

    assert_eq!(vm.obey("exhaust"), "survived\n");
    vm.tool("jinfo -flag +HeapDumpOnOutOfMemoryError PID");
    vm.tool("jcmd PID VM.set_flag HeapDumpPath late.hprof");
    assert_has(&vm.obey("exhaust"), "Dumping heap to late.hprof ...\nHeap dump file created");
}
