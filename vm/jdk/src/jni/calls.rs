//! Calling methods and constructors.

use midden_classfile::BasicType;
use midden_runtime::{Class, Handle, Method, Primitive, Result, Thread, Value};

use crate::arch::{VaList, variadic};
use crate::entry::{FromForeign, IntoForeign, entry, value_from_c};

/// Arguments in a `va_list`.
pub(super) struct List(VaList);

/// Arguments in an array of `jvalue`.
pub(super) struct Array(*const u64);

impl FromForeign for List {
    type Raw = *const VaList;

    unsafe fn from_foreign(_: &mut Thread, raw: Self::Raw) -> Result<Self> {
        // SAFETY: the caller passes a `va_list`. It is copied, as HotSpot does, so the caller may use it again.
        Ok(Self(unsafe { &*raw }.clone()))
    }
}

impl FromForeign for Array {
    type Raw = *const u64;

    unsafe fn from_foreign(_: &mut Thread, raw: Self::Raw) -> Result<Self> {
        Ok(Self(raw))
    }
}

/// The arguments that foreign code has passed for a method.
pub(super) trait Arguments: FromForeign {
    /// The next one, in the low bits.
    ///
    /// # Safety
    /// There is one, of this type.
    unsafe fn next(&mut self, ty: BasicType) -> u64;
}

impl Arguments for List {
    unsafe fn next(&mut self, ty: BasicType) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match ty {
                BasicType::Float => (self.0.next_double() as f32).to_bits().into(),
                BasicType::Double => self.0.next_double().to_bits(),
                _ => self.0.next_integer(),
            }
        }
    }
}

impl Arguments for Array {
    unsafe fn next(&mut self, _: BasicType) -> u64 {
        // SAFETY: the caller's promise. Every member of a `jvalue` is in its low bytes.
        unsafe {
            self.0 = self.0.add(1);
            *self.0.sub(1)
        }
    }
}

/// A type that `Call<type>Method` returns. It need not be the method's: C code often ignores or widens a result.
pub(super) trait Outcome: IntoForeign {
    fn of(thread: &Thread, value: Value) -> Self;
}

impl Outcome for () {
    fn of(_: &Thread, _: Value) {}
}

impl Outcome for Option<Handle> {
    fn of(_: &Thread, value: Value) -> Self {
        if let Value::Reference(handle) = value { handle } else { None }
    }
}

macro_rules! primitive_outcome {
    ($($ty:ty),*) => {$(
        impl Outcome for $ty {
            fn of(thread: &Thread, value: Value) -> Self {
                Primitive::from_bits(value.to_bits(thread))
            }
        }
    )*};
}

primitive_outcome!(bool, i8, u16, i16, i32, i64, f32, f64);

/// The receiver, if there is one, and then the method's parameters.
fn gather(
    thread: &mut Thread,
    receiver: Option<Handle>,
    method: &Method,
    mut source: impl Arguments,
) -> Result<Vec<Value>> {
    let parameters = method.descriptor.parameters().map(|parameter| {
        // SAFETY: `Arguments` are made only from what foreign code passes with a method, which JNI requires to match.
        unsafe { value_from_c(thread, parameter.basic(), source.next(parameter.basic())) }
    });
    receiver.map(|receiver| Ok(receiver.into())).into_iter().chain(parameters).collect()
}

entry! {
    pub(super) fn CallMethodWith<T: Outcome, A: Arguments>(
        thread, this: Handle, method: &'static Method, source: A,
    ) -> T {
        let arguments = gather(thread, Some(this), method, source)?;
        thread.call_virtual(method, &arguments).map(|value| T::of(thread, value))
    }

    pub(super) fn CallNonvirtualMethodWith<T: Outcome, A: Arguments>(
        thread, this: Handle, _class: Option<Handle>, method: &'static Method, source: A,
    ) -> T {
        let arguments = gather(thread, Some(this), method, source)?;
        thread.call(method, &arguments).map(|value| T::of(thread, value))
    }

    pub(super) fn CallStaticMethodWith<T: Outcome, A: Arguments>(
        thread, _class: Option<Handle>, method: &'static Method, source: A,
    ) -> T {
        let arguments = gather(thread, None, method, source)?;
        method.holder.initialize(thread)?;
        thread.call(method, &arguments).map(|value| T::of(thread, value))
    }

    pub(super) fn NewObjectWith<A: Arguments>(
        thread, class: &'static Class, constructor: &'static Method, source: A,
    ) -> Handle {
        let object = thread.instantiate(class)?;
        let arguments = gather(thread, Some(object), constructor, source)?;
        thread.call(constructor, &arguments).map(|_| object)
    }
}

variadic! {
    pub(super) fn CallMethod<T: Outcome>(3, ...) => CallMethodWith::<T, List>;
    pub(super) fn CallNonvirtualMethod<T: Outcome>(4, ...) => CallNonvirtualMethodWith::<T, List>;
    pub(super) fn CallStaticMethod<T: Outcome>(3, ...) => CallStaticMethodWith::<T, List>;
    pub(super) fn NewObject(3, ...) => NewObjectWith::<List>;
}
