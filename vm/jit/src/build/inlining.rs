//! Whether to inline a call whose method is known, and doing so.

use std::rc::Rc;

use midden_runtime::Method;
use midden_runtime::compiled::Code;
use midden_runtime::known::THROWABLE;

use super::calls::Call;
use super::facts::Bound;
use super::intrinsics::Intrinsic;
use super::{Builder, Built};
use crate::flow::Flow;
use crate::ir::{Same, Value};
use crate::size::{MAX_SIZE, size_of_code, size_that_ran};
use crate::{Directive, MAX_REGISTERS};

// Sizes of methods are in the interpreter's instructions, of which one stands for some four bytes of bytecode.
/// No larger than its call.
const TRIVIAL: usize = 6;
/// No other is inlined unless its call has been made so often, and it therefore has a profile.
const WARM: u8 = 20;
/// The largest that is inlined at a call of at least each [frequency](crate::ir::Block::frequency).
const LIMITS: [(f32, usize); 3] = [(2.0, 120), (0.1, 80), (0.01, 20)];
/// Only what has run counts towards those sizes, in a method that is at most so many times as large.
const MOST_UNUSED: usize = 4;
/// Bytes of machine code: a method that has grown to this by its own inlining is left alone.
const ALREADY_BIG: f32 = 2200.0;
/// Nodes in the graph, past which a call must save ever more for its size to be inlined. So the hottest calls are,
/// even if they come last (Prokopec et al., 2019).
const BUDGET: f32 = 1000.0;
/// A hasty compilation has this share of those two limits.
const HASTY_SHARE: f32 = 0.35;
/// Past so many, not even those that ask for it are.
const LAST_BUDGET: usize = 6000;
/// Frames, without and with those of methods that ask to be inlined.
const MAX_DEPTH: usize = 15;
const LAST_DEPTH: usize = 40;
/// A method is not inlined where more frames than this are its own.
const MAX_RECURSIONS: usize = 1;

fn asks_to_be_inlined(method: &Method) -> bool {
    method.is_lambda_form()
        || method.boxed_field().is_some()
        || method.has_jdk_annotation("Ljdk/internal/vm/annotation/ForceInline;")
}

impl Builder<'_> {
    /// A call of exactly this method, on a receiver that is not null.
    pub(super) fn call_exactly(&mut self, callee: &'static Method, call: &Call) -> Built<Option<Value>> {
        self.mention(callee.holder);
        match Intrinsic::of(callee) {
            Some(intrinsic) => self.call_intrinsic(intrinsic, callee, call),
            None => self.inline_or_call(callee, call),
        }
    }

    pub(super) fn inline_or_call(&mut self, callee: &'static Method, call: &Call) -> Built<Option<Value>> {
        let Some(code) = self.code_to_inline(callee) else {
            let address = self.method_address(callee);
            return self.call_declared(address, callee, call);
        };
        let flow = self.flows.entry(Same(callee)).or_insert_with(|| Rc::new(Flow::of(callee, code, 0))).clone();
        if !callee.is_static() {
            self.bind(call.argument(0), Bound::within(callee.holder));
        }
        self.inlined += size_of_code(code);
        self.push_frame(callee, code, flow);
        for (register, _) in callee.argument_registers() {
            self.frame_mut().registers[register] = call.arguments[register];
        }
        self.declare_arguments();
        let frequency = self.frequency();
        self.walk();
        let returns = self.frames.pop().map(|frame| frame.returns).unwrap_or_default();
        let result = self.join_results(returns)?;
        // Whatever the estimates in the callee's loops have come to.
        self.graph.blocks[self.path.block].frequency = frequency;
        if let Some((field, boxed)) = callee.boxed_field().zip(result) {
            self.note_box(boxed, field, call.argument(0));
        }
        Ok(result)
    }

    /// Whether knowing that a call runs this method would save more than the search for it.
    pub(super) fn is_worth_a_guard(&self, callee: &'static Method) -> bool {
        Intrinsic::of(callee).is_some() || self.code_to_inline(callee).is_some()
    }

    /// The budgets of nodes are not enough: a method can branch and call without adding any.
    fn code_to_inline(&self, callee: &'static Method) -> Option<&'static Code> {
        self.code_worth_inlining(callee).filter(|code| self.inlined + size_of_code(code) <= MAX_SIZE)
    }

    fn code_worth_inlining(&self, callee: &'static Method) -> Option<&'static Code> {
        let (code, directive) = (callee.code()?, (self.directives)(callee));
        let (size, nodes) = (code.insns().len(), self.graph.nodes.len());
        let registers: usize = self.frames.iter().map(|frame| frame.registers.len()).sum();
        let is_possible = registers + code.register_count() < MAX_REGISTERS && self.frames.len() < LAST_DEPTH;
        if !is_possible
            || nodes + size > LAST_BUDGET
            || matches!(directive, Some(Directive::Exclude | Directive::DontInline))
            || callee.has_jdk_annotation("Ljdk/internal/vm/annotation/DontInline;")
        {
            return None;
        }
        let recursions = self.frames.iter().filter(|frame| frame.method == callee).count();
        if size <= TRIVIAL && recursions == 0 || !self.is_cold() && asks_to_be_inlined(callee) {
            return Some(code);
        }
        if directive == Some(Directive::Inline) && recursions <= MAX_RECURSIONS {
            return Some(code);
        }
        let depth = self.frames.iter().filter(|frame| !frame.method.is_hidden()).count();
        let is_throwing = callee.is_constructor() && callee.holder.is_subclass_of(THROWABLE.get());
        let compiled_size = code.compiled_size().unwrap_or(0) as f32;
        let is_warm = !self.is_cold() && self.frame().insn().call_count() >= WARM;
        if !is_warm || is_throwing || compiled_size > ALREADY_BIG || recursions > MAX_RECURSIONS || depth >= MAX_DEPTH {
            return None;
        }
        let frequency = self.frequency();
        let &(_, limit) = LIMITS.iter().find(|(least, _)| frequency >= *least)?;
        let size = if self.trusts_profile() && size <= MOST_UNUSED * limit { size_that_ran(code) } else { size };
        let benefit = frequency * LIMITS[1].1 as f32 / size.max(1) as f32;
        let budget = BUDGET * (1.0 + (1.0 + benefit).log2() / 2.0);
        if size > limit || nodes as f32 > budget {
            return None;
        }
        if self.request.is_hasty && (nodes as f32 > budget * HASTY_SHARE || compiled_size > ALREADY_BIG * HASTY_SHARE) {
            self.is_rough.set(true);
            return None;
        }
        Some(code)
    }
}
