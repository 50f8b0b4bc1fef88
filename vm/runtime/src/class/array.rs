//! Array classes, each of which is made when its component is first asked for it (JVMS 5.3.3).

use midden_classfile::{BasicType, FieldType, Name, flags};
use midden_gc::{Bytes, Layout};

use super::{Kind, OwnedBytes};
use crate::known::{CLONEABLE, OBJECT, SERIALIZABLE};
use crate::{Class, Result, Thread, element_size, errors};

impl Class {
    /// The class of arrays of this one.
    pub fn array_class(&'static self, thread: &mut Thread) -> Result<&'static Self> {
        if let Some(array) = self.array_class.get() {
            return Ok(array);
        }
        if self.basic_type() == BasicType::Void || self.dimensions() == FieldType::MAX_DIMENSIONS {
            return Err(thread.throw_bare(errors::ILLEGAL_ARGUMENT));
        }
        // SAFETY: the name goes into the class together with its owner.
        let (owner, name) = unsafe { OwnedBytes::new([b"[", &self.descriptor()[..]].concat()) };
        let element = self.basic_type();
        let interfaces = vec![CLONEABLE.get(), SERIALIZABLE.get()];
        let kind = Kind::Array { component: self, element };
        let mut array = Self::blank(Name(name), self.loader, kind, Some(OBJECT.get()), interfaces);
        array.flags &= !flags::PUBLIC | self.flags;
        (array.is_unloadable, array.storage) = (self.is_unloadable, vec![owner]);
        let layout = match element {
            BasicType::Reference => Layout::ReferenceArray,
            _ => Layout::ValueArray { element: Bytes::new(element_size(element)) },
        };
        thread.scope(|thread| {
            let array = array.complete_without_members(thread, layout)?;
            if array.is_unloadable {
                self.keep_alive(thread, array.mirror(thread))?;
            }
            let array = *self.array_class.get_or_init(|| array);
            self.publish_array_class(array);
            Ok(array)
        })
    }

    /// The class of arrays of this one, if it has been made.
    pub fn existing_array_class(&self) -> Option<&'static Self> {
        self.array_class.get().copied()
    }
}
