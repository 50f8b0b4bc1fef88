//! The basic blocks of a method, and the order in which they are translated.
//!
//! A subroutine (`jsr` and `ret`) is translated once for each chain of calls that reaches it, so that both become
//! plain jumps and each instruction has one reference map. A block is therefore a bytecode index in a *context*.

use std::collections::BTreeSet;

use midden_classfile::Code;
use midden_classfile::bytecode::Instruction;
use rustc_hash::FxHashMap;

use super::emitter::Translated;

/// Real methods call a few dozen subroutines; nesting them could make exponentially many contexts.
const MAX_CONTEXTS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Block {
    /// 0 outside any subroutine; else one more than an index into `calls`.
    context: usize,
    pub bci: u16,
}

impl Block {
    pub const ENTRY: Self = Self { context: 0, bci: 0 };

    /// The block at `bci` in the same context.
    pub fn at(self, bci: u16) -> Self {
        Self { bci, ..self }
    }
}

/// A `jsr` that has not yet returned.
#[derive(Clone, Copy)]
struct Call {
    entry: u16,
    returns_to: Block,
}

struct Label {
    depth: u16,
    position: Option<u32>,
}

pub(super) struct Blocks<'a> {
    bytes: &'a [u8],
    is_start: Vec<bool>,
    labels: FxHashMap<Block, Label>,
    pending: BTreeSet<Block>,
    calls: Vec<Call>,
}

impl<'a> Blocks<'a> {
    pub fn find(code: &Code<'a>) -> Translated<Self> {
        let mut is_start = vec![false; code.bytes.len() + 1];
        let mut bci = 0;
        while usize::from(bci) < code.bytes.len() {
            let (instruction, next) = Instruction::decode(code.bytes, bci).map_err(|fault| fault.to_string())?;
            instruction.each_target(|target| is_start[usize::from(target)] = true);
            bci = next;
        }
        // No block straddles the edge of a handler's range, so a handler covers whole blocks.
        for edge in code.handlers.iter().flat_map(|handler| [handler.start, handler.end, handler.target]) {
            *is_start.get_mut(usize::from(edge)).ok_or("Illegal exception table range")? = true;
        }
        Ok(Self {
            bytes: code.bytes,
            is_start,
            labels: FxHashMap::default(),
            pending: BTreeSet::new(),
            calls: Vec::new(),
        })
    }

    pub fn is_start(&self, bci: u16) -> bool {
        self.is_start[usize::from(bci)]
    }

    /// Notes that control reaches `block` with `depth` entries on the stack.
    pub fn reach(&mut self, block: Block, depth: u16) -> Translated<()> {
        let label = self.labels.entry(block).or_insert_with(|| {
            self.pending.insert(block);
            Label { depth, position: None }
        });
        if label.depth == depth { Ok(()) } else { Err("Inconsistent stack height".to_owned()) }
    }

    /// The first block that has been reached and not yet translated.
    pub fn next_pending(&self) -> Option<Block> {
        self.pending.first().copied()
    }

    pub fn is_pending(&self, block: Block) -> bool {
        self.pending.contains(&block)
    }

    /// Records that a pending block is being translated at `position`, and returns its stack depth.
    pub fn place(&mut self, block: Block, position: u32) -> u16 {
        self.pending.remove(&block);
        let label = self.labels.get_mut(&block).expect("a block is reached before it is placed");
        label.position = Some(position);
        label.depth
    }

    pub fn position(&self, block: Block) -> u32 {
        self.labels[&block].position.expect("every block that is reached gets placed")
    }

    /// The calls that are open in `block`, innermost first.
    fn open_calls(&self, block: Block) -> impl Iterator<Item = Call> {
        let innermost = |block: Block| block.context.checked_sub(1).map(|index| self.calls[index]);
        std::iter::successors(innermost(block), move |call| innermost(call.returns_to))
    }

    /// The block that `jsr entry` leads to, when it should return to `returns_to`.
    pub fn call(&mut self, entry: u16, returns_to: Block) -> Translated<Block> {
        // Subroutines do not recurse, so one that is entered again had been left by a jump or an exception.
        let abandoned = self.open_calls(returns_to).find(|call| call.entry == entry);
        let returns_to = abandoned.map_or(returns_to, |call| call.returns_to.at(returns_to.bci));
        let index = self.calls.iter().position(|call| call.returns_to == returns_to).unwrap_or_else(|| {
            self.calls.push(Call { entry, returns_to });
            self.calls.len() - 1
        });
        if index < MAX_CONTEXTS {
            Ok(Block { context: index + 1, bci: entry })
        } else {
            Err("Too many subroutine calls".to_owned())
        }
    }

    /// The block that `ret local` in `block` leads to.
    pub fn return_from(&self, block: Block, local: u16) -> Translated<Block> {
        // A subroutine begins by storing its return address, which tells which of several nested ones this leaves.
        let keeps_address_there = |call: &Call| match Instruction::decode(self.bytes, call.entry) {
            Ok((Instruction::Store(_, stored), _)) => stored == local,
            _ => false,
        };
        let call = self.open_calls(block).find(keeps_address_there).or_else(|| self.open_calls(block).next());
        call.map(|call| call.returns_to).ok_or_else(|| "Illegal return from subroutine".to_owned())
    }
}
