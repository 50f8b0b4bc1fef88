//! `Method.invoke` and `Constructor.newInstance`, until the library generates an accessor for a member that is hot.

use midden_runtime::known::KnownClass;
use midden_runtime::{Handle, Method, Result, Thread, Thrown, Value, errors};

use super::reflect::{method_of, parameter_types};
use super::widening::{mismatch, unbox_as};
use crate::entry::exports;

static INVOCATION_TARGET: KnownClass = KnownClass::new("java/lang/reflect/InvocationTargetException");

exports! {
    fn JVM_InvokeMethod(thread, method: Handle, receiver: Option<Handle>, arguments: Option<Handle>) -> Option<Handle> {
        invoke(thread, method, receiver, arguments)
    }

    fn JVM_NewInstanceFromConstructor(thread, constructor: Handle, arguments: Option<Handle>) -> Handle {
        new_instance(thread, constructor, arguments)
    }
}

fn invoke(
    thread: &mut Thread,
    executable: Handle,
    receiver: Option<Handle>,
    arguments: Option<Handle>,
) -> Result<Option<Handle>> {
    let method = method_of(thread, executable);
    method.holder.initialize(thread)?;
    let receiver = if method.is_static() { None } else { Some(checked_receiver(thread, method, receiver)?) };
    let arguments = unpack(thread, executable, receiver, arguments)?;
    let call = if method.is_static() { Thread::call } else { Thread::call_virtual };
    let result = call(thread, method, &arguments).map_err(|thrown| wrap(thread, thrown))?;
    thread.box_value(method.descriptor.result().basic(), result)
}

fn new_instance(thread: &mut Thread, executable: Handle, arguments: Option<Handle>) -> Result<Handle> {
    let constructor = method_of(thread, executable);
    let object = thread.instantiate(constructor.holder)?;
    let arguments = unpack(thread, executable, Some(object), arguments)?;
    thread.call(constructor, &arguments).map_err(|thrown| wrap(thread, thrown))?;
    Ok(object)
}

fn checked_receiver(thread: &mut Thread, method: &Method, receiver: Option<Handle>) -> Result<Handle> {
    let receiver = thread.non_null(receiver)?;
    if !receiver.class(thread).is_subtype_of(method.holder) {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "object is not an instance of declaring class"));
    }
    Ok(receiver)
}

/// The receiver, then the elements of `arguments`, each checked against its parameter and converted for it.
fn unpack(
    thread: &mut Thread,
    executable: Handle,
    receiver: Option<Handle>,
    arguments: Option<Handle>,
) -> Result<Vec<Value>> {
    let types = parameter_types(thread, executable);
    if arguments.map_or(0, |arguments| arguments.length(thread)) != types.len() {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "wrong number of arguments"));
    }
    let mut values: Vec<Value> = receiver.map(Value::from).into_iter().collect();
    for (index, ty) in types.into_iter().enumerate() {
        values.push(match arguments.and_then(|arguments| arguments.element(thread, index)) {
            argument if ty.is_primitive() => unbox_as(thread, argument, ty.basic_type())?,
            Some(argument) if !argument.class(thread).is_subtype_of(ty) => return Err(mismatch(thread)),
            argument => argument.into(),
        });
    }
    Ok(values)
}

/// Replaces what the callee threw with an InvocationTargetException that holds it.
fn wrap(thread: &mut Thread, thrown: Thrown) -> Thrown {
    let target = thread.catch(thrown);
    let class = INVOCATION_TARGET.load(thread);
    match class.and_then(|class| thread.construct(class, "(Ljava/lang/Throwable;)V", &[target.into()])) {
        Ok(wrapper) => thread.throw_object(wrapper),
        Err(thrown) => thrown,
    }
}
