//! Serial's policies, as its events and pools show them.

mod common;

use common::{collect, keep};
use midden_collectors::COLLECTORS;
use midden_gc::barrier::{Hook, Step, Width};
use midden_gc::events::Pause;
use midden_gc::testkit::Rig;
use midden_gc::{Bytes, Cause, PauseKind};

/// Eden is 8M, each survivor space 1M, and the old generation 10M.
const SMALL: &str = "-Xms20m -Xmx20m -Xmn10m -XX:+VerifyAfterGC";

fn heap(flags: &str) -> Rig {
    Rig::new(COLLECTORS, &format!("{SMALL} {flags}")).unwrap()
}

fn forget(rig: &Rig, roots: impl IntoIterator<Item = usize>) {
    for root in roots {
        rig.root(root).store(None);
    }
}

/// In eden, the survivor space and the old generation, in kilobytes.
fn used(rig: &Rig) -> [usize; 3] {
    [0, 1, 2].map(|pool| rig.pools()[pool].usage.used.get() / 1024)
}

fn young(rig: &Rig) -> Vec<Pause> {
    collect(rig, Cause::AllocationFailure)
}

fn kinds(pauses: &[Pause]) -> Vec<PauseKind> {
    pauses.iter().map(|pause| pause.kind).collect()
}

#[test]
fn an_object_is_promoted_by_the_collection_after_its_threshold() {
    for threshold in [0, 1, 3, 15] {
        let rig = heap(&format!("-XX:MaxTenuringThreshold={threshold}"));
        keep(&rig, [0], 100);
        for age in 1..=threshold {
            assert_eq!(young(&rig)[0].tenuring.as_ref().unwrap().bytes_by_age[age], Bytes::kib(100));
            assert_eq!(used(&rig), [0, 100, 0]);
        }
        young(&rig);
        assert_eq!(used(&rig), [0, 0, 100]);
    }
}

#[test]
fn a_threshold_of_sixteen_never_promotes_by_age() {
    let rig = heap("-XX:MaxTenuringThreshold=16");
    keep(&rig, [0], 100);
    for _ in 0..40 {
        young(&rig);
    }
    assert_eq!(used(&rig), [0, 100, 0]);
}

#[test]
fn the_threshold_is_the_first_age_that_overfills_the_target_and_is_worked_out_afresh() {
    let rig = heap("");
    let threshold = || young(&rig)[0].tenuring.as_ref().unwrap().threshold;
    keep(&rig, [0], 256);
    assert_eq!(threshold(), 15);
    keep(&rig, [1], 256);
    assert_eq!(threshold(), 15, "exactly half is not over the target");
    keep(&rig, [2], 1);
    assert_eq!(threshold(), 3);
    assert_eq!(threshold(), 15);
    assert_eq!(used(&rig), [0, 257, 256]);
}

#[test]
fn only_what_overflows_the_survivor_space_is_promoted() {
    let rig = heap("");
    keep(&rig, 0..12, 300);
    assert_eq!(kinds(&young(&rig)), [PauseKind::Young]);
    assert_eq!(used(&rig), [0, 900, 2700]);
}

#[test]
fn an_object_larger_than_eden_is_born_old_without_a_collection() {
    let rig = heap("");
    keep(&rig, [0], 9000);
    keep(&rig, [1], 5000);
    assert_eq!(used(&rig), [5000, 0, 9000]);
    assert!(rig.take_pauses().is_empty());
}

#[test]
fn pretenuring_starts_at_its_threshold_but_spares_what_fits_the_buffer() {
    let rig = heap("-XX:PretenureSizeThreshold=50k -XX:-UseTLAB");
    keep(&rig, [0], 49);
    keep(&rig, [1], 50);
    assert_eq!(used(&rig), [49, 0, 50]);

    let rig = heap("-XX:PretenureSizeThreshold=50k");
    keep(&rig, [0], 60);
    keep(&rig, [1], 200);
    assert_eq!(used(&rig)[2], 200);
}

#[test]
fn a_broken_guarantee_gives_an_empty_young_pause_and_a_full_one() {
    let rig = heap("");
    keep(&rig, 0..3, 2048);
    assert!(young(&rig)[0].guarantee.unwrap().holds());
    keep(&rig, 0..3, 2048);

    let pauses = young(&rig);
    assert_eq!(kinds(&pauses), [PauseKind::Young, PauseKind::Full]);
    let guarantee = pauses[0].guarantee.unwrap();
    assert_eq!([guarantee.available, guarantee.average_promoted, guarantee.young_used], [4, 6, 6].map(Bytes::mib));
    assert_eq!(pauses[0].before.used(), pauses[0].after.used());
    assert!(!pauses[0].promotion_failed);
    assert_eq!(used(&rig), [0, 0, 6144]);
}

#[test]
fn a_failed_promotion_is_finished_by_a_full_collection() {
    let rig = heap("");
    keep(&rig, [9], 9000);
    forget(&rig, [9]);
    keep(&rig, 0..7, 1000);

    let pauses = young(&rig);
    assert_eq!(kinds(&pauses), [PauseKind::Young, PauseKind::Full]);
    assert!(pauses[0].promotion_failed && pauses[0].after.used() >= pauses[0].before.used());
    assert_eq!(used(&rig), [0, 0, 7000]);
}

#[test]
fn what_the_old_generation_cannot_hold_stays_in_eden() {
    let rig = heap("");
    keep(&rig, [9], 9000);
    keep(&rig, 0..7, 1000);
    young(&rig);
    assert_eq!(used(&rig), [6000, 0, 10_000]);

    // With the heap this full, every corner is used before memory runs out.
    keep(&rig, 10..13, 1000);
    assert_eq!(used(&rig), [8000, 1000, 10_000]);
    assert!(rig.thread().new_bytes(1_000_000).is_err());
    forget(&rig, 0..13);
    keep(&rig, [0], 1000);
    assert_eq!(used(&rig), [1000, 0, 0]);
}

#[test]
fn a_store_into_a_large_old_array_costs_one_card() {
    let rig = heap("-XX:MaxTenuringThreshold=1");
    let thread = rig.thread();
    rig.root(0).store(thread.new_array(500_000).ok());
    collect(&rig, Cause::SystemGc);
    let small = thread.new_bytes(1).ok();
    thread.set(rig.root(0).load().unwrap(), 333_333, small);
    let cards = [(); 3].map(|()| young(&rig)[0].work.cards_scanned);
    assert_eq!(cards, [1, 1, 0], "the card stays dirty until its object is promoted");
}

#[test]
fn the_write_barrier_is_one_unconditional_store_of_a_byte() {
    let rig = heap("");
    let steps = &rig.barriers().program(Hook::AfterWrite).unwrap().steps;
    let (last, address_arithmetic) = steps.split_last().unwrap();
    assert!(matches!(last, Step::Store { width: Width::U8, .. }));
    assert!(address_arithmetic.iter().all(|step| matches!(step, Step::Constant { .. } | Step::Apply { .. })));
    assert!(rig.barriers().program(Hook::BeforeWrite).is_none());
}

#[test]
fn a_little_garbage_is_left_in_place_but_not_by_every_fourth_collection() {
    let rig = heap("");
    keep(&rig, [0], 200);
    keep(&rig, [1], 4000);
    collect(&rig, Cause::SystemGc);
    forget(&rig, [0]);
    let outcomes =
        [(); 3].map(|()| (collect(&rig, Cause::SystemGc)[0].work.bytes_compacted.get() / 1024, used(&rig)[2]));
    assert_eq!(outcomes, [(0, 4200), (0, 4200), (4000, 4000)]);
}

#[test]
fn the_heap_grows_to_its_free_ratio_and_shrinks_in_steps() {
    let rig = Rig::new(COLLECTORS, "-Xms12m -Xmx192m").unwrap();
    let capacities = |pause: &Pause| {
        let [young, old] = &pause.after.generations[..] else { panic!("two generations") };
        (young.committed_end.since(young.start).get() / 1024, old.capacity.get() / 1024)
    };
    keep(&rig, 0..48, 1024);
    assert_eq!(capacities(&collect(&rig, Cause::SystemGc)[0]), (40 << 10, 80 << 10));

    forget(&rig, 0..48);
    let old = [(); 4].map(|()| capacities(&collect(&rig, Cause::SystemGc)[0]).1);
    assert_eq!(old, [81_920, 74_560, 48_064, 8192], "0%, 10%, 40% and all of the excess over 8M, rounded to 64K");
    assert_eq!(capacities(&collect(&rig, Cause::SystemGc)[0]), (4 << 10, 8 << 10));
}

#[test]
fn explicit_collections_can_be_disabled() {
    let rig = heap("-XX:+DisableExplicitGC");
    assert!(collect(&rig, Cause::SystemGc).is_empty());
    assert_eq!(kinds(&collect(&rig, Cause::MetadataThreshold)), [PauseKind::Full]);
}

#[test]
fn objects_promoted_onto_the_last_card_stay_remembered() {
    let rig = heap("-XX:MaxTenuringThreshold=1");
    let thread = rig.thread();
    rig.root(0).store(thread.new_array(200).ok());
    collect(&rig, Cause::SystemGc);
    let old_array = || rig.root(0).load().unwrap();
    for index in 0..100 {
        thread.set(old_array(), index, thread.new_array(1).ok());
    }
    young(&rig);
    // These parents are promoted while the cards are still being scanned, and their children are not.
    for index in 0..100 {
        thread.set(thread.get(old_array(), index).unwrap(), 0, thread.new_bytes(0).ok());
    }
    let work = young(&rig)[0].work;
    assert_eq!((work.bytes_promoted.get(), work.objects_copied), (100 * 24, 200));
    assert_eq!(young(&rig)[0].work.objects_copied, 100);
}

#[test]
fn garbage_left_in_place_is_never_scanned() {
    let rig = heap("");
    let thread = rig.thread();
    for (root, length) in [2, 200, 100_000].into_iter().enumerate() {
        rig.root(root).store(thread.new_array(length).ok());
    }
    collect(&rig, Cause::SystemGc);
    // The second dead array refers to the bottom of eden, from a card that it shares with the live one.
    let doomed = thread.new_bytes(0).ok();
    thread.set(rig.root(1).load().unwrap(), 199, doomed);
    forget(&rig, 0..2);
    assert_eq!(collect(&rig, Cause::SystemGc)[0].work.bytes_compacted, Bytes::ZERO);

    assert_eq!(thread.new_bytes(0).ok(), doomed);
    thread.set(rig.root(2).load().unwrap(), 0, None);
    let work = young(&rig)[0].work;
    assert_eq!((work.cards_scanned, work.objects_copied), (1, 0));
}
