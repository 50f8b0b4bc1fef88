//! Who is calling: the walks of the stack on which the library bases its access and security checks.

use midden_runtime::known::{KnownClass, KnownField};
use midden_runtime::{Class, Handle, Method, Result, Thread, errors, known_fields};

use super::classes::{class_array, protection_domain};
use crate::entry::{Jobject, exports};

static ACCESS_CONTROL_CONTEXT: KnownClass = KnownClass::new("java/security/AccessControlContext");
static PROTECTION_DOMAIN: KnownClass = KnownClass::new("java/security/ProtectionDomain");
static INHERITED_CONTEXT: KnownField<Option<Handle>> =
    KnownField::new("java/lang/Thread", "inheritedAccessControlContext");

known_fields! {
    mod context = "java/security/AccessControlContext" {
        DOMAINS: Option<Handle> = "context";
        IS_PRIVILEGED: bool = "isPrivileged";
        IS_AUTHORIZED: bool = "isAuthorized";
        PRIVILEGED_CONTEXT: Option<Handle> = "privilegedContext";
    }
}

exports! {
    fn JVM_GetCallerClass(thread) -> Option<&'static Class> {
        caller_class(thread)
    }

    fn JVM_GetClassContext(thread) -> Handle {
        let methods = methods(thread).filter(|method| !method.is_native() && !method.only_forwards());
        let classes: Vec<&Class> = methods.map(|method| method.holder).collect();
        class_array(thread, &classes)
    }

    fn JVM_LatestUserDefinedLoader(thread) -> Option<Handle> {
        let is_users = |class: &&Class| !class.loader.is_privileged() && !class.is_reflection_accessor();
        Ok(methods(thread).map(|method| method.holder).find(is_users).and_then(|class| class.loader.object(thread)))
    }

    fn JVM_GetStackAccessControlContext(thread, _class: Jobject) -> Option<Handle> {
        stack_context(thread)
    }

    fn JVM_GetInheritedAccessControlContext(thread, _class: Jobject) -> Option<Handle> {
        Ok(thread.current_thread().and_then(|java_thread| INHERITED_CONTEXT.get(thread, java_thread)))
    }
}

fn methods(thread: &Thread) -> impl Iterator<Item = &'static Method> {
    thread.frames().map(|frame| frame.method)
}

/// The class that called the method that is calling `Reflection.getCallerClass`.
pub(super) fn caller_class(thread: &mut Thread) -> Result<Option<&'static Class>> {
    let mut callers = methods(thread).skip(1);
    if callers.next().is_none_or(Method::is_caller_sensitive) {
        return Ok(callers.find(|method| !method.only_forwards()).map(|method| method.holder));
    }
    drop(callers);
    Err(thread.throw(errors::INTERNAL, "CallerSensitive annotation expected at frame 1"))
}

/// The protection domains on the stack, down to the caller of the innermost `doPrivileged`.
/// Null stands for privileged system code.
fn stack_context(thread: &mut Thread) -> Result<Option<Handle>> {
    let privileged_depth = methods(thread).position(Method::is_privileged_call);
    let argument = |local| privileged_depth.and_then(|depth| thread.local_reference(depth, local));
    let (privileged_context, privileged_caller) =
        (argument(Method::PRIVILEGED_CONTEXT), argument(Method::PRIVILEGED_CALLER));

    let classes = methods(thread).take(privileged_depth.unwrap_or(usize::MAX)).map(|method| method.holder);
    let classes = classes.chain(privileged_caller.map(|caller| Class::from_mirror(thread, caller)));
    let mut domains: Vec<Handle> = classes.filter_map(|class| protection_domain(thread, class)).collect();
    domains.dedup_by(|domain, previous| domain.is_same(thread, *previous));
    if domains.is_empty() && privileged_depth.is_some() && privileged_context.is_none() {
        return Ok(None);
    }

    let class = ACCESS_CONTROL_CONTEXT.load(thread)?;
    let object = thread.instantiate(class)?;
    if !domains.is_empty() {
        let domains = thread.new_object_array(PROTECTION_DOMAIN.get(), domains, |_, domain| Ok(Some(domain)))?;
        context::DOMAINS.set(thread, object, Some(domains));
    }
    context::IS_PRIVILEGED.set(thread, object, privileged_depth.is_some());
    context::PRIVILEGED_CONTEXT.set(thread, object, privileged_context);
    context::IS_AUTHORIZED.set(thread, object, true);
    Ok(Some(object))
}
