//! `Unsafe`'s gets, puts and compare-and-sets of single values. References go through the collector's barriers.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};

use midden_classfile::BasicType;
use midden_runtime::known::{self, KnownClass};
use midden_runtime::{Builtin, Handle, IntoBuiltin, JavaValue, Object, Primitive, Result, Thread, element_size};

use super::{This, address, touch};

static REFERENCE: KnownClass = KnownClass::new("java/lang/ref/Reference");

pub(super) fn builtin(name: &[u8]) -> Option<Builtin> {
    Some(match name {
        b"compareAndExchangeInt" => compare_and_exchange_int.into_builtin(),
        b"compareAndExchangeLong" => compare_and_exchange_long.into_builtin(),
        b"compareAndExchangeReference" => compare_and_exchange_reference.into_builtin(),
        b"compareAndSetInt" => compare_and_set_int.into_builtin(),
        b"compareAndSetLong" => compare_and_set_long.into_builtin(),
        b"compareAndSetReference" => compare_and_set_reference.into_builtin(),
        b"getReference" | b"getReferenceVolatile" => get_reference.into_builtin(),
        b"putReference" => put_reference::<false>.into_builtin(),
        b"putReferenceVolatile" => put_reference::<true>.into_builtin(),
        _ => {
            let (plain, is_volatile) = name.strip_suffix(b"Volatile").map_or((name, false), |plain| (plain, true));
            let (verb, ty) = plain.split_at_checked(3)?;
            let accessor = match ty {
                b"Boolean" => accessor::<bool>,
                b"Byte" => accessor::<i8>,
                b"Char" => accessor::<u16>,
                b"Short" => accessor::<i16>,
                b"Int" => accessor::<i32>,
                b"Long" => accessor::<i64>,
                b"Float" => accessor::<f32>,
                b"Double" => accessor::<f64>,
                _ => return None,
            };
            return accessor(verb, is_volatile);
        }
    })
}

/// Volatile access follows the interpreter's convention: every load acquires, and a volatile store ends in a fence.
fn accessor<T: Primitive + 'static>(verb: &[u8], is_volatile: bool) -> Option<Builtin> {
    match (verb, is_volatile) {
        (b"get", _) => Some(get::<T>.into_builtin()),
        (b"put", false) => Some(put::<T, false>.into_builtin()),
        (b"put", true) => Some(put::<T, true>.into_builtin()),
        _ => None,
    }
}

fn get<T: Primitive>(thread: &mut Thread, _: This, base: Option<Handle>, offset: i64) -> Result<T> {
    let (place, size) = (address(thread, base, offset), element_size(T::TYPE));
    // SAFETY: U1 and U2; a place is read as an atomic only if it is aligned.
    let bits = unsafe {
        touch(thread, base.is_some(), || match size {
            _ if !place.addr().is_multiple_of(size) => {
                let mut bytes = [0; 8];
                place.copy_to_nonoverlapping(bytes.as_mut_ptr(), size);
                u64::from_le_bytes(bytes)
            }
            1 => AtomicU8::from_ptr(place).load(Acquire).into(),
            2 => AtomicU16::from_ptr(place.cast()).load(Acquire).into(),
            4 => AtomicU32::from_ptr(place.cast()).load(Acquire).into(),
            _ => AtomicU64::from_ptr(place.cast()).load(Acquire),
        })
    };
    bits.map(T::from_bits)
}

fn put<T: Primitive, const VOLATILE: bool>(
    thread: &mut Thread,
    _: This,
    base: Option<Handle>,
    offset: i64,
    value: T,
) -> Result<()> {
    let (place, size, bits) = (address(thread, base, offset), element_size(T::TYPE), value.to_bits(thread));
    // SAFETY: U1 and U2; a place is written as an atomic only if it is aligned.
    unsafe {
        touch(thread, base.is_some(), || match size {
            _ if !place.addr().is_multiple_of(size) => {
                place.copy_from_nonoverlapping(bits.to_le_bytes().as_ptr(), size)
            }
            1 => AtomicU8::from_ptr(place).store(bits as u8, Release),
            2 => AtomicU16::from_ptr(place.cast()).store(bits as u16, Release),
            4 => AtomicU32::from_ptr(place.cast()).store(bits as u32, Release),
            _ => AtomicU64::from_ptr(place.cast()).store(bits, Release),
        })?;
    }
    if VOLATILE {
        fence(SeqCst);
    }
    Ok(())
}

fn compare_and_exchange_int(
    thread: &mut Thread,
    _: This,
    base: Option<Handle>,
    offset: i64,
    expected: i32,
    new: i32,
) -> Result<i32> {
    let place = address(thread, base, offset).cast();
    // SAFETY: U1, which for an atomic operation includes alignment, and U2.
    unsafe {
        touch(thread, base.is_some(), || {
            AtomicI32::from_ptr(place).compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|witness| witness)
        })
    }
}

fn compare_and_exchange_long(
    thread: &mut Thread,
    _: This,
    base: Option<Handle>,
    offset: i64,
    expected: i64,
    new: i64,
) -> Result<i64> {
    let place = address(thread, base, offset).cast();
    // SAFETY: U1, which for an atomic operation includes alignment, and U2.
    unsafe {
        touch(thread, base.is_some(), || {
            AtomicI64::from_ptr(place).compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|witness| witness)
        })
    }
}

fn compare_and_set_int(
    thread: &mut Thread,
    this: This,
    base: Option<Handle>,
    offset: i64,
    expected: i32,
    new: i32,
) -> Result<bool> {
    Ok(compare_and_exchange_int(thread, this, base, offset, expected, new)? == expected)
}

fn compare_and_set_long(
    thread: &mut Thread,
    this: This,
    base: Option<Handle>,
    offset: i64,
    expected: i64,
    new: i64,
) -> Result<bool> {
    Ok(compare_and_exchange_long(thread, this, base, offset, expected, new)? == expected)
}

fn get_reference(thread: &mut Thread, _: This, base: Handle, offset: i64) -> Result<Option<Handle>> {
    let (holder, offset) = (base.get(thread), offset as usize);
    // A referent is a weak read, whichever way it is reached.
    if REFERENCE.is_instance(thread, base) && offset == known::reference::REFERENT.field().offset {
        return Ok(holder.referent().map(Object::handle));
    }
    // SAFETY: U1, and the reference is fresh.
    Ok(unsafe { thread.object_from_bits(holder.load(BasicType::Reference, offset)) }.map(Object::handle))
}

fn put_reference<const VOLATILE: bool>(
    thread: &mut Thread,
    _: This,
    base: Handle,
    offset: i64,
    value: Option<Handle>,
) -> Result<()> {
    // SAFETY: U1.
    unsafe { base.get(thread).store(BasicType::Reference, offset as usize, value.to_bits(thread)) };
    if VOLATILE {
        fence(SeqCst);
    }
    Ok(())
}

fn compare_and_exchange_reference(
    thread: &mut Thread,
    _: This,
    base: Handle,
    offset: i64,
    expected: Option<Handle>,
    new: Option<Handle>,
) -> Result<Option<Handle>> {
    let holder = base.get(thread).raw();
    let [expected, new] = [expected, new].map(|value| value.map(|value| value.get(thread).raw()));
    // SAFETY: U1, and the witness is fresh.
    unsafe {
        let witness = thread.mutator.compare_exchange(holder, holder.slot(offset as usize), expected, new);
        Ok(witness.map(|witness| thread.object(witness).handle()))
    }
}

fn compare_and_set_reference(
    thread: &mut Thread,
    this: This,
    base: Handle,
    offset: i64,
    expected: Option<Handle>,
    new: Option<Handle>,
) -> Result<bool> {
    let witness = compare_and_exchange_reference(thread, this, base, offset, expected, new)?;
    Ok(witness.to_bits(thread) == expected.to_bits(thread))
}
