//! Questions about classes, and about who is calling.

use midden_classfile::{BasicType, flags};
use midden_runtime::Class;
use midden_runtime::compiled::layout::{
    CLASS_COMPONENT, CLASS_FLAGS, CLASS_MIRROR_SLOT, CLASS_MODIFIERS, CLASS_SUPERCLASS,
};
use midden_runtime::known::{self, CLASS};

use super::{Expansion, FastPath};
use crate::build::facts::Bound;
use crate::build::paths::Odds;
use crate::build::{Builder, Built};
use crate::ir::{Access, Alias, Binary, Condition, Node, Op, Test, Type, Value};

pub(super) fn find(key: (&[u8], &[u8])) -> Option<Expansion> {
    Some(match key {
        (b"java/lang/Object", b"getClass") => get_class,
        (b"java/lang/Class", b"isInstance") => is_instance,
        (b"java/lang/Class", b"cast") => cast,
        (b"java/lang/Class", b"isAssignableFrom") => is_assignable_from,
        (b"java/lang/Class", b"isArray") => is_array,
        (b"java/lang/Class", b"isInterface") => is_interface,
        (b"java/lang/Class", b"isPrimitive") => is_primitive,
        (b"java/lang/Class", b"getSuperclass") => superclass,
        (b"java/lang/Class", b"getModifiers") => modifiers,
        (b"jdk/internal/reflect/Reflection", b"getClassAccessFlags") => access_flags,
        (b"jdk/internal/reflect/Reflection", b"getCallerClass") => caller_class,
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

    /// `==`. Where that compares results of `getClass`, it compares the objects' classes, which are nearer.
    pub(in crate::build) fn are_same(&mut self, left: Value, right: Value) -> Condition {
        let asked = [left, right].map(|mirror| self.mirrored.get(&mirror).copied());
        let (object, mirror) = match asked {
            [Some(one), Some(other)] => return Test::Equal.of(self.class_of(one), self.class_of(other)),
            [Some(object), None] => (object, right),
            [None, Some(object)] => (object, left),
            [None, None] => return Test::Equal.of(left, right),
        };
        if self.constant_object(mirror).is_none_or(|it| it.class() != CLASS.get()) {
            return Test::Equal.of(left, right);
        }
        let class = self.class_of_mirror(mirror);
        match self.constant_class(class) {
            Some(constant) if constant.is_instantiable() || constant.is_array() => Test::Exactly.of(object, class),
            _ => Test::Equal.of(left, right),
        }
    }

    /// The `Class` object of a class that is no constant.
    fn mirror_of(&mut self, class: Value) -> Value {
        let slot = self.load_fixed(BasicType::Long, class, CLASS_MIRROR_SLOT);
        let mirror = self.load_anew(BasicType::Reference, slot, 0);
        self.assume_object(mirror);
        self.bind(mirror, Bound::exactly(CLASS.get()));
        mirror
    }
}

fn get_class(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let ([object], builder) = (path.arguments(), &mut *path.builder);
    if let Some(class) = builder.exact_class(object) {
        return Ok(Some(builder.mirror(class)));
    }
    let class = builder.class_of(object);
    let mirror = builder.mirror_of(class);
    builder.mirrored.insert(mirror, object);
    // Only until the next call: a use of `class` keeps the object alive, which a use of the mirror should not.
    builder.facts.remember(&mut builder.path.known, class_in(mirror), Alias::Any, class);
    Ok(Some(mirror))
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

fn superclass(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let ([mirror], builder) = (path.arguments(), &mut *path.builder);
    let class = builder.class_of_mirror(mirror);
    if let Some(class) = builder.constant_class(class) {
        return Ok(Some(match class.visible_superclass() {
            Some(superclass) => builder.mirror(superclass),
            None => builder.null(),
        }));
    }
    let superclass = builder.load_fixed(BasicType::Long, class, CLASS_SUPERCLASS);
    let has_none = (builder.is_zero(superclass), Odds::Even);
    let result = builder.choose(has_none, |it| Ok(Some(it.null())), |it| Ok(Some(it.mirror_of(superclass))));
    builder.emit(Op::KeepAlive, Type::Void, [mirror]);
    result
}

/// The method works them out at its first call.
fn modifiers(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [mirror] = path.arguments();
    let class = path.builder.class_of_mirror(mirror);
    let modifiers = match path.builder.constant_class(class).map(Class::modifiers) {
        Some(modifiers) => path.builder.int(modifiers.into()),
        None => path.builder.load_anew(BasicType::Int, class, CLASS_MODIFIERS),
    };
    let zero = path.builder.int(0);
    path.require(!Test::Less.of(modifiers, zero)).map(|()| Some(modifiers))
}

fn access_flags(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [mirror] = path.arguments();
    path.require_object(mirror)?;
    let builder = &mut *path.builder;
    let class = builder.class_of_mirror(mirror);
    let all = match builder.constant_class(class) {
        Some(class) => builder.int(class.flags.into()),
        None => builder.load_fixed(BasicType::Char, class, CLASS_FLAGS),
    };
    Ok(Some(builder.with_constant(Binary::And, all, Class::VISIBLE_FLAGS.into())))
}

/// A constant, if the method that asks has been inlined into its caller.
fn caller_class(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let mut methods = path.builder.frames.iter().rev().map(|frame| frame.method);
    let may_ask = methods.next().is_some_and(|asker| asker.is_caller_sensitive());
    match methods.find(|method| !method.only_forwards()) {
        Some(caller) if may_ask => Ok(Some(path.builder.mirror(caller.holder))),
        _ => Err(path.decline()),
    }
}
