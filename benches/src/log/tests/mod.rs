mod advice;
mod files;
mod formats;

use std::fs;
use std::path::Path;

use itertools::Itertools;

use super::{Log, join, lines};

fn sample(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/logs/{name}.log"))).unwrap()
}

fn read_all(bytes: &[u8]) -> Vec<Log> {
    join::join(lines::read(bytes).unwrap(), &[String::new()]).into_iter().map(join::Vm::into_log).collect()
}

#[track_caller]
fn read(text: &str) -> Log {
    read_all(text.as_bytes()).into_iter().exactly_one().expect("there is one VM")
}

fn microseconds(log: &Log) -> Vec<u64> {
    log.pauses.iter().map(|pause| (pause.duration_ms * 1e3).round() as u64).collect()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-3, "{actual} is not {expected}");
}
