//! Taking work out of loops: what gives the same on every turn, and the bounds checks of a counter.
//!
//! This is loop-invariant code motion and loop predication. A check that moves before its loop may fail where the loop
//! would not have, so it becomes a *predicate*: if it fails, the code deoptimises, and the method is compiled again
//! without predicates for that loop.

use midden_classfile::BasicType;
use rustc_hash::FxHashSet;

use crate::bit_set::BitSet;
use crate::ir::{Alias, Binary, BlockId, Condition, End, Graph, Node, Op, SiteId, Test, Type, Unary, Value};

pub fn optimize(graph: &mut Graph) {
    if graph.loops.is_empty() {
        return;
    }
    let mut predecessors = vec![Vec::new(); graph.blocks.len()];
    for (block, content) in graph.blocks.iter().enumerate() {
        for next in content.end.successors() {
            predecessors[next].push(block);
        }
    }
    for index in (0..graph.loops.len()).rev() {
        if !graph.loops[index].latches.is_empty() {
            Body::find(graph, index, &predecessors).optimize();
        }
    }
}

/// A header's parameter that goes up or down by a constant, and the values that it can have past the loop's test.
#[derive(Clone, Copy)]
struct Counter {
    value: Value,
    /// The least and the greatest, each as a value from outside the loop plus a constant.
    ends: [(Value, i64); 2],
    step: i64,
}

struct Body<'a> {
    graph: &'a mut Graph,
    index: usize,
    preheader: BlockId,
    predicate_deopt: Option<SiteId>,
    members: BitSet,
    /// The blocks that run on every turn.
    spine: BitSet,
    /// The values that are defined in the loop.
    inner: BitSet,
    clobbered: FxHashSet<Alias>,
    /// The values that a test which stays in the loop has looked at. A load from one may be safe only after that.
    tested: FxHashSet<Value>,
    counters: Vec<Counter>,
}

impl<'a> Body<'a> {
    fn find(graph: &'a mut Graph, index: usize, predecessors: &[Vec<BlockId>]) -> Self {
        let it = &graph.loops[index];
        let (preheader, header, predicate_deopt) = (it.preheader, it.header, it.predicate_deopt);
        let mut members = BitSet::with_capacity(graph.blocks.len());
        members.insert(header);
        let mut pending = it.latches.clone();
        while let Some(block) = pending.pop() {
            if members.insert(block) {
                pending.extend(&predecessors[block]);
            }
        }

        // By IR1, a block is on every way to the latches exactly if no edge passes over it and no latch comes before.
        let (mut spine, mut reach) = (BitSet::with_capacity(graph.blocks.len()), header);
        let (mut inner, mut clobbered) = (BitSet::with_capacity(graph.nodes.len()), FxHashSet::default());
        for block in members.iter() {
            let content = &graph.blocks[block];
            if reach <= block {
                spine.insert(block);
            }
            let successors = content.end.successors().into_iter().filter(|&next| members[next]);
            reach = successors.map(|next| if next == header { usize::MAX } else { next }).fold(reach, usize::max);
            inner.extend(content.parameters.iter().chain(&content.body).map(|value| value.index()));
            clobbered.extend(content.body.iter().filter_map(|&value| graph[value].op.clobbers()));
        }
        graph.loops[index].blocks = members.iter().collect();
        let (tested, counters) = Default::default();
        Self { graph, index, preheader, predicate_deopt, members, spine, inner, clobbered, tested, counters }
    }

    fn optimize(mut self) {
        for block in self.graph.loops[self.index].blocks.clone() {
            let is_on_spine = self.spine[block];
            let mut body = std::mem::take(&mut self.graph.blocks[block].body);
            body.retain(|&value| {
                let has_left = is_on_spine && (self.hoist(value) || self.predict_bounds(value));
                if !has_left && let Some(condition) = self.graph[value].condition() {
                    let is_guard = matches!(self.graph[value].op, Op::Guard(..));
                    self.note_test(condition, is_on_spine && is_guard);
                }
                !has_left
            });
            self.graph.blocks[block].body = body;
            if let End::Branch(condition, targets) = self.graph.blocks[block].end {
                let [stays_if_so, stays_if_not] = targets.map(|it| self.members[it]);
                self.note_test(
                    if stays_if_so { condition } else { !condition },
                    is_on_spine && stays_if_so != stays_if_not,
                );
            }
        }
    }

    fn is_outer(&self, value: Value) -> bool {
        !self.inner.contains(value.index())
    }

    /// What a test shows of an array's class, it shows of its elements' too.
    fn is_tested(&self, value: Value) -> bool {
        let array_of = |&element: &Value| match self.graph[element].op {
            Op::Load(access) if access.alias == Alias::Element(BasicType::Reference) => {
                Some(self.graph[element].inputs[0])
            }
            _ => None,
        };
        std::iter::successors(Some(value), array_of).any(|it| self.tested.contains(&it))
    }

    /// Moves the node to the preheader, if it can go.
    fn hoist(&mut self, value: Value) -> bool {
        let node = &self.graph[value];
        let is_untested = || node.inputs.iter().all(|&input| !self.is_tested(input));
        let can_go = node.inputs.iter().all(|&input| self.is_outer(input))
            && match node.op {
                Op::Binary(Binary::Divide | Binary::Remainder) => false,
                Op::Unary(_) | Op::Binary(_) | Op::FusedMultiplyAdd | Op::Compare(_) => true,
                Op::ClassOf => is_untested(),
                Op::Guard(test, _) => self.predicate_deopt.is_some() && (test != Test::Exactly || is_untested()),
                // An address outside the heap may be good only for the class that a test has found.
                Op::Load(access) if self.graph[node.inputs[0]].ty != Type::Reference || access.is_volatile => false,
                Op::Load(access) => is_untested() && self.is_steady(access.alias),
                _ => false,
            };
        if can_go {
            let site = &mut self.graph.nodes[value.index()].site;
            *site = site.and(self.predicate_deopt);
            self.graph.blocks[self.preheader].body.push(value);
            self.inner.remove(value.index());
        }
        can_go
    }

    fn is_steady(&self, alias: Alias) -> bool {
        match alias {
            Alias::Fixed => true,
            Alias::Weak | Alias::Any => false,
            _ => !self.clobbered.contains(&alias) && !self.clobbered.contains(&Alias::Any),
        }
    }

    /// `is_sure` if the condition holds for all the rest of the turn.
    fn note_test(&mut self, condition: Condition, is_sure: bool) {
        self.tested.extend([condition.left, condition.right]);
        if is_sure && condition.test == Test::Less && self.graph[condition.left].ty == Type::Int {
            // `low + gap <= high`.
            let Condition { expected, left, right, .. } = condition;
            let (low, high, gap) = if expected { (left, right, 1) } else { (right, left, 0) };
            let counter = match (self.induction(low), self.induction(high)) {
                (Some((start, step @ 1..)), None) => Counter { value: low, ends: [(start, 0), (high, -gap)], step },
                (None, Some((start, step @ ..0))) => Counter { value: high, ends: [(low, gap), (start, 0)], step },
                _ => return,
            };
            if counter.ends.iter().all(|end| self.is_outer(end.0)) {
                self.counters.push(counter);
            }
        }
    }

    /// The first value and the step of a header's parameter that changes by one constant on every turn.
    fn induction(&self, value: Value) -> Option<(Value, i64)> {
        let it = &self.graph.loops[self.index];
        let position = self.graph.blocks[it.header].parameters.iter().position(|&parameter| parameter == value)?;
        let argument = |block: BlockId| match &self.graph.blocks[block].end {
            End::Jump(_, arguments) => Some(arguments[position]),
            _ => None,
        };
        let step = |&latch: &BlockId| self.graph.integer(self.addend(argument(latch)?, value)?);
        let first = step(&it.latches[0])?;
        if it.latches.iter().any(|latch| step(latch) != Some(first)) {
            return None;
        }
        Some((argument(self.preheader)?, first))
    }

    /// `x`, if `sum` is `base + x`.
    fn addend(&self, sum: Value, base: Value) -> Option<Value> {
        match (self.graph[sum].op, &self.graph[sum].inputs[..]) {
            (Op::Binary(Binary::Add), &[left, right]) if left == base => Some(right),
            (Op::Binary(Binary::Add), &[left, right]) if right == base => Some(left),
            _ => None,
        }
    }

    /// Replaces a check that `counter + offset` is in bounds with predicates for all its values, if it is such a check.
    fn predict_bounds(&mut self, guard: Value) -> bool {
        let (Op::Guard(Test::Below, true), Some(deopt)) = (self.graph[guard].op, self.predicate_deopt) else {
            return false;
        };
        let [index, length] = [0, 1].map(|input| self.graph[guard].inputs[input]);
        let offset_from = |counter: &Counter| {
            if index == counter.value {
                Some((*counter, None))
            } else {
                self.addend(index, counter.value).filter(|&it| self.is_outer(it)).map(|it| (*counter, Some(it)))
            }
        };
        if !self.is_outer(length) {
            return false;
        }
        let Some((counter, offset)) = self.counters.iter().find_map(offset_from) else {
            return false;
        };
        // In longs, nothing here overflows.
        let [least, greatest] = counter.ends.map(|(end, constant)| self.sum([Some(end), offset], constant));
        let (zero, length) = (self.sum([], 0), self.sum([Some(length)], 0));
        let mut predicates = vec![!Test::Less.of(least, zero), Test::Less.of(greatest, length)];
        // The step past the last value must not wrap round.
        let (end, constant) = counter.ends[usize::from(counter.step > 0)];
        if counter.step + constant != 0 {
            let unsigned = self.sum([Some(end)], constant + counter.step - i64::from(i32::MIN));
            predicates.push(Test::Below.of(unsigned, self.sum([], 1 << 32)));
        }
        for predicate in predicates {
            self.graph.append(self.preheader, Node::guard(predicate, deopt));
        }
        true
    }

    /// The sum of ints and a constant, as a long in the preheader.
    fn sum<const N: usize>(&mut self, ints: [Option<Value>; N], constant: i64) -> Value {
        let constant = self.graph.add(Node::new(Op::Constant(constant as u64), Type::Long, []));
        ints.into_iter().flatten().fold(constant, |sum, int| {
            let long = self.graph.append(self.preheader, Node::new(Op::Unary(Unary::Convert), Type::Long, [int]));
            self.graph.append(self.preheader, Node::new(Op::Binary(Binary::Add), Type::Long, [long, sum]))
        })
    }
}
