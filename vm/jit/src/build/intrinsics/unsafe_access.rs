//! `Unsafe`'s reads, writes and atomic updates in the heap. Other memory may be a mapped file that has been cut short,
//! and only the methods themselves survive that.

use midden_classfile::BasicType;
use midden_gc::barrier::Hook;
use midden_runtime::known::reference;
use midden_runtime::{Method, vm};

use super::FastPath;
use crate::build::Built;
use crate::ir::{Access, Alias, Op, Test, Type, Update, Value};

#[derive(Clone, Copy)]
pub enum Operation {
    Get(Access),
    /// If `true`, earlier accesses stay before it.
    Put(Access, bool),
    /// Gives the old value.
    Update(Update, Access),
    CompareAndSet(Access),
    /// If `true`, also of earlier stores from later loads.
    Fence(bool),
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
pub(super) fn find(method: &Method) -> Option<Operation> {
    let name = std::str::from_utf8(method.name.0).ok()?;
    if let Some(kind) = name.strip_suffix("Fence") {
        return Some(Operation::Fence(kind == "full"));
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
    Some(match (verb, mode) {
        ("get", "" | "Unaligned") => Operation::Get(plain),
        ("get", "Volatile" | "Acquire" | "Opaque") => Operation::Get(volatile),
        ("put", "" | "Unaligned") => Operation::Put(plain, false),
        ("put", "Release" | "Opaque") => Operation::Put(plain, true),
        ("put", "Volatile") => Operation::Put(volatile, false),
        ("compareAndSet" | "weakCompareAndSet", _) if is_word => Operation::CompareAndSet(volatile),
        ("compareAndExchange", _) if is_word => Operation::Update(Update::CompareAndSwap, volatile),
        ("getAndSet", _) if is_word => Operation::Update(Update::Swap, volatile),
        ("getAndAdd", _) if is_word => Operation::Update(Update::Add, volatile),
        _ => return None,
    })
}

impl FastPath<'_, '_> {
    pub(super) fn access(&mut self, operation: Operation) -> Built<Option<Value>> {
        match operation {
            Operation::Fence(is_full) => _ = self.builder.emit(Op::Fence(is_full), Type::Void, []),
            Operation::Get(access) => {
                let place = self.place()?;
                if access.ty == BasicType::Reference && vm().heap.barriers().program(Hook::AfterWeakRead).is_some() {
                    let referent = self.builder.constant(Type::Long, reference::REFERENT.field().offset as u64);
                    self.require(!Test::Equal.of(place[1], referent))?;
                }
                return Ok(Some(self.builder.load(access, &place)));
            }
            Operation::Put(access, releases) => {
                let ([.., value], place) = (self.arguments::<4>(), self.place()?);
                if releases {
                    self.builder.emit(Op::Fence(false), Type::Void, []);
                }
                self.builder.store(access, &place, value);
            }
            Operation::Update(update, access) => return self.update(update, access).map(Some),
            Operation::CompareAndSet(access) => {
                let ([.., expected], found) = (self.arguments::<4>(), self.update(Update::CompareAndSwap, access)?);
                return Ok(Some(self.builder.truth(Test::Equal.of(found, expected))));
            }
        }
        Ok(None)
    }

    fn place(&mut self) -> Built<[Value; 2]> {
        let [_, base, offset] = self.arguments();
        self.require_object(base).map(|()| [base, offset])
    }

    fn update(&mut self, update: Update, access: Access) -> Built<Value> {
        let ([.., operand], [base, offset]) = (self.arguments::<4>(), self.place()?);
        let inputs = match update {
            Update::CompareAndSwap => vec![self.arguments::<5>()[4], base, offset, operand],
            Update::Swap | Update::Add => vec![operand, base, offset],
        };
        Ok(self.builder.emit(Op::Atomic(update, self.builder.attribute(access)), access.ty.into(), inputs))
    }
}
