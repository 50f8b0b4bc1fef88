//! The VM's account of all classes and loaders, and the freeing of dead ones.
//!
//! An unloadable class lives exactly as long as its `Class` object, which anchors its shape. The heap reports dead
//! anchors in a pause or beside the program. A thread may still be looking at such a class until the next stop; after that,
//! its memory is freed at a slow allocation or a class definition.

use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use midden_classfile::Name;
use midden_gc::{Bytes, Shape};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::metaspace::Metaspace;
use crate::late::Late;
use crate::{Class, ClassEvent, ClassStage, Global, Loader, Method, Vm, vm};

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
    pub(super) loaders: Mutex<Loaders>,
    /// Held while loader constraints are imposed, or checked against a class that is being recorded.
    pub(super) constraining: Mutex<()>,
    pub(super) metaspace: Metaspace,
    condemned: Mutex<Vec<&'static Class>>,
    /// Those that were condemned before a stop ended.
    released: Mutex<Vec<&'static Class>>,
    has_released: AtomicBool,
    loaded: AtomicU64,
    unloaded: AtomicU64,
    unloaded_metadata: AtomicUsize,
}

/// Every loader but the boot loader, oldest first.
#[derive(Default)]
pub(super) struct Loaders {
    pub all: Vec<&'static Loader>,
    /// A loader that defined no class dies unannounced, so the list is also swept each time that it has doubled.
    sweep_at: usize,
}

impl Loaders {
    pub fn add(&mut self, loader: &'static Loader) {
        if self.all.len() >= self.sweep_at {
            self.free_dead();
        }
        self.all.push(loader);
    }

    fn free_dead(&mut self) {
        for loader in self.all.extract_if(.., |loader| loader.is_dead()) {
            // SAFETY: each of its classes keeps a loader's object alive, so all are dead. It was leaked from a box.
            drop(unsafe { Box::from_raw(std::ptr::from_ref(loader).cast_mut()) });
        }
        self.sweep_at = 2 * self.all.len();
    }
}

/// How many classes have come and gone. Arrays and primitives do not count.
#[derive(Clone, Copy, Debug)]
pub struct ClassCounts {
    /// Since the VM started.
    pub loaded: u64,
    /// Since the VM started.
    pub unloaded: u64,
    /// The metadata that unloading has given back, that of arrays included.
    pub unloaded_metadata: Bytes,
}

impl Vm {
    /// How many classes have come and gone.
    pub fn class_counts(&self) -> ClassCounts {
        ClassCounts {
            loaded: self.classes.loaded.load(Relaxed),
            unloaded: self.classes.unloaded.load(Relaxed),
            unloaded_metadata: Bytes::new(self.classes.unloaded_metadata.load(Relaxed)),
        }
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

    /// Frees the class and its shapes.
    ///
    /// # Safety
    /// It was leaked from a box, no object has its shapes, and nothing will use it again.
    pub(super) unsafe fn free(&'static self) {
        let shapes =
            self.mirror.get().and_then(|mirror| mirror.statics_shape).into_iter().chain(self.shape.get().copied());
        // SAFETY: the caller's promise.
        unsafe {
            for shape in shapes {
                vm().heap.release_shape(shape);
            }
            drop(Box::from_raw(std::ptr::from_ref(self).cast_mut()));
        }
    }
}

impl Classes {
    pub(super) fn count_in(&self, class: &Class) {
        self.loaded.fetch_add(class.has_class_file().into(), Relaxed);
    }

    /// Notes that the classes of these shapes are dead.
    pub fn condemn(&self, dead: &[Shape]) {
        for class in dead.iter().copied().map(Class::of_shape) {
            if class.has_class_file() {
                self.unloaded.fetch_add(1, Relaxed);
                class.report(ClassStage::Unloaded, String::new);
            }
            self.unloaded_metadata.fetch_add(self.metaspace.release(class), Relaxed);
            self.condemned.lock().push(class);
        }
    }

    /// In a stop: no thread is looking at a condemned class any longer.
    pub fn release_condemned(&self) {
        let mut released = self.released.lock();
        released.append(&mut self.condemned.lock());
        self.has_released.store(!released.is_empty(), Relaxed);
    }

    /// Frees the released classes, and the loaders that died with them.
    #[inline]
    pub fn free_dead(&self) {
        if self.has_released.load(Relaxed) && self.has_released.swap(false, Relaxed) {
            let released = std::mem::take(&mut *self.released.lock());
            for class in released {
                // SAFETY: the collector found no instance, frame or `Class` object, so by VM3 nothing uses the class.
                unsafe { class.free() };
            }
            self.loaders.lock().free_dead();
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
    /// The slice is not used once the owner is dropped, in the sense of VM3.
    pub unsafe fn new(bytes: Vec<u8>) -> (Self, &'static [u8]) {
        let bytes: &'static [u8] = Box::leak(bytes.into_boxed_slice());
        (Self(bytes.into()), bytes)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl Drop for OwnedBytes {
    fn drop(&mut self) {
        // SAFETY: `new` leaked the box, and its caller promised that the borrows have ended.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
