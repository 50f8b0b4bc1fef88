//! The jars and folders that the boot loader reads beside the JDK's image: those of `--patch-module`, of
//! `-Xbootclasspath/a:`, and those that agents append. The library itself patches the modules of the other loaders.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use midden_jdk::settings::settings;
use parking_lot::Mutex;
use zip::ZipArchive;

/// The property in which the library looks for the appended path, to find resources there.
pub const BOOT_PATH_PROPERTY: &str = "jdk.boot.class.path.append";
const PATCH_PROPERTIES: &str = "jdk.module.patch.";

/// In the order in which they are searched. As on a class path, one that cannot be opened is passed over.
static ENTRIES: LazyLock<Mutex<Vec<Entry>>> = LazyLock::new(|| {
    let mut entries = Vec::new();
    for (name, value) in &settings().properties {
        let (module, path) = match value.split_once('=') {
            Some((module, path)) if name.starts_with(PATCH_PROPERTIES) => (Some(module), path),
            _ if name == BOOT_PATH_PROPERTY => (None, value.as_str()),
            _ => continue,
        };
        entries.extend(path.split(':').filter_map(|place| Entry::open(module, place).ok()));
    }
    Mutex::new(entries)
});

struct Entry {
    /// The one that it patches, unless it is appended.
    module: Option<&'static str>,
    place: &'static str,
    /// `None` for a folder.
    jar: Option<ZipArchive<BufReader<File>>>,
}

impl Entry {
    fn open(module: Option<&'static str>, place: &'static str) -> io::Result<Self> {
        let jar =
            if Path::new(place).is_dir() { None } else { Some(ZipArchive::new(BufReader::new(File::open(place)?))?) };
        Ok(Self { module, place, jar })
    }

    fn read(&mut self, file: &str) -> io::Result<Vec<u8>> {
        let Some(jar) = &mut self.jar else { return fs::read(Path::new(self.place).join(file)) };
        let mut contents = Vec::new();
        // No Java array holds more.
        jar.by_name(file)?.take(i32::MAX as u64).read_to_end(&mut contents)?;
        Ok(contents)
    }
}

/// See [`Tools::boot_file`](midden_jdk::tools::Tools::boot_file).
pub(crate) fn read(module: Option<&str>, file: &[u8]) -> Option<(Vec<u8>, &'static str)> {
    // A name from `Class.forName` must not lead out of a folder.
    let file = str::from_utf8(file).ok().filter(|file| !file.starts_with('/') && !file.contains("../"))?;
    let mut entries = ENTRIES.lock();
    let mut searched = entries.iter_mut().filter(|entry| entry.module == module);
    searched.find_map(|entry| Some((entry.read(file).ok()?, entry.place)))
}

pub(crate) fn append(place: String) -> io::Result<()> {
    let entry = Entry::open(None, place.leak())?;
    ENTRIES.lock().push(entry);
    Ok(())
}
