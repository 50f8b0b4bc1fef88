//! What the heap does for every collector: buffers, resident memory, soft references and events.

use midden_collectors::COLLECTORS;
use midden_gc::events::TlabUse;
use midden_gc::testkit::{Rig, Thread};
use midden_gc::{Bytes, Cause, Event, Layout, PauseKind, Strength};

const EDEN_8M: &str = "-Xms20m -Xmx20m -Xmn10m";

/// The flag of each collector that reclaims memory.
fn reclaiming() -> impl Iterator<Item = String> {
    let reclaims = COLLECTORS.iter().filter(|it| it.collects());
    reclaims.map(|collector| format!("-XX:+{}", collector.flag.name))
}

/// Has the threads allocate by turns until there is a collection, and returns its figures.
fn fill_eden(rig: &Rig, turns: &[&Thread]) -> Vec<TlabUse> {
    loop {
        for thread in turns {
            thread.new_bytes(1000).unwrap();
        }
        if let Some(pause) = rig.take_pauses().pop() {
            return pause.tlabs;
        }
    }
}

#[test]
fn the_first_buffers_are_sized_by_their_flags() {
    let rows = [("", 163, 50), ("-XX:TLABWasteTargetPercent=10", 1638, 5), ("-XX:TLABSize=512k", 512, 16)];
    for (flags, kib, refills) in rows {
        let rig = Rig::new(COLLECTORS, &format!("{EDEN_8M} {flags}")).unwrap();
        let tlab = fill_eden(&rig, &[&rig.thread()])[0];
        assert_eq!((tlab.desired_size.get() / 1024, tlab.refills), (kib, refills), "{flags}");
        assert!(tlab.waste_percent() < 1.0, "{tlab:?}");
    }
}

#[test]
fn buffers_come_to_follow_each_threads_share() {
    for (flags, ratio) in [("", 3.0), ("-XX:-ResizeTLAB", 1.0)] {
        let rig = Rig::new(COLLECTORS, &format!("{EDEN_8M} {flags}")).unwrap();
        let (busy, calm) = (&rig.thread(), &rig.thread());
        let tlabs = (0..15).map(|_| fill_eden(&rig, &[busy, busy, busy, calm])).last().unwrap();
        let found = tlabs[0].desired_size.get() as f64 / tlabs[1].desired_size.get() as f64;
        assert!((found - ratio).abs() < 0.1, "{flags}: {found}");
    }
}

#[test]
fn a_buffer_with_room_to_spare_is_kept_when_an_object_does_not_fit() {
    let rig = Rig::new(COLLECTORS, EDEN_8M).unwrap();
    let thread = rig.thread();
    let first = thread.new_bytes(100_000).unwrap();
    thread.new_bytes(200_000).unwrap();
    assert_eq!(thread.new_bytes(8).unwrap().address(), first.address().plus(first.size()));
    rig.collect(Cause::SystemGc);
    let tlab = rig.take_pauses()[0].tlabs[0];
    assert_eq!((tlab.refills, tlab.slow_allocations), (1, 1));
}

#[test]
fn without_buffers_threads_allocate_side_by_side() {
    let rig = Rig::new(COLLECTORS, &format!("{EDEN_8M} -XX:-UseTLAB")).unwrap();
    let (one, other) = (rig.thread(), rig.thread());
    let [first, second] = [&one, &other].map(|thread| thread.new_bytes(8).unwrap());
    assert_eq!(second.address(), first.address().plus(first.size()));
    assert_eq!(rig.usage().used, Bytes::new(48));
    assert!(fill_eden(&rig, &[&one]).is_empty());
}

/// How much of the heap's reservation the kernel holds in memory, in megabytes.
fn resident(rig: &Rig) -> usize {
    rig.shut_down();
    let Some(Event::Closed(heap)) = rig.take_events().pop() else { panic!("no closing event") };
    let (start, end) = (heap.generations[0].start, heap.generations.last().unwrap().reserved_end);
    let mut pages = vec![0u8; end.since(start).get() / 4096];
    // SAFETY: the range is mapped, and the vector has a byte for each of its pages.
    assert_eq!(unsafe { libc::mincore(start.get() as _, end.since(start).get(), pages.as_mut_ptr()) }, 0);
    pages.iter().filter(|&&page| page & 1 != 0).count() / 256
}

#[test]
fn only_pre_touching_makes_an_empty_heap_resident() {
    for collector in COLLECTORS {
        let flags = format!("-XX:+{} -Xms48m -Xmx480m", collector.flag.name);
        assert_eq!(resident(&Rig::new(COLLECTORS, &flags).unwrap()), 0);
        let touched = resident(&Rig::new(COLLECTORS, &format!("{flags} -XX:+AlwaysPreTouch")).unwrap());
        assert!((48..=54).contains(&touched), "{flags}: {touched}M");
    }
}

#[test]
fn a_heap_that_shrinks_gives_its_memory_back() {
    for collector in reclaiming() {
        // By default Parallel sizes its heap for throughput, however much is free.
        let flags = "-Xms6m -Xmx192m -XX:-ShrinkHeapInSteps -XX:MaxHeapFreeRatio=70 -XX:GCTimeRatio=0";
        let rig = Rig::new(COLLECTORS, &format!("{collector} {flags}")).unwrap();
        let thread = rig.thread();
        for root in 0..50 {
            rig.root(root).store(Some(thread.new_bytes(1 << 20).unwrap()));
        }
        assert!(resident(&rig) >= 50);
        for root in 0..50 {
            rig.root(root).store(None);
        }
        rig.collect(Cause::SystemGc);
        assert!(resident(&rig) <= 10, "{collector}: {}M", resident(&rig));
    }
}

#[test]
fn an_unused_soft_reference_lasts_so_long_for_each_free_megabyte() {
    for collector in reclaiming() {
        let rig = Rig::new(COLLECTORS, &format!("{collector} -Xms20m -Xmx20m -XX:SoftRefLRUPolicyMSPerMB=7")).unwrap();
        let (size, strength) = (Bytes::new(32), Strength::Soft { timestamp: 24 });
        let layout = Layout::Reference { size, references: vec![16], strength, referent: 12, link: 16 };
        let thread = rig.thread();
        let soft = thread.new_object(rig.define_shape(layout, 0).unwrap(), 0).unwrap();
        rig.root(0).store(Some(soft));
        // SAFETY: that is the referent's offset, and the slot is found afresh after each collection.
        let referent = || unsafe { rig.root(0).load().unwrap().slot(12) };
        thread.store(soft, referent(), thread.new_bytes(100).ok());

        rig.collect(Cause::SystemGc);
        let usage = rig.usage();
        rig.advance_clock(7 * ((usage.max.unwrap() - usage.used).get() >> 20) as i64);
        rig.collect(Cause::SystemGc);
        assert!(referent().load().is_some() && !rig.has_pending_references(), "{collector}");
        rig.advance_clock(1);
        rig.collect(Cause::SystemGc);
        assert_eq!(
            (referent().load(), rig.take_pending_references(&thread)),
            (None, rig.root(0).load()),
            "{collector}"
        );
    }
}

#[test]
fn a_long_list_and_a_wide_array_are_traced_without_recursion() {
    const LENGTH: usize = 200_000;
    for collector in reclaiming() {
        let rig = Rig::new(COLLECTORS, &format!("{collector} -Xms64m -Xmx64m -XX:MarkSweepDeadRatio=0")).unwrap();
        let (thread, link) = (rig.thread(), rig.instance_shape(1, 16));
        rig.root(1).store(thread.new_array(LENGTH).ok());
        for index in 0..LENGTH {
            let head = thread.new_object(link, 0).unwrap();
            thread.set(head, 0, rig.root(0).load());
            rig.root(0).store(Some(head));
            let element = thread.new_object(link, 0).unwrap();
            thread.set(rig.root(1).load().unwrap(), index, Some(element));
        }
        rig.collect(Cause::AllocationFailure);
        rig.collect(Cause::SystemGc);
        assert_eq!(std::iter::successors(rig.root(0).load(), |&link| thread.get(link, 0)).count(), LENGTH);
        assert_eq!(rig.usage().used.get(), 16 + LENGTH * (4 + 2 * 16));
    }
}

#[test]
fn epsilon_grows_to_its_maximum_and_then_fails_without_a_pause() {
    let rig = Rig::new(COLLECTORS, "-XX:+UseEpsilonGC -Xms2m -Xmx8m").unwrap();
    let thread = rig.thread();
    assert_eq!(std::iter::from_fn(|| thread.new_bytes((1 << 20) - 16).ok()).count(), 8);
    rig.collect(Cause::SystemGc);
    assert!(rig.take_pauses().is_empty());
}

#[test]
#[should_panic(expected = "inconsistent Instance")]
fn a_layout_with_a_reference_outside_its_object_is_refused() {
    let layout = Layout::Instance { size: Bytes::new(16), references: vec![16] };
    let _ = Rig::new(COLLECTORS, "-Xmx2m").unwrap().define_shape(layout, 0);
}

#[test]
fn a_survey_finds_garbage_too_unless_it_collects_first() {
    for flag in reclaiming() {
        let rig = Rig::new(COLLECTORS, &format!("-Xmx20m {flag}")).unwrap();
        let thread = rig.thread();
        rig.root(0).store(thread.new_bytes(1).ok());
        for length in 2..=4 {
            thread.new_bytes(length).unwrap();
        }
        let lengths: Vec<_> = rig.survey(None, |survey| survey.objects().map(|it| it.length()).collect()).unwrap();
        assert_eq!(lengths, [1, 2, 3, 4], "{flag}");

        let live = rig.survey(Some(Cause::HeapDump), |survey| survey.objects().collect::<Vec<_>>()).unwrap();
        assert_eq!(live, [rig.root(0).load().unwrap()], "{flag}");
        assert_eq!(rig.take_pauses().pop().unwrap().cause, Cause::HeapDump, "{flag}");
    }
}

#[test]
fn without_barriers_every_collection_is_full_and_loses_nothing() {
    for collector in COLLECTORS.iter().filter(|it| it.collects()) {
        let rig = Rig::new(COLLECTORS, &format!("-XX:+{} -Xmx8m -XX:-UseBarriers", collector.flag.name)).unwrap();
        assert!(rig.barriers().program(midden_gc::barrier::Hook::AfterWrite).is_none());
        let thread = rig.thread();
        rig.root(0).store(thread.new_array(100).ok());
        rig.collect(Cause::SystemGc);
        for length in 0..10_000 {
            let young = thread.new_bytes(length).unwrap();
            let holder = rig.root(0).load().unwrap();
            let evicted = thread.swap(holder, thread.slot(holder, length % 100), Some(young));
            assert_eq!(evicted.map(|it| it.length() as usize), length.checked_sub(100), "{}", collector.name);
        }
        let kinds: Vec<_> = rig.take_pauses().iter().map(|pause| pause.kind).collect();
        assert!(kinds.len() > 5 && kinds.iter().all(|&kind| kind == PauseKind::Full), "{}", collector.name);
    }
}

#[test]
#[should_panic(expected = "an instance has no length")]
fn an_instance_cannot_be_given_a_length() {
    let rig = Rig::new(COLLECTORS, "-Xmx4m").unwrap();
    _ = rig.allocate(&rig.thread(), rig.instance_shape(1, 16), 1);
}
