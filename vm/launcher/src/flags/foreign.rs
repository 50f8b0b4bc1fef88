//! HotSpot's options that Midden does not have, and what becomes of each.
//!
//! One that asks for what Midden does anyway is accepted in silence. One whose absence would make a run something
//! other than what was asked for is refused. The rest only tune or report, and are ignored with a warning.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    AlreadyTrue,
    /// With the reason.
    Ignored(&'static str),
    /// With the reason.
    Unsupported(&'static str),
}

/// Patterns are separated by spaces. A final `*` stands for any text, and `±` for either sign.
struct Group {
    verdict: Verdict,
    options: &'static str,
    /// What follows `-XX:`.
    flags: &'static str,
}

/// The first group that matches decides.
const GROUPS: &[Group] = &[
    Group {
        verdict: Verdict::AlreadyTrue,
        options: "-Xshare:auto -Xshare:off -Xdebug -Xnoagent --illegal-access=deny",
        flags: "+UseCompressedOops +UseCompressedClassPointers ObjectAlignmentInBytes=8 +CompactStrings \
                +ClassUnloading +UseContainerSupport -UseBiasedLocking -UseLargePages -UseTransparentHugePages \
                -UseNUMA -UseStringDeduplication -UseZGC -UseShenandoahGC \
                -UseSharedSpaces -FlightRecorder NativeMemoryTracking=off \
                ±TieredCompilation CICompilerCount=1 +UseInterpreter +UseOnStackReplacement +Inline \
                +PreserveFramePointer -SegmentedCodeCache -UseCodeCacheFlushing -OmitStackTraceInFastThrow \
                -EnableJVMCI -UseJVMCICompiler",
    },
    Group {
        verdict: Verdict::AlreadyTrue,
        options: "",
        flags: "+CMSClassUnloadingEnabled +CMSParallelRemarkEnabled +CMSConcurrentMTEnabled +CMSPrecleaningEnabled \
                -CMSIncrementalMode -ParallelRefProcEnabled -ResizePLAB -ResizeOldPLAB -BindGCTaskThreadsToCPUs \
                -UseGCTaskAffinity -UseDynamicNumberOfGCThreads -ExplicitGCInvokesConcurrentAndUnloadsClasses \
                -AlwaysTenure -NeverTenure -G1UseAdaptiveIHOP",
    },
    Group {
        verdict: Verdict::Unsupported("Midden has no JVMTI, which agents, debuggers and profilers need"),
        options: "-javaagent:* -agentlib:* -agentpath:* -Xrun*",
        flags: "",
    },
    Group {
        verdict: Verdict::Unsupported("Midden has no Flight Recorder; use -Xlog:gc* or -XX:PauseHistogramFile"),
        options: "",
        flags: "+FlightRecorder StartFlightRecording* FlightRecorderOptions*",
    },
    Group {
        verdict: Verdict::Unsupported("Midden has one object format, with compressed references and 8-byte alignment"),
        options: "",
        flags: "-UseCompressedOops -UseCompressedClassPointers ObjectAlignmentInBytes=* -CompactStrings",
    },
    Group {
        verdict: Verdict::Unsupported("Midden does not have that collector; --help-extra lists those that it has"),
        options: "",
        flags: "+UseZGC +UseShenandoahGC",
    },
    Group {
        verdict: Verdict::Unsupported("Midden's boot loader reads only the JDK's image, and modules are not patched"),
        options: "-Xbootclasspath* --patch-module=*",
        flags: "",
    },
    Group {
        verdict: Verdict::Unsupported(NO_ARCHIVES),
        options: "-Xshare:on -Xshare:dump",
        flags: "ArchiveClassesAtExit=* DumpLoadedClassList=*",
    },
    Group {
        verdict: Verdict::Unsupported("Midden has no ahead-of-time compiler, and no interface for other compilers"),
        options: "",
        flags: "+UseAOT AOTLibrary=* +EnableJVMCI +UseJVMCICompiler",
    },
    Group {
        verdict: Verdict::Unsupported("put the options in a file and name it as @file"),
        options: "",
        flags: "Flags=* VMOptionsFile=*",
    },
    Group { verdict: Verdict::Ignored(NO_ARCHIVES), options: "", flags: "+UseSharedSpaces SharedArchiveFile=*" },
    Group {
        verdict: Verdict::Ignored("it tunes HotSpot's compilers, and Midden's has no such setting"),
        options: "",
        flags: "InitialCodeCacheSize=* NonNMethodCodeHeapSize=* ProfiledCodeHeapSize=* NonProfiledCodeHeapSize=* \
                CICompilerCount=* Tier0* Tier2* Tier3* Tier4* CompileThresholdScaling=* OnStackReplacePercentage=* \
                MaxInlineLevel=* MaxInlineSize=* FreqInlineSize=* InlineSmallCode=* TypeProfileWidth=* \
                LoopUnrollLimit=* AutoBoxCacheMax=* -UseOnStackReplacement -Inline -PreserveFramePointer \
                +UseCodeCacheFlushing +SegmentedCodeCache ±UseDynamicNumberOfCompilerThreads ±OptimizeStringConcat \
                ±UseCountedLoopSafepoints ±UseSuperWord ±DontCompileHugeMethods ±DebugNonSafepoints \
                +OmitStackTraceInFastThrow",
    },
    Group { verdict: Verdict::Ignored("use -Xcomp"), options: "", flags: "-UseInterpreter" },
    Group {
        verdict: Verdict::Ignored("use -XX:CompileCommand with exclude, compileonly or print"),
        options: "",
        flags: "CompileCommandFile=* CompileOnly=* CompilerDirectivesFile=* ±PrintAssembly",
    },
    Group {
        verdict: Verdict::Ignored("Midden's CMS has no abortable preclean; try -XX:+CMSScavengeBeforeRemark"),
        options: "",
        flags: "CMSMaxAbortablePreclean* CMSAbortablePreclean* CMSScheduleRemark*",
    },
    Group {
        verdict: Verdict::Ignored("use -XX:+ExplicitGCInvokesConcurrent; every cycle unloads classes"),
        options: "",
        flags: "+ExplicitGCInvokesConcurrentAndUnloadsClasses",
    },
    Group { verdict: Verdict::Ignored("use -XX:ConcGCThreads"), options: "", flags: "ParallelCMSThreads=*" },
    Group {
        verdict: Verdict::Ignored("use -XX:MaxTenuringThreshold"),
        options: "",
        flags: "+AlwaysTenure +NeverTenure",
    },
    Group {
        verdict: Verdict::Ignored("Midden's collectors have no such setting"),
        options: "",
        flags: "CMS* ±CMS* ±UseCMS* ParGC* ±ParGC* +ParallelRefProcEnabled +ResizePLAB +ResizeOldPLAB YoungPLABSize=* \
                OldPLABSize=* PLABWeight=* TargetPLABWastePct=* ParallelGCBufferWastePct=* MarkStackSize=* \
                MarkStackSizeMax=* ±UseCondCardMark +BindGCTaskThreadsToCPUs +UseGCTaskAffinity \
                +UseDynamicNumberOfGCThreads AdaptiveSize* MaxGCMinorPauseMillis=* YoungGenerationSizeIncrement=* \
                TenuredGenerationSizeIncrement=* G1* ±G1* GCPauseIntervalMillis=* +UseStringDeduplication",
    },
    Group {
        verdict: Verdict::Ignored("Midden maps its heap in ordinary pages, wherever the system puts them"),
        options: "",
        flags: "+UseLargePages +UseTransparentHugePages LargePageSizeInBytes=* +UseNUMA",
    },
    Group {
        verdict: Verdict::Ignored("Midden does not make that report"),
        options: "-verbose:jni -verbose:module -Xcheck:jni -Xdiag",
        flags: "ErrorFile=* NativeMemoryTracking=* \
                ±PrintCommandLineFlags ±PrintVMOptions ±PrintGCApplicationStoppedTime \
                ±PrintHeapAtGC ±PrintPromotionFailure ±PrintInlining ±PrintCodeCache ±LogCompilation \
                PrintCMSStatistics=* ±PrintCMSInitiationStatistics PrintFLSCensus=* ±PrintAdaptiveSizePolicy \
                ±PrintReferenceGC ±PrintPLAB ±PrintOldPLAB ±PrintGCApplicationConcurrentTime",
    },
    Group {
        verdict: Verdict::Ignored("Midden's heap dumps and counters have no such setting"),
        options: "",
        flags: "±HeapDumpBeforeFullGC ±HeapDumpAfterFullGC HeapDumpGzipLevel=* PerfDataSamplingInterval=* \
                PerfDataMemorySize=* ±PerfDataSaveToFile PerfDataSaveFile=*",
    },
    Group {
        verdict: Verdict::Ignored("only -Xlog rotates its files"),
        options: "",
        flags: "±UseGCLogFileRotation NumberOfGCLogFiles=* GCLogFileSize=*",
    },
    Group {
        verdict: Verdict::Ignored("Midden does nothing on an error but dump the heap or exit, when memory runs out"),
        options: "",
        flags: "OnError=* OnOutOfMemoryError=* ±CrashOnOutOfMemoryError",
    },
    Group { verdict: Verdict::Ignored("support was removed in 8.0"), options: "", flags: "PermSize=* MaxPermSize=*" },
    Group { verdict: Verdict::Ignored("support was removed in 17.0"), options: "--illegal-access=*", flags: "" },
    Group {
        verdict: Verdict::Ignored("Midden has no such setting"),
        options: "-Xrs -Xnoclassgc -splash:*",
        flags: "+UseBiasedLocking BiasedLockingStartupDelay=* -ClassUnloading -UseContainerSupport \
                ActiveProcessorCount=* StringTableSize=* MaxJavaStackTraceDepth=* ±UseThreadPriorities \
                ThreadPriorityPolicy=* MinMetaspaceFreeRatio=* MaxMetaspaceFreeRatio=* GuaranteedSafepointInterval=*",
    },
];

const NO_ARCHIVES: &str = "Midden has no class data archives";

pub fn verdict(option: &str) -> Option<Verdict> {
    let has_it = |group: &&Group| match option.strip_prefix("-XX:") {
        Some(flag) => group.flags.split_whitespace().any(|pattern| matches(pattern, flag)),
        None => group.options.split_whitespace().any(|pattern| matches(pattern, option)),
    };
    GROUPS.iter().find(has_it).map(|group| group.verdict)
}

fn matches(pattern: &str, text: &str) -> bool {
    if let Some(unsigned) = pattern.strip_prefix('±') {
        return text.strip_prefix(['+', '-']).is_some_and(|text| matches(unsigned, text));
    }
    pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_value_can_decide() {
        assert_eq!(verdict("-XX:ObjectAlignmentInBytes=8"), Some(Verdict::AlreadyTrue));
        assert!(matches!(verdict("-XX:ObjectAlignmentInBytes=16"), Some(Verdict::Unsupported(_))));
        assert!(matches!(verdict("-XX:-Inline"), Some(Verdict::Ignored(_))));
        for unknown in ["-XX:Inline", "-XX:+Inlined", "-UseNUMA", "-XX:-Xint", "-XX:", ""] {
            assert_eq!(verdict(unknown), None, "{unknown}");
        }
    }

    #[test]
    fn a_flag_that_midden_gains_leaves_this_table() {
        for pattern in GROUPS.iter().flat_map(|group| group.flags.split_whitespace()) {
            assert!(!crate::flags::is_known(pattern.trim_matches(['±', '*'])), "{pattern}");
        }
    }
}
