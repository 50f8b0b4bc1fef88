//! Which references are live across each safepoint, and where in the frame the collector will find them.
//!
//! A reference that is live across a call on a hot path has a *home*: a slot that is written once, where the reference
//! is made, and read again when it is needed after a call. Any other stays in a machine register. Only the cold path
//! that may pause puts it in a spare slot, and takes it out again.

use std::ops::Range;

use crate::bit_set::BitSet;
use crate::ir::{Alias, BlockId, Graph, Op, Type, Value};

pub struct Roots {
    /// For each site, the references that are live across it.
    pub across: Vec<Vec<Value>>,
    /// For each block, those that are live at its start, parameters aside.
    pub live_into: Vec<BitSet>,
    /// Those that are live across any site.
    pub movable: BitSet,
    /// For each value, the number of its slot.
    pub homes: Vec<Option<u16>>,
    /// The numbers of the spare slots, which come last.
    pub spares: Range<u16>,
}

/// Whether the node is a call that is made too often to save and restore registers around it.
pub fn is_hot_call(graph: &Graph, block: BlockId, value: Value) -> bool {
    graph[value].op == Op::Invoke && !graph.blocks[block].is_cold
}

/// Marks the reference that a use of `value` needs, if any. The address of a class, or one read from a class, needs
/// the object that it was found through, without which the class could be unloaded.
fn note_use(graph: &Graph, live: &mut BitSet, value: Value) {
    let node = &graph[value];
    match (node.op, node.ty) {
        (Op::ClassOf, _) => note_use(graph, live, node.inputs[0]),
        (Op::Load(access), Type::Long) if access.alias == Alias::Fixed => note_use(graph, live, node.inputs[0]),
        (op, Type::Reference) if !op.is_constant() => _ = live.insert(value.index()),
        _ => {}
    }
}

impl Roots {
    pub fn of(graph: &Graph) -> Self {
        let none = BitSet::with_capacity(graph.nodes.len());
        let mut roots = Self {
            across: vec![Vec::new(); graph.sites.len()],
            live_into: vec![none.clone(); graph.blocks.len()],
            movable: none.clone(),
            homes: vec![None; graph.nodes.len()],
            spares: 0..0,
        };
        let (mut homed, mut has_changed) = (none, true);
        let goes_back = graph.blocks.iter().any(|block| block.is_header);
        while std::mem::take(&mut has_changed) {
            for block in (0..graph.blocks.len()).rev() {
                let live = roots.scan(graph, block, &mut homed);
                has_changed |= goes_back && live != roots.live_into[block];
                roots.live_into[block] = live;
            }
        }
        let first_spare = roots.assign_homes(graph, &homed);
        let spared = |live: &Vec<Value>| live.iter().filter(|value| !homed[value.index()]).count() as u16;
        roots.spares = first_spare..first_spare + roots.across.iter().map(spared).max().unwrap_or(0);
        roots
    }

    fn live_out_of(&self, graph: &Graph, block: BlockId) -> BitSet {
        let mut live = BitSet::with_capacity(graph.nodes.len());
        for next in graph.blocks[block].end.successors() {
            live.union_with(&self.live_into[next]);
        }
        graph.each_final_use(block, |value| note_use(graph, &mut live, value));
        live
    }

    /// Goes up a block, and returns what is live at its start.
    fn scan(&mut self, graph: &Graph, block: BlockId, homed: &mut BitSet) -> BitSet {
        let mut live = self.live_out_of(graph, block);
        for &value in graph.blocks[block].body.iter().rev() {
            live.remove(value.index());
            if graph[value].is_safepoint()
                && let Some(site) = graph[value].site
            {
                for watched in graph.site_uses(site) {
                    note_use(graph, &mut live, watched);
                }
                self.across[site as usize] = live.iter().map(|index| Value(index as u32)).collect();
                self.movable.union_with(&live);
                if is_hot_call(graph, block, value) {
                    homed.union_with(&live);
                }
            }
            graph.each_use(value, |input| note_use(graph, &mut live, input));
        }
        for parameter in &graph.blocks[block].parameters {
            live.remove(parameter.index());
        }
        live
    }

    /// Linear scan, with blocks as the unit of time. Returns how many slots it took.
    fn assign_homes(&mut self, graph: &Graph, homed: &BitSet) -> u16 {
        let mut last_block = vec![0; graph.nodes.len()];
        for (block, live) in self.live_into.iter().enumerate() {
            for index in live.iter().filter(|&index| homed[index]) {
                last_block[index] = block;
            }
        }
        let mut taken_until: Vec<BlockId> = Vec::new();
        for (block, content) in graph.blocks.iter().enumerate() {
            for value in content.parameters.iter().chain(&content.body).filter(|value| homed[value.index()]) {
                let slot = taken_until.iter().position(|&last| last < block).unwrap_or(taken_until.len());
                taken_until.resize(taken_until.len().max(slot + 1), 0);
                taken_until[slot] = last_block[value.index()].max(block);
                self.homes[value.index()] = Some(slot as u16);
            }
        }
        taken_until.len() as u16
    }
}
