//! `jdk.internal.reflect.ConstantPool`, through which the library decodes annotations.
//!
//! Its natives pass the pool object, then its `constantPoolOop`, which here is the class's `Class` object.

use midden_classfile::{Constant, MemberRef, Name};
use midden_runtime::known::{KnownClass, STRING};
use midden_runtime::{Class, Handle, Result, Thread, errors, known_fields};

use super::reflect::{field_object, method_object};
use crate::entry::{Jobject, exports};

const RUNTIME_EXCEPTION: &str = "java/lang/RuntimeException";

static CONSTANT_POOL: KnownClass = KnownClass::new("jdk/internal/reflect/ConstantPool");

known_fields! {
    mod pool = "jdk/internal/reflect/ConstantPool" {
        CLASS: Option<Handle> = "constantPoolOop";
    }
}

/// Takes a field or method reference apart into its class's index, and that of its name and type.
macro_rules! member_indices {
    ($class:pat, $name_and_type:pat) => {
        Constant::Field { class: $class, name_and_type: $name_and_type }
            | Constant::Method { class: $class, name_and_type: $name_and_type }
            | Constant::InterfaceMethod { class: $class, name_and_type: $name_and_type }
    };
}

/// What `$value` makes of the entry at `$index`, which must match `$kind`.
macro_rules! expect_entry {
    ($thread:expr, $class:expr, $index:expr, $kind:pat => $value:expr) => {
        pick($thread, $class, $index, |entry| if let $kind = entry { Some($value) } else { None })
    };
}

exports! {
    fn JVM_GetClassConstantPool(thread, class: &'static Class) -> Option<Handle> {
        if class.has_class_file() { pool_object(thread, class).map(Some) } else { Ok(None) }
    }

    fn JVM_ConstantPoolGetSize(_thread, _pool: Jobject, class: &'static Class) -> i32 {
        Ok(class.file.pool.count().into())
    }

    fn JVM_ConstantPoolGetTagAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> u8 {
        Ok(class.file.pool.tag(checked_index(thread, class, index)?).unwrap_or(0))
    }

    fn JVM_ConstantPoolGetIntAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> i32 {
        expect_entry!(thread, class, index, Constant::Integer(value) => value)
    }

    fn JVM_ConstantPoolGetLongAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> i64 {
        expect_entry!(thread, class, index, Constant::Long(value) => value)
    }

    fn JVM_ConstantPoolGetFloatAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> f32 {
        expect_entry!(thread, class, index, Constant::Float(value) => value)
    }

    fn JVM_ConstantPoolGetDoubleAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> f64 {
        expect_entry!(thread, class, index, Constant::Double(value) => value)
    }

    fn JVM_ConstantPoolGetUTF8At(thread, _pool: Jobject, class: &'static Class, index: i32) -> Handle {
        utf8_at(thread, class, index)
    }

    fn JVM_ConstantPoolGetStringAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> Handle {
        let text = expect_entry!(thread, class, index, Constant::String(text) => text)?;
        utf8_at(thread, class, text.into()).map(|string| thread.intern_string(string))
    }

    fn JVM_ConstantPoolGetClassAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> Option<&'static Class> {
        class_at(thread, class, index, Loading::Allowed)
    }

    fn JVM_ConstantPoolGetClassAtIfLoaded(
        thread, _pool: Jobject, class: &'static Class, index: i32,
    ) -> Option<&'static Class> {
        class_at(thread, class, index, Loading::Forbidden)
    }

    fn JVM_ConstantPoolGetMethodAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> Option<Handle> {
        method_at(thread, class, index, Loading::Allowed)
    }

    fn JVM_ConstantPoolGetMethodAtIfLoaded(
        thread, _pool: Jobject, class: &'static Class, index: i32,
    ) -> Option<Handle> {
        method_at(thread, class, index, Loading::Forbidden)
    }

    fn JVM_ConstantPoolGetFieldAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> Option<Handle> {
        field_at(thread, class, index, Loading::Allowed)
    }

    fn JVM_ConstantPoolGetFieldAtIfLoaded(thread, _pool: Jobject, class: &'static Class, index: i32) -> Option<Handle> {
        field_at(thread, class, index, Loading::Forbidden)
    }

    fn JVM_ConstantPoolGetClassRefIndexAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> i32 {
        expect_entry!(thread, class, index, member_indices!(holder, _) => holder.into())
    }

    fn JVM_ConstantPoolGetNameAndTypeRefIndexAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> i32 {
        name_and_type_index(thread, class, index)
    }

    fn JVM_ConstantPoolGetMemberRefInfoAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> Handle {
        let member = member_at(thread, class, index, |_| true)?;
        let holder = thread.well_formed(class.file.pool.class_name(member.class))?;
        strings(thread, &[holder, member.name, member.descriptor])
    }

    fn JVM_ConstantPoolGetNameAndTypeRefInfoAt(thread, _pool: Jobject, class: &'static Class, index: i32) -> Handle {
        let index = expect_entry!(thread, class, index, Constant::NameAndType { .. } => index as u16)?;
        let (name, descriptor) = thread.well_formed(class.file.pool.name_and_type(index))?;
        strings(thread, &[name, descriptor])
    }
}

#[derive(Clone, Copy)]
enum Loading {
    Allowed,
    Forbidden,
}

fn pool_object(thread: &mut Thread, class: &'static Class) -> Result<Handle> {
    let pool_class = CONSTANT_POOL.load(thread)?;
    let object = thread.instantiate(pool_class)?;
    pool::CLASS.set(thread, object, Some(class.mirror(thread)));
    Ok(object)
}

fn checked_index(thread: &mut Thread, class: &Class, index: i32) -> Result<u16> {
    let index = u16::try_from(index).ok().filter(|index| (1..class.file.pool.count()).contains(index));
    index.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "Constant pool index out of bounds"))
}

/// What `choose` makes of the entry at `index`; it gives `None` for an entry of the wrong kind.
fn pick<T>(
    thread: &mut Thread,
    class: &'static Class,
    index: i32,
    choose: impl FnOnce(Constant<'static>) -> Option<T>,
) -> Result<T> {
    let chosen = class.file.pool.get(checked_index(thread, class, index)?).ok().and_then(choose);
    chosen.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "Wrong type at constant pool index"))
}

pub(super) fn utf8_at(thread: &mut Thread, class: &'static Class, index: i32) -> Result<Handle> {
    let text = expect_entry!(thread, class, index, Constant::Utf8(text) => text)?;
    thread.new_string_of_name(text)
}

fn strings(thread: &mut Thread, texts: &[Name<'_>]) -> Result<Handle> {
    thread.new_object_array(STRING.get(), texts, |thread, &text| thread.new_string_of_name(text).map(Some))
}

fn name_and_type_index(thread: &mut Thread, class: &'static Class, index: i32) -> Result<i32> {
    pick(thread, class, index, |entry| match entry {
        member_indices!(_, name_and_type) | Constant::InvokeDynamic { name_and_type, .. } => Some(name_and_type.into()),
        _ => None,
    })
}

fn class_at(
    thread: &mut Thread,
    class: &'static Class,
    index: i32,
    loading: Loading,
) -> Result<Option<&'static Class>> {
    let index = expect_entry!(thread, class, index, Constant::Class(_) => index as u16)?;
    match loading {
        Loading::Forbidden if index != class.file.this_class => {
            Ok(class.loader.find(thread.well_formed(class.file.pool.class_name(index))?))
        }
        _ => class.resolve_class(thread, index).map(Some),
    }
}

fn member_at(
    thread: &mut Thread,
    class: &'static Class,
    index: i32,
    is_wanted: impl FnOnce(Constant<'_>) -> bool,
) -> Result<MemberRef<'static>> {
    pick(thread, class, index, |entry| if is_wanted(entry) { class.file.pool.member(index as u16).ok() } else { None })
}

fn method_at(thread: &mut Thread, class: &'static Class, index: i32, loading: Loading) -> Result<Option<Handle>> {
    let member = member_at(thread, class, index, |entry| !matches!(entry, Constant::Field { .. }))?;
    let Some(holder) = class_at(thread, class, member.class.into(), loading)? else { return Ok(None) };
    match holder.find_method(member.name, member.descriptor) {
        Some(method) => method_object(thread, method).map(Some),
        None => Err(thread.throw(RUNTIME_EXCEPTION, "Unable to look up method in target class")),
    }
}

fn field_at(thread: &mut Thread, class: &'static Class, index: i32, loading: Loading) -> Result<Option<Handle>> {
    let member = member_at(thread, class, index, |entry| matches!(entry, Constant::Field { .. }))?;
    let Some(holder) = class_at(thread, class, member.class.into(), loading)? else { return Ok(None) };
    match holder.find_field(member.name, member.descriptor) {
        Some(field) => field_object(thread, field).map(Some),
        None => Err(thread.throw(RUNTIME_EXCEPTION, "Unable to look up field in target class")),
    }
}
