//! The frames that the interpreter would have, and the sites that describe them to the runtime.

use std::rc::Rc;

use midden_runtime::Method;
use midden_runtime::compiled::{Action, Code, Deopt, DeoptReason, Insn, Position};

use super::paths::Arrival;
use super::{Builder, Ended};
use crate::bit_set::BitSet;
use crate::flow::Flow;
use crate::ir::{End, Register, Site, SiteId, Type, Value};

/// A method that is being compiled or inlined.
pub struct Frame {
    pub method: &'static Method,
    pub code: &'static Code,
    pub flow: Rc<Flow>,
    /// The current instruction.
    pub index: u32,
    pub registers: Vec<Option<Value>>,
    /// The search that an exception here would start.
    pub search: Option<usize>,
    /// For each stage, the paths that have reached it.
    pub arrivals: Vec<Vec<Arrival>>,
    pub returns: Vec<Arrival>,
    /// The position of the call that it is inlined at.
    caller: Option<u32>,
}

impl Frame {
    pub fn insn(&self) -> &'static Insn {
        &self.code.insns()[self.index as usize]
    }

    /// Its registers, with all that are not `live` emptied.
    pub fn only(&self, live: &BitSet) -> Vec<Option<Value>> {
        self.registers.iter().enumerate().map(|(number, value)| if live[number] { *value } else { None }).collect()
    }
}

impl Builder<'_> {
    pub(super) fn frame(&self) -> &Frame {
        self.frames.last().expect("the root frame lasts as long as the builder")
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the root frame lasts as long as the builder")
    }

    /// The new frame is at the first instruction of its flow, and its registers are empty.
    pub(super) fn push_frame(&mut self, method: &'static Method, code: &'static Code, flow: Rc<Flow>) {
        self.mention(method.holder);
        let caller = if self.frames.is_empty() { None } else { Some(self.position()) };
        let (index, registers) = (flow.stages[flow.order[0]].insns.start, vec![None; code.register_count() + 1]);
        let (arrivals, returns) = (flow.stages.iter().map(|_| Vec::new()).collect(), Vec::new());
        self.frames.push(Frame { method, code, flow, index, registers, search: None, arrivals, returns, caller });
    }

    pub(super) fn position(&mut self) -> u32 {
        let &Frame { method, code, index, caller, .. } = self.frame();
        let positions = &mut self.graph.positions;
        if !positions.last().is_some_and(|last| (last.method, last.index, last.caller) == (method, index, caller)) {
            positions.push(Position { method, index, bci: code.bci_of(index), caller });
        }
        positions.len() as u32 - 1
    }

    fn add_site(&mut self, action: Action, registers: Vec<Register>) -> SiteId {
        let position = self.position();
        let (operands, virtuals, locks) = Default::default();
        self.graph.sites.push(Site { action, position, catches: false, registers, operands, virtuals, locks });
        self.graph.sites.len() as SiteId - 1
    }

    /// A site at the current instruction.
    pub(super) fn site(&mut self, action: Action) -> SiteId {
        let mut registers = Vec::new();
        for (depth, frame) in (0..).zip(&self.frames) {
            for number in frame.method.watched_registers(frame.index) {
                let value = frame.registers[number].filter(|&value| self.graph[value].ty == Type::Reference);
                registers.extend(value.map(|value| Register { depth, number: number as u16, value }));
            }
        }
        self.add_site(action, registers)
    }

    /// A deopt at the current instruction, for which these registers of the innermost frame are live.
    pub(super) fn deopt_site(&mut self, reason: DeoptReason, live: &BitSet) -> SiteId {
        let mut registers = Vec::new();
        for (depth, frame) in (0..).zip(&self.frames) {
            // A caller's arguments have become its callee's registers.
            let (live, end) = if usize::from(depth) + 1 < self.frames.len() {
                (frame.flow.live_before(frame.index), frame.insn().b)
            } else {
                (live, u16::MAX)
            };
            let numbers = live.iter().map(|number| number as u16).take_while(|&number| number < end);
            let register = |number: u16| Some(Register { depth, number, value: frame.registers[usize::from(number)]? });
            registers.extend(numbers.filter_map(register));
        }
        self.add_site(Action::Deoptimize(Box::new(Deopt::new(reason))), registers)
    }

    /// A deopt from which the interpreter comes to the current instruction, which has done nothing yet.
    pub(super) fn checkpoint(&mut self) -> SiteId {
        let site = self.path.checkpoint.unwrap_or_else(|| {
            let (flow, index) = (Rc::clone(&self.frame().flow), self.frame().index);
            self.deopt_site(DeoptReason::Unreached, flow.live_before(index))
        });
        *self.path.checkpoint.insert(site)
    }

    /// Leaves the current instruction to the interpreter.
    pub(super) fn deoptimize(&mut self) -> Ended {
        let site = self.checkpoint();
        self.deoptimize_at(site)
    }

    /// A deopt at the current instruction for a speculation that no profile supports, unless one has failed here.
    pub(super) fn blind_deopt(&mut self) -> Option<SiteId> {
        let (flow, index) = (Rc::clone(&self.frame().flow), self.frame().index);
        if !self.trusts_profile() || self.frame().code.has_failed_speculation(index) {
            return None;
        }
        Some(self.deopt_site(DeoptReason::FailedSpeculation, flow.live_before(index)))
    }

    pub(super) fn deoptimize_at(&mut self, site: SiteId) -> Ended {
        self.end(End::Deoptimize(site))
    }
}
