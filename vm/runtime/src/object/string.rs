//! `java.lang.String`: converting to and from Rust, and the intern table.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use midden_classfile::{Name, encode_modified_utf8};
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::known::{STRING, string};
use crate::{Handle, Object, Result, Thread, Weak};

const LATIN1: i8 = 0;
const UTF16: i8 = 1;

/// A string's coder and bytes. Latin-1 is used whenever it can be, so equal strings have equal contents.
#[derive(Clone, Copy, PartialEq, Hash)]
struct Contents<'a>(i8, &'a [u8]);

impl<'a> Contents<'a> {
    fn of(string: Object<'a>) -> Self {
        Self(string::CODER.read(string), string::VALUE.follow(string).map_or(&[], Object::frozen_bytes))
    }

    fn encode(units: &[u16], buffer: &'a mut Vec<u8>) -> Self {
        if units.iter().all(|&unit| unit <= 0xff) {
            buffer.extend(units.iter().map(|&unit| unit as u8));
            Self(LATIN1, buffer)
        } else {
            buffer.extend(units.iter().flat_map(|unit| unit.to_ne_bytes()));
            Self(UTF16, buffer)
        }
    }

    fn of_name(name: Name<'a>, buffer: &'a mut Vec<u8>) -> Self {
        if name.0.is_ascii() { Self(LATIN1, name.0) } else { Self::encode(&name.units().collect::<Vec<u16>>(), buffer) }
    }

    fn units(self) -> Vec<u16> {
        match self {
            Self(LATIN1, bytes) => bytes.iter().map(|&byte| byte.into()).collect(),
            Self(_, bytes) => bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
        }
    }
}

impl Handle {
    /// A string's UTF-16 units.
    pub fn units(self, thread: &Thread) -> Vec<u16> {
        Contents::of(self.get(thread)).units()
    }

    /// Those in a range; `None` if the string ends before that does.
    pub fn units_in(self, thread: &Thread, range: Range<usize>) -> Option<Vec<u16>> {
        let Contents(coder, bytes) = Contents::of(self.get(thread));
        bytes.get(range.start << coder..range.end << coder).map(|part| Contents(coder, part).units())
    }

    /// A string's length in UTF-16 units.
    pub fn unit_count(self, thread: &Thread) -> usize {
        let Contents(coder, bytes) = Contents::of(self.get(thread));
        bytes.len() >> coder
    }

    /// A string's text. An unpaired surrogate becomes U+FFFD.
    pub fn text(self, thread: &Thread) -> String {
        String::from_utf16_lossy(&self.units(thread))
    }

    /// A string in the encoding of class files and JNI, to wrap in a [`Name`].
    pub fn modified_utf8(self, thread: &Thread) -> Vec<u8> {
        encode_modified_utf8(self.units(thread))
    }
}

impl Thread {
    /// A new string.
    pub fn new_string(&mut self, text: &str) -> Result<Handle> {
        self.new_string_of_units(&text.encode_utf16().collect::<Vec<u16>>())
    }

    /// A new string of UTF-16 units.
    pub fn new_string_of_units(&mut self, units: &[u16]) -> Result<Handle> {
        self.new_string_with(Contents::encode(units, &mut Vec::new()))
    }

    /// A new string from modified UTF-8.
    pub fn new_string_of_name(&mut self, name: Name<'_>) -> Result<Handle> {
        self.new_string_with(Contents::of_name(name, &mut Vec::new()))
    }

    fn new_string_with(&mut self, Contents(coder, bytes): Contents<'_>) -> Result<Handle> {
        let string = self.allocate(STRING.get())?;
        self.scope(|thread| thread.new_byte_array(bytes).map(|value| string::VALUE.set(thread, string, Some(value))))?;
        string::CODER.set(self, string, coder);
        Ok(string)
    }

    /// The canonical string with this text.
    pub fn intern(&mut self, name: Name<'_>) -> Result<Handle> {
        let mut buffer = Vec::new();
        let contents = Contents::of_name(name, &mut buffer);
        let found = crate::vm().strings.0.lock().find(self, contents);
        match found {
            Some(canonical) => Ok(canonical),
            None => self.new_string_with(contents).map(|string| self.intern_string(string)),
        }
    }

    /// `String.intern`.
    pub fn intern_string(&self, string: Handle) -> Handle {
        let contents = Contents::of(string.get(self));
        let mut table = crate::vm().strings.0.lock();
        table.find(self, contents).unwrap_or_else(|| {
            table.insert(FxBuildHasher.hash_one(contents), Weak::new(self, string));
            string
        })
    }
}

/// The canonical strings. It does not keep them alive.
#[derive(Default)]
pub(crate) struct InternTable(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    by_hash: HashTable<(u64, Weak)>,
    /// The size at which dead entries are next swept out: twice the live ones, so sweeping costs O(1) an insertion.
    sweep_at: usize,
}

impl Entries {
    fn find(&self, thread: &Thread, contents: Contents<'_>) -> Option<Handle> {
        let hash = FxBuildHasher.hash_one(contents);
        let candidates = self.by_hash.iter_hash(hash).filter(|entry| entry.0 == hash);
        candidates.filter_map(|entry| entry.1.get(thread)).find(|&it| Contents::of(it) == contents).map(Object::handle)
    }

    fn insert(&mut self, hash: u64, string: Weak) {
        if self.by_hash.len() >= self.sweep_at {
            self.by_hash.retain(|entry| !entry.1.is_cleared());
            self.sweep_at = 2 * self.by_hash.len();
        }
        self.by_hash.insert_unique(hash, (hash, string), |entry| entry.0);
    }
}
