//! Which values the frame holds across each site: the references, where the collector will find them, and across a call
//! of a method, which preserves no register, all others too. Cranelift would spill those in the loops around.
//!
//! A value that crosses calls more often than it is made has a *home*: a slot that is written once, where the value is
//! made, and read again when it is needed after a call. Any other stays in a machine register. Only the path that calls
//! puts it in a spare slot, and takes it out again.

use std::ops::Range;

use crate::bit_set::BitSet;
use crate::ir::{Alias, BlockId, Graph, Op, Type, Value};

pub struct Spills {
    /// For each site, the values that must be in the frame across it.
    pub across: Vec<Vec<Value>>,
    /// For each block, the values that are live at its start, parameters aside.
    pub live_into: Vec<BitSet>,
    /// Those that are in the frame across any site.
    pub spilled: BitSet,
    /// For each value, the last block that it is live into, or 0.
    pub last_block: Vec<BlockId>,
    /// For each value, the number of its slot.
    pub homes: Vec<Option<u16>>,
    /// The numbers of the spare slots, which come last.
    pub spares: Range<u16>,
}

/// Whether the node is a call that is made too often to restore every register after it.
pub fn is_hot_call(graph: &Graph, block: BlockId, value: Value) -> bool {
    graph[value].op == Op::Invoke && !graph.blocks[block].is_cold
}

/// The address of a class, or one read from a class, also needs the object that it was found through, without which the
/// class could be unloaded.
fn note_use(graph: &Graph, live: &mut BitSet, value: Value) {
    let node = &graph[value];
    if !node.op.is_constant() {
        live.insert(value.index());
    }
    match (node.op, node.ty) {
        (Op::ClassOf, _) => note_use(graph, live, node.inputs[0]),
        (Op::Load(access), Type::Long) if access.alias == Alias::Fixed => note_use(graph, live, node.inputs[0]),
        _ => {}
    }
}

impl Spills {
    pub fn of(graph: &Graph) -> Self {
        let none = BitSet::with_capacity(graph.nodes.len());
        let mut spills = Self {
            across: vec![Vec::new(); graph.sites.len()],
            live_into: vec![none.clone(); graph.blocks.len()],
            spilled: none,
            last_block: vec![0; graph.nodes.len()],
            homes: vec![None; graph.nodes.len()],
            spares: 0..0,
        };
        let (goes_back, mut has_changed) = (graph.blocks.iter().any(|block| block.is_header), true);
        while std::mem::take(&mut has_changed) {
            for block in (0..graph.blocks.len()).rev() {
                let live = spills.scan(graph, block);
                has_changed |= goes_back && live != spills.live_into[block];
                spills.live_into[block] = live;
            }
        }
        for (block, live) in spills.live_into.iter().enumerate() {
            for index in live.iter() {
                spills.last_block[index] = block;
            }
        }
        let first_spare = spills.assign_homes(graph);
        let spared = |live: &Vec<Value>| live.iter().filter(|value| spills.homes[value.index()].is_none()).count();
        spills.spares = first_spare..first_spare + spills.across.iter().map(spared).max().unwrap_or(0) as u16;
        spills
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
    fn scan(&mut self, graph: &Graph, block: BlockId) -> BitSet {
        let mut live = self.live_out_of(graph, block);
        for &value in graph.blocks[block].body.iter().rev() {
            live.remove(value.index());
            if graph[value].is_safepoint()
                && let Some(site) = graph[value].site
            {
                for watched in graph.site_uses(site) {
                    note_use(graph, &mut live, watched);
                }
                let is_spilled = |&it: &Value| graph[value].op == Op::Invoke || graph[it].ty == Type::Reference;
                let across = &mut self.across[site as usize];
                across.clear();
                across.extend(live.iter().map(|index| Value(index as u32)).filter(is_spilled));
                self.spilled.extend(across.iter().map(|it| it.index()));
            }
            graph.each_use(value, |input| note_use(graph, &mut live, input));
        }
        for parameter in &graph.blocks[block].parameters {
            live.remove(parameter.index());
        }
        live
    }

    /// For each value, how often it is live across a hot call.
    fn crossings(&self, graph: &Graph) -> Vec<f32> {
        let mut crossings = vec![0.0; graph.nodes.len()];
        for (block, content) in graph.blocks.iter().enumerate() {
            let calls = content.body.iter().filter(|&&value| is_hot_call(graph, block, value));
            for value in calls.filter_map(|&call| graph[call].site).flat_map(|site| &self.across[site as usize]) {
                crossings[value.index()] += content.frequency;
            }
        }
        crossings
    }

    /// Linear scan, with blocks as the unit of time. Returns how many slots it took.
    fn assign_homes(&mut self, graph: &Graph) -> u16 {
        /// A spare slot costs a load as well as a store, and code at each call.
        const COST_OF_CROSSING: f32 = 4.0;
        let (crossings, mut taken_until) = (self.crossings(graph), Vec::<BlockId>::new());
        for (block, content) in graph.blocks.iter().enumerate() {
            let needs_home = |value: &&Value| crossings[value.index()] * COST_OF_CROSSING > content.frequency;
            for value in content.parameters.iter().chain(&content.body).filter(needs_home) {
                let slot = taken_until.iter().position(|&last| last < block).unwrap_or(taken_until.len());
                taken_until.resize(taken_until.len().max(slot + 1), 0);
                taken_until[slot] = self.last_block[value.index()].max(block);
                self.homes[value.index()] = Some(slot as u16);
            }
        }
        taken_until.len() as u16
    }
}
