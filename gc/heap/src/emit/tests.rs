//! The two instantiations of a barrier must mean the same. A recorded program is replayed here, step by step, and
//! compared with the compiled hook.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::execute::Execute;
use super::*;
use crate::memory::Address;

const CELLS: usize = 16;

/// Uses every word of the vocabulary, on a table of its own, in the manner of a logging barrier.
#[derive(Default)]
struct Everything {
    table: [AtomicU64; CELLS],
    slow_calls: Mutex<Vec<[usize; 2]>>,
}

impl Everything {
    fn cell<E: Emitter>(&self, emit: &mut E, key: E::Word) -> E::Word {
        let offset = emit.apply_constant(Operator::And, key, (CELLS - 1) * 8);
        emit.apply_constant(Operator::Add, offset, Address::of(&self.table).get())
    }
}

impl Barrier for Everything {
    fn before_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {
        let old = emit.load_reference(write.slot);
        let differs = emit.apply(Operator::NotEqual, old, write.value);
        emit.when(differs, |emit| {
            let state = emit.thread_state();
            let room = emit.load(Width::U64, state);
            let less = emit.apply_constant(Operator::Subtract, room, 1);
            emit.store(Width::U64, state, less);
            let full = emit.apply_constant(Operator::Less, room, 3);
            emit.when(full, |emit| _ = emit.slow_path([old, write.holder]));
        });
    }

    fn after_write<E: Emitter>(&self, emit: &mut E, write: Access<E::Word>) {
        emit.fence();
        let mixed = emit.apply(Operator::Xor, write.holder, write.value);
        let cell = self.cell(emit, mixed);
        let (zero, tag) = (emit.constant(0), emit.apply_constant(Operator::ShiftRight, write.value, 3));
        let found = emit.compare_exchange(Width::U8, cell, zero, tag);
        let flagged = emit.apply_constant(Operator::Or, found, 0x100);
        emit.when(found, |emit| emit.store(Width::U32, cell, flagged));
    }

    fn after_read<E: Emitter>(&self, emit: &mut E, read: Read<E::Word>) -> E::Word {
        match (read.strength, read.place) {
            (ReadStrength::Strong, _) => read.value,
            (ReadStrength::Peek, Place::Heap) => {
                let room = emit.thread_word(0);
                emit.branch(room, |emit| emit.slow_read(read), read.value)
            }
            _ => {
                let bit = emit.apply_constant(Operator::And, read.value, 8);
                let stale = emit.apply_constant(Operator::Equal, bit, 0);
                emit.branch(stale, |emit| emit.slow_path([read.value, read.slot]), read.value)
            }
        }
    }

    fn slow_read(&self, _: &ThreadState, read: SlowRead) -> Option<ObjectRef> {
        read.slot.load().or(read.reference)
    }

    fn after_allocate<E: Emitter>(&self, emit: &mut E, object: E::Word, size: E::Word) {
        let cell = self.cell(emit, object);
        emit.store(Width::U64, cell, size);
    }

    fn slow_path(&self, thread: &ThreadState, arguments: [usize; 2]) -> usize {
        thread.words[0].set(4);
        self.slow_calls.lock().push(arguments);
        arguments[0] + 8
    }
}

/// Does what a compiler would: turns each step into the machine's own.
fn replay<B: Barrier>(steps: &[Step], words: &mut [usize], machine: &mut Execute<B>) {
    for step in steps {
        let word = |var: Var| words[var.index()];
        match *step {
            Step::Constant { out, value } => words[out.index()] = value,
            Step::ThreadState { out } => words[out.index()] = machine.thread_state(),
            Step::ThreadWord { out, index } => words[out.index()] = machine.thread_word(index),
            Step::SlowRead { out, strength, holder, slot } => {
                let read = Read { strength, place: Place::Heap, holder: word(holder), slot: word(slot), value: 0 };
                words[out.index()] = machine.slow_read(read);
            }
            Step::Apply { out, operator, left, right } => {
                words[out.index()] = operator.evaluate(word(left), word(right))
            }
            Step::Load { out, width, address } => words[out.index()] = machine.load(width, word(address)),
            Step::Store { width, address, value } => machine.store(width, word(address), word(value)),
            Step::CompareExchange { out, width, address, old, new } => {
                words[out.index()] = machine.compare_exchange(width, word(address), word(old), word(new));
            }
            Step::Fence => machine.fence(),
            Step::Branch { out, condition, otherwise, .. } if word(condition) == 0 => {
                words[out.index()] = word(otherwise)
            }
            Step::Branch { out, ref then, result, .. } => {
                replay(then, words, machine);
                words[out.index()] = words[result.index()];
            }
            Step::Repeat { counter, start, end, stride, ref body } => {
                for value in (word(start)..word(end)).step_by(stride) {
                    words[counter.index()] = value;
                    replay(body, words, machine);
                }
            }
            Step::SlowPath { out, arguments } => words[out.index()] = machine.slow_path(arguments.map(word)),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_recorded_barrier_does_what_the_compiled_one_does(
        slots in any::<[u8; CELLS]>(),
        calls in prop::collection::vec((prop::sample::select(&Hook::ALL[..]), any::<[u8; 4]>()), 1..20),
    ) {
        let slots = slots.map(|bits| AtomicU32::new(bits.into()));
        let slot = |index: u8| Address::of(&slots[usize::from(index) % (CELLS / 2)]).get();
        let object = |bits: u8| usize::from(bits) * 8;

        let [compiled, recorded] = [true, false].map(|compiled| {
            let (barrier, thread) = (Arc::new(Everything::default()), &ThreadState::new());
            let barriers = Barriers::new(Arc::clone(&barrier));
            let run = |&(hook, [a, b, c, d]): &(Hook, [u8; 4])| {
                let inputs = match hook {
                    Hook::BeforeCopy | Hook::AfterCopy => [object(a), slot(b), slot(c), (1 + usize::from(d) % 8) * 4],
                    _ => [object(a), slot(b), object(c), 0],
                };
                if compiled {
                    return barriers.hooks.run(hook, thread, inputs);
                }
                let program = barriers.program(hook)?;
                let mut words = vec![0; program.vars];
                for (var, input) in program.inputs.iter().zip(inputs) { words[var.index()] = input; }
                replay(&program.steps, &mut words, &mut Execute { barrier: &*barrier, thread });
                Some(words[program.result.index()])
            };
            let results: Vec<_> = calls.iter().map(run).collect();
            let table = barrier.table.each_ref().map(|cell| cell.load(Relaxed));
            (results, table, barrier.slow_calls.lock().clone(), thread.words[0].get())
        });
        prop_assert_eq!(compiled, recorded);
    }
}

#[test]
fn only_hooks_that_do_something_are_recorded() {
    let idle =
        |barriers: Barriers| Hook::ALL.into_iter().filter(|&hook| barriers.program(hook).is_none()).collect::<Vec<_>>();
    assert_eq!(idle(Barriers::new(Arc::new(NoBarrier))), Hook::ALL);
    let strong = [Hook::BeforeBulkRead, Hook::FIELD_READ, Hook::AfterRead(ReadStrength::Strong, Place::Root)];
    assert_eq!(idle(Barriers::new(Arc::new(Everything::default()))), strong);
    assert!(Hook::ALL.into_iter().map(Hook::index).eq(0..Hook::ALL.len()));
}

#[test]
fn a_bulk_copy_is_by_default_a_write_to_each_slot() {
    let barrier = Arc::new(Everything::default());
    let slots = [1, 2, 3, 4].map(AtomicU32::new);
    let (barriers, thread) = (Barriers::new(Arc::clone(&barrier)), ThreadState::new());
    thread.words[0].set(3);
    barriers.hooks.run(Hook::BeforeCopy, &thread, [800, Address::of(&slots[0]).get(), Address::of(&slots[2]).get(), 8]);
    // The log had room for the first old value, and the second went to the slow path.
    assert_eq!(*barrier.slow_calls.lock(), [[4 * 8, 800]]);
}
