//! Escape analysis: finding the objects that only this code can reach, and doing without them.
//!
//! An object is *local* if the code only reads and writes it, locks it, tests it, and keeps it in registers. Its
//! [locking](locks) is dropped, and its fields become [values](scalars). Deoptimisation materialises it for
//! the interpreter. An object that only a local one referred to is found by the next round.

mod boxes;
mod locals;
mod locks;
mod scalars;

use locals::Locals;

use crate::MAX_REGISTERS;
use crate::ir::{BlockId, End, Graph, Value};

/// How deep objects may lie inside each other.
const ROUNDS: usize = 4;
/// OutOfMemoryError and its superclasses.
const EXHAUSTION: [&[u8]; 4] =
    [b"java/lang/OutOfMemoryError", b"java/lang/VirtualMachineError", b"java/lang/Error", b"java/lang/Throwable"];
/// The most fields and locks that one graph does without.
const MOST_PLACES: usize = 256;

/// What to do with local objects.
#[derive(Clone, Copy)]
pub struct Eliminations {
    /// Keep their fields in registers.
    pub allocations: bool,
    /// Do not lock them.
    pub locks: bool,
}

pub fn optimize(graph: &mut Graph, wanted: Eliminations) {
    let mut locals = Locals::allocated_in(graph);
    if locals.0.is_empty() && graph.boxes.is_empty() || !(wanted.allocations || wanted.locks) || !is_suitable(graph) {
        return;
    }
    // A deopt passes each place and each lock as an operand, beside its registers.
    let most_registers = graph.sites.iter().map(|site| site.registers.len()).max().unwrap_or(0);
    let mut room = MOST_PLACES.min(MAX_REGISTERS - most_registers);
    for _ in 0..ROUNDS {
        // Each box that a deopt needs takes the place of its register among the operands.
        if wanted.allocations {
            boxes::eliminate(graph);
        }
        locals.drop_escaping(graph);
        for (object, local) in std::mem::take(&mut locals.0) {
            let operands = local.places.len() + usize::from(local.is_locked);
            if operands > room || local.is_locked && !(wanted.locks && locks::elide(graph, object)) {
                continue;
            }
            room -= operands;
            locals.0.insert(object, local);
        }
        if locals.0.is_empty() || !wanted.allocations {
            break;
        }
        scalars::replace(graph, &locals);
        locals = Locals::allocated_in(graph);
    }
}

/// Each loop must have one entry. And since a deopt that cannot materialise an object skips its frame's handlers, code
/// that means to catch an OutOfMemoryError keeps its objects.
fn is_suitable(graph: &Graph) -> bool {
    // An accessor only wraps what it catches, for which a full heap has no room either.
    let mut positions = graph.positions.iter().filter(|position| !position.method.holder.is_reflection_accessor());
    let catches_exhaustion = positions.any(|position| {
        let (pool, code) = (&position.method.holder.file.pool, position.method.code());
        let mut caught = code.into_iter().flat_map(|it| it.handlers()).filter_map(|it| pool.class_name(it.class).ok());
        caught.any(|name| EXHAUSTION.contains(&name.0))
    });
    !catches_exhaustion && graph.header_count() == graph.loops.len()
}

/// Takes a node out of its block, and with it any edge to a handler.
fn remove(graph: &mut Graph, block: BlockId, value: Value) {
    let catches = graph[value].site.is_some_and(|site| graph.sites[site as usize].catches);
    let block = &mut graph.blocks[block];
    block.body.retain(|&other| other != value);
    if let (End::Catch([returned, _]), true) = (&block.end, catches) {
        block.end = End::Jump(*returned, Vec::new());
    }
}
