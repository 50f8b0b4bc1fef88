//! Bounds on what is compiled, so that no method can take the compiler more than a few seconds.

use midden_runtime::compiled::{BranchCounts, Code, Op};

use crate::bit_set::BitSet;
use crate::ir::Graph;
use crate::spills::Spills;

/// The greatest [`size_of_code`] of a method, and of all that is inlined into it. HotSpot gives up at 8,000 bytes of
/// bytecode, which is about a quarter of this.
pub const MAX_SIZE: usize = 12_000;
/// The most loops of a graph. Cranelift's time grows much faster than their depth.
pub const MAX_LOOPS: usize = 300;
/// The most [`values_carried`]. Each may take a store and a load.
pub const MAX_VALUES_CARRIED: usize = 150_000;

/// The builder's work on a method: a unit for each instruction, for each further way out of one, and for each handler.
pub fn size_of_code(code: &Code) -> usize {
    let ways_out = |index: u32| {
        let mut count = 0;
        code.each_successor(index, |_| count += 1);
        count.max(1)
    };
    (0..code.insns().len() as u32).map(ways_out).sum::<usize>() + code.handlers().len()
}

/// How many instructions the profile has seen a way to. The builder leaves the rest to the interpreter.
pub fn size_that_ran(code: &Code) -> usize {
    let mut seen = BitSet::with_capacity(code.insns().len());
    let mut pending: Vec<u32> = code.handlers().iter().filter(|it| it.has_caught()).map(|it| it.target).collect();
    pending.push(0);
    while let Some(index) = pending.pop() {
        let insn = &code.insns()[index as usize];
        let op = insn.fetch().0;
        if op == Op::Link || !seen.insert(index as usize) {
            continue;
        }
        let is_conditional = op.is_jump() && op.falls_through();
        code.each_successor(index, |next| {
            let BranchCounts { taken, passed } = insn.branch_counts();
            let (own, other) = if next == index + 1 { (passed, taken) } else { (taken, passed) };
            if !is_conditional || own > 0 || other < BranchCounts::ENOUGH {
                pending.push(next);
            }
        });
    }
    seen.iter().count()
}

/// How many values are kept at sites or passed to blocks, in all. It can grow as the square of a method's size.
pub fn values_carried(graph: &Graph, spills: &Spills) -> usize {
    let mut count: usize = spills.across.iter().map(Vec::len).sum();
    for (index, block) in graph.blocks.iter().enumerate() {
        count += block.parameters.len();
        graph.each_final_use(index, |_| count += 1);
    }
    count + graph.sites.iter().map(|site| site.state().count()).sum::<usize>()
}
