//! Objects, classes, threads and references.

use midden_classfile::{BasicType, flags};
use midden_gc::Mark;
use midden_runtime::Class;
use midden_runtime::compiled::layout::{CLASS_COMPONENT, CLASS_FLAGS, CLASS_MIRROR_SLOT, PARKER, PARKER_JAVA_THREAD};
use midden_runtime::compiled::leaves;
use midden_runtime::known::{self, CLASS};

use super::{Expansion, FastPath};
use crate::build::facts::Bound;
use crate::build::{Builder, Built};
use crate::ir::{Access, Alias, Binary, Node, Op, Test, Type, Unary, Value};

pub(super) fn find(key: (&[u8], &[u8])) -> Option<Expansion> {
    Some(match key {
        (b"java/lang/Object", b"getClass") => get_class,
        (b"java/lang/Object", b"hashCode") | (b"java/lang/System", b"identityHashCode") => identity_hash,
        (b"java/lang/Class", b"isInstance") => is_instance,
        (b"java/lang/Class", b"cast") => cast,
        (b"java/lang/Class", b"isAssignableFrom") => is_assignable_from,
        (b"java/lang/Class", b"isArray") => is_array,
        (b"java/lang/Class", b"isInterface") => is_interface,
        (b"java/lang/Class", b"isPrimitive") => is_primitive,
        (b"java/lang/Thread", b"currentThread") => current_thread,
        (b"java/lang/ref/Reference", b"get") => referent,
        (b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference", b"refersTo0") => refers_to,
        (b"java/lang/ref/Reference", b"reachabilityFence") => reachability_fence,
        (b"java/lang/invoke/MethodHandleImpl", b"isCompileConstant") => is_compile_constant,
        (b"jdk/internal/misc/Unsafe", b"allocateInstance") => allocate_instance,
        _ => return None,
    })
}

fn class_in(mirror: Value) -> Node {
    let access = Access::new(BasicType::Long, known::class::VM_CLASS.field().offset, Alias::Fixed);
    Node::new(Op::Load(access), Type::Long, [mirror])
}

impl Builder<'_> {
    /// The class that a `Class` object stands for.
    pub(super) fn class_of_mirror(&mut self, mirror: Value) -> Value {
        let constant = self.constant_object(mirror).filter(|it| it.class() == CLASS.get());
        match constant.map(|mirror| Class::from_mirror(self.thread, mirror.handle())) {
            Some(class) => self.class(class),
            None => self.compute(class_in(mirror), Alias::Fixed),
        }
    }
}

fn get_class(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let ([object], builder) = (path.arguments(), &mut *path.builder);
    if let Some(class) = builder.exact_class(object) {
        return Ok(Some(builder.mirror(class)));
    }
    let class = builder.class_of(object);
    let slot = builder.load_fixed(BasicType::Long, class, CLASS_MIRROR_SLOT);
    let mirror = builder.load_anew(BasicType::Reference, slot, 0);
    builder.assume_object(mirror);
    builder.bind(mirror, Bound::exactly(CLASS.get()));
    // Only until the next call: a use of `class` keeps the object alive, which a use of the mirror should not.
    builder.facts.remember(&mut builder.path.known, class_in(mirror), Alias::Any, class);
    Ok(Some(mirror))
}

fn identity_hash(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [object] = path.arguments();
    path.require_object(object)?;
    let mark = path.builder.load_anew(BasicType::Long, object, 0);
    let hash = path.builder.with_constant(Binary::ShiftRightUnsigned, mark, Mark::HASH_SHIFT as i32);
    path.require_nonzero(hash)?;
    Ok(Some(path.builder.unary(Unary::Convert, Type::Int, hash)))
}

fn is_instance(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [mirror, object] = path.arguments();
    let class = path.builder.class_of_mirror(mirror);
    Ok(Some(path.builder.truth(Test::Instance.of(object, class))))
}

fn cast(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [mirror, object] = path.arguments();
    if !path.builder.may_speculate() {
        return Err(path.decline());
    }
    let class = path.builder.class_of_mirror(mirror);
    path.builder.speculate(Test::Castable.of(object, class)).map(|()| Some(object))
}

fn is_assignable_from(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [wanted, given] = path.arguments();
    path.require_object(given)?;
    let [wanted, given] = [wanted, given].map(|mirror| path.builder.class_of_mirror(mirror));
    Ok(Some(path.builder.truth(Test::Subtype.of(given, wanted))))
}

/// A question about the receiver's class: asked now if that is a constant, or else by whether `word` gives 0.
fn property(
    path: &mut FastPath<'_, '_>,
    now: fn(&Class) -> bool,
    word: fn(&mut Builder<'_>, Value) -> Value,
) -> Built<Option<Value>> {
    let ([mirror], builder) = (path.arguments(), &mut *path.builder);
    let class = builder.class_of_mirror(mirror);
    let word = match builder.constant_class(class) {
        Some(class) => builder.int(now(class).into()),
        None => word(builder, class),
    };
    let is_zero = builder.is_zero(word);
    Ok(Some(builder.truth(!is_zero)))
}

fn is_array(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    property(path, Class::is_array, |builder, class| builder.load_fixed(BasicType::Long, class, CLASS_COMPONENT))
}

fn is_interface(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    property(path, Class::is_interface, |builder, class| {
        let access_flags = builder.load_fixed(BasicType::Char, class, CLASS_FLAGS);
        builder.with_constant(Binary::And, access_flags, flags::INTERFACE.into())
    })
}

fn is_primitive(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    property(path, Class::is_primitive, |builder, class| {
        let object = builder.class(known::OBJECT.get());
        builder.truth(!Test::Subtype.of(class, object))
    })
}

fn current_thread(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let parker = path.builder.load_thread(BasicType::Long, PARKER);
    Ok(Some(path.builder.load_anew(BasicType::Reference, parker, PARKER_JAVA_THREAD)))
}

fn referent(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let access = Access::new(BasicType::Reference, known::reference::REFERENT.field().offset, Alias::Weak);
    Ok(Some(path.builder.load(access, &path.arguments::<1>())))
}

/// A leaf, so that the referent is never a value, which a safepoint would find without the collector having heard of it.
fn refers_to(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let ([reference, object], thread) = (path.arguments(), path.builder.thread_state());
    let function = Op::Leaf(leaves::refers_to as *const () as usize, Some(Alias::Weak));
    Ok(Some(path.builder.emit(function, Type::Int, [thread, reference, object])))
}

fn reachability_fence(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    path.builder.emit(Op::KeepAlive, Type::Void, path.arguments::<1>());
    Ok(None)
}

fn is_compile_constant(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [object] = path.arguments();
    Ok(Some(path.builder.int(path.builder.graph[object].op.is_constant().into())))
}

fn allocate_instance(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [_, mirror] = path.arguments();
    path.require_object(mirror)?;
    let class = path.builder.class_of_mirror(mirror);
    match path.builder.constant_class(class).filter(|class| class.is_instantiable() && class.is_initialized()) {
        Some(class) => Ok(Some(path.builder.new_instance(class))),
        None => Err(path.decline()),
    }
}
