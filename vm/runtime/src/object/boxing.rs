//! Primitive values in their wrapper objects.

use midden_classfile::{BasicType, Name};

use crate::known::KnownClass;
use crate::{Class, Field, Handle, Loader, Method, Object, Result, Thread, Value};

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

impl Method {
    /// If it is the `valueOf` that boxes a number or a char, the field that holds that.
    pub fn boxed_field(&self) -> Option<&'static Field> {
        if self.name != "valueOf" || !WRAPPERS[1..].iter().any(|wrapper| wrapper.loaded() == Some(self.holder)) {
            return None;
        }
        let field = value_field(self.holder);
        self.descriptor.parameters().eq([field.ty]).then_some(field)
    }
}

impl Thread {
    /// The shared object that the wrapper's `valueOf` gives for a value, if it has one.
    pub(crate) fn cached_box(&self, wrapper: &'static Class, bits: u64) -> Option<Handle> {
        let name = wrapper.name.to_string();
        let cache = Loader::boot().find(Name::of(&format!("{name}${}Cache", name.rsplit('/').next()?)))?;
        let field = cache.fields().iter().find(|field| field.name == "cache")?;
        let index = match value_field(wrapper).ty.basic() {
            BasicType::Char => i64::from(bits as u16),
            BasicType::Long => (bits as i64).checked_add(128)?,
            _ => i64::from(bits as i32) + 128,
        };
        let boxes = cache.mirror_object(self).follow(field)?;
        boxes.element(usize::try_from(index).ok().filter(|&index| index < boxes.length())?).map(Object::handle)
    }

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
