//! `Unsafe`'s reads, writes and atomic updates.
//!
//! Memory off the heap may be a mapped file that has been cut short. An access there is a plain one, followed by a guard
//! that it did not [fault](midden_runtime::compiled::note_fault).

use midden_classfile::BasicType;
use midden_gc::barrier::{Hook, Place, ReadStrength};
use midden_runtime::known::reference;
use midden_runtime::{Class, Field, vm};

use super::{FastPath, Intrinsic, Signature};
use crate::build::heap::{element_access, field_access};
use crate::build::paths::Odds;
use crate::build::{Builder, Built};
use crate::ir::{Access, Alias, Node, Op, Test, Type, Update, Value};

#[derive(Clone, Copy)]
pub enum Operation {
    Get,
    Put {
        /// Whether earlier accesses stay before it.
        releases: bool,
    },
    /// Gives the old value.
    Update(Update),
    CompareAndSet,
}

const TYPES: [(&str, BasicType); 8] = [
    ("Reference", BasicType::Reference),
    ("Int", BasicType::Int),
    ("Long", BasicType::Long),
    ("Byte", BasicType::Byte),
    ("Short", BasicType::Short),
    ("Char", BasicType::Char),
    ("Float", BasicType::Float),
    ("Double", BasicType::Double),
];

/// Names are a verb, a type and a mode, such as `putIntRelease`.
pub(super) fn find(method: Signature<'_>) -> Option<Intrinsic> {
    let name = std::str::from_utf8(method.name).ok()?;
    if let Some(kind) = name.strip_suffix("Fence") {
        return Some(Intrinsic::Fence(kind == "full"));
    }
    let split = |&(word, ty): &(&str, BasicType)| name.split_once(word).map(|(verb, mode)| (verb, ty, mode));
    let (verb, ty, mode) = TYPES.iter().find_map(split)?;
    let descriptor = method.descriptor.text();
    // The forms with a boolean reorder the bytes, and call those without.
    if !descriptor.starts_with("(Ljava/lang/Object;J") || descriptor.0.contains(&b'Z') && mode == "Unaligned" {
        return None;
    }
    let plain = Access::new(ty, 0, Alias::Any);
    let volatile = Access { is_volatile: true, ..plain };
    let is_word = matches!(ty, BasicType::Reference | BasicType::Int | BasicType::Long);
    let (operation, access) = match (verb, mode) {
        ("get", "" | "Unaligned") => (Operation::Get, plain),
        ("get", "Volatile" | "Acquire" | "Opaque") => (Operation::Get, volatile),
        ("put", "" | "Unaligned") => (Operation::Put { releases: false }, plain),
        ("put", "Release" | "Opaque") => (Operation::Put { releases: true }, plain),
        ("put", "Volatile") => (Operation::Put { releases: false }, volatile),
        ("compareAndSet" | "weakCompareAndSet", _) if is_word => (Operation::CompareAndSet, volatile),
        ("compareAndExchange", _) if is_word => (Operation::Update(Update::CompareAndSwap), volatile),
        ("getAndSet", _) if is_word => (Operation::Update(Update::Swap), volatile),
        ("getAndAdd", _) if is_word => (Operation::Update(Update::Add), volatile),
        _ => return None,
    };
    Some(Intrinsic::Unsafe(operation, access))
}

impl FastPath<'_, '_> {
    pub(super) fn access(&mut self, operation: Operation, access: Access) -> Built<Option<Value>> {
        let [_, base, offset] = self.arguments();
        let registers = self.method.argument_registers().skip(3);
        let operands: Vec<Value> = registers.map(|(register, _)| self.call.argument(register)).collect();
        // What has a declared type is seldom null.
        if access.ty == BasicType::Reference
            || self.builder.bound(base).is_some() && self.builder.graph.integer(base).is_none()
        {
            self.speculate_that_it_applies();
        }
        if access.ty == BasicType::Reference || self.deopt.is_some() {
            self.require_object(base)?;
        }
        if let Some(field) = self.builder.field_at(base, offset, access.ty)
            && matches!(operation, Operation::Get | Operation::Put { .. })
            && self.builder.is_object_given(&self.builder.path.known, base)
        {
            let access = Access { is_volatile: access.is_volatile, ..field_access(field) };
            return Ok(self.builder.operate(operation, access, &[base], &operands));
        }
        let may_be_referent = access.ty == BasicType::Reference && matches!(operation, Operation::Get);
        if may_be_referent && vm().heap.barriers().program(Hook::AfterRead(ReadStrength::Weak, Place::Heap)).is_some() {
            let referent = self.builder.constant(Type::Long, reference::REFERENT.field().offset as u64);
            self.require(!Test::Equal.of(offset, referent))?;
        }
        let off_heap = |builder: &mut Builder<'_>| {
            let (deopt, zero) = (builder.checkpoint(), builder.constant(Type::Long, 0));
            let result =
                builder.operate(operation, Access { alias: Alias::OffHeap, ..access }, &[offset, zero], &operands);
            builder.append(Node::guard(Test::NoFault.of(zero, zero), deopt));
            Ok(result)
        };
        let in_heap = |builder: &mut Builder<'_>| {
            // A load keeps the alias `Any`, which never leaves a loop: its bounds were checked on other values.
            let alias = match (operation, builder.exact_class(base).and_then(Class::element_type)) {
                (Operation::Put { .. }, Some(element)) if element != BasicType::Reference => {
                    element_access(element).alias
                }
                _ => Alias::Any,
            };
            Ok(builder.operate(operation, Access { alias, ..access }, &[base, offset], &operands))
        };
        let is_off_heap = (self.builder.is_null(base), Odds::Even);
        self.builder.choose(is_off_heap, off_heap, in_heap)
    }
}

impl Builder<'_> {
    /// The field of this type that an object is known to have at a constant offset. A `Reference`'s are the collector's too.
    fn field_at(&self, object: Value, offset: Value, ty: BasicType) -> Option<&'static Field> {
        let (class, offset) = (self.bound(object)?.class, self.graph.integer(offset)?);
        let mut fields = class.lineage().flat_map(Class::all_fields).filter(|field| !field.is_static());
        let field = fields.find(|field| field.offset as i64 == offset && field.ty.basic() == ty)?;
        (field.holder.name != "java/lang/ref/Reference").then_some(field)
    }

    /// `operands` are the method's arguments after the place.
    fn operate(&mut self, operation: Operation, access: Access, place: &[Value], operands: &[Value]) -> Option<Value> {
        match operation {
            Operation::Get => Some(self.load(access, place)),
            Operation::Put { releases } => {
                if releases {
                    self.emit(Op::Fence(false), Type::Void, []);
                }
                self.store(access, place, operands[0]);
                None
            }
            Operation::Update(update) => Some(self.update(update, access, place, operands)),
            Operation::CompareAndSet => {
                let found = self.update(Update::CompareAndSwap, access, place, operands);
                Some(self.truth(Test::Equal.of(found, operands[0])))
            }
        }
    }

    fn update(&mut self, update: Update, access: Access, place: &[Value], operands: &[Value]) -> Value {
        let (base, offset) = (place[0], place[1]);
        let inputs = match update {
            Update::CompareAndSwap => vec![operands[1], base, offset, operands[0]],
            Update::Swap | Update::Add => vec![operands[0], base, offset],
        };
        self.emit(Op::Atomic(update, self.attribute(access)), access.ty.into(), inputs)
    }
}
