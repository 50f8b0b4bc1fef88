//! How compiled code begins and ends: with a call's arguments or a running frame's registers, and with a result.

use std::rc::Rc;

use midden_classfile::BasicType;
use midden_runtime::compiled::layout::{OPERANDS, REGISTER_ARGUMENTS};
use midden_runtime::compiled::{Action, Code, Request, Writes};

use super::facts::Bound;
use super::{Builder, Ended};
use crate::flow::Flow;
use crate::ir::{End, Node, Op, Type, Value};

const REGISTER_BYTES: usize = size_of::<u64>();

impl Builder<'_> {
    pub(super) fn enter(&mut self) {
        let Request { method, osr_entry, .. } = self.request;
        let code = method.code().expect("only interpreted methods are compiled");
        self.push_frame(method, code, Rc::new(Flow::of(method, code, osr_entry.unwrap_or(0))));
        // The first position names the method, even if it makes no call.
        self.position();
        match osr_entry {
            None => self.take_arguments(),
            Some(index) => self.take_registers(code, index),
        }
        // A loop's frame is small beside the room that the interpreter has just seen, and its handlers must catch.
        if osr_entry.is_none() {
            let site = Some(self.site(Action::Enter));
            self.append(Node { site, ..Node::new(Op::CheckStack, Type::Void, []) });
            if self.try_own_routine().is_err() {
                return;
            }
        }
        self.walk();
    }

    /// Returns from the current frame.
    pub(super) fn leave(&mut self, result: Option<Value>) -> Ended {
        if self.frames.len() == 1 {
            return self.end(End::Return(result));
        }
        let arrival = self.arrive(result);
        self.frame_mut().returns.push(arrival);
        Ended
    }

    fn take_arguments(&mut self) {
        let method = self.request.method;
        let mut types = vec![BasicType::Long; method.argument_slots().into()];
        for (register, ty) in method.argument_registers() {
            types[register] = widened(ty);
        }
        let in_registers = types.iter().take(REGISTER_ARGUMENTS);
        let parameters: Vec<Value> = in_registers.map(|&ty| self.graph.add_parameter(0, ty.into())).collect();
        for (register, _) in method.argument_registers() {
            let value = parameters.get(register).copied();
            let value =
                value.unwrap_or_else(|| self.load_thread(types[register], OPERANDS + register * REGISTER_BYTES));
            self.frame_mut().registers[register] = Some(value);
        }
        self.declare_arguments();
        if !method.is_static()
            && let Some(&this) = parameters.first()
        {
            self.assume_object(this);
            self.bind(this, Bound::within(method.holder));
        }
    }

    fn take_registers(&mut self, code: &Code, index: u32) {
        let (method, flow) = (self.request.method, Rc::clone(&self.frame().flow));
        let registers = self.graph.add_parameter(0, Type::Long);
        let types = self.register_types(code, index);
        for register in flow.live_before(index).iter() {
            let ty = types[register];
            // One that the collector has not kept current is half of a long or a double.
            let is_stale = ty == BasicType::Reference && !code.holds_reference(method, index, register);
            if ty != BasicType::Void && !is_stale {
                self.frame_mut().registers[register] = Some(self.load_anew(ty, registers, register * REGISTER_BYTES));
            }
        }
    }

    /// The types of the registers just before an instruction, on some way there. All ways agree on the live ones.
    fn register_types(&self, code: &Code, goal: u32) -> Vec<BasicType> {
        let mut types = vec![BasicType::Void; code.register_count() + 1];
        for (register, ty) in self.request.method.argument_registers() {
            types[register] = widened(ty);
        }
        let (mut pending, mut is_seen) = (vec![(0, types)], vec![false; code.insns().len()]);
        loop {
            let (index, mut types) = pending.pop().expect("the interpreter has reached the instruction");
            if index == goal {
                return types;
            }
            let mut visit = |next: u32, types: &Vec<BasicType>| {
                if !std::mem::replace(&mut is_seen[next as usize], true) {
                    pending.push((next, types.clone()));
                }
            };
            for handler in code.handlers_of(index) {
                let mut types = types.clone();
                types[usize::from(code.stack_base())] = BasicType::Reference;
                visit(handler.target, &types);
            }
            let insn = &code.insns()[index as usize];
            match code.writes(index) {
                Writes::Nothing => {}
                Writes::Value(ty) => types[usize::from(insn.a())] = widened(ty),
                Writes::Copy => types[usize::from(insn.a())] = types[usize::from(insn.b)],
            }
            code.each_successor(index, |next| visit(next, &types));
        }
    }
}

/// The type as a register holds it.
fn widened(ty: BasicType) -> BasicType {
    if Type::from(ty) == Type::Int { BasicType::Int } else { ty }
}
