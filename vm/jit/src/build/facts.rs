//! What is known on a path.
//!
//! Each fact gets a number when it is first found, and a path has a set of numbers. Where paths meet, the sets are
//! intersected. So a value that is in the set was computed on every path, and needs no test of dominance.

use midden_runtime::Class;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::bit_set::BitSet;
use crate::ir::{Alias, Condition, Node, Value};

/// The numbers of the facts that hold.
pub type Known = BitSet;

/// What is known of the class of an object, unless it is null.
#[derive(Clone, Copy, PartialEq)]
pub struct Bound {
    pub class: &'static Class,
    /// If not, it may be of a subtype.
    pub is_exact: bool,
}

impl Bound {
    pub fn exactly(class: &'static Class) -> Self {
        Self { class, is_exact: true }
    }

    pub fn within(class: &'static Class) -> Self {
        let is_leaf = class.element_class().flags & midden_classfile::flags::FINAL != 0;
        Self { class, is_exact: is_leaf }
    }
}

#[derive(Default)]
pub struct Facts {
    count: usize,
    conditions: FxHashMap<Condition, usize>,
    values: FxHashMap<Node, SmallVec<[(usize, Value); 1]>>,
    bounds: FxHashMap<Value, SmallVec<[(usize, Bound); 1]>>,
    /// The facts that a write to each alias undoes. Those of `Any` are all of them.
    fragile: FxHashMap<Alias, Known>,
}

impl Facts {
    pub fn holds(&self, known: &Known, condition: Condition) -> bool {
        self.conditions.get(&condition).is_some_and(|&fact| known.contains(fact))
    }

    pub fn assume(&mut self, known: &mut Known, condition: Condition) {
        known.insert(*self.conditions.entry(condition).or_insert_with(|| next(&mut self.count)));
    }

    pub fn value_of(&self, known: &Known, node: &Node) -> Option<Value> {
        self.values.get(node)?.iter().rev().find(|(fact, _)| known.contains(*fact)).map(|&(_, value)| value)
    }

    /// Notes that `node` would give `value`, until something writes `reads`.
    pub fn remember(&mut self, known: &mut Known, node: Node, reads: Alias, value: Value) {
        let fact = next(&mut self.count);
        known.insert(fact);
        self.values.entry(node).or_default().push((fact, value));
        if reads != Alias::Fixed {
            for alias in [reads, Alias::Any] {
                self.fragile.entry(alias).or_default().insert(fact);
            }
        }
    }

    pub fn forget(&self, known: &mut Known, written: Alias) {
        if let Some(facts) = self.fragile.get(&written) {
            known.difference_with(facts);
        }
    }

    pub fn bounds_of<'a>(&'a self, known: &'a Known, object: Value) -> impl Iterator<Item = Bound> + 'a {
        self.bounds.get(&object).into_iter().flatten().filter(|(fact, _)| known.contains(*fact)).map(|entry| entry.1)
    }

    pub fn bind(&mut self, known: &mut Known, object: Value, bound: Bound) {
        let bounds = self.bounds.entry(object).or_default();
        let fact = bounds.iter().find(|entry| entry.1 == bound).map(|entry| entry.0).unwrap_or_else(|| {
            bounds.push((self.count, bound));
            next(&mut self.count)
        });
        known.insert(fact);
    }
}

fn next(count: &mut usize) -> usize {
    *count += 1;
    *count - 1
}
