//! Changes to a whole graph.

use super::{Block, BlockId, End, Graph, Site, Value};
use crate::bit_set::BitSet;

impl Site {
    pub fn substitute(&mut self, substitute: impl Fn(Value) -> Value) {
        let registers = self.registers.iter_mut().map(|register| &mut register.value);
        let fields = self.virtuals.iter_mut().flat_map(|it| &mut it.fields).map(|field| &mut field.1);
        for value in registers.chain(fields).chain(&mut self.locks).chain(&mut self.operands) {
            *value = substitute(*value);
        }
    }
}

impl Graph {
    /// Makes every use of a value one of its `substitute`.
    pub fn substitute(&mut self, substitute: impl Fn(Value) -> Value) {
        let replace = |value: &mut Value| *value = substitute(*value);
        self.nodes.iter_mut().flat_map(|node| &mut node.inputs).for_each(replace);
        self.boxes.values_mut().map(|boxed| &mut boxed.value).for_each(replace);
        for site in &mut self.sites {
            site.substitute(&substitute);
        }
        for block in &mut self.blocks {
            match &mut block.end {
                End::Jump(_, arguments) => arguments.iter_mut().for_each(replace),
                End::Branch(condition, _) => {
                    replace(&mut condition.left);
                    replace(&mut condition.right);
                }
                End::Switch { key: value, .. } | End::Return(Some(value)) => replace(value),
                End::Unreachable | End::Catch(_) | End::Deoptimize(_) | End::Return(None) => {}
            }
        }
    }

    /// Drops the other parameters and their arguments, but for those of the entry.
    pub fn retain_parameters(&mut self, is_kept: impl Fn(Value) -> bool) {
        for block in 0..self.blocks.len() {
            let End::Jump(target, _) = self.blocks[block].end else { continue };
            let mut parameters = self.blocks[target].parameters.clone().into_iter();
            if let End::Jump(_, arguments) = &mut self.blocks[block].end {
                arguments.retain(|_| parameters.next().is_some_and(&is_kept));
            }
        }
        for block in &mut self.blocks[1..] {
            block.parameters.retain(|&parameter| is_kept(parameter));
        }
    }

    /// Nothing may lead to the block any more.
    pub fn clear(&mut self, block: BlockId) {
        self.blocks[block] = Block { is_cold: true, ..Block::default() };
    }

    /// Empties the blocks that nothing leads to any more. Each loop must have one entry.
    pub fn clear_unreachable(&mut self) {
        let mut reached = BitSet::with_capacity(self.blocks.len());
        reached.insert(0);
        for block in 0..self.blocks.len() {
            if reached[block] {
                reached.extend(self.blocks[block].end.successors());
            } else {
                self.clear(block);
            }
        }
        self.loops.retain(|it| reached[it.header]);
        for it in &mut self.loops {
            it.latches.retain(|&latch| reached[latch]);
        }
    }
}
