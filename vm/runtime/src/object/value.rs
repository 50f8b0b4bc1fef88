//! Java values in Rust, and in registers.
//!
//! A register is 64 bits. A long or double fills it. Anything else is in the low half, with a boolean, byte, char or
//! short widened to an int; nobody reads the high half then.

use midden_classfile::BasicType;

use crate::{Class, Handle, Object, Thread};

/// A Rust type that stands for a Java value.
pub trait JavaValue {
    /// The Java type.
    const TYPE: BasicType;

    /// The value as a register holds it. A reference in this form goes stale at the next collection.
    fn to_bits(self, thread: &Thread) -> u64;
}

/// A [`JavaValue`] that can hold whatever a field of its type can.
pub trait FieldValue: JavaValue {
    /// # Safety
    /// If the type is a reference, `bits` is null or fresh.
    unsafe fn from_register_bits(thread: &Thread, bits: u64) -> Self;
}

/// One of Java's eight primitive types. `u16` is `char`.
pub trait Primitive: JavaValue + Copy + Default {
    /// The value that a register holds.
    fn from_bits(bits: u64) -> Self;
}

macro_rules! primitive {
    ($($rust:ty: $java:ident as $variant:ident, $to_bits:expr, $from_bits:expr;)*) => {$(
        impl JavaValue for $rust {
            const TYPE: BasicType = BasicType::$java;

            #[inline(always)]
            fn to_bits(self, _: &Thread) -> u64 {
                $to_bits(self)
            }
        }

        impl Primitive for $rust {
            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                $from_bits(bits)
            }
        }

        impl From<$rust> for Value {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

primitive! {
    bool: Boolean as Int, u64::from, |bits| bits as u8 != 0;
    i8: Byte as Int, |value| value as u32 as u64, |bits| bits as i8;
    u16: Char as Int, u64::from, |bits| bits as u16;
    i16: Short as Int, |value| value as u32 as u64, |bits| bits as i16;
    i32: Int as Int, |value| value as u32 as u64, |bits| bits as i32;
    i64: Long as Long, |value| value as u64, |bits| bits as i64;
    f32: Float as Float, |value| f32::to_bits(value).into(), |bits| f32::from_bits(bits as u32);
    f64: Double as Double, f64::to_bits, f64::from_bits;
}

impl<T: Primitive> FieldValue for T {
    unsafe fn from_register_bits(_: &Thread, bits: u64) -> Self {
        T::from_bits(bits)
    }
}

impl JavaValue for () {
    const TYPE: BasicType = BasicType::Void;

    fn to_bits(self, _: &Thread) -> u64 {
        0
    }
}

impl JavaValue for Object<'_> {
    const TYPE: BasicType = BasicType::Reference;

    #[inline]
    fn to_bits(self, _: &Thread) -> u64 {
        self.raw().bits().into()
    }
}

impl JavaValue for Handle {
    const TYPE: BasicType = BasicType::Reference;

    #[inline]
    fn to_bits(self, thread: &Thread) -> u64 {
        self.get(thread).to_bits(thread)
    }
}

impl JavaValue for &'static Class {
    const TYPE: BasicType = BasicType::Reference;

    #[inline]
    fn to_bits(self, thread: &Thread) -> u64 {
        self.mirror_object(thread).to_bits(thread)
    }
}

impl<T: JavaValue> JavaValue for Option<T> {
    const TYPE: BasicType = T::TYPE;

    #[inline]
    fn to_bits(self, thread: &Thread) -> u64 {
        self.map_or(0, |value| value.to_bits(thread))
    }
}

impl FieldValue for Option<Handle> {
    #[inline]
    unsafe fn from_register_bits(thread: &Thread, bits: u64) -> Self {
        // SAFETY: the caller's promise.
        unsafe { thread.object_from_bits(bits) }.map(Object::handle)
    }
}

/// An argument or result whose type is known only at run time.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "Java's own type names")]
pub enum Value {
    Void,
    /// Also a boolean, byte, char or short.
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Handle>),
}

impl Value {
    /// The null reference.
    pub const NULL: Self = Self::Reference(None);

    /// The value of type `ty` that a register holds.
    ///
    /// # Safety
    /// If the type is a reference, `bits` is null or fresh.
    #[inline]
    pub unsafe fn from_bits(thread: &Thread, ty: BasicType, bits: u64) -> Self {
        match ty {
            BasicType::Void => Self::Void,
            BasicType::Long => Self::Long(bits as i64),
            BasicType::Float => Self::Float(f32::from_bits(bits as u32)),
            BasicType::Double => Self::Double(f64::from_bits(bits)),
            // SAFETY: the caller's promise.
            BasicType::Reference => Self::Reference(unsafe { FieldValue::from_register_bits(thread, bits) }),
            _ => Self::Int(bits as i32),
        }
    }

    /// The value as a register holds it.
    #[inline]
    pub fn to_bits(self, thread: &Thread) -> u64 {
        match self {
            Self::Void => 0,
            Self::Int(value) => value.to_bits(thread),
            Self::Long(value) => value.to_bits(thread),
            Self::Float(value) => JavaValue::to_bits(value, thread),
            Self::Double(value) => value.to_bits(),
            Self::Reference(value) => value.to_bits(thread),
        }
    }

    /// Whether a variable of type `ty` holds this kind of value.
    pub fn is_of(self, ty: BasicType) -> bool {
        use BasicType::*;
        match self {
            Self::Void => ty == Void,
            Self::Int(_) => matches!(ty, Boolean | Byte | Char | Short | Int),
            Self::Long(_) => ty == Long,
            Self::Float(_) => ty == Float,
            Self::Double(_) => ty == Double,
            Self::Reference(_) => ty == Reference,
        }
    }

    /// The reference that this is known to be.
    pub fn reference(self) -> Option<Handle> {
        match self {
            Self::Reference(handle) => handle,
            _ => panic!("{self:?} is no reference"),
        }
    }

    /// The int, or narrower value, that this is known to be.
    pub fn int(self) -> i32 {
        match self {
            Self::Int(value) => value,
            _ => panic!("{self:?} is no int"),
        }
    }

    /// The long that this is known to be.
    pub fn long(self) -> i64 {
        match self {
            Self::Long(value) => value,
            _ => panic!("{self:?} is no long"),
        }
    }
}

impl From<Handle> for Value {
    fn from(handle: Handle) -> Self {
        Self::Reference(Some(handle))
    }
}

impl From<Option<Handle>> for Value {
    fn from(handle: Option<Handle>) -> Self {
        Self::Reference(handle)
    }
}
