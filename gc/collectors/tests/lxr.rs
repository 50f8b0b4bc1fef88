//! LXR, part by part: what each means reclaims, what its switch changes, and what its checks catch.

mod common;

use common::{addresses, fill, pause, thin};
use midden_collectors::{COLLECTORS, lxr};
use midden_gc::events::Pause;
use midden_gc::testkit::{Rig, Turns, conformance_with};
use midden_gc::{Bytes, Cause, PauseKind};

const ALWAYS_TRACE: &str = "-XX:LXRWastagePercentage=0";
const PARTS: [&str; 4] = ["LazyDecrements", "ConcurrentTrace", "YoungEvacuation", "MatureEvacuation"];

fn heap(flags: &str) -> Rig {
    let always = "-XX:+UseLXRGC -Xms32m -Xmx32m -XX:ParallelGCThreads=2 -XX:+VerifyAfterGC";
    Rig::on(Turns::new(1), COLLECTORS, &format!("{always} {flags}")).unwrap()
}

fn count(rig: &Rig) -> Pause {
    let pause = pause(rig, Cause::AllocationFailure);
    assert_eq!(pause.kind, PauseKind::Young);
    pause
}

/// Lets the collector's thread run out of work, and returns the pauses that it asked for.
fn idle(rig: &Rig) -> Vec<Pause> {
    while rig.step_concurrently() {}
    rig.take_pauses()
}

/// So many pauses, with all the work after each.
fn rounds(rig: &Rig, number: usize) -> Vec<Pause> {
    (0..number).flat_map(|_| [vec![count(rig)], idle(rig)].concat()).collect()
}

fn total(pauses: &[Pause], counter: &str) -> u64 {
    pauses.iter().flat_map(|pause| &pause.counters).filter(|(name, _)| *name == counter).map(|(_, sum)| sum).sum()
}

/// Puts two arrays that refer to each other in root 0.
fn make_cycle(rig: &Rig) {
    let thread = rig.thread();
    let [one, other] = [(); 2].map(|()| thread.new_array(250).unwrap());
    thread.set(one, 0, Some(other));
    thread.set(other, 0, Some(one));
    rig.root(0).store(Some(one));
}

#[test]
fn it_conforms_with_traces_running_all_the_time_and_with_each_part_off() {
    let flags = format!("{ALWAYS_TRACE} -XX:LXREvacuationPercentage=50 -XX:+VerifyBarriers");
    conformance_with(&lxr::INFO, 96, &flags).unwrap();
    for part in PARTS {
        conformance_with(&lxr::INFO, 24, &format!("{flags} -XX:-LXR{part}")).unwrap();
    }
}

#[test]
fn young_objects_die_unseen_and_survivors_are_copied() {
    for (flags, copied) in [("", 11), ("-XX:-LXRYoungEvacuation", 0)] {
        let rig = heap(flags);
        fill(&rig, 0, 1000);
        thin(&rig, 0, 100);
        let pause = [count(&rig)];
        assert_eq!((pause[0].work.objects_copied, pause[0].work.barrier_slow_paths), (copied, 0));
        assert_eq!((total(&pause, "increments"), pause[0].work.bytes_promoted), (11, Bytes::new(10 * 1024 + 4016)));
        assert!(total(&pause, "bytes_freed/young") >= 990 * 1024);
    }
}

#[test]
fn writes_to_a_slot_between_two_pauses_coalesce() {
    let rig = heap("");
    fill(&rig, 0, 4);
    rounds(&rig, 2);
    let (thread, array) = (rig.thread(), rig.root(0).load().unwrap());
    for _ in 0..100 {
        thread.set(array, 0, Some(thread.new_bytes(8).unwrap()));
    }
    let pause = count(&rig);
    assert_eq!((pause.work.barrier_slow_paths, pause.work.objects_copied), (1, 1));
    assert_eq!(total(&[pause], "increments"), 2, "one for the slot, and one for the root");
    idle(&rig);
    assert_eq!(total(&[count(&rig)], "bytes_freed/by_counts"), 1024);
}

#[test]
fn decrements_free_mature_objects_after_the_pause_unless_they_are_not_lazy() {
    for (flags, is_lazy) in [("", true), ("-XX:-LXRLazyDecrements", false)] {
        let rig = heap(flags);
        fill(&rig, 0, 2000);
        rounds(&rig, 1);
        rig.root(0).store(None);
        assert_eq!(count(&rig).after.used() > Bytes::kib(2000), is_lazy);
        assert!(idle(&rig).is_empty());
        assert_eq!(rig.usage().used, Bytes::ZERO);
    }
}

#[test]
fn only_a_trace_frees_a_cycle() {
    let in_one_pause = format!("{ALWAYS_TRACE} -XX:-LXRConcurrentTrace");
    for (flags, variants, freed) in [
        ("", vec!["Normal"], 0),
        (ALWAYS_TRACE, vec!["Initial Mark", "Final Mark"], 2 * 1016),
        (&in_one_pause, vec!["Mark"], 2 * 1016),
    ] {
        let rig = heap(flags);
        make_cycle(&rig);
        rounds(&rig, 1);
        rig.root(0).store(None);
        let pauses = rounds(&rig, 1);
        assert_eq!(pauses.iter().filter_map(|pause| pause.variant).collect::<Vec<_>>(), variants);
        let pauses = [pauses, vec![count(&rig)]].concat();
        assert_eq!((total(&pauses, "bytes_freed/by_trace"), total(&pauses, "bytes_freed/by_counts")), (freed, 0));
    }
}

#[test]
fn a_third_reference_sticks() {
    for (references, stuck, freed) in [(2, 0, 24), (3, 1, 0)] {
        let rig = heap("");
        let thread = rig.thread();
        let (array, element) = (thread.new_array(4).unwrap(), thread.new_bytes(8).unwrap());
        for index in 0..references {
            thread.set(array, index, Some(element));
        }
        rig.root(0).store(Some(array));
        let first = rounds(&rig, 1);
        rig.root(0).store(None);
        let pauses = [first, rounds(&rig, 2)].concat();
        assert_eq!((total(&pauses, "objects_stuck"), total(&pauses, "bytes_freed/by_counts")), (stuck, 32 + freed));
    }
}

#[test]
fn the_end_of_a_trace_empties_sparse_blocks() {
    for (flags, moves) in [("", true), ("-XX:-LXRMatureEvacuation", false)] {
        let rig = heap(&format!("{ALWAYS_TRACE} {flags}"));
        fill(&rig, 0, 2000);
        rounds(&rig, 1);
        thin(&rig, 0, 16);
        let before = addresses(&rig, 0);
        rounds(&rig, 2);
        let moved = before.iter().zip(addresses(&rig, 0)).filter(|(before, after)| *before != after).count();
        assert!(if moves { moved > 100 } else { moved == 0 }, "{moved} of {} have moved", before.len());
    }
}

#[test]
fn the_end_of_a_trace_copies_no_more_than_its_share() {
    let rig = heap(&format!("{ALWAYS_TRACE} -XX:LXREvacuationPercentage=1"));
    fill(&rig, 0, 8000);
    rounds(&rig, 1);
    thin(&rig, 0, 8);
    let most = rounds(&rig, 4).iter().map(|pause| pause.work.bytes_copied).max().unwrap();
    assert!(Bytes::kib(100) < most && most <= Bytes::mib(32) / 100, "{most:?}");
}

#[test]
fn a_pause_catches_up_with_a_thread_that_has_fallen_behind() {
    let rig = heap("-XX:MaxGCPauseMillis=1 -XX:-VerifyAfterGC -XX:LXRWastagePercentage=100");
    let thread = rig.thread();
    rig.root(0).store(Some(thread.new_array(1 << 13).unwrap()));
    let mut pauses = Vec::new();
    for _ in 0..64 {
        let element = thread.new_bytes(8).unwrap();
        for index in 0..1 << 13 {
            thread.set(rig.root(0).load().unwrap(), index, Some(element));
        }
        pauses.push(count(&rig));
    }
    assert_eq!(total(&pauses[..2], "decrements"), 0);
    assert!(total(&pauses, "decrements") > 32 << 13);
}

#[test]
fn a_lower_goal_gives_more_pauses() {
    let [few, many] = [20, 1].map(|milliseconds| {
        let rig = heap(&format!("-XX:-VerifyAfterGC -XX:LXRWastagePercentage=100 -XX:MaxGCPauseMillis={milliseconds}"));
        fill(&rig, 0, 20_000);
        rig.take_pauses().len()
    });
    assert!(many >= 3 * few, "{few} and {many}");
}

#[test]
fn writes_alone_bring_a_pause() {
    let rig = heap("-XX:MaxGCPauseMillis=1");
    let thread = rig.thread();
    rig.root(0).store(Some(thread.new_array(1 << 20).unwrap()));
    rounds(&rig, 1);
    thin(&rig, 0, usize::MAX);
    let causes: Vec<_> = idle(&rig).iter().map(|pause| pause.cause.to_string()).collect();
    assert_eq!(causes, ["Increment Limit"]);
}

#[test]
fn a_reference_that_was_not_counted_is_caught() {
    let rig = heap("");
    fill(&rig, 0, 2);
    rounds(&rig, 2);
    let (thread, array) = (rig.thread(), rig.root(0).load().unwrap());
    thread.slot(array, 1).store(thread.get(array, 0));
    let violation = rig.verify().unwrap_err().to_string();
    assert!(violation.contains("R2: the count of") && violation.contains("offset 20"), "{violation}");
}
