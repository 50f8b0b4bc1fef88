//! Escape analysis: finding the objects that only this code can reach, and doing without them.
//!
//! An object is *local* if the code only reads and writes it, locks it, tests it, and keeps it in registers. Its
//! [locking](locks) is dropped, and its fields become [values](scalars). A side exit makes it after all, for the
//! interpreter. An object that only a local one referred to is found by the next round.

mod locks;
mod scalars;

use std::collections::BTreeMap;

use midden_classfile::BasicType;
use midden_gc::ARRAY_BASE;
use midden_runtime::compiled::Action;
use midden_runtime::{Class, element_size};

use crate::MAX_REGISTERS;
use crate::ir::{Access, Alias, BlockId, Condition, End, Graph, Node, Op, Test, Type, Value};

/// How deep objects may lie inside each other.
const ROUNDS: usize = 4;
const LONGEST_ARRAY: i64 = 16;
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

/// A field or an element: its offset, and its type.
type Place = (u32, BasicType);

struct Local {
    class: &'static Class,
    /// Of an array.
    length: u32,
    /// Those that the code reads or writes.
    places: Vec<Place>,
    is_locked: bool,
}

/// By their allocations.
struct Locals(BTreeMap<Value, Local>);

pub fn optimize(graph: &mut Graph, wanted: Eliminations) {
    let mut locals = Locals::allocated_in(graph);
    if locals.0.is_empty() || !(wanted.allocations || wanted.locks) || !is_suitable(graph) {
        return;
    }
    // A side exit passes each value as an operand.
    let most_registers = graph.sites.iter().map(|site| site.registers.len()).max().unwrap_or(0);
    let mut room = MOST_PLACES.min(MAX_REGISTERS - most_registers);
    let mut reserve = |count: usize| room.checked_sub(count).map(|left| room = left).is_some();
    for _ in 0..ROUNDS {
        locals.drop_escaping(graph);
        locals.0.retain(|&object, local| !local.is_locked || wanted.locks && reserve(1) && locks::elide(graph, object));
        locals.0.retain(|_, local| wanted.allocations && reserve(local.places.len()));
        if locals.0.is_empty() {
            break;
        }
        scalars::replace(graph, &locals);
        locals = Locals::allocated_in(graph);
    }
}

/// Each loop must have one entry. And since a side exit that cannot make an object skips its frame's handlers, code
/// that means to catch an OutOfMemoryError keeps its objects.
fn is_suitable(graph: &Graph) -> bool {
    let catches_exhaustion = graph.positions.iter().any(|position| {
        let (pool, code) = (&position.method.holder.file.pool, position.method.code());
        let mut caught = code.into_iter().flat_map(|it| it.handlers()).filter_map(|it| pool.class_name(it.class).ok());
        caught.any(|name| {
            matches!(name.0, b"java/lang/OutOfMemoryError" | b"java/lang/VirtualMachineError" | b"java/lang/Error")
        })
    });
    !catches_exhaustion && graph.blocks.iter().filter(|block| block.is_header).count() == graph.loops.len()
}

impl Local {
    fn of(graph: &Graph, node: &Node) -> Option<Self> {
        let (class, length) = match (node.op, &node.inputs[..]) {
            (Op::New(class), _) if !class.0.is_reference() => (class.0, 0),
            (Op::NewArray(_), &[class, length]) => {
                let Op::Class(class) = graph[class].op else { return None };
                (class.0, graph.integer(length).filter(|length| (0..=LONGEST_ARRAY).contains(length))?)
            }
            _ => return None,
        };
        Some(Self { class, length: length as u32, places: Vec::new(), is_locked: false })
    }

    /// The place of an access to it, if that is known. `inputs` are a base, and perhaps an index.
    fn place(&self, graph: &Graph, access: Access, inputs: &[Value]) -> Option<Place> {
        match (access.alias, self.class.element_type(), inputs) {
            // On a path that cannot run, the field may be of any class.
            (Alias::Field(field), None, [_]) => {
                self.class.is_subclass_of(field.0.holder).then_some((access.offset as u32, access.ty))
            }
            (Alias::Element(_), Some(ty), &[_, index]) => {
                let index = graph.integer(index).filter(|index| (0..self.length.into()).contains(index))? as usize;
                let is_alike = element_size(access.ty) == element_size(ty) && Type::from(access.ty) == Type::from(ty);
                is_alike.then_some(((ARRAY_BASE + index * element_size(ty)) as u32, ty))
            }
            _ => None,
        }
    }

    fn is_length(&self, access: Access) -> bool {
        self.class.is_array() && access.alias == Alias::Fixed
    }
}

impl Locals {
    fn allocated_in(graph: &Graph) -> Self {
        let nodes = graph.blocks.iter().flat_map(|block| &block.body);
        Self(nodes.filter_map(|&value| Some((value, Local::of(graph, &graph[value])?))).collect())
    }

    /// Whether a condition holds, if that follows from its being about a local object.
    fn decide(&self, graph: &Graph, Condition { test, expected, left, right }: Condition) -> Option<bool> {
        let answer = match (test, self.0.get(&left), graph[right].op) {
            (Test::Equal, local, _) if local.is_some() || self.0.contains_key(&right) => left == right,
            (Test::Instance | Test::Fits, Some(local), Op::Class(class)) => local.class.is_subtype_of(class.0),
            (Test::Exactly, Some(local), Op::Class(class)) => local.class == class.0,
            _ => return None,
        };
        Some(answer == expected)
    }

    fn drop_escaping(&mut self, graph: &Graph) {
        // The library looks on the stack for such a call's arguments, and not only for locks.
        let is_privileged = graph.positions.iter().any(|position| position.method.is_privileged_call());
        let mut escaping = Vec::new();
        for block in &graph.blocks {
            for node in block.body.iter().map(|&value| &graph[value]) {
                let Some(exposed) = self.note_use(graph, node) else { continue };
                escaping.extend(exposed);
                for site in node.site.map(|site| &graph.sites[site as usize]).into_iter() {
                    let is_read = is_privileged && !matches!(site.action, Action::Exit(_));
                    escaping.extend(site.registers.iter().filter(|_| is_read).map(|register| register.value));
                    escaping.extend(&site.operands);
                }
            }
            match &block.end {
                End::Jump(_, arguments) => escaping.extend(arguments),
                End::Return(result) => escaping.extend(result),
                &End::Branch(it, _) if self.decide(graph, it).is_none() => escaping.extend([it.left, it.right]),
                _ => {}
            }
        }
        escaping.iter().for_each(|value| _ = self.0.remove(value));
    }

    /// Notes what a node does to a local object. Gives the inputs that it lets escape, unless it will be dropped.
    fn note_use<'a>(&mut self, graph: &Graph, node: &'a Node) -> Option<&'a [Value]> {
        let inputs = &node.inputs[..];
        match node.op {
            Op::Load(access) | Op::Store(access) => {
                let (stored, address) = inputs.split_at(usize::from(matches!(node.op, Op::Store(_))));
                let Some(local) = self.0.get_mut(&address[0]) else { return Some(inputs) };
                match local.place(graph, access, address) {
                    Some(place) if !local.places.contains(&place) => local.places.push(place),
                    None if !local.is_length(access) => return Some(inputs),
                    _ => {}
                }
                Some(stored)
            }
            Op::EnterMonitor | Op::ExitMonitor => {
                self.0.entry(inputs[0]).and_modify(|local| local.is_locked = true);
                Some(&[])
            }
            Op::Guard(..) if self.decide(graph, node.condition()?) == Some(true) => None,
            Op::Truth(..) if self.decide(graph, node.condition()?).is_some() => None,
            _ => Some(inputs),
        }
    }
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
