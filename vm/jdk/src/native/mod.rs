//! Native methods: finding their C functions and calling them, and what those libraries need to load at all.

mod libraries;
mod mangle;
mod randomness;
mod support;
mod verifier;

use std::ffi::CString;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};

use midden_classfile::{BasicType, Name};
use midden_runtime::{Method, Result, Thread, Value, errors};

use crate::arch::{Call, Place};
use crate::entry::value_from_c;
use crate::jni;
use crate::settings::settings;
pub use libraries::{NativeLibrary, open as open_library};
pub(crate) use libraries::{load_base_libraries, open_image_library};
pub(crate) use randomness::replace_randomness;
pub(crate) use verifier::verify_by_inference;

/// Calls the C function of a native method. `arguments` begins with the receiver, if there is one.
/// Gives the bits of the result, which is fresh, since closing a scope cannot collect.
#[inline]
pub(crate) fn call(thread: &mut Thread, method: &'static Method, arguments: &[Value]) -> Result<u64> {
    let function = bind(thread, method)?;
    let result_type = method.descriptor.result().basic();
    // The scope holds the local references. Only the result's bits leave it.
    thread.scope(|thread| {
        let mut laid_out = Call::default();
        lay_out(thread, method, arguments, &mut laid_out);
        // SAFETY: a function that is bound to a method takes that method's arguments, as JNI lays them out.
        jni::call_out(thread, |_| unsafe { laid_out.run(function) });
        thread.check_exception()?;
        let is_float = matches!(result_type, BasicType::Float | BasicType::Double);
        let raw = laid_out.get(if is_float { Place::FLOAT_RESULT } else { Place::INTEGER_RESULT });
        // SAFETY: it returns a value of the method's result type.
        unsafe { value_from_c(thread, result_type, raw) }.map(|value| value.to_bits(thread))
    })
}

#[inline]
fn lay_out(thread: &Thread, method: &'static Method, values: &[Value], arguments: &mut Call) {
    arguments.push_integer(ptr::from_ref(thread.state()) as u64);
    if method.is_static() {
        arguments.push_integer(method.holder.mirror(thread).as_ptr() as u64);
    }
    for &value in values {
        match value {
            Value::Reference(handle) => arguments.push_integer(handle.map_or(0, |handle| handle.as_ptr() as u64)),
            Value::Float(_) | Value::Double(_) => arguments.push_float(value.to_bits(thread)),
            _ => arguments.push_integer(value.to_bits(thread)),
        }
    }
}

/// The method's function: the one that was registered or found before, or else the one with its name.
fn bind(thread: &mut Thread, method: &'static Method) -> Result<*const ()> {
    let bound = method.foreign_code.load(Acquire);
    if !bound.is_null() {
        return Ok(bound);
    }
    for symbol in mangle::symbols(method.holder.name, method.name, method.descriptor) {
        if let Some(function) = thread.scope(|thread| find_symbol(thread, method, &symbol))? {
            method.foreign_code.store(function, Release);
            return Ok(function);
        }
    }
    Err(thread.throw(errors::UNSATISFIED_LINK, format_args!("'{method}'")))
}

/// Looks in the libraries of the method's class loader. For the boot loader, libjava comes first.
fn find_symbol(thread: &mut Thread, method: &'static Method, symbol: &str) -> Result<Option<*mut ()>> {
    let loader = method.holder.loader;
    if loader.is_boot() {
        let symbol = CString::new(symbol).expect("a mangled name has only letters, digits and underscores");
        if let Some(function) = libraries::libjava().symbol(&symbol) {
            return Ok(Some(function.cast()));
        }
    }
    let symbol = thread.new_string_of_name(Name::of(symbol))?;
    let address = (settings().release.find_native)(thread, method, symbol)?;
    Ok((address != 0).then_some(address as *mut ()))
}
