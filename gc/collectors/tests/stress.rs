//! `GCStressInterval`, under every registered collector.

use std::thread;

use midden_collectors::COLLECTORS;
use midden_gc::events::{LogLayout, Warning};
use midden_gc::testkit::Rig;
use midden_gc::{Address, Bytes, Cause, Event, Mutator, ObjectRef, PauseKind};

const POISON: u32 = 0xFFFD_EAD0;

/// A heap with these flags for each collector that collects.
fn rigs(flags: &str) -> impl Iterator<Item = Rig> {
    let collecting = COLLECTORS.iter().filter(|it| it.collects());
    collecting.map(move |it| Rig::new(COLLECTORS, &format!("-XX:+{} -Xms32m -Xmx32m {flags}", it.flag.name)).unwrap())
}

/// The same, without those whose stress collection is a step of a cycle.
fn stopping_rigs(flags: &str) -> impl Iterator<Item = Rig> {
    rigs(flags).filter(|rig| rig.sample().style.layout != LogLayout::Cycles)
}

/// What a stale reference would find after the mark word, where an object of `size` bytes used to be.
fn remains(address: Address, size: usize) -> Vec<u32> {
    // SAFETY: the heap's reservation stays mapped, and no other thread uses it.
    unsafe { std::slice::from_raw_parts(address.get() as *const u32, size / 4)[2..].to_vec() }
}

#[test]
fn a_collection_follows_each_interval_however_the_memory_is_taken() {
    for (flags, length) in [("", 48), ("-XX:TLABSize=1m", 48), ("-XX:-UseTLAB", 48), ("", 16 * 1024 - 16)] {
        for rig in stopping_rigs(&format!("-XX:GCStressInterval=64k {flags}")) {
            let thread = rig.thread();
            let mut last = Bytes::ZERO;
            for _ in 0..20 {
                while rig.take_pauses().is_empty() {
                    thread.new_bytes(length).unwrap();
                }
                let kib = (thread.allocated() - std::mem::replace(&mut last, thread.allocated())).get() / 1024;
                assert!((63..=80).contains(&kib), "{} {flags}: {kib}K", rig.info().name);
            }
        }
    }
}

#[test]
fn code_that_bumps_the_cursor_itself_stops_within_the_interval() {
    for rig in rigs("-XX:GCStressInterval=4k -XX:TLABSize=1m") {
        let thread = rig.thread();
        thread.new_bytes(0).unwrap();
        let mutator = std::ptr::from_ref::<Mutator>(&thread);
        // SAFETY: the mutator has an address at each of these offsets.
        let word = |offset| unsafe { mutator.byte_add(offset).cast::<usize>().read() };
        assert_eq!(word(Mutator::LIMIT_OFFSET) - word(Mutator::CURSOR_OFFSET), 512);
    }
}

#[test]
fn the_least_interval_collects_at_every_allocation_and_every_sixteenth_time_the_whole_heap() {
    for rig in stopping_rigs("-XX:GCStressInterval=1") {
        let thread = rig.thread();
        for _ in 0..=32 {
            thread.new_bytes(0).unwrap();
        }
        let has_young = rig.info().is_generational();
        let kind = |number| if has_young && number % 16 != 0 { PauseKind::Young } else { PauseKind::Full };
        let expected: Vec<_> = (1..=32).map(|number| (kind(number), Cause::Stress)).collect();
        assert_eq!(rig.take_pauses().iter().map(|it| (it.kind, it.cause)).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn what_is_freed_or_left_behind_is_poisoned_only_under_stress() {
    for cause in [Cause::AllocationFailure, Cause::SystemGc] {
        for (flags, poisoned) in [("-XX:GCStressInterval=1m", true), ("", false)] {
            for rig in rigs(flags) {
                let thread = rig.thread();
                let [dead, kept] = [(); 2].map(|()| thread.new_bytes(48).unwrap());
                rig.root(0).store(Some(kept));
                rig.collect(cause);
                let moved = Some(kept).filter(|&kept| rig.root(0).load() != Some(kept));
                // In a heap of one space, the survivor slides over the dead object.
                let freed = Some(dead).filter(|&dead| rig.root(0).load() != Some(dead));
                for stale in moved.into_iter().chain(freed) {
                    assert_eq!(remains(stale.address(), 64) == [POISON; 14], poisoned, "{} {cause}", rig.info().name);
                }
                assert_eq!(remains(rig.root(0).load().unwrap().address(), 64)[2..], [0; 12]);
            }
        }
    }
}

#[test]
fn compaction_poisons_the_dead_wood_and_the_end_of_the_old_generation() {
    let rig = Rig::new(COLLECTORS, "-XX:+UseSerialGC -Xms32m -Xmx32m -XX:GCStressInterval=8m").unwrap();
    let thread = rig.thread();
    for (root, length) in [10_000, 48, 10_000, 48].into_iter().enumerate() {
        rig.root(root).store(thread.new_bytes(length).ok());
        rig.collect(Cause::SystemGc);
    }
    let dead = [1, 3].map(|root| rig.root(root).load().unwrap().address());
    for root in [1, 3] {
        rig.root(root).store(None);
    }
    rig.collect(Cause::SystemGc);
    assert_eq!(dead.map(|address| remains(address, 64)), [[POISON; 14]; 2]);
    rig.verify().unwrap();
}

#[test]
fn threads_keep_their_lists_and_get_zeroed_objects() {
    const THREADS: usize = 3;
    const LENGTH: usize = 1000;
    for rig in rigs("-XX:GCStressInterval=2k -XX:+VerifyAfterGC") {
        let (rig, link) = (&rig, rig.instance_shape(2, 24));
        thread::scope(|scope| {
            for me in 0..THREADS {
                scope.spawn(move || {
                    let thread = rig.thread();
                    for _ in 0..LENGTH {
                        thread.poll();
                        let head = thread.new_object(link, 0).unwrap();
                        assert_eq!((thread.get(head, 0), thread.get(head, 1)), (None, None));
                        thread.set(head, 0, rig.root(me).load());
                        rig.root(me).store(Some(head));
                    }
                    let next = |&link: &ObjectRef| thread.get(link, 0);
                    assert_eq!(std::iter::successors(rig.root(me).load(), next).count(), LENGTH);
                });
            }
        });
        let has_cycles = rig.sample().style.layout == LogLayout::Cycles;
        assert!(rig.take_pauses().len() >= if has_cycles { 2 } else { THREADS * LENGTH * 24 / 4096 });
    }
}

#[test]
fn a_collector_that_never_collects_warns_and_keeps_its_buffers() {
    let rig = Rig::new(COLLECTORS, "-XX:+UseEpsilonGC -Xmx8m -XX:TLABSize=64k -XX:GCStressInterval=1").unwrap();
    let expected = Warning::IgnoredFlag { flag: "GCStressInterval", collector: "Epsilon" };
    assert!(matches!(rig.take_events()[0], Event::Warning(warning) if warning == expected));
    rig.thread().new_bytes(0).unwrap();
    assert!(rig.usage().used >= Bytes::kib(64));
}
