use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use super::statistics::{Estimate, keep_extremes, lower_bound_overheads, minimum_utilisation, quantile};
use super::{summarize_log, write};
use crate::log::Log;

const MARKUP: &str = "<script>alert(1)</script>";

fn sample_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/logs/{name}.log"))
}

fn sample(name: &str) -> String {
    fs::read_to_string(sample_path(name)).unwrap()
}

fn read(text: &str) -> Log {
    Log::read(text.as_bytes()).unwrap()
}

fn microseconds(log: &Log) -> Vec<u64> {
    log.pauses.iter().map(|pause| (pause.duration_ms * 1e3).round() as u64).collect()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-3, "{actual} is not {expected}");
}

#[test]
fn reads_hotspots_logs_however_they_were_saved() {
    let samples: [(&str, &[u64]); 9] = [
        ("17-parallel-details", &[2480, 1651, 3681]),
        ("17-serial-gc", &[1440, 1293, 1530]),
        ("8-cms-concurrent-mode-failure", &[7385, 856, 4926]),
        ("8-cms-cycle", &[5135, 726, 3744, 2782]),
        ("8-cms-cycle-gc", &[5524, 838, 1557, 7146]),
        ("8-parnew-gc", &[1658, 1616, 2275]),
        ("8-serial-tlab", &[1251, 1170, 2550]),
        ("8-serial-promotion-failure", &[4728]),
        ("8-parallel-details", &[1473, 1478, 1351, 3284]),
    ];
    for (name, expected) in samples {
        let text = sample(name);
        let chatter = text.replace('\n', "\n[main] progress: [3 of 4\n");
        for text in [&text, &text.replace('\n', "\r\n"), &text.replace('\n', "\r"), &text.replace('.', ","), &chatter] {
            let log = read(text);
            assert_eq!((&microseconds(&log)[..], log.unread), (expected, 0), "{name}:\n{text}");
        }
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(microseconds(&Log::read(&utf16[..]).unwrap()), expected, "{name} in UTF-16");
    }
}

#[test]
fn reads_phases_and_cpu_time() {
    let parallel = read(&sample("17-parallel-details"));
    assert_close(parallel.breakdown.phases.0["Full: Marking Phase"], 1.24);
    assert_close(parallel.breakdown.phases.0.values().sum(), 7.812);
    assert_eq!(parallel.pause_cpu_ms, Some(10.0));
    assert_eq!(read(&sample("17-serial-gc")).pause_cpu_ms, None);

    // The concurrent phase inside the last pause has CPU time of its own.
    let cms = read(&sample("8-cms-concurrent-mode-failure"));
    assert_eq!(cms.pause_cpu_ms, Some(10.0));
    assert_close(cms.breakdown.phases.0["Full"], 4.9259);
    assert_close(cms.breakdown.concurrent.0["Abortable-preclean"], 253.0);

    let g1 = read(&sample("17-g1-details"));
    assert!(g1.breakdown.phases.0["Young: Evacuate Collection Set"] > 0.0);
    assert_eq!(g1.unread, 0);
}

#[test]
fn finds_the_time_in_any_decorators() {
    let cases = [
        ("", "", None),
        ("[info][gc] ", "[info][gc] ", None),
        ("[1,000s] ", "output[3,000s][12][gc] ", Some(2998.0)),
        ("[1700000000000ms][1000ms] ", "[1700000002000ms][3000ms] ", Some(2998.0)),
        ("[1700000000000ms] ", "[1700000002000ms] ", Some(1998.0)),
        ("[5000000000ns] ", "[7000000000ns] ", Some(1998.0)),
        ("[2024-12-31T23:59:59.000+0100] ", "[2025-01-01T00:00:01.000+0100] ", Some(1998.0)),
    ];
    for (first, second, start) in cases {
        let log =
            read(&format!("{first}GC(0) Pause Remark 1M->1M(9M) 2.0ms\n{second}GC(1) Pause Full 2M->1M(9M) 2.0ms"));
        assert_eq!(log.pauses[1].start_ms, start, "{second}");
    }
    let dated = read("2024-01-01T00:00:00.000+0000: 7.500: [GC (Allocation Failure)  8K->3K(19K), 0.001 secs]");
    assert_eq!(dated.pauses[0].start_ms, Some(7500.0));
}

#[test]
fn counts_damaged_lines() {
    let jdk17 = read("GC(0) Pause Young (Allocation Failure) 8M->\nGC(1) Pause Young 8M->1M(9M) 1.0ms\nGC(2) Pause Fu");
    assert_eq!((jdk17.pauses.len(), jdk17.unread), (1, 2));
    let jdk8 = read("[GC (Allocation Failure)  8192K->\n[GC (System.gc())  8K->3K(19K), 0.001 secs]\n[Full GC (Sys");
    assert_eq!((jdk8.pauses.len(), jdk8.unread), (1, 2));
}

#[test]
fn a_scavenge_inside_a_remark_is_counted_once() {
    let log = read(
        "1.0: [GC (CMS Final Remark) [YG occupancy: 5 K (9 K)]1.0: [GC (CMS Final Remark) 1.0: [ParNew: 5K->1K(9K), \
         0.002 secs] 9K->5K(19K), 0.002 secs] [Times: user=0.01 sys=0.00, real=0.00 secs]\n\
         1.0: [Rescan (parallel) , 0.001 secs][1 CMS-remark: 4K(10K)] 5K(19K), 0.004 secs]",
    );
    assert_eq!((microseconds(&log), log.unread), (vec![4000], 0));
}

#[test]
fn summarises_a_log() {
    let summary = summarize_log(&sample_path("17-serial-gc")).unwrap();
    assert_eq!((summary.count, summary.p99_ms, summary.max_ms), (3, 1.53, 1.53));
    assert_close(summary.total_ms, 4.263);
}

#[test]
fn a_rotated_log_covers_only_its_own_time() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("gc.log.3");
    let pause = |seconds| format!("{seconds}.000: [GC (Allocation Failure)  8K->3K(19K), 1.0 secs]\n");
    fs::write(&path, pause(5000) + &pause(5009)).unwrap();
    let text = write(&[path], folder.path()).unwrap();
    assert!(text.contains("20.0% of the 10.0 s"), "{text}");
}

#[test]
fn overheads_match_the_papers_example() {
    let overheads = lower_bound_overheads(&[(108.33, Some(4.46)), (108.12, Some(2.75)), (218.72, Some(0.03))]).unwrap();
    assert_eq!(overheads.iter().map(|value| format!("{value:.2}")).collect::<Vec<_>>(), ["4.46", "4.25", "114.85"]);
}

#[test]
fn intervals_use_students_t() {
    let of = |values: &[f64]| Estimate::of(values.iter().copied()).unwrap();
    let base = of(&[9.0, 10.0, 11.0]);
    assert_close(base.margin().unwrap(), 4.3027 / 3_f64.sqrt());
    assert_eq!(of(&[1.0]).margin(), None);
    // With four degrees of freedom the threshold is a difference of 2.267.
    assert_eq!(base.differs_from(of(&[11.2, 12.2, 13.2])), Some(false));
    assert_eq!(base.differs_from(of(&[11.3, 12.3, 13.3])), Some(true));
    assert_eq!(base.differs_from(of(&[99.0])), None);
}

#[test]
fn utilisation_matches_a_search_of_every_window() {
    let pauses = [(3.0, 5.0), (6.0, 7.0), (20.0, 28.0), (30.0, 31.0), (33.0, 39.0)];
    for window in 1..=40 {
        let is_running = |ms: &i32| !pauses.iter().any(|&(start, end)| (start..end).contains(&f64::from(*ms)));
        let least = (0..=40 - window).map(|from| (from..from + window).filter(is_running).count()).min().unwrap();
        assert_close(minimum_utilisation(&pauses, 40.0, window.into()), least as f64 / f64::from(window));
    }
}

#[test]
fn thinning_and_quantiles_keep_extremes() {
    let mut points: Vec<_> = (0..10_000).map(|index| (f64::from(index), 5.0)).collect();
    (points[1234].1, points[8765].1) = (99.0, 0.0);
    let kept = keep_extremes(&points, 50);
    assert!(kept.len() <= 100 && kept.contains(&points[1234]) && kept.contains(&points[8765]));
    let values: Vec<f64> = (1..=100).map(f64::from).collect();
    assert_eq!([0.0, 0.07, 0.99, 1.0].map(|fraction| quantile(&values, fraction).unwrap()), [1.0, 7.0, 99.0, 100.0]);
}

/// Three collectors in two heaps, one of them serving requests, with awkward names, a timeout and a torn last line.
fn experiment(clock: &str) -> TempDir {
    let folder = tempdir().unwrap();
    let header = json!({"format": "midden-gc-events", "version": 1, "clock": clock});
    let pause = json!({
        "event": "pause", "kind": "Young", "duration_ns": 9000, "phases": [{"name": MARKUP, "duration_ns": 4000}],
        "young_kind": "Lazy", "cause": "Count Overflow", "counters": {"Decrements": 12}, "allocated_bytes": 5000,
        "work": {"bytes_copied": 777, "novelty": 1, "worker_steps": [5, 3], "lone_steps": 2, "critical_steps": 7},
    });
    fs::write(folder.path().join("events"), format!("{header}\n{pause}\n{}\n", json!({"event": "novelty"}))).unwrap();
    fs::write(folder.path().join("gc.log"), sample("8-cms-cycle")).unwrap();
    fs::write(folder.path().join("latencies"), "100\n250\n9000\n").unwrap();
    let mut lines = String::new();
    for (collector, heap) in itertools::iproduct!(["=1+1", "Parallel", "Serial"], [16, 32]) {
        for (wall_ms, outcome) in [(990, "success"), (1010, "success"), (60_000, "timeout")] {
            let run = json!({
                "version": 1, "workload": MARKUP, "vm": "Midden", "collector": collector, "options": [],
                "heap_bytes": heap << 20, "varied": {}, "repetition": 0, "flags": [], "outcome": {"kind": outcome},
                "started": "", "wall_ms": wall_ms, "cpu_ms": 900, "peak_rss_bytes": 1, "iteration_ms": [],
                "machine": crate::record::Machine::default(),
                "gc_log": "gc.log", "events": "events", "latencies": (collector == "Serial").then_some("latencies"),
            });
            lines += &format!("{run}\n");
        }
    }
    fs::write(folder.path().join("runs.jsonl"), lines + "{\"version\":1,\"wor").unwrap();
    folder
}

fn report(folder: &TempDir) -> anyhow::Result<String> {
    write(&[folder.path().to_owned()], folder.path())
}

fn first_row(folder: &TempDir, heading: &str) -> String {
    let mut csv = csv::Reader::from_path(folder.path().join("summary.csv")).unwrap();
    let column = csv.headers().unwrap().iter().position(|name| name == heading).unwrap();
    csv.records().next().unwrap().unwrap()[column].to_owned()
}

#[test]
fn reports_an_experiment() {
    let folder = experiment("real");
    let text = report(&folder).unwrap();
    for expected in ["6 of 18 runs failed", "1 timeout", "within noise", "line 19", "cut short"] {
        assert!(text.contains(expected), "no {expected:?} in\n{text}");
    }
    let paced_row = text.lines().find(|line| line.starts_with("  Serial")).unwrap();
    assert!(paced_row.matches("12.4").count() == 1 && !paced_row.contains("noise"), "it has an overhead: {text}");
    let cells = ["collector", "wall_ms", "wall_lbo_ms", "copied_bytes"].map(|heading| first_row(&folder, heading));
    assert_eq!(cells, ["'=1+1", "1000", "12.3863", "777"]);
    let html = fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(html.contains("&lt;script&gt;") && !html.contains("<script") && !html.contains("NaN"));
    assert!(folder.path().join("figures/wall-time-1-script-alert-1-script.svg").exists());

    let hlog = fs::read_dir(folder.path().join("histograms")).unwrap().next().unwrap().unwrap().path();
    let hlog = fs::read(hlog).unwrap();
    let intervals = IntervalLogIterator::new(&hlog).filter(|entry| matches!(entry, Ok(LogEntry::Interval(_))));
    assert_eq!(intervals.count(), 2);
}

#[test]
fn a_collectors_own_names_reach_the_summary_and_the_page() {
    let counts = ["kind_pauses:Young (Lazy)", "cause_pauses:Count Overflow", "counter:Decrements", "worker_steps"];
    let phase = format!("phase_ms:Young (Lazy): {MARKUP}");
    for clock in ["real", "logical"] {
        let folder = experiment(clock);
        report(&folder).unwrap();
        assert_eq!(counts.map(|heading| first_row(&folder, heading)), ["1", "1", "12", "8"]);
        let html = fs::read_to_string(folder.path().join("report.html")).unwrap();
        assert!(html.contains("<td>Decrements</td><td>Counter</td><td>12</td>"));
        if clock == "real" {
            assert_eq!(["kind_ms:Young (Lazy)", &phase].map(|heading| first_row(&folder, heading)), ["0.009", "0.004"]);
        } else {
            assert!(!fs::read_to_string(folder.path().join("summary.csv")).unwrap().contains("_ms:"));
        }
    }
}

#[test]
fn a_log_may_have_any_kind_of_pause() {
    let log = read(
        "GC(0) Pause RC2 (Count Overflow)\nGC(0) Increments 0.5ms\nGC(0) Pause RC2 (Count Overflow) 8M->1M(9M) 2.0ms\n\
         GC(1) Pause Flip 2\nGC(1) Pause Flip 2 8M->1M(9M) 1.0ms\nGC(2) Pause Init Mark 0.1ms\n\
         GC(3) Pause Young (Mixed) (System.gc()) 8M->1M(9M) 1.0ms",
    );
    assert_eq!(log.unread, 0);
    assert_eq!(Vec::from_iter(log.breakdown.pauses_by_kind.0.keys()), ["Flip 2", "Init Mark", "RC2", "Young (Mixed)"]);
    assert_eq!(Vec::from_iter(log.breakdown.pauses_by_cause.0.keys()), ["Count Overflow", "System.gc()"]);
    assert_close(log.breakdown.phases.0["RC2: Increments"], 0.5);
}

#[test]
fn logical_times_are_never_shown() {
    let folder = experiment("logical");
    assert!(report(&folder).unwrap().contains("logical clock"));
    assert_eq!(["wall_ms", "paused_ms", "copied_bytes"].map(|heading| first_row(&folder, heading)), ["", "", "777"]);
    let log = folder.path().join("seeded.log");
    fs::write(&log, "[gc] Seed 1: all times are logical, not measured\n[gc] GC(0) Pause Full (x) 2M->1M(8M) 1.0ms")
        .unwrap();
    assert!(write(&[log], folder.path()).unwrap_err().to_string().contains("its times are logical"));
    assert!(!fs::read_to_string(folder.path().join("report.html")).unwrap().contains("Time by phase"));
}

#[test]
fn refuses_a_newer_version_and_a_file_that_is_no_log() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("runs.jsonl"), "{\"version\":2}\n").unwrap();
    assert!(report(&folder).unwrap_err().to_string().contains("has version 2"));
    let notes = folder.path().join("notes");
    fs::write(&notes, "hello").unwrap();
    assert!(write(&[notes], folder.path()).unwrap_err().to_string().contains("has no GC lines"));
}

/// Returns the page's document and its console's lines.
fn open_in_chromium(page: &Path) -> (String, Vec<String>) {
    let profile = tempdir().unwrap();
    let is_root = profile.path().metadata().unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"])
        .args(["--disable-component-update", "--disable-sync", "--enable-logging=stderr", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(page)
        .output()
        .expect("chromium is on the PATH");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    let console = errors.lines().filter(|line| line.contains(":CONSOLE")).map(str::to_owned).collect();
    (String::from_utf8_lossy(&output.stdout).into_owned(), console)
}

#[test]
#[ignore = "needs Chromium (Debian's package chromium)"]
fn a_browser_loads_the_report_without_errors() {
    let folder = experiment("real");
    report(&folder).unwrap();
    let page = folder.path().join("report.html");
    let (document, console) = open_in_chromium(&page);
    assert_eq!(console, [""; 0]);
    assert_eq!(document.matches("<svg").count(), fs::read_dir(folder.path().join("figures")).unwrap().count());

    fs::write(&page, document.replace("points=\"", "points=\"NaN")).unwrap();
    assert!(!open_in_chromium(&page).1.is_empty(), "a planted error went unseen");
}

#[test]
#[ignore = "needs Chromium (Debian's package chromium)"]
fn a_browser_moves_the_movies_slider() {
    let folder = experiment("real");
    let movies = folder.path().join("movies");
    fs::create_dir(&movies).unwrap();
    let runs = fs::read_to_string(folder.path().join("runs.jsonl")).unwrap();
    fs::write(movies.join("runs.jsonl"), runs.lines().next().unwrap()).unwrap();
    let pause = |id: u32, cells: &str| {
        let map = json!([{
            "generation": "</script>", "name": "eden", "start": 0, "used": 0, "capacity": 0, "cell_bytes": 1024,
            "use": cells, "age": "1o",
        }]);
        json!({"event": "pause", "id": id, "kind": "Young", "cause": MARKUP, "maps": [map, map]})
    };
    fs::write(movies.join("events"), format!("{}\n{}\n", pause(0, "f0"), pause(7, "0f"))).unwrap();
    report(&folder).unwrap();

    let page = folder.path().join("report.html");
    let visitor = r#"<script>
        const picture = () => document.querySelector("canvas").toDataURL();
        const first = picture();
        slider.stepUp();
        slider.dispatchEvent(new Event("input"));
        document.title = `changed: ${picture() !== first}`;
    </script></body>"#;
    fs::write(&page, fs::read_to_string(&page).unwrap().replace("</body>", visitor)).unwrap();
    let (document, console) = open_in_chromium(&page);
    assert_eq!(console, [""; 0]);
    for expected in ["changed: true", "Frame 2 of 2: GC(7) Pause Young (&lt;script&gt;", "&lt;/script&gt;, eden"] {
        assert!(document.contains(expected), "no {expected:?}");
    }
}
