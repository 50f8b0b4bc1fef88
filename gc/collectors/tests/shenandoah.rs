//! Shenandoah, step by step: what its pauses leave alone, and what threads see between them.

use midden_collectors::COLLECTORS;
use midden_collectors::shenandoah::{self, DEGENERATED, FINAL_MARK, FINAL_UPDATE_REFS, INIT_MARK, INIT_UPDATE_REFS};
use midden_gc::barrier::ReadStrength;
use midden_gc::events::Pause;
use midden_gc::testkit::{Rig, Thread, Turns, conformance_with};
use midden_gc::{Bytes, Cause, Event, Layout, ObjectRef, PauseKind, Slot, Strength};

const AGGRESSIVE: &str = "-XX:ShenandoahGCHeuristics=aggressive";
const GENERATIONAL: &str = "-XX:ShenandoahGCMode=generational";

fn heap(flags: &str) -> Rig {
    Rig::on(Turns::new(1), COLLECTORS, &format!("-XX:+UseShenandoahGC -Xms16m -Xmx16m {flags}")).unwrap()
}

/// Takes steps up to the next pause of this kind.
fn run_to(rig: &Rig, kind: PauseKind) -> Pause {
    loop {
        assert!(rig.step_concurrently(), "the collector is idle");
        if let Some(pause) = rig.take_pauses().into_iter().find(|pause| pause.kind == kind) {
            return pause;
        }
    }
}

/// The same for the end of the cycle.
fn finish_cycle(rig: &Rig) {
    while !rig.take_events().iter().any(|event| matches!(event, Event::CycleEnd(_))) {
        assert!(rig.step_concurrently(), "the collector is idle");
    }
}

/// Puts a weak reference to `referent` in root 0.
fn refer(rig: &Rig, thread: &Thread, referent: ObjectRef) {
    refer_with(rig, thread, Strength::Weak, referent);
}

fn refer_with(rig: &Rig, thread: &Thread, strength: Strength, referent: ObjectRef) {
    let layout = Layout::Reference { size: Bytes::new(24), references: vec![16, 20], strength, referent: 12, link: 16 };
    let reference = thread.new_object(rig.define_shape(layout, 0).unwrap(), 0).unwrap();
    thread.store(reference, reference.referent_slot().unwrap(), Some(referent));
    rig.root(0).store(Some(reference));
}

fn read_referent(rig: &Rig, thread: &Thread, strength: ReadStrength) -> (Option<ObjectRef>, Slot) {
    let slot = rig.root(0).load().unwrap().referent_slot().unwrap();
    (thread.read(strength, rig.root(0).load(), slot), slot)
}

#[test]
fn both_modes_conform_with_cycles_running_all_the_time() {
    for mode in ["-XX:ShenandoahGCMode=satb", GENERATIONAL] {
        conformance_with(&shenandoah::INFO, 96, &format!("{AGGRESSIVE} {mode} -XX:+VerifyBarriers")).unwrap();
    }
}

#[test]
fn a_pause_leaves_the_roots_to_whoever_uses_them_first() {
    let rig = heap(AGGRESSIVE);
    let (thread, root) = (rig.thread(), rig.root(0));
    let (array, element) = (thread.new_array(1).unwrap(), thread.new_bytes(8).unwrap());
    thread.set(array, 0, Some(element));
    root.store(Some(array));
    run_to(&rig, INIT_UPDATE_REFS);
    assert_eq!((root.load(), array.forwardee()), (Some(array), None));

    let copy = rig.root(0).load().unwrap();
    assert_eq!((array.forwardee(), element.forwardee()), (Some(copy), None));
    let seen = thread.get(copy, 0);
    assert_ne!(seen, Some(element));
    assert_eq!(
        [element.forwardee(), thread.slot(copy, 0).load()],
        [seen; 2],
        "the thread has copied it, and healed the slot"
    );
}

#[test]
fn a_swap_is_not_misled_by_a_slot_that_is_stale() {
    let rig = heap(AGGRESSIVE);
    let thread = rig.thread();
    let (array, element) = (thread.new_array(2).unwrap(), thread.new_bytes(8).ok());
    for index in 0..2 {
        thread.set(array, index, element);
    }
    rig.root(0).store(Some(array));
    rig.root(1).store(element);
    run_to(&rig, INIT_UPDATE_REFS);
    let (array, moved) = (rig.root(0).load().unwrap(), rig.root(1).load());
    assert!(moved != element && thread.slot(array, 0).load() == element);
    assert_eq!(thread.compare_exchange(array, thread.slot(array, 0), moved, None), moved);
    assert_eq!(thread.swap(array, thread.slot(array, 1), None), moved);
    assert_eq!([thread.get(array, 0), thread.get(array, 1)], [None; 2]);
}

#[test]
fn a_weak_read_keeps_its_object_during_the_trace_and_a_peek_does_not() {
    for (strength, is_kept) in [(ReadStrength::Weak, true), (ReadStrength::Peek, false)] {
        let rig = heap(AGGRESSIVE);
        let thread = rig.thread();
        refer(&rig, &thread, thread.new_bytes(8).unwrap());
        run_to(&rig, INIT_MARK);
        assert!(read_referent(&rig, &thread, strength).0.is_some());
        finish_cycle(&rig);
        assert_eq!(read_referent(&rig, &thread, strength).0.is_some(), is_kept);
        assert_eq!(rig.has_pending_references(), !is_kept);
    }
}

#[test]
fn a_dead_referent_reads_as_null_before_it_is_cleared() {
    let rig = heap(AGGRESSIVE);
    let thread = rig.thread();
    let referent = thread.new_bytes(8).unwrap();
    let handle = rig.new_weak(referent);
    refer(&rig, &thread, referent);
    run_to(&rig, FINAL_MARK);
    for strength in [ReadStrength::Weak, ReadStrength::Peek] {
        let (seen, slot) = read_referent(&rig, &thread, strength);
        assert_eq!((seen, slot.load()), (None, Some(referent)));
        assert_eq!((thread.read(strength, None, handle), handle.load()), (None, Some(referent)));
    }
}

/// Takes a cycle past Final Mark, and then gets from a weak handle an object that awaits its finalizer.
fn get_finalizable(rig: &Rig, thread: &Thread, length: usize) -> ObjectRef {
    let object = thread.new_bytes(length).unwrap();
    let handle = rig.new_weak(object);
    refer_with(rig, thread, Strength::Final { next: 20 }, object);
    rig.root(1).store(rig.root(0).load());
    run_to(rig, FINAL_MARK);
    thread.read(ReadStrength::Weak, None, handle).unwrap()
}

#[test]
fn a_new_reference_to_an_object_that_awaits_its_finalizer_is_not_null() {
    let rig = heap(AGGRESSIVE);
    let thread = rig.thread();
    let object = get_finalizable(&rig, &thread, 8);
    refer(&rig, &thread, object);
    assert_eq!(read_referent(&rig, &thread, ReadStrength::Weak).0, Some(object));
}

#[test]
fn what_is_logged_after_one_trace_does_not_reach_the_next() {
    let rig = heap(AGGRESSIVE);
    let thread = rig.thread();
    // A humongous object stays where it is, so a stale entry of the log would keep it.
    let (object, array) = (get_finalizable(&rig, &thread, 4 << 20), thread.new_array(1).unwrap());
    for _ in 0..1000 {
        thread.set(array, 0, Some(object));
    }
    finish_cycle(&rig);
    assert!(rig.take_pending_references(&thread).is_some());
    rig.root(0).store(None);
    rig.root(1).store(None);
    finish_cycle(&rig);
    assert!(rig.usage().used < Bytes::mib(4));
}

#[test]
fn a_handle_that_is_freed_before_it_is_scanned_keeps_its_object_for_that_cycle() {
    let rig = heap(AGGRESSIVE);
    let thread = rig.thread();
    let handle = rig.new_strong(thread.new_bytes(8).ok());
    run_to(&rig, INIT_MARK);
    rig.root(0).store(thread.load_root(handle));
    // SAFETY: it is this heap's, and is not used again.
    unsafe { rig.free_strong(handle) };
    finish_cycle(&rig);
    rig.verify().unwrap();
    assert_eq!(rig.usage().used, Bytes::new(24));
}

#[test]
fn a_pinned_object_stays_where_it_is_while_its_neighbour_moves() {
    let rig = heap(AGGRESSIVE);
    let thread = rig.thread();
    let [pinned, neighbour] = [0, 1].map(|root| {
        rig.root(root).store(thread.new_bytes(8).ok());
        rig.root(root).load().unwrap()
    });
    assert!(rig.pin(pinned));
    finish_cycle(&rig);
    assert!(rig.root(0).load() == Some(pinned) && rig.root(1).load() != Some(neighbour));
    assert!(rig.unpin(pinned) && !rig.unpin(pinned));
    finish_cycle(&rig);
    assert_ne!(rig.root(0).load(), Some(pinned));
    rig.verify().unwrap();
}

#[test]
fn a_thread_that_outruns_the_collector_stalls_and_needs_no_full_collection() {
    let rig = heap("");
    let thread = rig.thread();
    for _ in 0..10_000 {
        thread.new_bytes(10_000).unwrap();
    }
    let events = rig.take_events();
    assert!(events.iter().filter(|event| matches!(event, Event::Stall(_))).count() >= 6);
    assert!(!events.iter().any(|event| matches!(event, Event::Pause(pause) if pause.kind == PauseKind::Full)));
}

#[test]
fn a_young_cycle_marks_no_old_object_and_finds_young_ones_by_their_cards() {
    let rig = heap(&format!("{GENERATIONAL} -XX:ShenandoahAllocationThreshold=5"));
    let thread = rig.thread();
    rig.root(0).store(thread.new_array(1000).ok());
    for index in 0..1000 {
        thread.set(rig.root(0).load().unwrap(), index, thread.new_bytes(8).ok());
    }
    rig.collect(Cause::SystemGc);
    thread.set(rig.root(0).load().unwrap(), 500, thread.new_bytes(77).ok());
    thread.new_bytes(2 << 20).unwrap();
    rig.take_events();
    assert_eq!(run_to(&rig, INIT_MARK).variant, Some("Young"));
    assert!(run_to(&rig, INIT_UPDATE_REFS).counters.contains(&("objects_marked_concurrently", 1)));
    finish_cycle(&rig);
    assert_eq!(thread.get(rig.root(0).load().unwrap(), 500).unwrap().length(), 77);
    assert_eq!(rig.pools()[0].usage.used, Bytes::ZERO);
}

#[test]
fn a_walk_of_the_heap_first_finishes_the_cycle_wherever_that_is() {
    for kind in [INIT_MARK, FINAL_MARK, INIT_UPDATE_REFS, FINAL_UPDATE_REFS] {
        let rig = heap(AGGRESSIVE);
        let thread = rig.thread();
        rig.root(0).store(thread.new_bytes(8).ok());
        run_to(&rig, kind);
        let objects = rig.survey(None, |survey| survey.objects().collect::<Vec<_>>()).unwrap();
        assert_eq!(objects, [rig.root(0).load().unwrap()], "{kind}");
        assert_eq!(rig.take_pauses()[0].kind, DEGENERATED);
    }
}
