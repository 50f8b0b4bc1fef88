//! Heap dumps in HPROF format, and the ways of asking for one.
//!
//! The world is stopped while a dump is written. Its [contents] are streamed into the file's [records].

mod contents;
mod records;

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use midden_gc::Cause;
use midden_runtime::{Result, Thread, errors, vm};

/// A dump holds all of the program's secrets.
const OWNER_ONLY: u32 = 0o600;

/// What kind of dump is wanted.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DumpOptions {
    /// Whether the heap is collected first, so that only reachable objects are left.
    pub only_live: bool,
    /// Whether a file that exists is replaced.
    pub overwrites: bool,
}

/// Dumps the heap to `path`, and tells `messages` of its start and its outcome in HotSpot's lines.
pub(crate) fn dump(thread: &mut Thread, path: &Path, options: DumpOptions, messages: &mut dyn Write) -> io::Result<()> {
    // The dump matters more than whether anyone still listens.
    let mut say = |line: String| _ = writeln!(messages, "{line}");
    say(format!("Dumping heap to {} ...", path.display()));
    let start = vm().sched.now();
    let file = thread.outside_heap(|| create(path, options.overwrites));
    let file = file.inspect_err(|error| say(format!("Unable to create {}: {}", path.display(), reason(error))))?;
    let collection = options.only_live.then_some(Cause::HeapDump);
    let size = thread.take_census(collection, |census| contents::write(census, file));
    let size = size.inspect_err(|error| say(format!("Dump file is incomplete: {}", reason(error))))?;
    say(format!("Heap dump file created [{size} bytes in {:.3} secs]", (vm().sched.now() - start).as_secs_f64()));
    Ok(())
}

fn create(path: &Path, overwrites: bool) -> io::Result<File> {
    let mut options = OpenOptions::new();
    let file = options.write(true).create(true).create_new(!overwrites).mode(OWNER_ONLY).open(path)?;
    // An old file has its old mode. A device or a pipe is left as it is.
    if overwrites && file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
        file.set_len(0)?;
    }
    Ok(file)
}

/// The system's words, without the number that Rust adds.
fn reason(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}

/// `HeapDumpOnOutOfMemoryError`, to a file or a folder.
pub(crate) fn dump_on_out_of_memory(thread: &mut Thread, place: &Path, message: &str) {
    let is_folder = place.as_os_str().is_empty() || place.is_dir();
    let path = if is_folder { place.join(format!("java_pid{}.hprof", std::process::id())) } else { place.to_owned() };
    _ = writeln!(io::stdout(), "java.lang.OutOfMemoryError: {message}");
    // The messages tell of a failure, and the program goes on.
    _ = dump(thread, &path, DumpOptions::default(), &mut io::stdout());
}

/// `HotSpotDiagnosticMXBean.dumpHeap`
pub(crate) fn dump_for_bean(thread: &mut Thread, path: &Path, only_live: bool) -> Result<()> {
    let options = DumpOptions { only_live, overwrites: false };
    dump(thread, path, options, &mut io::sink()).map_err(|error| thread.throw(errors::IO, reason(&error)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_old_file_is_replaced_only_if_asked_and_is_then_private() {
        let old = tempfile::NamedTempFile::new().unwrap();
        fs::write(&old, "old").unwrap();
        fs::set_permissions(&old, Permissions::from_mode(0o644)).unwrap();
        assert_eq!(reason(&create(old.path(), false).unwrap_err()), "File exists");
        assert_eq!(fs::read(&old).unwrap(), b"old");

        let replaced = create(old.path(), true).unwrap().metadata().unwrap();
        assert_eq!((replaced.len(), replaced.permissions().mode() & 0o777), (0, OWNER_ONLY));
    }
}
