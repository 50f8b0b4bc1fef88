//! A class's `java.lang.Class` object, its *mirror*. It holds the static fields, and all that the class keeps alive.

use std::sync::atomic::Ordering::Release;

use midden_gc::{ObjectRef, Shape, Slot};

use crate::known::{CLASS, OBJECT, class};
use crate::{Class, Global, Handle, Object, Result, Thread, Weak, vm};

pub(super) struct Mirror {
    /// Weak, so that an unloadable class can die. While the class is in use, this is not cleared (VM3).
    object: Weak,
    _keeps_permanent_class: Option<Global>,
    /// The mirror's own shape, if it has statics and so differs from a plain instance of `Class`.
    pub statics_shape: Option<Shape>,
}

impl Class {
    /// The class that a `Class` object stands for.
    #[inline]
    pub fn from_mirror(thread: &Thread, mirror: Handle) -> &'static Self {
        let address = class::VM_CLASS.get(thread, mirror);
        assert!(address != 0, "only the VM makes Class objects");
        // SAFETY: only `create_mirror` writes the field, and a class is freed only after its mirror has died.
        unsafe { &*(address as *const Self) }
    }

    /// The same for any object, in a pause; `None` unless it is a `Class` object.
    pub(crate) fn mirrored_by(object: ObjectRef) -> Option<&'static Self> {
        if Self::of_shape(object.shape()) != CLASS.get() {
            return None;
        }
        let offset = class::VM_CLASS.field().offset;
        // SAFETY: a `Class` object has that field, which holds null or a class that lives as long as the object.
        unsafe { object.as_ptr().add(offset).cast::<*const Self>().read().as_ref() }
    }

    /// Its `Class` object.
    pub fn mirror(&self, thread: &Thread) -> Handle {
        self.mirror_object(thread).handle()
    }

    /// Its `Class` object, without making a handle.
    #[inline]
    pub fn mirror_object<'t>(&self, thread: &'t Thread) -> Object<'t> {
        // A class in use is strongly reachable, so this is not a weak read that a collector must hear of.
        thread.object_in(self.mirror_slot()).expect("a class in use is alive")
    }

    /// Its `Class` object, in a pause; `None` if that has yet to be made, or has died.
    pub(crate) fn living_mirror(&self) -> Option<ObjectRef> {
        self.mirror.get()?.object.slot().load()
    }

    /// Keeps it from being unloaded until the current scope ends, unless it has been found dead. Says whether it has not.
    pub fn hold(&self, thread: &Thread) -> bool {
        !self.is_unloadable || self.mirror.object.get(thread).map(Object::handle).is_some()
    }

    /// The slot that holds its `Class` object for as long as it lives.
    #[inline]
    pub fn mirror_slot(&self) -> Slot {
        self.mirror.object.slot()
    }

    /// Makes the mirror, and leaves a handle to it in the caller's scope.
    pub(super) fn create_mirror(&'static self, thread: &mut Thread) -> Result<()> {
        let statics_shape = self.statics_layout().map(|layout| thread.define_shape(layout, CLASS.get())).transpose()?;
        let mirror = thread.allocate_shape(statics_shape.unwrap_or(CLASS.get().shape()), 0).inspect_err(|_| {
            if let Some(shape) = statics_shape {
                // SAFETY: the one object that was to have the shape could not be made.
                unsafe { vm().heap.release_shape(shape) };
            }
        })?;
        class::VM_CLASS.set(thread, mirror, std::ptr::from_ref(self) as i64);
        class::LOADER.set(thread, mirror, self.loader.object(thread));
        class::COMPONENT_TYPE.set(thread, mirror, self.component().map(|component| component.mirror(thread)));
        if let Some(component) = self.component() {
            let domain = class::PROTECTION_DOMAIN.read(component.mirror_object(thread));
            class::PROTECTION_DOMAIN.set(thread, mirror, domain);
        }
        if class::MODIFIERS.find().is_some() {
            class::MODIFIERS.set(thread, mirror, self.modifiers());
            class::IS_PRIMITIVE.set(thread, mirror, self.is_primitive());
        }
        self.mirror.set(Mirror {
            object: Weak::new(thread, mirror),
            _keeps_permanent_class: (!self.is_unloadable).then(|| Global::new(thread, mirror)),
            statics_shape,
        });
        self.tables.mirror_slot.store(self.mirror_slot().as_ptr() as usize, Release);
        if self.is_unloadable {
            vm().heap.anchor_shape(self.shape(), mirror.get(thread).raw());
        }
        self.assign_module(thread);
        Ok(())
    }

    /// Makes `object` live as long as this class, by putting it on a list that hangs from the mirror.
    pub(crate) fn keep_alive(&self, thread: &mut Thread, object: Handle) -> Result<()> {
        let link = thread.allocate_array(OBJECT.get(), 2)?.get(thread);
        link.set_element(0, Some(object.get(thread)));
        let mirror = self.mirror_object(thread);
        loop {
            let rest = class::DEPENDENCIES.follow(mirror);
            link.set_element(1, rest);
            if mirror.compare_and_set(class::DEPENDENCIES.field(), rest, Some(link)) {
                return Ok(());
            }
        }
    }
}
