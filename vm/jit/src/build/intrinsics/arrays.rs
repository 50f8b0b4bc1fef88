//! Making, copying and comparing arrays, and the arrays inside strings.

use midden_classfile::BasicType;
use midden_gc::ARRAY_BASE;
use midden_runtime::compiled::layout::CLASS_ARRAY;
use midden_runtime::compiled::leaves;
use midden_runtime::known::{CLONEABLE, OBJECT};
use midden_runtime::{Class, element_size, vm};

use super::{Expansion, FastPath};
use crate::build::Built;
use crate::build::heap::element_access;
use crate::ir::{Access, Alias, Binary, Op, Test, Type, Unary, Value};

pub(super) fn find(key: (&[u8], &[u8]), descriptor: &[u8]) -> Option<Expansion> {
    Some(match (key, descriptor) {
        // A leaf cannot tell who has called it, which a store must when the heap diagnoses barriers.
        ((_, b"arraycopy" | b"clone"), _) if vm().heap.diagnostics().is_some() => return None,
        ((b"java/lang/System", b"arraycopy"), _) => copy,
        ((b"java/lang/Object", b"clone"), _) => clone,
        ((b"java/lang/reflect/Array", b"newArray"), _) => new_array,
        ((b"java/lang/StringLatin1", b"equals"), _) | ((b"java/util/Arrays", b"equals"), b"([B[B)Z") => equal_bytes,
        ((b"java/lang/StringLatin1", b"compareTo"), b"([B[B)I") => compare_bytes,
        ((b"java/lang/StringUTF16", b"getChar"), _) => get_char,
        ((b"java/lang/StringUTF16", b"putChar"), _) => put_char,
        _ => return None,
    })
}

/// A copy that fails is done again by the method itself, which copies the same elements and throws.
fn copy(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [from, from_index, to, to_index, count] = path.arguments();
    let known = path.builder.exact_class(from).or(path.builder.exact_class(to));
    if let Some((class, ty)) = known.zip(known.and_then(Class::element_type))
        && ty != BasicType::Reference
    {
        return copy_values(path, class, ty);
    }
    let thread = path.builder.thread_state();
    let function = Op::Leaf(leaves::copy_array as *const () as usize, Some(Alias::Any));
    let is_done = path.builder.emit(function, Type::Int, [thread, from, from_index, to, to_index, count]);
    path.require_nonzero(is_done).map(|()| None)
}

/// One of the arrays is of `class`, whose elements are of `ty`.
fn copy_values(path: &mut FastPath<'_, '_>, class: &'static Class, ty: BasicType) -> Built<Option<Value>> {
    let [from, from_index, to, to_index, count] = path.arguments();
    let (class, zero) = (path.builder.class(class), path.builder.int(0));
    let any_sign = [to_index, count].into_iter().fold(from_index, |all, it| path.builder.binary(Binary::Or, all, it));
    path.require(!Test::Less.of(any_sign, zero))?;
    for (array, index) in [(from, from_index), (to, to_index)] {
        path.require_object(array)?;
        path.require(Test::Exactly.of(array, class))?;
        // Without sign, the sum does not overflow.
        let (length, end) = (path.builder.length(array), path.builder.binary(Binary::Add, index, count));
        path.require(!Test::Below.of(length, end))?;
    }
    let [from_offset, to_offset, bytes] = [from_index, to_index, count].map(|elements| {
        let elements = path.builder.unary(Unary::Convert, Type::Long, elements);
        path.builder.with_constant(Binary::ShiftLeft, elements, element_size(ty).trailing_zeros() as i32)
    });
    let function = Op::Leaf(leaves::copy_values as *const () as usize, Some(element_access(ty).alias));
    path.builder.emit(function, Type::Void, [from, from_offset, to, to_offset, bytes]);
    Ok(None)
}

fn clone(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [original] = path.arguments();
    let is_plain = |class: &Class| !class.has_finalizer() && !class.is_reference();
    let copy = match path.builder.exact_class(original) {
        Some(class) if let Some(ty) = class.element_type() => {
            let (class, length) = (path.builder.class(class), path.builder.length(original));
            path.builder.new_array(class, ty, length)
        }
        Some(class) if class.is_subtype_of(CLONEABLE.get()) && is_plain(class) => path.builder.new_instance(class),
        None if let Some(objects) = OBJECT.get().existing_array_class() => {
            let objects = path.builder.class(objects);
            path.require(Test::Instance.of(original, objects))?;
            let (class, length) = (path.builder.class_of(original), path.builder.length(original));
            path.builder.new_array(class, BasicType::Reference, length)
        }
        _ => return Err(path.decline()),
    };
    let builder = &mut *path.builder;
    let thread = builder.thread_state();
    builder.emit(
        Op::Leaf(leaves::copy_body as *const () as usize, Some(Alias::Any)),
        Type::Void,
        [thread, original, copy],
    );
    Ok(Some(copy))
}

fn new_array(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let [mirror, length] = path.arguments();
    path.require_object(mirror)?;
    let (component, zero) = (path.builder.class_of_mirror(mirror), path.builder.int(0));
    path.require(!Test::Less.of(length, zero))?;
    let constant = path.builder.constant_class(component);
    let (class, ty) = match constant.and_then(|it| Some((it.existing_array_class()?, it.basic_type()))) {
        Some((class, ty)) => (path.builder.class(class), ty),
        None => {
            let object = path.builder.class(OBJECT.get());
            path.require(Test::Subtype.of(component, object))?;
            let class = path.builder.load_anew(BasicType::Long, component, CLASS_ARRAY);
            path.require_nonzero(class)?;
            (class, BasicType::Reference)
        }
    };
    let array = path.builder.new_array(class, ty, length);
    // Until the array exists, it is what keeps the class alive.
    path.builder.emit(Op::KeepAlive, Type::Void, [mirror]);
    Ok(Some(array))
}

/// Calls a leaf that reads two byte arrays.
fn of_two_arrays(
    path: &mut FastPath<'_, '_>,
    function: unsafe extern "C" fn(usize, usize) -> i32,
) -> Built<Option<Value>> {
    let arrays @ [left, right] = path.arguments();
    path.require_object(left)?;
    path.require_object(right)?;
    Ok(Some(path.builder.emit(Op::Leaf(function as usize, None), Type::Int, arrays)))
}

fn equal_bytes(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    of_two_arrays(path, leaves::equal_bytes)
}

fn compare_bytes(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    of_two_arrays(path, leaves::compare_bytes)
}

/// The place of a char in a byte array. The library has checked the index, but a race on a builder can outdate that.
fn char_place(path: &mut FastPath<'_, '_>) -> Built<(Access, [Value; 2])> {
    let ([bytes, index], builder) = (path.arguments(), &mut *path.builder);
    let is_null = builder.is_null(bytes);
    builder.speculate(!is_null)?;
    let length = builder.length(bytes);
    let chars = builder.with_constant(Binary::ShiftRight, length, 1);
    builder.speculate(Test::Below.of(index, chars))?;
    Ok((Access::new(BasicType::Char, ARRAY_BASE, element_access(BasicType::Byte).alias), [bytes, index]))
}

fn get_char(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    char_place(path).map(|(access, place)| Some(path.builder.load(access, &place)))
}

fn put_char(path: &mut FastPath<'_, '_>) -> Built<Option<Value>> {
    let ([_, _, value], (access, place)) = (path.arguments(), char_place(path)?);
    path.builder.store(access, &place, value);
    Ok(None)
}
