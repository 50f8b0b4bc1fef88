//! `lifetimes`, on a program whose lifetimes are known.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use midden_collectors::COLLECTORS;

use crate::{Lab, MIDDEN, assert_says, jdk_tool, stdout};

const SOURCE: &str = include_str!("Known.java");
const STEPS: f64 = 40960.0;
const RING: f64 = 8192.0;
const MEDIUM_LIFETIME: f64 = RING * 1024.0;
/// A Medium sees several young collections, and a Brief none.
const HEAP: &str = "-Xms96m -Xmx96m -Xmn3m -XX:MaxTenuringThreshold=1";

type Row = HashMap<String, String>;

fn known() -> Lab {
    let lab = Lab::empty();
    fs::write(lab.path("Known.java"), SOURCE).unwrap();
    Command::new(jdk_tool("javac")).arg(lab.path("Known.java")).assert().success();
    lab
}

fn site(method: &str, comment: &str) -> String {
    let line = SOURCE.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap() + 1;
    format!("Known.{method}(Known.java:{line})")
}

fn read_rows(lab: &Lab) -> Vec<Row> {
    csv::Reader::from_path(lab.path("out/lifetimes.csv")).unwrap().deserialize().map(Result::unwrap).collect()
}

#[track_caller]
fn select<'a>(rows: &'a [Row], cells: &[(&str, &str)]) -> Vec<&'a Row> {
    let found: Vec<_> = rows.iter().filter(|row| cells.iter().all(|&(column, cell)| row[column] == cell)).collect();
    assert!(!found.is_empty(), "no row has {cells:?}");
    found
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn sum(rows: &[&Row], column: &str) -> f64 {
    rows.iter().map(|row| number(row, column)).sum()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

/// Each row's bounds hold the true lifetime, and its mean is within the stated resolution of it.
#[track_caller]
fn assert_lifetime(rows: &[&Row], lifetime: f64) {
    /// What the threads allocate as they start and end, and have yet to add to the clock.
    const SLACK: f64 = 32768.0;
    for row in rows {
        let bounds = number(row, "lifetime_min_bytes") - SLACK..number(row, "lifetime_max_bytes") + SLACK;
        assert!(bounds.contains(&lifetime), "{row:?}");
        assert_near(number(row, "lifetime_mean_bytes"), lifetime, number(row, "worst_resolution_bytes") / 2.0 + SLACK);
    }
}

#[test]
fn following_every_object_gives_exact_counts_and_lifetimes_within_the_resolution() {
    let lab = known();
    let findings = stdout(
        &lab.run(&format!("lifetimes --out out --sample 0 --resolution 256k -- {HEAP} -Xbatch Known 1")).success(),
    );
    let rows = read_rows(&lab);

    let brief = select(&rows, &[("class", "Known$Brief"), ("site", &site("step", "brief"))]);
    // The last trace before the exit may find one in use.
    assert_near(sum(&select(&rows, &[("class", "Known$Brief"), ("fate", "died")]), "objects"), STEPS, 1.0);
    assert_eq!((sum(&brief, "objects"), sum(&brief, "bytes")), (STEPS, STEPS * 24.0));
    assert!(brief.iter().all(|row| number(row, "lifetime_max_bytes") < 270_000.0), "{brief:?}");
    // A collection may find one in use, and the survivor space full.
    assert_near(sum(&select(&rows, &[("class", "Known$Brief"), ("tenure", "young")]), "objects"), STEPS, 2.0);
    assert_eq!(rows[0]["resolution_bytes"], "262144");

    let medium = site("medium", "medium");
    let dead = select(&rows, &[("class", "Known$Medium"), ("site", &medium), ("fate", "died")]);
    assert!(dead.iter().all(|row| row["tenure"] == "promoted"));
    for row in &dead {
        assert_near(number(row, "lifetime_mean_bytes"), MEDIUM_LIFETIME, 262_144.0 / 2.0);
    }
    assert_near(sum(&dead, "objects"), STEPS - RING, 260.0);
    assert_eq!(sum(&select(&rows, &[("site", &medium)]), "objects"), STEPS);
    assert_eq!(sum(&select(&rows, &[("site", &medium), ("fate", "alive_at_exit")]), "objects"), RING);

    let immortal = select(&rows, &[("class", "Known$Immortal")]);
    assert!(immortal.iter().all(|row| row["fate"] == "alive_at_exit"));
    assert_eq!(sum(&immortal, "objects"), 20_000.0);
    assert_ne!(select(&rows, &[("class", "Known$Local")])[0]["fate"], "died");
    assert_eq!(select(&rows, &[("class", "Known$Soft")])[0]["fate"], "alive_at_exit");
    assert!(number(select(&rows, &[("class", "Known$Weak"), ("fate", "died")])[0], "lifetime_max_bytes") < 270_000.0);
    assert_eq!(select(&rows, &[("site", &site("main", "huge"))])[0]["tenure"], "born_old");
    let list = select(&rows, &[("class", "java.lang.Object[]"), ("caller", &site("main", "immortal"))]);
    assert!(list.iter().any(|row| row["site"].starts_with("java.util.Arrays.copyOf(")), "{list:?}");

    let page = fs::read_to_string(lab.path("out/report.html")).unwrap();
    for words in ["died young: before 1 MiB", &format!("of Known$Medium from {medium}, with a median"), "resolution is"]
    {
        assert!(findings.contains(words) && page.contains(words), "no '{words}' in:\n{findings}");
    }
    assert!(page.contains("<title>Survival curve</title>"));
}

#[test]
fn samples_of_several_threads_are_unbiased_under_every_collector() {
    let lab = known();
    for collector in COLLECTORS {
        let flags = format!("{HEAP} -XX:+{}", collector.flag.name);
        println!("{flags}");
        lab.run(&format!("lifetimes --out out --sample 512 --resolution 512k -- {flags} Known 3")).success();
        let rows = read_rows(&lab);

        // About 1,900 samples, so the tolerance is six standard errors.
        let medium = select(&rows, &[("class", "Known$Medium")]);
        assert_near(sum(&medium, "objects"), STEPS, STEPS * 0.14);
        assert_near(sum(&select(&rows, &[("site", &site("step", "filler"))]), "objects"), STEPS, STEPS * 0.02);

        let dead = select(&rows, &[("class", "Known$Medium"), ("fate", "died")]);
        assert_lifetime(&dead, MEDIUM_LIFETIME);
        for row in &dead {
            assert_near(number(row, "lifetime_mean_bytes"), MEDIUM_LIFETIME, 524_288.0);
        }
        assert_lifetime(&select(&rows, &[("class", "Known$Brief")]), 0.0);
        assert!(select(&rows, &[("class", "Known$Immortal")]).iter().all(|row| row["fate"] == "alive_at_exit"));
        let has_generations = select(&rows, &[("class", "Known$Brief")])[0]["tenure"] != "no_generations";
        assert_eq!(dead.iter().any(|row| row["tenure"] == "promoted"), has_generations);
    }
}

#[test]
fn the_default_resolution_is_stated_and_kept_to() {
    let lab = known();
    lab.run(&format!("lifetimes --out out -- {HEAP} -XX:Seed=1 Known 2")).success();
    let rows = read_rows(&lab);
    assert!((65536.0..MEDIUM_LIFETIME / 2.0).contains(&number(&rows[0], "resolution_bytes")), "{:?}", rows[0]);
    assert_lifetime(&select(&rows, &[("class", "Known$Medium"), ("fate", "died")]), MEDIUM_LIFETIME);

    lab.run(&format!("lifetimes --out out -- {HEAP} -XX:Seed=1 Known 2")).success();
    assert!(rows == read_rows(&lab), "a seeded run repeats");
}

#[test]
fn the_collector_does_what_it_would_have_done() {
    let lab = known();
    let collections = |flag: &str| {
        let mut midden = Command::new(MIDDEN);
        midden.current_dir(lab.path("")).args(HEAP.split(' ')).args([flag, "-Xint", "-XX:GCEventFile=events"]);
        midden.args(["-cp", ".", "Known", "1"]).assert().success();
        let events = fs::read_to_string(lab.path("events")).unwrap();
        let events = events.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        events.filter_map(|event| event["work"]["bytes_promoted"].as_f64()).collect::<Vec<_>>()
    };
    let (plain, followed) = (collections("-XX:-PrintGC"), collections("-XX:LifetimeFile=profile"));
    assert!(plain.len() > 10 && plain.len() == followed.len(), "{plain:?} {followed:?}");
    // Two plain runs differ by a kilobyte or so, as their threads start in another order.
    for (&plain, &followed) in plain.iter().zip(&followed) {
        assert_near(followed, plain, 4096.0);
    }
}

#[test]
fn failures_leave_no_report() {
    let lab = Lab::with_tiny();
    lab.run("lifetimes --out out -- Tiny churn").success();
    for (line, message) in [
        ("-- Tiny throw", "on purpose"),
        ("-- -Xmx16m Tiny hold 40", "Tiny ran out of memory"),
        ("-- -XX:+NoSuchFlag Tiny churn", "NoSuchFlag"),
        ("--timeout 0.5 -- Tiny sleep", "ran out of time"),
        ("--sample 1024g -- Tiny echo x", "no object was sampled"),
        ("-- -XX:LifetimeFile=x Tiny churn", "clashes"),
        ("--resolution 0 -- Tiny churn", "more than zero"),
        ("--sample 1.5k -- Tiny churn", "not a size"),
        ("--workload Nothing", "no workload 'Nothing'"),
        ("--workload LruCache -- Tiny churn", "cannot be used with"),
        ("", "--workload"),
    ] {
        assert_says(&lab.run(&format!("lifetimes --out out {line}")).failure(), message);
        assert!(!lab.path("out/report.html").exists(), "{line}");
    }
}

#[test]
fn a_flag_without_the_file_warns() {
    let assert = Command::new(MIDDEN).args(["-XX:LifetimeResolution=1m", "-version"]).assert().success();
    assert_says(&assert, "LifetimeResolution is ignored without LifetimeFile");
}

#[test]
fn names_stay_text() {
    let lab = Lab::empty();
    let source = "class Name { public static void main(String[] a) { for (int i = 0; i < 1e6; i++) new Name(); } }";
    fs::write(lab.path("Name.java"), source).unwrap();
    Command::new(jdk_tool("javac")).arg(lab.path("Name.java")).assert().success();
    // The VM allows names that the language does not.
    let mut class = fs::read(lab.path("Name.class")).unwrap();
    while let Some(start) = class.windows(4).position(|bytes| bytes == b"Name") {
        class[start..][..4].copy_from_slice(b"=<q,");
    }
    fs::write(lab.path("=<q,.class"), class).unwrap();

    lab.run("lifetimes --out out -- '=<q,'").success();
    select(&read_rows(&lab), &[("class", "'=<q,"), ("site", "'=<q,.main(=<q,.java:1)")]);
    let page = fs::read_to_string(lab.path("out/report.html")).unwrap();
    assert!(page.contains("=&#60;q,.main") && !page.contains("<q"));
}
