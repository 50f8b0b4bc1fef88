//! The events that describe the VM and its heap. Each chunk has them, so that it can be read alone.

use midden_gc::Bytes;
use midden_gc::flags::{
    CONC_GC_THREADS, DISABLE_EXPLICIT_GC, EXPLICIT_GC_INVOKES_CONCURRENT, GC_TIME_RATIO, INITIAL_HEAP_SIZE,
    MAX_GC_PAUSE_MILLIS, MAX_HEAP_SIZE, MIN_HEAP_SIZE, PARALLEL_GC_THREADS,
};
use midden_jdk::settings::settings;
use midden_jdk::system::{VM_NAME, VM_VERSION};
use midden_runtime::vm;

use super::chunk::Chunk;
use super::encoding::data;
use super::types::Type;

/// What recordings call a collector's young collections, its concurrent cycles and its full collections.
pub(super) fn collector_names() -> [&'static str; 3] {
    match vm().heap.info().name {
        "Serial" => ["DefNew", "SerialOld", "SerialOld"],
        "ParNew" => ["ParNew", "SerialOld", "SerialOld"],
        "Parallel" => ["ParallelScavenge", "ParallelOld", "ParallelOld"],
        "Concurrent Mark Sweep" => ["ParNew", "ConcurrentMarkSweep", "SerialOld"],
        "G1" => ["G1New", "G1Old", "G1Full"],
        other => [other; 3],
    }
}

pub(super) fn describe(chunk: &mut Chunk) {
    /// Readers show it as N/A.
    const NO_TARGET: i64 = i64::MIN;
    let (time, flags) = (chunk.start, vm().heap.flags());
    let [young, old, _] = collector_names();
    let young = if vm().heap.info().is_generational() { young } else { "N/A" };
    let [parallel, concurrent, ratio] =
        [&PARALLEL_GC_THREADS, &CONC_GC_THREADS, &GC_TIME_RATIO].map(|it| flags.number(it));
    let [is_concurrent, is_disabled] =
        [&EXPLICIT_GC_INVOKES_CONCURRENT, &DISABLE_EXPLICIT_GC].map(|it| flags.is_on(it));
    let target = i64::try_from(flags.number(&MAX_GC_PAUSE_MILLIS)).unwrap_or(NO_TARGET);
    chunk.add(
        Type::Configuration,
        data![time, young, old, parallel, concurrent, false, is_concurrent, is_disabled, target, ratio],
    );

    let [min, max, initial] = [&MIN_HEAP_SIZE, &MAX_HEAP_SIZE, &INITIAL_HEAP_SIZE].map(|it| flags.size(it));
    chunk.add(Type::HeapConfiguration, data![time, min, max, initial, true, "Zero based", Bytes::WORD, 32_u64]);

    let version = format!("{VM_NAME} ({VM_VERSION}) for JDK {}", settings().release.feature);
    let (options, command) =
        (settings().vm_arguments.join(" "), settings().property("sun.java.command").unwrap_or_default());
    let (started, pid) = (settings().started.as_millis() as u64, u64::from(std::process::id()));
    chunk.add(Type::Information, data![time, VM_NAME, &*version, &*options, "", command, started, pid]);
}
