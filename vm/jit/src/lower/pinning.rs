//! Keeping Cranelift's alias analysis from removing an access that Java, or the collector, can observe.
//!
//! The analysis cannot be turned off apart from the rest of the optimiser, and it knows nothing of other threads. It
//! remembers only the last store or fence on a path, and compares each access with what has happened since:
//!
//! - It drops that store if a later one overwrites it and no plain load comes directly between. A call or a poll on
//!   another path does not count as an observer, so `loop { store; exit?; call }; store` loses the store in the loop.
//! - It drops a store of the value that was last stored there, though a collector may have cleaned that card.
//! - It answers an atomic load with an earlier plain load of the same place, which loses the load's ordering.
//!
//! A `sequence_point` is a fence to the analysis, and no machine code. With one after each store, no store is ever the
//! last that the analysis remembers; with one before each atomic load, it knows no value for that load. The point comes
//! after a store, and not before it, so that a load, an addition and a store still become one instruction.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, InstBuilder, Opcode};

/// Runs on the finished function, so that no way of emitting a store can miss it.
pub(super) fn pin_accesses(function: &mut Function) {
    let mut cursor = FuncCursor::new(function);
    while cursor.next_block().is_some() {
        let mut follows_store = false;
        // A block ends in a jump or the like, so every store is followed by something.
        while let Some(inst) = cursor.next_inst() {
            let opcode = cursor.func.dfg.insts[inst].opcode();
            if follows_store || opcode == Opcode::AtomicLoad {
                cursor.ins().sequence_point();
            }
            follows_store = opcode.can_store();
        }
    }
}
