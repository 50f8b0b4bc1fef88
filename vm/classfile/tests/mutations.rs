//! Damaged class files are refused or proved safe, with no panic and no allocation out of scale.

#[path = "support/exercise.rs"]
mod exercise;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use exercise::{Outcome, exercise};
use midden_classfile::ClassFile;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// The seeds are a few kilobytes, but one wide instruction may name local 65,535.
const LARGEST_ALLOCATION: usize = 2 << 20;

thread_local! {
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

struct Watching;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching;

/// The classes of Seeds.java.
static SEEDS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
    let javac = home.map_or("javac".into(), |home| PathBuf::from(home).join("bin/javac"));
    let folder = tempfile::tempdir().unwrap();
    let status = Command::new(javac).args(["-g", "-parameters", "tests/Seeds.java", "-d"]).arg(folder.path()).status();
    assert!(status.expect("the tests need a JDK: set JAVA_HOME, or put its javac on PATH").success());
    let mut seeds: Vec<_> = folder.path().read_dir().unwrap().map(|it| fs::read(it.unwrap().path()).unwrap()).collect();
    seeds.sort();
    seeds
});

#[derive(Clone, Copy, Debug)]
enum Edit {
    Set(u8),
    Add(i8),
    /// Makes any count or length that it hits huge.
    Saturate,
    Insert(u8),
    Remove,
}

impl Edit {
    fn any() -> impl Strategy<Value = Self> {
        prop_oneof![
            4 => any::<u8>().prop_map(Self::Set),
            4 => (-2..=2_i8).prop_map(Self::Add),
            1 => Just(Self::Saturate),
            1 => any::<u8>().prop_map(Self::Insert),
            1 => Just(Self::Remove),
        ]
    }

    fn apply(self, bytes: &mut Vec<u8>, at: usize) {
        match self {
            Self::Set(byte) => bytes[at] = byte,
            Self::Add(amount) => bytes[at] = bytes[at].wrapping_add_signed(amount),
            Self::Saturate => {
                for byte in bytes[at..].iter_mut().take(4) {
                    *byte = 0xff;
                }
            }
            Self::Insert(byte) => bytes.insert(at, byte),
            Self::Remove => _ = bytes.remove(at),
        }
    }
}

#[test]
fn a_class_verifies_whole_and_does_not_parse_if_cut_short() {
    assert_eq!(SEEDS.len(), 6);
    for seed in SEEDS.iter() {
        assert_eq!(exercise(seed), Outcome::Verified);
        for length in 0..seed.len() {
            assert_eq!(exercise(&seed[..length]), Outcome::Unparsed);
        }
    }
}

#[test]
fn no_mutation_causes_a_panic_or_a_huge_allocation() {
    let config =
        Config { cases: 100_000, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Config::default() };
    let mutations = (0..SEEDS.len(), prop::collection::vec((any::<Index>(), Edit::any()), 1..4));
    let outcomes = RefCell::new(Vec::new());
    let result = TestRunner::new(config).run(&mutations, |(seed, edits)| {
        let mut bytes = SEEDS[seed].clone();
        for (at, edit) in edits {
            let at = at.index(bytes.len());
            edit.apply(&mut bytes, at);
        }
        LARGEST.set(0);
        let outcome = exercise(&bytes);
        prop_assert!(LARGEST.get() <= LARGEST_ALLOCATION, "an allocation of {} bytes", LARGEST.get());
        outcomes.borrow_mut().push(outcome);
        Ok(())
    });
    result.unwrap();
    for stage in [Outcome::Unparsed, Outcome::Malformed, Outcome::Unverified, Outcome::Verified] {
        let count = outcomes.borrow().iter().filter(|&&outcome| outcome == stage).count();
        assert!(count > 1000, "only {count} mutants ended as {stage:?}");
    }
}

#[test]
fn a_small_file_cannot_ask_for_unbounded_work() {
    let check = |mentions: u16| {
        let mut bytes = vec![0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 61];
        // The pool: a name of 65,535 bytes, and Class entries that each mention it.
        bytes.extend((mentions + 2).to_be_bytes());
        bytes.extend([1, 0xff, 0xff].into_iter().chain([b'a'; 0xffff]));
        bytes.extend([7, 0, 1].repeat(mentions.into()));
        bytes.extend([0, 0, 0, 2, 0, 2].into_iter().chain([0; 8]));
        ClassFile::parse(&bytes).unwrap().check_format().map_err(|fault| fault.to_string())
    };
    assert_eq!(check(100), Ok(()));
    assert_eq!(check(60_000), Err("Checking takes more than the limit of 134217728 steps".into()));
}
