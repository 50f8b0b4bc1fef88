//! The public mechanisms that no built-in collector exercises in full. They are made from a collector's `Setup`.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use midden_collectors::epsilon;
use midden_gc::barrier::{Access, Barrier, Barriers, Emitter, Operator, SideTable, ThreadLog, ThreadState};
use midden_gc::collector::{Collector, CollectorInfo, Goal, PauseRole, Setup, Stopped};
use midden_gc::space::BumpSpace;
use midden_gc::testkit::Rig;
use midden_gc::trace::{Backlog, Processor, WorkList};
use midden_gc::{Address, Bytes, Cause, Extent, ObjectRef, PauseKind, StartError, Usage, alloc, events, flags};
use proptest::prelude::*;

/// Runs `test` as the heap of a collector is made.
macro_rules! with_setup {
    ($flags:expr, $test:expr) => {{
        static INFO: CollectorInfo = CollectorInfo {
            flags: &[&flags::PARALLEL_GC_THREADS],
            create: |setup| {
                let test: fn(&mut Setup) = $test;
                test(setup);
                (epsilon::INFO.create)(setup)
            },
            ..epsilon::INFO
        };
        Rig::new(&[&INFO], $flags).unwrap();
    }};
}

fn agrees_with_a_vector<const BITS: usize>(setup: &Setup) {
    let (covered, granule) = (Extent::at(Address::new(1 << 20), Bytes::new(16 * 40)), Bytes::new(16));
    let writes = prop::collection::vec((0..40_usize, 0..20_usize, any::<u8>()), 0..30);
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let outcome = runner.run(&writes, |writes| {
        let (table, mut model) = (SideTable::<BITS>::new(setup, covered, granule).unwrap(), [0; 40]);
        let at = |index: usize| covered.start.plus(granule * index);
        for (first, count, value) in writes {
            let end = 40.min(first + count.max(1));
            if count == 0 && value % 2 == 0 {
                prop_assert_eq!(table.update_if_alone(at(first), true, |_| value), model[first]);
            } else if count == 1 {
                let per_byte = 8 / BITS;
                table.fill_byte(at(first), value);
                model[first / per_byte * per_byte..][..per_byte].fill(value & SideTable::<BITS>::MAX);
            } else if count == 0 {
                prop_assert_eq!(table.swap(at(first).plus(Bytes::WORD), value), model[first]);
            } else {
                table.fill(Extent { start: at(first), end: at(end) }, value);
            }
            model[first..end].fill(value & SideTable::<BITS>::MAX);
        }
        prop_assert_eq!((0..40).map(|index| table.get(at(index))).collect::<Vec<_>>(), model);

        let (mut zeros, mut index) = (Vec::new(), 3);
        for run in model[3..37].chunk_by(|one, other| (*one == 0) == (*other == 0)) {
            if run[0] == 0 {
                zeros.push(Extent { start: at(index), end: at(index + run.len()) });
            }
            index += run.len();
        }
        prop_assert_eq!(table.zeros_in(Extent { start: at(3), end: at(37) }).collect::<Vec<_>>(), zeros);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn side_tables_of_every_width_keep_their_entries_apart() {
    with_setup!("-Xmx2m", |setup| {
        agrees_with_a_vector::<1>(setup);
        agrees_with_a_vector::<2>(setup);
        agrees_with_a_vector::<4>(setup);
        agrees_with_a_vector::<8>(setup);
    });
}

struct Nodes(u32);

impl Processor<u32> for Nodes {
    fn process(&mut self, list: &mut WorkList<u32>, depth: u32) {
        self.0 += 1;
        if depth > 0 {
            list.push(depth - 1);
            list.push(depth - 1);
        }
    }
}

#[test]
fn a_backlog_runs_each_item_once_however_often_it_changes_hands() {
    with_setup!("-Xmx2m -XX:ParallelGCThreads=3", |setup| {
        let (workers, mut team) = (setup.parallel_workers().unwrap(), [0; 3].map(Nodes));
        let (mut backlog, steps) = (Backlog::default(), AtomicUsize::new(0));
        backlog.extend([15]);
        let mut turns = [workers.clone(), workers.alone()].into_iter().cycle();
        let mut interruptions = 0;
        while !backlog.drain(&turns.next().unwrap(), &mut team, || steps.fetch_add(1, Relaxed) % 20 == 19) {
            interruptions += 1;
        }
        assert!(interruptions > 2 && backlog.is_empty());
        assert_eq!(team.iter().map(|nodes| nodes.0).sum::<u32>(), (1 << 16) - 1);
    });
}

/// Counts the writes to each field in two bits, and logs the holder at the third.
struct Counting {
    writes: SideTable<2>,
    log: ThreadLog,
}

impl Barrier for Counting {
    fn after_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {
        let count = self.writes.emit_get(emit, write.slot);
        let is_counting = emit.apply_constant(Operator::Less, count, 3);
        emit.when(is_counting, |emit| {
            let next = emit.apply_constant(Operator::Add, count, 1);
            let is_set = self.writes.emit_try_set(emit, write.slot, next);
            let is_third = emit.apply_constant(Operator::Equal, next, 3);
            let is_due = emit.apply(Operator::And, is_set, is_third);
            emit.when(is_due, |emit| emit.log(write.holder));
        });
    }

    fn log(&self, thread: &ThreadState, holder: ObjectRef) {
        self.log.push(thread, holder);
    }

    fn detach(&self, thread: &ThreadState) {
        self.log.publish(self.log.take(thread));
    }
}

const TALLY: PauseKind = PauseKind::declare("Tally", PauseRole::Collection);

/// Its pauses only count what has been logged.
struct Tallier(BumpSpace, Arc<Counting>);

impl Tallier {
    fn create(setup: &mut Setup) -> Result<Box<dyn Collector>, StartError> {
        let memory = setup.reserve()?;
        let writes = SideTable::new(setup, memory.extent(), Bytes::new(4))?;
        Ok(Box::new(Tallier(
            BumpSpace::new(memory, setup.max),
            Arc::new(Counting { writes, log: ThreadLog::new(setup) }),
        )))
    }
}

impl Collector for Tallier {
    fn barriers(&self) -> Barriers {
        Barriers::new(Arc::clone(&self.1))
    }

    fn allocate_buffer(&self, least: Bytes, desired: Bytes) -> Option<alloc::Block> {
        self.0.allocate_between(least, desired)
    }

    fn allocate(&self, size: Bytes) -> Option<alloc::Block> {
        self.0.allocate(size)
    }

    fn allocate_anywhere(&self, _: &Stopped, size: Bytes) -> Option<alloc::Block> {
        self.0.allocate(size)
    }

    fn collect(&self, world: &Stopped, _: Goal) {
        world.pause(TALLY, || world.journal().count("logged", self.1.log.drain(world).len() as u64));
    }

    fn buffer_space(&self) -> alloc::BufferSpace {
        self.0.as_buffer_space()
    }

    fn generations(&self) -> Vec<events::Generation> {
        vec![self.0.describe_generation("All", "all")]
    }

    fn pools(&self) -> Vec<Usage> {
        vec![self.0.usage()]
    }
}

#[test]
fn a_barrier_updates_a_side_table_and_logs_for_live_and_exited_threads() {
    static INFO: CollectorInfo = CollectorInfo { create: Tallier::create, ..epsilon::INFO };
    let rig = Rig::new(&[&INFO], "-Xmx2m").unwrap();
    let staying = rig.thread();
    let array = staying.new_array(8).unwrap();
    for index in 0..8 {
        let leaving = rig.thread();
        for _ in 0..index {
            (if index % 2 == 0 { &staying } else { &leaving }).set(array, index, None);
        }
    }
    rig.collect(Cause::SystemGc);
    let pause = rig.take_pauses().remove(0);
    assert_eq!((pause.kind.to_string(), pause.counters), ("Tally".to_owned(), vec![("logged", 5)]));
}
