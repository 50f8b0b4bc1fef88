//! The heap's four costs, with no VM in the way: allocation, the barrier, a young collection and a full one.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput};
use midden_gc::testkit::{Rig, Thread};
use midden_gc::{Cause, ObjectRef, Shape};

/// Eden holds any of the graphs below, so nothing moves while one is built.
const HEAP: &str = "-Xms256m -Xmx256m -Xmn128m -XX:+AlwaysPreTouch";
const NODE_BYTES: usize = 24;
const TREE_DEPTH: u32 = 18;
const NODES: usize = 1 << TREE_DEPTH;

fn heap(flags: &str) -> (Rig, Shape) {
    let rig = Rig::new(midden_collectors::COLLECTORS, &format!("{HEAP} {flags}")).expect("valid flags");
    let node = rig.instance_shape(2, NODE_BYTES);
    (rig, node)
}

fn new_node(thread: &Thread, node: Shape) -> ObjectRef {
    thread.new_object(node, 0).expect("room for a node")
}

fn tree(thread: &Thread, node: Shape, depth: u32) -> ObjectRef {
    let root = new_node(thread, node);
    if depth > 1 {
        for side in 0..2 {
            thread.set(root, side, Some(tree(thread, node, depth - 1)));
        }
    }
    root
}

/// An array of nodes, each of which refers to two that are far away in memory.
fn scattered_graph(thread: &Thread, node: Shape) -> ObjectRef {
    let nodes = thread.new_array(NODES).expect("room for an array");
    for index in 0..NODES {
        thread.set(nodes, index, Some(new_node(thread, node)));
    }
    for index in 0..NODES {
        let from = thread.get(nodes, index).expect("a node");
        for (side, stride) in [40_503, 162_013].into_iter().enumerate() {
            thread.set(from, side, thread.get(nodes, (index * stride + 1) % NODES));
        }
    }
    nodes
}

/// The time that the heap reports for `rounds` collections, each of what `prepare` leaves.
fn pauses(rig: &Rig, rounds: u64, cause: Cause, prepare: impl Fn()) -> Duration {
    let round = |_| {
        prepare();
        rig.take_events();
        rig.collect(cause);
        rig.take_pauses().iter().map(|pause| pause.duration).sum::<Duration>()
    };
    (0..rounds).map(round).sum()
}

/// Empties the heap, and roots what `build` makes.
fn start_over(rig: &Rig, build: impl FnOnce() -> ObjectRef) {
    rig.root(0).store(None);
    rig.collect(Cause::SystemGc);
    rig.root(0).store(Some(build()));
}

/// Zeroing, refills and the collections of an empty eden are all included.
fn allocation(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("allocation");
    for (name, flags) in [("buffer", ""), ("shared pointer", "-XX:-UseTLAB")] {
        let (rig, node) = heap(flags);
        let thread = rig.thread();
        group.bench_function(name, |bencher| bencher.iter(|| new_node(&thread, black_box(node))));
    }
}

fn barrier(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("barrier");
    for (name, flags) in [("card", ""), ("none", "-XX:+UseSemiSpaceGC")] {
        let (rig, _) = heap(flags);
        let thread = rig.thread();
        let array = thread.new_array(1024).expect("room for an array");
        let (first, middle) = (thread.slot(array, 0), thread.slot(array, 512));
        group.bench_function(format!("store, {name}"), |bencher| {
            bencher.iter(|| thread.store(array, black_box(first), Some(array)));
        });
        group.bench_function(format!("copy 512, {name}"), |bencher| {
            // SAFETY: both halves are inside the array, and nothing here collects.
            bencher.iter(|| unsafe { thread.copy_references(array, black_box(first), array, middle, 512) });
        });
    }
}

fn collections(criterion: &mut Criterion) {
    let kinds = [
        ("young", "", Cause::AllocationFailure),
        ("full", "", Cause::SystemGc),
        ("semispace", "-XX:+UseSemiSpaceGC", Cause::SystemGc),
    ];
    for (name, flags, cause) in kinds {
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(NODES as u64)).sample_size(20);
        let (rig, node) = &heap(flags);
        let thread = &rig.thread();
        group.bench_function("tree", |bencher| {
            bencher.iter_custom(|rounds| {
                pauses(rig, rounds, cause, || start_over(rig, || tree(thread, *node, TREE_DEPTH)))
            });
        });
        group.bench_function("scattered graph", |bencher| {
            bencher.iter_custom(|rounds| {
                pauses(rig, rounds, cause, || start_over(rig, || scattered_graph(thread, *node)))
            });
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    allocation(&mut criterion);
    barrier(&mut criterion);
    collections(&mut criterion);
    criterion.final_summary();
}
