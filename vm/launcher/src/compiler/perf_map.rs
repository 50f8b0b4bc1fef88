//! The file from which Linux's `perf` learns the names of compiled methods.

use std::fmt::Display;
use std::path::Path;
use std::process;

use parking_lot::Mutex;

use super::names::on_one_line;
use crate::destination::LogFile;
use crate::refusal::Refusal;

pub struct PerfMap(Mutex<LogFile>);

impl PerfMap {
    /// `perf` looks only in `/tmp`, whatever `TMPDIR` says.
    pub fn of_this_process() -> Result<Self, Refusal> {
        Self::create(Path::new(&format!("/tmp/perf-{}.map", process::id())))
    }

    fn create(path: &Path) -> Result<Self, Refusal> {
        let file = LogFile::create_private(path)
            .map_err(|error| Refusal::Option(format!("Cannot open file '{}': {error}", path.display())))?;
        Ok(Self(Mutex::new(file)))
    }

    /// `code` is in its place in the code cache.
    pub fn add(&self, code: &[u8], name: impl Display) {
        let line = format!("{:#018x} {:#018x} {}\n", code.as_ptr().addr(), code.len(), on_one_line(name));
        self.0.lock().write(line.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_odd_name_stays_on_its_line() {
        let folder = tempfile::tempdir().unwrap();
        let (path, code) = (folder.path().join("map"), [0x90; 26]);
        PerfMap::create(&path).unwrap().add(&code, "void A.b\n0 1 é\r\0\u{2028}()");
        let name = r"void A.b\n0 1 é\r\u{0}\u{2028}()";
        let expected = format!("0x{:016x} 0x000000000000001a {name}\n", code.as_ptr().addr());
        assert_eq!(fs::read_to_string(path).unwrap(), expected);
    }

    #[test]
    fn a_link_in_its_place_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let (target, path) = (folder.path().join("target"), folder.path().join("map"));
        fs::write(&target, "kept").unwrap();
        std::os::unix::fs::symlink(&target, &path).unwrap();
        PerfMap::create(&path).unwrap().add(&[0x90], "name");
        assert_eq!(fs::read_to_string(&target).unwrap(), "kept");
        assert!(fs::read_to_string(&path).unwrap().ends_with(" name\n"));
    }

    #[test]
    fn what_cannot_be_removed_stops_the_launch() {
        let folder = tempfile::tempdir().unwrap();
        let refusal = PerfMap::create(folder.path()).err();
        assert!(matches!(refusal, Some(Refusal::Option(message)) if message.starts_with("Cannot open file")));
    }
}
