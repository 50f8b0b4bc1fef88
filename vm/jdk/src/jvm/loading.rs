//! Finding and defining classes for `Class.forName`, `ClassLoader` and `MethodHandles.Lookup`.

use midden_classfile::{BasicType, Name};
use midden_runtime::{Class, Definition, Handle, Hidden, Loader, Result, Thread, errors};

use crate::entry::{Jobject, exports, foreign_slice};

// The options of `JVM_LookupDefineClass`.
const NESTMATE: i32 = 0x1;
const HIDDEN: i32 = 0x2;
const STRONG: i32 = 0x4;

exports! {
    fn JVM_FindPrimitiveClass(_thread, name: Option<Name<'_>>) -> Option<&'static Class> {
        Ok(BasicType::PRIMITIVES.into_iter().find(|ty| name == Some(Name::of(ty.keyword()))).map(Class::primitive))
    }

    fn JVM_FindClassFromBootLoader(thread, name: Option<Name<'_>>) -> Option<&'static Class> {
        name.map_or(Ok(None), |name| Loader::boot().load(thread, name))
    }

    fn JVM_FindClassFromCaller(
        thread, name: Option<Name<'_>>, initialize: bool, loader: Option<Handle>, _caller: Jobject,
    ) -> &'static Class {
        for_name(thread, name.unwrap_or_default(), initialize, loader)
    }

    fn JVM_FindLoadedClass(thread, loader: Option<Handle>, name: Option<Handle>) -> Option<&'static Class> {
        Ok(name.and_then(|name| Loader::of(thread, loader).find(Name(&internal_form(thread, name)))))
    }

    fn JVM_DefineClassWithSource(
        thread, name: Option<Name<'_>>, loader: Option<Handle>, bytes: *const u8, length: i32,
        protection_domain: Option<Handle>, source: Option<Name<'_>>,
    ) -> &'static Class {
        // SAFETY: libjava passes a buffer of that length.
        let bytes = unsafe { foreign_slice(bytes, length) }.to_vec();
        Loader::of(thread, loader).define(thread, Definition { name, bytes, protection_domain, source, hidden: None })
    }

    fn JVM_LookupDefineClass(
        thread, lookup: &'static Class, name: Option<Name<'_>>, bytes: *const u8, length: i32,
        protection_domain: Option<Handle>, initialize: bool, options: i32, class_data: Option<Handle>,
    ) -> &'static Class {
        // SAFETY: libjava passes a buffer of that length.
        let bytes = unsafe { foreign_slice(bytes, length) }.to_vec();
        let hidden = hidden_options(thread, lookup, options, class_data)?;
        let host = lookup.java_name();
        let definition = Definition { name, bytes, protection_domain, source: Some(Name::of(&host)), hidden };
        let class = lookup.loader.define(thread, definition)?;
        class.link(thread)?;
        initialized_if(thread, class, initialize)
    }
}

/// A dotted name of a class or package, as class files write it.
pub(super) fn internal_form(thread: &Thread, name: Handle) -> Vec<u8> {
    Name(&name.modified_utf8(thread)).with_slashes()
}

fn for_name(thread: &mut Thread, name: Name<'_>, initialize: bool, loader: Option<Handle>) -> Result<&'static Class> {
    let class = Loader::of(thread, loader).load(thread, name)?;
    let class = class.ok_or_else(|| thread.throw(errors::CLASS_NOT_FOUND, name))?;
    initialized_if(thread, class, initialize)
}

fn initialized_if(thread: &mut Thread, class: &'static Class, initialize: bool) -> Result<&'static Class> {
    if initialize {
        class.initialize(thread)?;
    }
    Ok(class)
}

fn hidden_options(
    thread: &mut Thread,
    lookup: &'static Class,
    options: i32,
    class_data: Option<Handle>,
) -> Result<Option<Hidden>> {
    let nest_host = if options & NESTMATE != 0 { Some(lookup.nest_host(thread)?) } else { None };
    Ok((options & HIDDEN != 0).then_some(Hidden { nest_host, is_strong: options & STRONG != 0, class_data }))
}
