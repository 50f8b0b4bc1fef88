//! Changes to a whole graph.

use super::{Block, End, Graph, Value};
use crate::bit_set::BitSet;

impl Graph {
    /// Makes every use of a value one of its `substitute`.
    pub fn substitute(&mut self, substitute: impl Fn(Value) -> Value) {
        let replace = |value: &mut Value| *value = substitute(*value);
        self.nodes.iter_mut().flat_map(|node| &mut node.inputs).for_each(replace);
        for site in &mut self.sites {
            let registers = site.registers.iter_mut().map(|register| &mut register.value);
            let fields = site.virtuals.iter_mut().flat_map(|it| &mut it.fields).map(|field| &mut field.1);
            registers.chain(fields).chain(&mut site.locks).chain(&mut site.operands).for_each(replace);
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

    /// Empties the blocks that nothing leads to any more. Each loop must have one entry.
    pub fn clear_unreachable(&mut self) {
        let mut reached = BitSet::with_capacity(self.blocks.len());
        reached.insert(0);
        for (index, block) in self.blocks.iter_mut().enumerate() {
            if reached[index] {
                reached.extend(block.end.successors());
            } else {
                *block = Block { is_cold: true, ..Block::default() };
            }
        }
        self.loops.retain(|it| reached[it.header]);
        for it in &mut self.loops {
            it.latches.retain(|&latch| reached[latch]);
        }
    }
}
