//! Programs that run until they are stopped, and start scripts.

use std::fs;

use crate::{Lab, assert_says, jdk_tool, stdout};

/// Makes one request, and gives the latencies of 200, as a spreadsheet would save them.
const LOAD: &str = r"touch request; while [ -e request ]; do sleep 0.05; done
    { echo 'Latency (ms)'; seq 200; } | sed 's/$/\r/' >times.csv";
const START: &str = r#"exec "$JAVA_HOME/bin/java" -Xmx2g -XX:+UseParallelGC -cp . Tiny serve"#;

fn server() -> Lab {
    let lab = Lab::with_tiny();
    lab.script("load", LOAD);
    lab.script("start", START);
    lab
}

#[test]
fn a_start_script_runs_on_each_vm_under_its_load_and_stops_cleanly() {
    let lab = server();
    let line =
        "compare --gc G1 --heap 16m --runs 1 --out out --command ./start --load ./load --latencies times.csv --peer";
    lab.run(&format!("{line} '{} -XX:+UseSerialGC'", jdk_tool("java").display())).success();
    for run in lab.runs("out") {
        let log = lab.path("out").join(run["gc_log"].as_str().unwrap());
        let text = fs::read_to_string(&log).unwrap();
        assert!(
            text.contains(&format!("Using {}", run["collector"].as_str().unwrap())) && text.contains("Pause Young")
        );
        assert_eq!(fs::read_to_string(log.with_file_name("stdout")).unwrap(), "stopped\n");
    }
    assert_eq!([lab.column("out", "latency_p99_ms"), lab.column("out", "verdict")], [["198"; 2], [""; 2]]);
}

#[test]
fn a_server_must_last_its_duration_and_its_load_must_pass() {
    let lab = server();
    for (out, rest, detail) in [
        ("lasts", "--duration 2s -- Tiny serve", None),
        ("ends", "--duration 1m -- Tiny echo hello", Some("it ended by itself")),
        ("refuses", "--load 'echo refused; false' -- Tiny serve", Some("refused")),
    ] {
        lab.run(&format!("compare --gc Serial --heap 16m --runs 1 --out {out} {rest}"))
            .code(i32::from(detail.is_some()));
        let outcome = &lab.runs(out)[0]["outcome"];
        assert!(outcome.to_string().contains(detail.unwrap_or("success")), "{outcome}");
    }
    assert!(lab.runs("lasts")[0]["wall_ms"].as_f64().unwrap() >= 2000.0);
    assert_says(&lab.run("compare --heap 16m --command true").failure(), "ran no program");
}

#[test]
fn the_searches_and_lifetimes_take_a_server() {
    let lab = server();
    let served = "--command ./start --load ./load";
    let table = stdout(&lab.run(&format!("minheap {served}")).success());
    assert!(["2m", "4m", "6m"].contains(&table.split_whitespace().last().unwrap()), "{table}");

    let tune = format!("tune --goal latency --gc Serial --heap 16m --budget 2 {served} --latencies times.csv");
    assert_says(&lab.run(&tune).failure(), "times.csv exists");
    fs::remove_file(lab.path("times.csv")).unwrap();
    assert!(stdout(&lab.run(&tune).success()).contains("nothing better than the default"));

    lab.run(&format!("lifetimes --out study {served}")).success();
    assert!(fs::read_to_string(lab.path("study/lifetimes.csv")).unwrap().contains("Tiny.churn"));
}
