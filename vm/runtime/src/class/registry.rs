//! The VM's account of all classes and loaders, and the freeing of dead ones.
//!
//! An unloadable class lives exactly as long as its `Class` object, which anchors its shape. The heap reports dead
//! anchors during a pause; their memory is freed outside it, when the next class is defined.

use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use midden_classfile::Name;
use midden_gc::{Bytes, Shape, Usage};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::late::Late;
use crate::{Class, ClassEvent, ClassStage, Field, Global, Loader, Method, Vm, vm};

type MethodsByDescriptor = FxHashMap<&'static [u8], &'static Method>;

#[derive(Default)]
pub(crate) struct Classes {
    pub(super) boot_loader: Loader,
    /// In the order of `BasicType::PRIMITIVES`.
    pub(super) primitives: Late<Vec<&'static Class>>,
    /// Boot classes made before `java.lang.Class`, or before the module java.base.
    pub(super) awaiting_mirror: Mutex<Vec<&'static Class>>,
    pub(super) awaiting_module: Mutex<Vec<&'static Class>>,
    pub(super) java_base: OnceLock<Global>,
    pub(super) boot_unnamed_module: OnceLock<Global>,
    pub(super) checks_modules: AtomicBool,
    /// The methods made for `invokeBasic` and the `linkTo` family, by name and descriptor.
    pub(super) polymorphic: Mutex<FxHashMap<Name<'static>, MethodsByDescriptor>>,
    pub(super) hidden_classes: AtomicU64,
    pub(super) made: AtomicU64,
    pub(super) unloadable_loaders: Mutex<Vec<&'static Loader>>,
    condemned: Mutex<Vec<&'static Class>>,
    loaded: AtomicU64,
    unloaded: AtomicU64,
    metadata_bytes: AtomicUsize,
}

/// How many classes have come and gone. Arrays and primitives do not count.
#[derive(Clone, Copy, Debug)]
pub struct ClassCounts {
    /// Since the VM started.
    pub loaded: u64,
    /// Since the VM started.
    pub unloaded: u64,
}

impl Vm {
    /// How many classes have come and gone.
    pub fn class_counts(&self) -> ClassCounts {
        ClassCounts { loaded: self.classes.loaded.load(Relaxed), unloaded: self.classes.unloaded.load(Relaxed) }
    }

    /// The memory that holds the live classes' files and structures: Midden's Metaspace.
    pub fn metadata_usage(&self) -> Usage {
        let used = Bytes::new(self.classes.metadata_bytes.load(Relaxed));
        Usage { initial: Bytes::new(0), used, committed: used, max: None }
    }
}

impl Class {
    /// Tells the observer that this class has reached `stage`, if it cares.
    pub(crate) fn report(&self, stage: ClassStage, detail: impl FnOnce() -> String) {
        let observer = &vm().options.observer;
        if observer.wants(stage) {
            observer.class_event(ClassEvent { stage, name: &self.java_name(), number: self.number, detail: &detail() });
        }
    }

    fn metadata_bytes(&self) -> usize {
        let members = self.fields.len() * size_of::<Field>() + self.methods.len() * size_of::<Method>();
        let stored: usize = self.storage.iter().map(|bytes| bytes.0.len()).sum();
        size_of::<Self>() + members + size_of_val(&self.vtable[..]) + stored
    }

    fn counts_as_loaded(&self) -> u64 {
        u64::from(!self.is_array() && !self.is_primitive())
    }
}

impl Classes {
    pub(super) fn account_for(&self, class: &Class) {
        self.loaded.fetch_add(class.counts_as_loaded(), Relaxed);
        self.metadata_bytes.fetch_add(class.metadata_bytes(), Relaxed);
    }

    /// Notes, in a pause, that the classes of these shapes are dead.
    pub fn condemn(&self, dead: &[Shape]) {
        for class in dead.iter().copied().map(Class::of_shape) {
            self.unloaded.fetch_add(class.counts_as_loaded(), Relaxed);
            self.metadata_bytes.fetch_sub(class.metadata_bytes(), Relaxed);
            self.condemned.lock().push(class);
        }
    }

    /// Frees the condemned classes, and the loaders that have died.
    pub(super) fn free_dead(&self) {
        let condemned = std::mem::take(&mut *self.condemned.lock());
        if condemned.is_empty() {
            return;
        }
        for class in condemned {
            // SAFETY: the collector found no instance, frame or `Class` object, so by V3 nothing uses the class, and
            // no object has its shapes. It was leaked from a box when it was defined.
            unsafe {
                class
                    .mirror
                    .statics_shape
                    .into_iter()
                    .chain([class.shape()])
                    .for_each(|it| vm().heap.release_shape(it));
                drop(Box::from_raw(std::ptr::from_ref(class).cast_mut()));
            }
        }
        let dead: Vec<&Loader> = self.unloadable_loaders.lock().extract_if(.., |loader| loader.is_dead()).collect();
        for loader in dead {
            // SAFETY: each of its classes keeps a loader's object alive, so all are dead. It was leaked from a box.
            drop(unsafe { Box::from_raw(std::ptr::from_ref(loader).cast_mut()) });
        }
    }
}

/// Bytes that a class owns and that its other parts borrow.
pub(super) struct OwnedBytes(NonNull<[u8]>);

// SAFETY: it is a `Box<[u8]>` that is never written to.
unsafe impl Send for OwnedBytes {}
// SAFETY: as above.
unsafe impl Sync for OwnedBytes {}

impl OwnedBytes {
    /// # Safety
    /// The slice is not used once the owner is dropped, in the sense of V3.
    pub unsafe fn new(bytes: Vec<u8>) -> (Self, &'static [u8]) {
        let bytes: &'static [u8] = Box::leak(bytes.into_boxed_slice());
        (Self(bytes.into()), bytes)
    }
}

impl Drop for OwnedBytes {
    fn drop(&mut self) {
        // SAFETY: `new` leaked the box, and its caller promised that the borrows have ended.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
