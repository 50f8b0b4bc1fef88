//! How a run ended, from its status and the end of what it printed.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::process::ExitStatus;

use anyhow::Result;
use itertools::Itertools;

use crate::record::Outcome;

/// How much of the end of each output stream is judged.
const TAIL_BYTES: u64 = 4 << 20;
const CRASH_DETAIL_LINES: usize = 8;
const SIGNS_OF_A_FULL_HEAP: [&str; 4] = [
    "java.lang.OutOfMemoryError",
    "Too small maximum heap",
    "Too small initial heap",
    "GC triggered before VM initialization",
];

pub fn tail(path: &Path) -> Result<String> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn judge(status: Option<ExitStatus>, stdout: &str, stderr: &str, expected: Option<&str>) -> Outcome {
    let is_sign = |text: &str| SIGNS_OF_A_FULL_HEAP.iter().any(|sign| text.contains(sign));
    // The other threads may then hang, or finish with the work half done.
    let thread_ran_out =
        stderr.lines().any(|line| line.starts_with("Exception") && line.contains(" in thread ") && is_sign(line));
    let Some(status) = status else {
        return if thread_ran_out { Outcome::OutOfMemory } else { Outcome::Timeout };
    };
    let was_signalled = status.code().is_none();
    if !was_signalled && (thread_ran_out || !status.success() && (is_sign(stderr) || is_sign(stdout))) {
        return Outcome::OutOfMemory;
    }
    if !status.success() {
        let printed = if stderr.trim().is_empty() { stdout } else { stderr };
        return Outcome::Crash { detail: format!("{status}\n{}", last_lines(printed)).trim_end().to_owned() };
    }
    match expected.and_then(|expected| first_difference(expected, stdout)) {
        Some(detail) => Outcome::WrongOutput { detail },
        None => Outcome::Success,
    }
}

/// Enough of the end of some output to show why a run failed.
pub fn last_lines(printed: &str) -> String {
    printed.lines().tail(CRASH_DETAIL_LINES).map(|line| format!("{line:.300}")).join("\n")
}

/// HotSpot writes its warnings among the program's output.
pub fn is_vm_warning(line: &str) -> bool {
    line.starts_with('[') && line.contains("][warning]")
}

fn first_difference(expected: &str, stdout: &str) -> Option<String> {
    let actual = stdout.lines().filter(|line| !is_vm_warning(line));
    expected.lines().zip_longest(actual).enumerate().find_map(|(index, pair)| {
        let (expected, actual) =
            pair.map_any(|it| format!("'{it}'"), |it| format!("'{it}'")).or("nothing".into(), "nothing".into());
        (expected != actual).then(|| format!("line {}: expected {expected}, found {actual}", index + 1))
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn each_ending_has_its_verdict() {
        let exit = |code: i32| Some(ExitStatus::from_raw(code << 8));
        let full = "Exception in thread \"worker\" java.lang.OutOfMemoryError: Java heap space";
        assert_eq!(judge(exit(0), "[0.1s][warning][os] x\n7\n", "", Some("7\n")), Outcome::Success);
        assert_eq!(judge(exit(0), "caught java.lang.OutOfMemoryError", "", None), Outcome::Success);
        assert_eq!(judge(exit(0), "", full, None), Outcome::OutOfMemory);
        assert_eq!(judge(None, "", full, None), Outcome::OutOfMemory);
        assert_eq!(judge(None, "", "", None), Outcome::Timeout);
        assert!(matches!(judge(Some(ExitStatus::from_raw(libc::SIGSEGV)), "", full, None), Outcome::Crash { .. }));
        let detail = "line 2: expected '8', found nothing".to_owned();
        assert_eq!(judge(exit(0), "7\n", "", Some("7\n8\n")), Outcome::WrongOutput { detail });
    }
}
