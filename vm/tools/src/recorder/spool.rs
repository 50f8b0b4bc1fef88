//! The finished chunks of a recording, in a temporary file that has no name.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{FallocateFlags, fallocate};

pub(super) struct Spool {
    file: File,
    /// Where each chunk that is kept begins, and the time at which it ended.
    chunks: VecDeque<(u64, Duration)>,
    end: u64,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, chunks: VecDeque::new(), end: 0 })
    }

    fn start(&self) -> u64 {
        self.chunks.front().map_or(self.end, |&(start, _)| start)
    }

    /// After a failure, the spool is as it was.
    pub fn push(&mut self, chunk: &[u8], ended: Duration) -> io::Result<()> {
        self.file.write_all_at(chunk, self.end)?;
        self.chunks.push_back((self.end, ended));
        self.end += chunk.len() as u64;
        Ok(())
    }

    /// Drops the oldest chunks, but never the last, while there are too many bytes or they ended too early.
    pub fn trim(&mut self, max_size: Option<u64>, earliest: Duration) {
        while self.chunks.len() > 1
            && (max_size.is_some_and(|max| self.end - self.start() > max) || self.chunks[0].1 < earliest)
        {
            self.chunks.pop_front();
            // A file system that cannot make holes only keeps the space.
            _ = fallocate(&self.file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, 0, self.start());
        }
    }

    /// Writes its chunks and then `last`, and returns how many bytes that was.
    pub fn copy_to(&self, path: &Path, last: &[u8]) -> io::Result<u64> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.start()))?;
        io::copy(&mut file.take(self.end - self.start()).chain(last), &mut File::create(path)?)
    }
}
