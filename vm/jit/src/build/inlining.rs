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
/// Inlined if the call has been made a [`WARM`] number of times.
const SMALL: usize = 20;
const WARM: u8 = 20;
/// Inlined if the call's count has run out.
const MEDIUM: usize = 80;
/// Only what has run counts towards those sizes, in a method that is at most so many times as large.
const MOST_UNUSED: usize = 4;
/// Bytes of machine code: a method that has grown to this by its own inlining is left alone.
const ALREADY_BIG: usize = 2200;
/// Nodes in the graph, past which only trivial methods are inlined, and then not even those that ask for it.
const BUDGET: usize = 1400;
const LAST_BUDGET: usize = 6000;
/// Frames, without and with those of methods that ask to be inlined.
const MAX_DEPTH: usize = 8;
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
        self.walk();
        let returns = self.frames.pop().map(|frame| frame.returns).unwrap_or_default();
        let result = self.join_results(returns)?;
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
        let is_big = code.compiled_size().is_some_and(|bytes| bytes > ALREADY_BIG);
        let limit = match self.frame().insn().call_count() {
            _ if self.is_cold()
                || is_throwing
                || is_big
                || recursions > MAX_RECURSIONS
                || depth >= MAX_DEPTH
                || nodes > BUDGET =>
            {
                0
            }
            u8::MAX => MEDIUM,
            WARM.. => SMALL,
            _ => 0,
        };
        let fits = size <= limit || self.may_speculate() && size <= MOST_UNUSED * limit && size_that_ran(code) <= limit;
        fits.then_some(code)
    }
}
