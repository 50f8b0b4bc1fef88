//! Primitive values in their wrapper objects.

use midden_classfile::BasicType;

use crate::known::KnownClass;
use crate::{Class, Field, Handle, Result, Thread, Value};

/// In the order of [`BasicType::PRIMITIVES`].
static WRAPPERS: [KnownClass; 8] = [
    KnownClass::new("java/lang/Boolean"),
    KnownClass::new("java/lang/Byte"),
    KnownClass::new("java/lang/Character"),
    KnownClass::new("java/lang/Short"),
    KnownClass::new("java/lang/Integer"),
    KnownClass::new("java/lang/Long"),
    KnownClass::new("java/lang/Float"),
    KnownClass::new("java/lang/Double"),
];

fn value_field(wrapper: &'static Class) -> &'static Field {
    wrapper.fields().iter().find(|field| field.name == "value").expect("every wrapper class has a `value`")
}

impl Thread {
    /// Wraps a value of type `ty` in a new object. A reference stays as it is, and void becomes null.
    pub fn box_value(&mut self, ty: BasicType, value: Value) -> Result<Option<Handle>> {
        assert!(value.is_of(ty), "{value:?} is no {ty:?}");
        let wrapper = match value {
            Value::Void => return Ok(None),
            Value::Reference(handle) => return Ok(handle),
            _ => WRAPPERS[ty as usize].initialized(self)?,
        };
        let boxed = self.allocate(wrapper)?;
        // SAFETY: the object is an instance of the field's class, and the field has the value's type.
        unsafe { boxed.get(self).store_field(value_field(wrapper), value.to_bits(self)) };
        Ok(Some(boxed))
    }

    /// The type and value inside a wrapper object; `None` for any other object.
    pub fn unbox(&self, boxed: Handle) -> Option<(BasicType, Value)> {
        let class = boxed.class(self);
        WRAPPERS.iter().find(|wrapper| wrapper.loaded() == Some(class))?;
        let field = value_field(class);
        let ty = field.ty.basic();
        // SAFETY: the object is an instance of the field's class, and the field is a primitive.
        Some((ty, unsafe { Value::from_bits(self, ty, boxed.get(self).load(ty, field.offset)) }))
    }
}
