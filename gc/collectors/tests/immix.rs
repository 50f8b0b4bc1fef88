//! What the three Immix collectors reuse, what they move, and what they leave in place.

mod common;

use std::collections::BTreeSet;

use common::{addresses, fill, keep, pause, thin};
use midden_collectors::COLLECTORS;
use midden_gc::testkit::Rig;
use midden_gc::{Bytes, Cause, PauseKind};

const BLOCK: Bytes = Bytes::kib(32);
const HEAP: Bytes = Bytes::mib(8);

fn heap(collector: &str, flags: &str) -> Rig {
    let always = "-Xms8m -Xmx8m -XX:ParallelGCThreads=1 -XX:+VerifyBeforeGC -XX:+VerifyAfterGC";
    Rig::new(COLLECTORS, &format!("-XX:+Use{collector}GC {always} {flags}")).unwrap()
}

/// Root 0 has 2M of old objects, of which a collection has found all but one in so many dead.
fn fragmented(collector: &str, flags: &str, one_in: usize) -> Rig {
    let rig = heap(collector, flags);
    fill(&rig, 0, 2048);
    rig.collect(Cause::SystemGc);
    thin(&rig, 0, one_in);
    rig.collect(Cause::SystemGc);
    rig
}

/// The blocks that hold the elements of the array in a root.
fn blocks(rig: &Rig, root: usize) -> BTreeSet<usize> {
    addresses(rig, root).into_iter().map(|address| address.get() / BLOCK.get()).collect()
}

#[test]
fn new_objects_fill_the_holes_between_old_ones() {
    for collector in ["Immix", "StickyImmix"] {
        let rig = fragmented(collector, "", 8);
        fill(&rig, 1, 1000);
        assert!(blocks(&rig, 1).is_subset(&blocks(&rig, 0)), "{collector}");
    }
}

#[test]
fn a_copied_nursery_has_free_blocks_and_its_survivors_fill_the_holes() {
    let rig = fragmented("GenImmix", "", 8);
    let thread = rig.thread();
    rig.root(1).store(thread.new_array(1000).ok());
    for index in 0..1000 {
        let element = thread.new_bytes(100).unwrap();
        thread.set(rig.root(1).load().unwrap(), index, Some(element));
    }
    assert!(blocks(&rig, 1).is_disjoint(&blocks(&rig, 0)));
    assert_eq!(pause(&rig, Cause::AllocationFailure).kind, PauseKind::Young);
    assert!(blocks(&rig, 1).is_subset(&blocks(&rig, 0)));
}

#[test]
fn sparse_blocks_are_evacuated_as_far_as_the_headroom_goes() {
    // Each of 64 blocks has 4K live, which together is more than the headroom.
    let (rig, headroom) = (fragmented("Immix", "", 8), HEAP * 25 / 1000);
    let before = blocks(&rig, 0);
    let copied = pause(&rig, Cause::SystemGc).work.bytes_copied;
    assert!(headroom - BLOCK < copied && copied <= headroom, "{copied:?}");
    assert!(blocks(&rig, 0).len() < before.len() / 2);
}

#[test]
fn nothing_is_evacuated_from_dense_blocks_or_without_headroom() {
    for rig in [fragmented("Immix", "", 1), fragmented("Immix", "-XX:ImmixHeadroomPercentage=0", 8)] {
        let before = addresses(&rig, 0);
        rig.collect(Cause::SystemGc);
        assert_eq!(addresses(&rig, 0), before);
    }
}

#[test]
fn only_the_last_resort_moves_a_large_object() {
    for collector in ["Immix", "GenImmix", "StickyImmix"] {
        let rig = fragmented(collector, "", 8);
        keep(&rig, [1], 40);
        let (large, small) = (rig.root(1).load(), addresses(&rig, 0));
        for cause in [Cause::AllocationFailure, Cause::SystemGc, Cause::SystemGc] {
            rig.collect(cause);
        }
        assert_ne!(addresses(&rig, 0), small, "{collector}");
        assert_eq!(rig.root(1).load(), large, "{collector}");

        let last_resort = pause(&rig, Cause::MetadataClearSoftReferences);
        let large = rig.root(1).load().unwrap();
        let end = large.address().plus(large.size()).since(last_resort.after.generations[0].start);
        assert!(end <= last_resort.after.used(), "{collector}");
    }
}

#[test]
fn a_sticky_young_collection_moves_nothing_and_marks_only_young_objects() {
    let rig = fragmented("StickyImmix", "", 8);
    fill(&rig, 1, 1000);
    thin(&rig, 1, 2);
    let before = [addresses(&rig, 0), addresses(&rig, 1)];
    let young = pause(&rig, Cause::AllocationFailure);
    assert_eq!((young.kind, young.work.objects_copied, young.work.objects_marked), (PauseKind::Young, 0, 501));
    assert_eq!([addresses(&rig, 0), addresses(&rig, 1)], before);
    assert!(young.before.used() - young.after.used() >= Bytes::kib(500));
}

#[test]
fn survivors_that_find_no_room_become_old_where_they_are() {
    let rig = heap("GenImmix", "-XX:FailPromotionEvery=1");
    fill(&rig, 0, 1000);
    let before = addresses(&rig, 0);
    let young = pause(&rig, Cause::AllocationFailure);
    assert_eq!(addresses(&rig, 0), before);
    assert_eq!(young.work.bytes_promoted, Bytes::kib(1000) + rig.root(0).load().unwrap().size());
}
