//! Methods of the library that the compiler knows by name.
//!
//! An intrinsic is a fast path. Where that does not apply, and so whenever there is something to throw, the method
//! itself is called.

mod arrays;
mod classes;
mod numbers;
mod objects;
mod routines;
mod unsafe_access;

use midden_classfile::MethodDescriptor;
use midden_runtime::{Method, vm};

use super::calls::Call;
use super::paths::Arrival;
use super::{Builder, Built, Ended};
use crate::ir::{Access, Condition, Op, SiteId, Type, Value};
use crate::routines::Routine;

#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    Number(numbers::Formula),
    Unsafe(unsafe_access::Operation, Access),
    /// If `true`, also of earlier stores from later loads.
    Fence(bool),
    Routine(Routine),
    Other(Expansion),
}

type Expansion = fn(&mut FastPath<'_, '_>) -> Built<Option<Value>>;

/// A method of a boot class, as its class file declares it. An intrinsic is chosen by this alone, and never by the version
/// of the library.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Signature<'a> {
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: MethodDescriptor<'a>,
    pub is_native: bool,
}

impl Signature<'_> {
    /// Whether the compiler has an intrinsic for the method, on a processor that has all the instructions it may use.
    pub fn is_intrinsic(self) -> bool {
        Intrinsic::find(self).is_some()
    }
}

impl Intrinsic {
    pub fn of(method: &Method) -> Option<Self> {
        let (class, name) = (method.holder.name.0, method.name.0);
        // A leaf cannot tell who has called it, which a store must when the heap diagnoses barriers.
        let hides_stores = matches!(name, b"arraycopy" | b"clone") && vm().heap.diagnostics().is_some();
        if !method.holder.loader.is_boot() || hides_stores {
            return None;
        }
        let found =
            Self::find(Signature { class, name, descriptor: method.descriptor, is_native: method.is_native() })?;
        (!matches!(found, Self::Routine(_)) || is_x86_feature_detected!("avx2")).then_some(found)
    }

    fn find(method: Signature<'_>) -> Option<Self> {
        let key = (method.class, method.name);
        match method.class {
            b"jdk/internal/misc/Unsafe" if let Some(it) = unsafe_access::find(method) => Some(it),
            _ if let Some(formula) = numbers::find(method) => Some(Self::Number(formula)),
            _ if let Some(it) = Routine::find((key.0, key.1, method.descriptor.text().0)) => Some(Self::Routine(it)),
            _ => [objects::find, classes::find, arrays::find].into_iter().find_map(|find| find(key)).map(Self::Other),
        }
    }
}

/// An intrinsic that is being built.
pub(super) struct FastPath<'a, 'b> {
    builder: &'a mut Builder<'b>,
    method: &'static Method,
    call: &'a Call,
    /// The paths on which it does not apply.
    declined: Vec<Arrival>,
    /// If there is one, what it requires is guarded, and there are no such paths.
    deopt: Option<SiteId>,
}

impl FastPath<'_, '_> {
    /// The arguments, beginning with the receiver if there is one.
    fn arguments<const N: usize>(&self) -> [Value; N] {
        let mut registers = self.method.argument_registers();
        std::array::from_fn(|_| self.call.argument(registers.next().expect("the method has that many arguments").0))
    }

    fn result_type(&self) -> Type {
        self.method.descriptor.result().basic().into()
    }

    /// For an intrinsic that applies unless the method would throw. Even a call that is never made would hide from the
    /// rest of the code what memory holds.
    fn speculate_that_it_applies(&mut self) {
        self.deopt = self.builder.blind_deopt();
    }

    fn require(&mut self, condition: Condition) -> Built {
        let condition = self.builder.simplify(condition);
        match self.deopt {
            Some(deopt) if self.builder.decide(condition).is_none() => {
                self.builder.guard(condition, deopt);
                Ok(())
            }
            _ => self.builder.require(condition, &mut self.declined),
        }
    }

    fn require_object(&mut self, reference: Value) -> Built {
        let is_null = self.builder.is_null(reference);
        self.require(!is_null)
    }

    fn require_nonzero(&mut self, number: Value) -> Built {
        let is_zero = self.builder.is_zero(number);
        self.require(!is_zero)
    }

    /// It does not apply here.
    fn decline(&mut self) -> Ended {
        self.declined.push(Arrival { path: self.builder.path.clone(), values: Vec::new() });
        Ended
    }
}

impl Builder<'_> {
    /// If the method that is being compiled has a routine, tries that first, for the sake of callers that are not compiled.
    pub(super) fn try_own_routine(&mut self) -> Built {
        let method = self.request.method;
        let Some(Intrinsic::Routine(routine)) = Intrinsic::of(method) else { return Ok(()) };
        let call = Call { arguments: self.frame().registers.clone(), result: Type::Void };
        let mut path = FastPath { builder: self, method, call: &call, declined: Vec::new(), deopt: None };
        let (fast, declined) = (path.call_routine(routine), path.declined);
        if let Ok(result) = fast {
            self.leave(result);
        }
        self.join(declined).map(drop)
    }

    pub(super) fn call_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        method: &'static Method,
        call: &Call,
    ) -> Built<Option<Value>> {
        let mut path = FastPath { builder: self, method, call, declined: Vec::new(), deopt: None };
        let fast = match intrinsic {
            Intrinsic::Number(formula) => path.calculate(formula).map(Some),
            Intrinsic::Unsafe(operation, access) => path.access(operation, access),
            Intrinsic::Fence(is_full) => {
                path.builder.emit(Op::Fence(is_full), Type::Void, []);
                Ok(None)
            }
            Intrinsic::Routine(routine) => {
                path.speculate_that_it_applies();
                path.call_routine(routine)
            }
            Intrinsic::Other(expand) => expand(&mut path),
        };
        let declined = path.declined;
        let if_read = |result: Option<Value>| if call.result == Type::Void { None } else { result };
        let fast = fast.map(|result| self.arrive(if_read(result)));
        let slow = self.join(declined).and_then(|_| self.inline_or_call(method, call));
        let slow = slow.map(|result| self.arrive(if_read(result)));
        self.join_results([fast, slow].into_iter().flatten().collect())
    }
}
