//! Which registers hold references before each instruction: a forward data-flow analysis.
//!
//! A register holds a reference if it does on every path. Type-safe code (VM5) never reads one that does on only some,
//! so that one may go stale. A local counts until it is overwritten, not until its last use, as in HotSpot's
//! interpreter: programs that demonstrate collectors keep arrays alive in locals that they never read.

use midden_classfile::BasicType;

use super::code::{Code, Writes};
use crate::Method;

const WORD: usize = u64::BITS as usize;

/// A bit for each register, for each instruction.
pub(super) struct ReferenceMaps {
    words_each: usize,
    words: Box<[u64]>,
}

impl ReferenceMaps {
    pub fn of(code: &Code, method: &Method) -> Self {
        let words_each = code.register_count().div_ceil(WORD);
        let maps = Self { words_each, words: vec![0; words_each * code.insns.len()].into() };
        let mut analysis = Analysis { maps, is_reached: vec![false; code.insns.len()], changed: Vec::new() };

        let mut state = vec![0; words_each];
        for (register, ty) in method.argument_registers() {
            set(&mut state, register, ty == BasicType::Reference);
        }
        analysis.flow_into(0, &state);
        while let Some(index) = analysis.changed.pop() {
            analysis.follow_handlers(code, index, &mut state);
            analysis.follow_successors(code, index, &mut state);
        }
        analysis.maps
    }

    fn before(&self, index: usize) -> &[u64] {
        &self.words[index * self.words_each..][..self.words_each]
    }

    pub fn each_reference(&self, index: usize, mut visit: impl FnMut(usize)) {
        for (position, mut word) in self.before(index).iter().copied().enumerate() {
            while word != 0 {
                visit(position * WORD + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}

struct Analysis {
    maps: ReferenceMaps,
    is_reached: Vec<bool>,
    /// Instructions whose map has changed since their successors were last told.
    changed: Vec<usize>,
}

impl Analysis {
    fn follow_handlers(&mut self, code: &Code, index: usize, state: &mut [u64]) {
        for handler in code.handlers_of(index as u32) {
            state.copy_from_slice(self.maps.before(index));
            clear_from(state, code.stack_base.into());
            set(state, code.stack_base.into(), true);
            self.flow_into(handler.target as usize, state);
        }
    }

    fn follow_successors(&mut self, code: &Code, index: usize, state: &mut [u64]) {
        let (insn, site) = (&code.insns[index], code.sites[index]);
        state.copy_from_slice(self.maps.before(index));
        let writes_reference = match site.writes {
            Writes::Copy => state[usize::from(insn.b) / WORD] >> (usize::from(insn.b) % WORD) & 1 == 1,
            writes => writes == Writes::Value(BasicType::Reference),
        };
        clear_from(state, site.first_dead.into());
        if site.writes != Writes::Nothing {
            set(state, insn.a().into(), writes_reference);
        }
        code.each_successor(index as u32, |successor| self.flow_into(successor as usize, state));
    }

    fn flow_into(&mut self, index: usize, state: &[u64]) {
        let map = &mut self.maps.words[index * state.len()..][..state.len()];
        if !std::mem::replace(&mut self.is_reached[index], true) {
            map.copy_from_slice(state);
        } else if map.iter().zip(state).any(|(old, new)| old & !new != 0) {
            for (old, new) in map.iter_mut().zip(state) {
                *old &= new;
            }
        } else {
            return;
        }
        self.changed.push(index);
    }
}

fn set(state: &mut [u64], register: usize, is_reference: bool) {
    let (word, bit) = (&mut state[register / WORD], register % WORD);
    *word = *word & !(1 << bit) | u64::from(is_reference) << bit;
}

fn clear_from(state: &mut [u64], register: usize) {
    if let Some((word, later)) = state.get_mut(register / WORD..).and_then(<[u64]>::split_first_mut) {
        *word &= (1 << (register % WORD)) - 1;
        later.fill(0);
    }
}
