//! Java methods written as plain Rust functions.
//!
//! A builtin takes the thread, then the receiver if there is one, then the parameters:
//! `fn hash_code(thread: &mut Thread, this: Handle) -> Result<i32>`. It runs inside the VM, so it costs no state
//! transition, and its handles are released when it returns.

use midden_classfile::BasicType;

use crate::{Class, Handle, JavaValue, Method, Primitive, Result, Thread};

type Adapter = dyn Fn(&mut Thread, *mut u64) -> Result<u64> + Send + Sync;

/// The body of a method that is written in Rust.
pub struct Builtin {
    adapter: Box<Adapter>,
    parameters: Vec<BasicType>,
    result: BasicType,
}

impl Builtin {
    /// Whether the Rust signature agrees with the method's descriptor.
    pub(crate) fn fits(&self, method: &Method) -> bool {
        self.parameters.iter().copied().eq(method.argument_types()) && self.result == method.descriptor.result().basic()
    }

    /// # Safety
    /// `arguments` are the registers of the top frame, whose method this builtin [fits](Self::fits).
    #[inline]
    pub(crate) unsafe fn run(&self, thread: &mut Thread, arguments: *mut u64) -> Result<u64> {
        (self.adapter)(thread, arguments)
    }
}

/// A type that a builtin can take. `Handle` and `&Class` refuse null with NullPointerException.
pub trait Parameter: Sized {
    /// The Java type it stands for.
    const TYPE: BasicType;

    /// # Safety
    /// `register` is in the top frame and holds a value of this type.
    unsafe fn from_register(thread: &mut Thread, register: *mut u64) -> Result<Self>;
}

impl<T: Primitive> Parameter for T {
    const TYPE: BasicType = <T as JavaValue>::TYPE;

    unsafe fn from_register(_: &mut Thread, register: *mut u64) -> Result<Self> {
        // SAFETY: the caller gives a live register.
        Ok(T::from_bits(unsafe { *register }))
    }
}

impl Parameter for Option<Handle> {
    const TYPE: BasicType = BasicType::Reference;

    unsafe fn from_register(_: &mut Thread, register: *mut u64) -> Result<Self> {
        // SAFETY: a native frame's reference arguments are roots, so the register itself can serve as the handle.
        Ok(unsafe { Handle::from_ptr(register.cast()) })
    }
}

impl Parameter for Handle {
    const TYPE: BasicType = BasicType::Reference;

    unsafe fn from_register(thread: &mut Thread, register: *mut u64) -> Result<Self> {
        // SAFETY: the same contract.
        let handle = unsafe { Option::<Handle>::from_register(thread, register) }?;
        thread.non_null(handle)
    }
}

impl Parameter for &'static Class {
    const TYPE: BasicType = BasicType::Reference;

    unsafe fn from_register(thread: &mut Thread, register: *mut u64) -> Result<Self> {
        // SAFETY: the same contract.
        let mirror = unsafe { Handle::from_register(thread, register) }?;
        Ok(Class::from_mirror(thread, mirror))
    }
}

/// A function that can be a [`Builtin`].
pub trait IntoBuiltin<Parameters> {
    /// Wraps it in the code that unpacks its arguments.
    fn into_builtin(self) -> Builtin;
}

macro_rules! into_builtin {
    ($($parameter:ident)*) => {
        impl<Function, Output, $($parameter: Parameter),*> IntoBuiltin<($($parameter,)*)> for Function
        where
            Function: Fn(&mut Thread, $($parameter),*) -> Result<Output> + Send + Sync + 'static,
            Output: JavaValue,
        {
            #[allow(non_snake_case, unused, reason = "one text serves every arity, none included")]
            fn into_builtin(self) -> Builtin {
                let adapter = move |thread: &mut Thread, mut register: *mut u64| {
                    $(
                        // SAFETY: `Builtin::run` is given the registers of a method with these parameter types.
                        let $parameter = unsafe { $parameter::from_register(thread, register) }?;
                        register = register.wrapping_add(<$parameter as Parameter>::TYPE.slots().into());
                    )*
                    self(thread, $($parameter),*).map(|output| output.to_bits(thread))
                };
                let parameters = vec![$(<$parameter as Parameter>::TYPE),*];
                Builtin { adapter: Box::new(adapter), parameters, result: Output::TYPE }
            }
        }
    };
}

into_builtin!();
into_builtin!(A);
into_builtin!(A B);
into_builtin!(A B C);
into_builtin!(A B C D);
into_builtin!(A B C D E);
into_builtin!(A B C D E F);
into_builtin!(A B C D E F G);
into_builtin!(A B C D E F G H);
