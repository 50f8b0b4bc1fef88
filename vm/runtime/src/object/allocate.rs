//! Making objects and arrays.

use midden_classfile::Name;
use midden_gc::{Cause, Layout, Shape};

use crate::known::{CLASS, CLONEABLE, KnownMethod};
use crate::{Class, Handle, Primitive, Result, Thread, Value, errors, vm};

static REGISTER_FINALIZER: KnownMethod =
    KnownMethod::new("java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V");

/// HotSpot's limit, which leaves room for the header in a count of words.
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

impl Class {
    /// Whether `Object.clone` does nothing for its instances but allocate and copy.
    #[inline]
    pub fn is_plainly_cloneable(&self) -> bool {
        *self
            .is_plainly_cloneable
            .get_or_init(|| self.is_subtype_of(CLONEABLE.get()) && !self.has_finalizer() && !self.is_reference())
    }
}

impl Thread {
    /// Asks the heap for a collection.
    pub fn collect(&mut self, cause: Cause) {
        vm().heap.collect(cause);
        vm().classes.free_dead();
    }

    /// Describes to the heap a kind of object whose class is `class`.
    pub(crate) fn define_shape(&mut self, layout: Layout, class: &'static Class) -> Result<Shape> {
        let shape = vm().heap.define_shape(layout, std::ptr::from_ref(class) as usize);
        shape.map_err(|cause| self.throw_exhausted(cause.message()))
    }

    /// Allocates zeroed memory of a shape, collecting if need be. No pause follows the allocation, so the object is fresh.
    pub(crate) fn allocate_shape(&mut self, shape: Shape, length: u32) -> Result<Handle> {
        self.restock_spare_errors();
        self.spend_allocation();
        let object = vm().heap.allocate(&self.mutator, shape, length);
        let object = object.map_err(|cause| self.throw_heap_exhausted(cause))?;
        let object = self.new_handle(object);
        vm().classes.free_dead();
        if let Some(probe) = vm().probe() {
            probe.allocated(self, object.get(self));
        }
        Ok(object)
    }

    /// An instance on which no constructor has run. The caller has seen to the class's initialisation.
    pub fn allocate(&mut self, class: &'static Class) -> Result<Handle> {
        assert!(class.is_instantiable(), "{} cannot have instances", class.name);
        // SAFETY: the class's shape was defined with that size.
        match unsafe { self.mutator.try_allocate(class.shape(), class.instance_size()) } {
            Some(object) => Ok(self.new_handle(object)),
            None => self.allocate_shape(class.shape(), 0),
        }
    }

    /// Initialises `class` and allocates an instance, or throws InstantiationException if it can have none.
    pub fn instantiate(&mut self, class: &'static Class) -> Result<Handle> {
        if !class.is_instantiable() {
            return Err(self.throw(errors::INSTANTIATION, class.java_name()));
        }
        if class == CLASS.get() {
            return Err(self.throw("java/lang/IllegalAccessException", class.java_name()));
        }
        class.initialize(self)?;
        self.allocate(class)
    }

    /// `new`, with the constructor that has this descriptor.
    pub fn construct(&mut self, class: &'static Class, descriptor: &str, arguments: &[Value]) -> Result<Handle> {
        let Some(constructor) = class.declared_method(Name::of("<init>"), Name::of(descriptor)) else {
            return Err(self.throw(errors::NO_SUCH_METHOD, format_args!("{}.<init>{descriptor}", class.java_name())));
        };
        let object = self.instantiate(class)?;
        self.call(constructor, &[&[object.into()], arguments].concat())?;
        Ok(object)
    }

    /// An array of `length` zeroed elements of type `component`.
    pub fn allocate_array(&mut self, component: &'static Class, length: i32) -> Result<Handle> {
        let class = component.array_class(self)?;
        self.allocate_array_of_class(class, length)
    }

    pub(crate) fn allocate_array_of_class(&mut self, class: &'static Class, length: i32) -> Result<Handle> {
        match length {
            ..0 => Err(self.throw(errors::NEGATIVE_ARRAY_SIZE, length)),
            // SAFETY: every caller passes an array class.
            0..=MAX_ARRAY_LENGTH => match unsafe { self.mutator.try_allocate_array(class.shape(), length as u32) } {
                Some(array) => Ok(self.new_handle(array)),
                None => self.allocate_shape(class.shape(), length as u32),
            },
            _ => Err(self.throw_exhausted("Requested array size exceeds VM limit")),
        }
    }

    /// An array of arrays, of the array class `class`, filled to the depth of `lengths`.
    pub fn allocate_multi_array(&mut self, class: &'static Class, lengths: &[i32]) -> Result<Handle> {
        if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
            return Err(self.throw(errors::NEGATIVE_ARRAY_SIZE, negative));
        }
        let array = self.allocate_array_of_class(class, lengths[0])?;
        if let (Some(component), inner @ [_, ..]) = (class.component(), &lengths[1..]) {
            for index in 0..lengths[0] as usize {
                self.scope(|thread| {
                    let row = thread.allocate_multi_array(component, inner)?;
                    array.set_element(thread, index, Some(row));
                    Ok(())
                })?;
            }
        }
        Ok(array)
    }

    /// A primitive array with these contents.
    pub fn new_array<T: Primitive>(&mut self, values: &[T]) -> Result<Handle> {
        let array = self.allocate_array(Class::primitive(T::TYPE), values.len().try_into().unwrap_or(i32::MAX))?;
        array.get(self).write_values(0, values);
        Ok(array)
    }

    /// A `byte[]` with these contents.
    pub fn new_byte_array(&mut self, bytes: &[u8]) -> Result<Handle> {
        self.new_array(super::array::signed(bytes))
    }

    /// An array of `component` with an element made from each item, each in a handle scope of its own.
    pub fn new_object_array<T>(
        &mut self,
        component: &'static Class,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut element: impl FnMut(&mut Self, T) -> Result<Option<Handle>>,
    ) -> Result<Handle> {
        let items = items.into_iter();
        let array = self.allocate_array(component, items.len().try_into().unwrap_or(i32::MAX))?;
        for (index, item) in items.enumerate() {
            self.scope(|thread| element(thread, item).map(|element| array.set_element(thread, index, element)))?;
        }
        Ok(array)
    }

    /// `Object.clone`.
    pub fn clone_object(&mut self, original: Handle) -> Result<Handle> {
        let class = original.class(self);
        // A copy of a Reference would be unknown to the queue and lists that the original is on.
        if !class.is_subtype_of(CLONEABLE.get()) || class.is_reference() {
            return Err(self.throw(errors::CLONE_NOT_SUPPORTED, class.java_name()));
        }
        let copy = if class.is_array() {
            self.allocate_array_of_class(class, original.length(self) as i32)?
        } else {
            self.allocate(class)?
        };
        self.mutator.copy_body(original.get(self).raw(), copy.get(self).raw());
        if class.has_finalizer() {
            self.register_finalizer(copy)?;
        }
        Ok(copy)
    }

    pub(crate) fn register_finalizer(&mut self, object: Handle) -> Result<()> {
        REGISTER_FINALIZER.call(self, &[object.into()]).map(drop)
    }
}
