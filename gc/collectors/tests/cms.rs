//! CMS's cycle, stepped by hand, and the free-list space under it.

use std::sync::Arc;

use midden_collectors::COLLECTORS;
use midden_gc::events::Fragmentation;
use midden_gc::testkit::{Rig, Turns};
use midden_gc::{Bytes, Cause, Event, PauseKind};

/// Objects of 100 bytes or more are born old, and a cycle is always due.
fn cms() -> Rig {
    let flags = "-XX:+UseConcMarkSweepGC -Xms8m -Xmx8m -Xmn2m -XX:-UseTLAB -XX:PretenureSizeThreshold=100 \
                 -XX:CMSInitiatingOccupancyFraction=0 -XX:ParallelGCThreads=2 -XX:+VerifyAfterGC";
    let mut config = Rig::config(COLLECTORS, flags);
    config.scheduler = Arc::new(Turns::new(1));
    Rig::with_config(config).unwrap()
}

fn story(rig: &Rig) -> Vec<String> {
    let line = |event| match event {
        Event::Pause(pause) if pause.interrupted_cycle => Some(format!("{} {}, interrupting", pause.id, pause.kind)),
        Event::Pause(pause) => Some(format!("{} {}", pause.id, pause.kind)),
        Event::ConcurrentEnd(phase) => Some(format!("{} {}", phase.id, phase.name)),
        _ => None,
    };
    rig.take_events().into_iter().filter_map(line).collect()
}

fn step_into(rig: &Rig, name: &str) {
    while !rig.take_events().iter().any(|event| matches!(event, Event::ConcurrentStart(phase) if phase.name == name)) {
        assert!(rig.step_concurrently());
    }
}

fn holes_after_young_collection(rig: &Rig) -> Fragmentation {
    rig.collect(Cause::AllocationFailure);
    rig.take_pauses().pop().unwrap().after.generations[1].spaces[0].holes.unwrap()
}

#[test]
fn young_collections_come_between_the_steps_of_a_cycle() {
    let rig = cms();
    rig.root(0).store(rig.thread().new_array(100).ok());
    assert!(rig.step_concurrently());
    rig.collect(Cause::AllocationFailure);
    while rig.step_concurrently() {}
    let expected = ["0 Initial Mark", "1 Young", "0 Concurrent Mark", "0 Concurrent Preclean", "0 Remark"];
    assert_eq!(story(&rig), [&expected[..], &["0 Concurrent Sweep", "0 Concurrent Reset"]].concat());
}

#[test]
fn a_full_collection_drops_the_cycle() {
    let rig = cms();
    rig.root(0).store(rig.thread().new_array(100).ok());
    step_into(&rig, "Concurrent Preclean");
    rig.collect(Cause::SystemGc);
    assert!(rig.step_concurrently());
    assert_eq!(story(&rig), ["0 Concurrent Preclean", "1 Full, interrupting", "2 Initial Mark"]);
}

#[test]
fn a_survey_leaves_out_what_is_dead_but_not_yet_swept() {
    let rig = cms();
    let thread = rig.thread();
    rig.root(0).store(thread.new_array(100).ok());
    let garbage = [(); 3].map(|()| thread.new_bytes(300_000).unwrap());
    let held = || rig.survey(None, |survey| garbage.map(|object| survey.holds(object))).unwrap();
    step_into(&rig, "Concurrent Preclean");
    assert_eq!(held(), [true; 3]);
    step_into(&rig, "Concurrent Sweep");
    assert_eq!(held(), [false; 3]);
    let objects: Vec<_> = rig.survey(None, |survey| survey.objects().collect()).unwrap();
    assert_eq!(objects, [rig.root(0).load().unwrap()]);
}

/// Hides a white object behind a black one, with the barrier or without.
fn hide_an_object(rig: &Rig, uses_barrier: bool) {
    let thread = rig.thread();
    let black = thread.new_array(100).unwrap();
    rig.root(0).store(Some(black));
    step_into(rig, "Concurrent Preclean");
    let (slot, white) = (thread.slot(black, 99), thread.new_bytes(1000).ok());
    if uses_barrier { thread.store(black, slot, white) } else { slot.store(white) }
}

#[test]
fn an_object_that_is_stored_behind_the_marker_survives() {
    let rig = cms();
    hide_an_object(&rig, true);
    rig.verify().unwrap();
    while rig.step_concurrently() {}
    assert_eq!(rig.thread().get(rig.root(0).load().unwrap(), 99).unwrap().length(), 1000);
    assert_eq!(rig.pools()[2].usage.used, Bytes::new(416 + 1016));
}

#[test]
fn the_verifier_finds_a_black_object_that_refers_to_a_white_one() {
    let rig = cms();
    hide_an_object(&rig, false);
    let violation = rig.verify().unwrap_err();
    assert!(violation.invariant == 5 && violation.evidence.starts_with("I1"), "{violation}");
}

#[test]
fn holes_are_coalesced_and_then_filled_by_best_fit() {
    let rig = cms();
    let thread = rig.thread();
    // Live objects with one dead one of 4016 bytes between them, and then two of 1016.
    let sizes = [(Some(0), 200), (None, 4000), (Some(1), 200), (None, 1000), (None, 1000), (Some(2), 200)];
    let objects = sizes.map(|(root, size)| {
        let object = thread.new_bytes(size).unwrap();
        if let Some(root) = root {
            rig.root(root).store(Some(object));
        }
        object.address()
    });
    while rig.step_concurrently() {}
    let holes = holes_after_young_collection(&rig);
    assert_eq!((holes.blocks, holes.free - holes.largest), (3, Bytes::new(4016 + 2032)));

    assert_eq!(thread.new_bytes(1500).unwrap().address(), objects[3]);
    assert_eq!(thread.new_bytes(1500).unwrap().address(), objects[1]);
    rig.collect(Cause::SystemGc);
    assert_eq!(rig.take_pauses().pop().map(|pause| pause.kind), Some(PauseKind::Full));
    assert_eq!(holes_after_young_collection(&rig).blocks, 1);
}
