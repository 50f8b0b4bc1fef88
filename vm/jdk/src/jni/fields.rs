//! Reading and writing fields.

use midden_runtime::{Field, FieldValue, Handle, JavaValue};

use crate::entry::{FromForeign, IntoForeign, entry};

/// A type that `Get<type>Field` and `Set<type>Field` come in.
pub(super) trait Content: FieldValue + FromForeign + IntoForeign {}

impl<T: FieldValue + FromForeign + IntoForeign> Content for T {}

/// Whether it is `Reference.referent`, which is read through the weak barrier.
fn is_referent(field: &Field) -> bool {
    field.name == "referent" && field.holder.name == "java/lang/ref/Reference"
}

entry! {
    pub(super) fn GetField<T: Content>(thread, object: Handle, field: &'static Field) -> T {
        let object = object.get(thread);
        if is_referent(field) {
            // SAFETY: the reference is read just now.
            return Ok(unsafe { T::from_register_bits(thread, object.referent().to_bits(thread)) });
        }
        Ok(object.read_field(field))
    }

    pub(super) fn SetField<T: Content>(thread, object: Handle, field: &'static Field, value: T) -> () {
        object.get(thread).write_field(field, value);
        Ok(())
    }

    pub(super) fn GetStaticField<T: Content>(thread, _class: Option<Handle>, field: &'static Field) -> T {
        Ok(field.holder.mirror_object(thread).read_field(field))
    }

    pub(super) fn SetStaticField<T: Content>(thread, _class: Option<Handle>, field: &'static Field, value: T) -> () {
        field.holder.mirror_object(thread).write_field(field, value);
        Ok(())
    }
}
