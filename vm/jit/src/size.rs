//! Bounds on what is compiled, so that no method can take the compiler more than a few seconds.

use midden_runtime::compiled::Code;

use crate::ir::Graph;
use crate::roots::Roots;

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

/// How many values are kept at sites or passed to blocks, in all. It can grow as the square of a method's size.
pub fn values_carried(graph: &Graph, roots: &Roots) -> usize {
    let mut count: usize = roots.across.iter().map(Vec::len).sum();
    for (index, block) in graph.blocks.iter().enumerate() {
        count += block.parameters.len();
        graph.each_final_use(index, |_| count += 1);
    }
    count + graph.sites.iter().map(|site| site.state().count()).sum::<usize>()
}
