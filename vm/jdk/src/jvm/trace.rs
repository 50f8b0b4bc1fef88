//! Stack traces: recording one in a `Throwable`, and turning frames into `StackTraceElement`s.

use midden_classfile::{Name, encode_modified_utf8};
use midden_runtime::known::{KnownClass, class_loader};
use midden_runtime::{Backtrace, Handle, Result, StackFrame, Thread, errors, known_fields};

use super::classes;
use crate::entry::exports;

/// The line numbers that stand for no line.
const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

pub(super) static ELEMENT: KnownClass = KnownClass::new("java/lang/StackTraceElement");

known_fields! {
    mod element = "java/lang/StackTraceElement" {
        CLASS: Option<Handle> = "declaringClassObject";
        CLASS_NAME: Option<Handle> = "declaringClass";
        LOADER_NAME: Option<Handle> = "classLoaderName";
        MODULE_NAME: Option<Handle> = "moduleName";
        MODULE_VERSION: Option<Handle> = "moduleVersion";
        METHOD_NAME: Option<Handle> = "methodName";
        FILE_NAME: Option<Handle> = "fileName";
        LINE: i32 = "lineNumber";
    }
}

exports! {
    fn JVM_FillInStackTrace(thread, throwable: Handle) -> () {
        fill_in(thread, throwable, 0).map(drop)
    }

    fn JVM_GetExtendedNPEMessage(thread, exception: Handle) -> Option<Handle> {
        if !midden_runtime::vm().heap.flags().is_on(&crate::SHOW_CODE_DETAILS) {
            return Ok(None);
        }
        let origin = Backtrace::origin(thread, exception);
        origin.and_then(StackFrame::describe_null).map(|message| thread.new_string(&message)).transpose()
    }
}

/// `Throwable.fillInStackTrace(int)`. If the heap has no room for a trace, the throwable goes without.
pub(super) fn fill_in(thread: &mut Thread, throwable: Handle, _overload: i32) -> Result<Handle> {
    if let Err(thrown) = Backtrace::record(thread, throwable) {
        thread.catch_only(thrown, errors::OUT_OF_MEMORY)?;
    }
    Ok(throwable)
}

/// Sets the fields of each `StackTraceElement` in an array.
pub(crate) fn describe_all(thread: &mut Thread, elements: Handle, frames: Vec<StackFrame>) -> Result<()> {
    if frames.len() != elements.length(thread) {
        return Err(thread.throw_bare("java/lang/IndexOutOfBoundsException"));
    }
    for (index, frame) in frames.into_iter().enumerate() {
        thread.scope(|thread| {
            let element = thread.non_null(elements.element(thread, index))?;
            describe(thread, element, frame)
        })?;
    }
    Ok(())
}

/// A `StackTraceElement[]`. The caller keeps the frames' classes alive.
pub(crate) fn elements(thread: &mut Thread, frames: &[StackFrame]) -> Result<Handle> {
    let class = ELEMENT.initialized(thread)?;
    thread.new_object_array(class, frames, |thread, &frame| {
        let element = thread.allocate(class)?;
        describe(thread, element, frame).map(|()| Some(element))
    })
}

/// Sets the fields of a `StackTraceElement`.
pub(crate) fn describe(thread: &mut Thread, element: Handle, frame: StackFrame) -> Result<()> {
    let class = frame.method.holder;
    element::CLASS.set(thread, element, Some(class.mirror(thread)));
    let class_name = classes::name(thread, class)?;
    element::CLASS_NAME.set(thread, element, Some(class_name));
    let loader_name = class.loader.object(thread).and_then(|loader| class_loader::NAME.get(thread, loader));
    element::LOADER_NAME.set(thread, element, loader_name);

    let module = class.named_module();
    let module = module.as_deref();
    let [module_name, version] = [module.map(|it| &it.name), module.and_then(|it| it.version.as_ref())]
        .map(|text| text.map(|text| encode_modified_utf8(text.encode_utf16())));
    let texts = [
        (&element::METHOD_NAME, Some(frame.method.name)),
        (&element::FILE_NAME, class.source_file()),
        (&element::MODULE_NAME, module_name.as_deref().map(Name)),
        (&element::MODULE_VERSION, version.as_deref().map(Name)),
    ];
    for (field, text) in texts {
        let string = text.map(|text| thread.intern(text)).transpose()?;
        field.set(thread, element, string);
    }
    let line = if frame.method.is_native() { NATIVE_LINE } else { frame.line().map_or(UNKNOWN_LINE, i32::from) };
    element::LINE.set(thread, element, line);
    Ok(())
}
