//! `midden lab report` reads every log that Midden writes. Each is held against the event file of the same run.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use crate::{Lab, MIDDEN, jdk_tool, stdout};

/// Keeps enough for promotion and concurrent cycles, and ends with a full collection.
const PROGRAM: &str = "public class Keep {
    public static void main(String[] args) {
        byte[][] kept = new byte[9_000][];
        for (int i = 0; i < 60_000; i++) kept[i * 7 % kept.length] = new byte[1000];
        System.gc();
    }
}";

/// Selections and decorators.
const XLOG: [(&str, &str); 8] = [
    ("gc", "uptime,level,tags"),
    ("gc", "none"),
    ("gc*", "utctime,uptime,level,tags"),
    ("gc*", "time"),
    ("gc*,gc+explain,safepoint", "timemillis,pid,tid"),
    ("gc*=debug", "uptimenanos,hostname"),
    ("gc*=trace", "none"),
    ("all=trace", "time,utctime,uptime,timemillis,uptimemillis,timenanos,uptimenanos,hostname,pid,tid,level,tags"),
];

const TABLES: &str = "-XX:+PrintGCDateStamps -XX:+PrintTenuringDistribution -XX:+PrintTLAB -XX:PrintFLSStatistics=1";

/// The `pauses` and `paused_ms` of each row of the report of `path`.
fn report(lab: &Lab, path: &str) -> Vec<(usize, f64)> {
    let said = stdout(&lab.run(&format!("report {path} --out report")).success());
    assert!(!said.contains("In the part that was read"), "{path} was only partly understood:\n{said}");
    let mut summary = csv::Reader::from_path(lab.path("report/summary.csv")).unwrap();
    let rows = summary.deserialize::<HashMap<String, String>>().map(Result::unwrap);
    rows.map(|row| (row["pauses"].parse().unwrap(), row["paused_ms"].parse().unwrap())).collect()
}

/// Returns the number and the time of the pauses in the run's event file.
fn run(lab: &Lab, collector: &str, flags: &str) -> (usize, f64) {
    let heap = if collector == "Epsilon" { "-Xmx128m" } else { "-Xmx28m" };
    let mut command = Command::new(MIDDEN);
    command.args([&format!("-XX:+Use{collector}GC"), heap, "-XX:GCEventFile=events"]).args(flags.split_whitespace());
    command.args(["-cp", ".", "Keep"]).current_dir(&lab.folder).assert().success();
    let events = fs::read_to_string(lab.path("events")).unwrap();
    let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let pauses: Vec<Value> = events.filter(|event| event["event"] == "pause").collect();
    assert_eq!(pauses.is_empty(), collector == "Epsilon");
    (pauses.len(), pauses.iter().map(|pause| pause["duration_ns"].as_f64().unwrap() / 1e6).sum())
}

/// Logs round each pause to a microsecond.
fn rounding_ms(pauses: usize) -> f64 {
    0.001 * (pauses + 1) as f64
}

fn check_xlog(lab: &Lab, collector: &str) {
    fs::create_dir(lab.path(collector)).unwrap();
    let mut flags = format!("-Xlog:gc*:file={collector}/rotated.log::filecount=500,filesize=4k");
    if collector == "ConcMarkSweep" {
        flags += " -XX:+CMSScavengeBeforeRemark -XX:CMSInitiatingOccupancyFraction=10";
    }
    for (index, (selections, decorators)) in XLOG.iter().enumerate() {
        flags += &format!(" -Xlog:{selections}:file={collector}/{index}.log:{decorators}");
    }
    let (pauses, ms) = run(lab, collector, &flags);
    fs::rename(lab.path("events"), lab.path(collector).join("events")).unwrap();
    let rows = report(lab, collector);
    assert_eq!(rows.len(), XLOG.len() + 2, "{collector}: {rows:?}");
    let is_right = |row: &(usize, f64)| row.0 == pauses && (row.1 - ms).abs() <= rounding_ms(pauses);
    assert!(rows.iter().all(is_right), "{collector} had {pauses} pauses of {ms} ms: {rows:?}");
}

fn check_jdk8(lab: &Lab, collector: &str, flags: &str) {
    let (pauses, ms) = run(lab, collector, &format!("-Xloggc:jdk8.log {flags}"));
    let text = fs::read_to_string(lab.path("jdk8.log")).unwrap();
    if text.is_empty() {
        return assert_eq!(pauses, 0, "{collector} {flags}");
    }
    // With details, a young collection and the full one that finishes it are one record, with the time between them.
    let joined = text.matches("[Metaspace").count().saturating_sub(text.matches("[Full GC").count());
    let [(read, read_ms)] = report(lab, "jdk8.log")[..] else { panic!("{collector} {flags}: several series") };
    assert_eq!(read, pauses - joined, "{collector} {flags}:\n{text}");
    let excess_ms = read_ms - ms;
    assert!(excess_ms >= -rounding_ms(pauses), "{collector} {flags}: {read_ms} of {ms} ms");
    assert!(excess_ms <= rounding_ms(pauses) || joined > 0, "{collector} {flags}: {read_ms} of {ms} ms");
}

#[test]
fn every_collectors_logs_agree_with_its_events() {
    let lab = Lab::empty();
    fs::write(lab.path("Keep.java"), PROGRAM).unwrap();
    Command::new(jdk_tool("javac")).arg(lab.path("Keep.java")).assert().success();
    let list = stdout(&lab.run("list").success());
    let (_, collectors) = list.split_once("Collectors:\n").unwrap();
    for collector in collectors.lines().map_while(|line| line.split_whitespace().next()) {
        check_xlog(&lab, collector);
        for flags in ["", TABLES, "-XX:+PrintGCDetails", &format!("-XX:+PrintGCDetails {TABLES}")] {
            check_jdk8(&lab, collector, flags);
        }
    }
}
