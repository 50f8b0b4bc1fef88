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
use midden_runtime::compiled::{Action, DeoptReason};

use crate::MAX_REGISTERS;
use crate::ir::{BlockId, End, Graph, Site, Value};

/// How deep objects may lie inside each other.
const ROUNDS: usize = 4;
/// OutOfMemoryError, and those of its superclasses that are seldom caught for any other reason.
const EXHAUSTION: [&[u8]; 3] = [b"java/lang/OutOfMemoryError", b"java/lang/VirtualMachineError", b"java/lang/Error"];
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
    let has_work = (!locals.0.is_empty() || !graph.boxes.is_empty()) && (wanted.allocations || wanted.locks);
    // Each loop must have one entry.
    if !has_work || graph.header_count() != graph.loops.len() || catches(graph, &EXHAUSTION) {
        return;
    }
    // A deopt passes each place and each lock as an operand, beside its registers.
    let most_registers = graph.sites.iter().map(|site| site.registers.len()).max().unwrap_or(0);
    let mut room = MOST_PLACES.min(MAX_REGISTERS - most_registers);
    for _ in 0..ROUNDS {
        let kept = needed_by_handlers(graph);
        // Each box that a deopt needs takes the place of its register among the operands.
        if wanted.allocations {
            boxes::eliminate(graph, &kept);
        }
        locals.0.retain(|object, _| !kept.contains(object));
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

/// A deopt that cannot materialise an object skips its frame's handlers, so it matters whether the code has any for
/// an OutOfMemoryError.
fn catches(graph: &Graph, classes: &[&[u8]]) -> bool {
    // An accessor only wraps what it catches, for which a full heap has no room either.
    let mut positions = graph.positions.iter().filter(|position| !position.method.holder.is_reflection_accessor());
    positions.any(|position| {
        let (pool, code) = (&position.method.holder.file.pool, position.method.code());
        let mut caught = code.into_iter().flat_map(|it| it.handlers()).filter_map(|it| pool.class_name(it.class).ok());
        caught.any(|name| classes.contains(&name.0))
    })
}

/// What the interpreter would need to run a handler that may be given an OutOfMemoryError.
fn needed_by_handlers(graph: &Graph) -> Vec<Value> {
    if !catches(graph, &[b"java/lang/Throwable"]) {
        return Vec::new();
    }
    let is_for_handler =
        |site: &&Site| matches!(&site.action, Action::Deoptimize(it) if it.reason == DeoptReason::Exception);
    let sites = graph.blocks.iter().filter_map(|block| match block.end {
        End::Deoptimize(site) => Some(&graph.sites[site as usize]),
        _ => None,
    });
    sites.filter(is_for_handler).flat_map(Site::state).collect()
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
