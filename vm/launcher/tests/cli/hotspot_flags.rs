//! The flags that only HotSpot has: the table of them, and start scripts that use them.

use std::collections::BTreeMap;
use std::fs;

use regex::Regex;

use crate::support::{self, jdk_tool};
use crate::{assert_has, run};

const UNLOCK: &str = "-XX:+UnlockDiagnosticVMOptions -XX:+UnlockExperimentalVMOptions";

/// By name: the type, the kind, the default and the range.
type Rows = BTreeMap<String, [String; 4]>;

fn table_text() -> String {
    fs::read_to_string(support::path(&format!("src/flags/hotspot/{}.tsv", support::release()))).unwrap()
}

fn table() -> Rows {
    let row = |line: &str| {
        let mut columns = line.split('\t').map(str::to_owned);
        (columns.next().unwrap(), std::array::from_fn(|_| columns.next().unwrap_or_default()))
    };
    table_text().lines().skip(1).map(row).collect()
}

/// What the JDK's own `java` prints. The options keep it from turning flags on for the collector or the processor.
fn java(option: &str) -> String {
    let plain = "-XX:+UseSerialGC -XX:UseAVX=0 -XX:UseSSE=2 -XX:-UseAES -XX:-UseSHA -XX:-UseCLMUL -XX:-UseFMA";
    jdk_tool("java", format!("{UNLOCK} {plain} {option} --version").split(' '))
}

/// Reads `PrintFlagsFinal`'s format, which has no ranges.
fn listed(listing: &str) -> Rows {
    let line = Regex::new(r"(?m)^ *(\S+) (\w+) +=(.*?)\{(.*?)\}").unwrap();
    let mut rows = Rows::new();
    for (_, [type_name, name, value, kinds]) in line.captures_iter(listing).map(|found| found.extract()) {
        let kind = ["diagnostic", "experimental"].into_iter().find(|kind| kinds.contains(kind)).unwrap_or("product");
        rows.insert(name.to_owned(), [type_name, kind, value.trim(), ""].map(str::to_owned));
    }
    rows
}

/// The table, as this JDK would have it.
fn table_of_this_jdk() -> Rows {
    let mut rows = listed(&java("-XX:+PrintFlagsFinal"));
    // This lists the declared values, but only of the flags that are not locked.
    rows.extend(listed(&java("-XX:+PrintFlagsInitial")));
    for switch in ["UnlockDiagnosticVMOptions", "UnlockExperimentalVMOptions"] {
        rows.get_mut(switch).unwrap()[2] = "false".to_owned();
    }
    let line = Regex::new(r"(\w+) +\[ (\S+) +\.\.\. +(\S+) \]").unwrap();
    for (_, [name, min, max]) in line.captures_iter(&java("-XX:+PrintFlagsRanges")).map(|found| found.extract()) {
        // An end that is as far out as 64 bits reach is left out.
        let [min, max] = [min, max].map(|end| if end.parse::<f64>().unwrap().abs() > 9e18 { "" } else { end });
        if !(min.is_empty() && max.is_empty()) {
            rows.get_mut(name).unwrap()[3] = format!("{min}..{max}");
        }
    }
    rows
}

/// The build that the table was made from must agree with it, but for the defaults of locked flags, a few of which
/// follow the processor. Another patch release or vendor may lack any flags, and may add or change a few.
#[test]
fn the_table_of_flags_is_hotspots() {
    const FEW: usize = 25;
    let (table, actual) = (table(), table_of_this_jdk());
    assert!(actual.len() > 600, "only {} flags were read", actual.len());
    let version = java("-Xint");
    let build = &Regex::new(r"\(build ([^ ,)]+)").unwrap().captures(&version).unwrap()[1];
    let heading = format!("# {build}: name, type, kind, default, range\n");
    let fresh = concat!(env!("CARGO_TARGET_TMPDIR"), "/hotspot.tsv");
    let lines = actual.iter().map(|(name, row)| format!("{name}\t{}", row.join("\t")).trim_end().to_owned() + "\n");
    fs::write(fresh, heading.clone() + &lines.collect::<String>()).unwrap();

    let different: Vec<_> = actual.iter().filter(|&(name, row)| table.get(name) != Some(row)).collect();
    let complaint = format!("this JDK's table is in {fresh}, and differs in {different:?}");
    assert!(different.len() <= FEW, "{complaint}");
    if table_text().starts_with(&heading) {
        assert!(table.keys().eq(actual.keys()), "{complaint}");
        for (name, [type_name, kind, _, range]) in different {
            let ours = &table[name];
            assert!(kind != "product" && [type_name, kind, range] == [&ours[0], &ours[1], &ours[3]], "{complaint}");
        }
    }
}

#[test]
fn midden_takes_every_flag_of_hotspots_and_lists_it() {
    let help = run("--help-extra").exits_with(0).stdout;
    let own = Regex::new(r"-XX:±?(\w+)").unwrap();
    let mut foreign = table();
    for found in own.captures_iter(&help) {
        foreign.remove(&found[1]);
    }
    // Both are declared off, and a recording starts whatever its options are.
    for refused in ["UseCompressedOops", "UseCompressedClassPointers", "StartFlightRecording"] {
        foreign.remove(refused);
    }
    let option = |(name, [type_name, _, default, _]): (&String, &[String; 4])| match type_name.as_str() {
        "bool" => format!(" -XX:{}{name}", if default == "true" { '+' } else { '-' }),
        _ => format!(" -XX:{name}={default}"),
    };
    let options: String = foreign.iter().map(option).collect();
    let outcome = run(&format!("{UNLOCK} {options} -XX:+PrintFlagsFinal --version")).exits_with(0);
    assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
    let shown = listed(&outcome.stdout);
    for (name, row) in &foreign {
        assert_eq!(shown[name][..3], row[..3], "{name}");
    }
}

#[test]
fn start_scripts_start_with_one_line_of_warning() {
    for options in [
        // Kafka
        "-server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 \
         -XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15",
        // Cassandra
        "-ea -Xss256k -XX:+UseThreadPriorities -XX:StringTableSize=1000003 -XX:-UseBiasedLocking -XX:+UseTLAB \
         -XX:+ResizeTLAB -XX:+UseNUMA -XX:+PerfDisableSharedMem -XX:+UseG1GC -XX:G1RSetUpdatingPauseTimePercent=5 \
         -XX:+UseCondCardMark -XX:CompileCommandFile=/dev/null '-XX:OnOutOfMemoryError=kill -9 %p'",
        // Elasticsearch
        "-XX:+UseG1GC -XX:G1ReservePercent=25 -XX:+AlwaysPreTouch -XX:-OmitStackTraceInFastThrow -Xshare:auto \
         -XX:+ExitOnOutOfMemoryError -XX:ErrorFile=logs/hs_err_pid%p.log -XX:ReplayDataFile=logs/replay_pid%p.log",
        // Trino
        "-XX:+UseG1GC -XX:ReservedCodeCacheSize=512M -XX:PerMethodRecompilationCutoff=10000 \
         -XX:PerBytecodeRecompilationCutoff=10000 -XX:+UnlockDiagnosticVMOptions -XX:+UseAESCTRIntrinsics \
         -XX:-G1UsePreventiveGC -XX:GCLockerRetryAllocationCount=32 -XX:+EnableDynamicAgentLoading",
        // IntelliJ IDEA
        "-XX:+UseG1GC -XX:SoftRefLRUPolicyMSPerMB=50 -XX:CICompilerCount=2 -XX:+IgnoreUnrecognizedVMOptions \
         -XX:JbrShrinkingGcMaxHeapFreeRatio=40 -XX:+UnlockDiagnosticVMOptions -XX:TieredOldPercentage=100000",
        // Aikar's, for Minecraft
        "-XX:+UseG1GC -XX:+ParallelRefProcEnabled -XX:+UnlockExperimentalVMOptions -XX:+DisableExplicitGC \
         -XX:G1NewSizePercent=30 -XX:G1MaxNewSizePercent=40 -XX:G1HeapRegionSize=8M -XX:G1HeapWastePercent=5 \
         -XX:G1MixedGCCountTarget=4 -XX:G1MixedGCLiveThresholdPercent=90 -XX:G1RSetUpdatingPauseTimePercent=5 \
         -XX:SurvivorRatio=32 -XX:MaxTenuringThreshold=1",
    ] {
        let outcome = run(&format!("-Xmx256m {options} Probe arguments")).exits_with(0);
        assert!(outcome.stdout == "[]\n" && outcome.stderr.lines().count() <= 1, "{outcome}");
    }
}

#[test]
fn hotspots_flags_are_checked_as_hotspot_checks_them() {
    for (options, message) in [
        (
            "-XX:+UseAESCTRIntrinsics -XX:+UnlockDiagnosticVMOptions",
            "Error: VM option 'UseAESCTRIntrinsics' is diagnostic and must be enabled via \
             -XX:+UnlockDiagnosticVMOptions.\nError: The unlock option must precede 'UseAESCTRIntrinsics'.\n",
        ),
        ("-XX:+UnlockDiagnosticVMOptions -XX:hashCode=2", "'hashCode' is experimental and must be enabled via "),
        ("-XX:+IgnoreUnrecognizedVMOptions -XX:MaxInlineLevel=x", "Improperly specified VM option 'MaxInlineLevel=x'"),
        ("-XX:MaxInlineLevel=-1", "intx MaxInlineLevel=-1 is outside the allowed range [ 0 ... 2147483647 ]\n"),
        ("-XX:SweeperThreshold=100.5", "double SweeperThreshold=100.500000 is outside the allowed range [ 0.000000 ."),
        ("-XX:G1HeapRegionSiz=8m", "Unrecognized VM option 'G1HeapRegionSiz=8m'\nDid you mean 'G1HeapRegionSize="),
    ] {
        assert_has(&run(&format!("{options} Probe arguments")).exits_with(1).stderr, message);
    }
}

#[test]
fn a_program_reads_the_flags_that_are_not_locked() {
    let read = |options: &str, names: &str| run(&format!("{options} Flagged read {names}")).exits_with(0).stdout;
    assert_eq!(
        read(
            "-XX:PerMethodRecompilationCutoff=-1 -XX:CompileThresholdScaling=0.5 -XX:ErrorFile=x",
            "PerMethodRecompilationCutoff CompileThresholdScaling ErrorFile MaxInlineLevel ActiveProcessorCount hashCode"
        ),
        "-1 VM_CREATION\n0.5 VM_CREATION\nx VM_CREATION\n15 DEFAULT\n-1 DEFAULT\nVM option \"hashCode\" does not exist\n"
    );
    assert_eq!(read("-XX:+UnlockExperimentalVMOptions", "hashCode"), "5 DEFAULT\n");
}

#[test]
fn midden_does_not_claim_an_unsupported_flag_that_it_let_pass() {
    let options = "-XX:+IgnoreUnrecognizedVMOptions -XX:+UseZGC -XX:-UseCompressedOops";
    let outcome = run(&format!("{options} Flagged read UseZGC UseCompressedOops")).exits_with(0);
    assert_eq!(outcome.stdout, "false DEFAULT\ntrue ERGONOMIC\n");
}
