//! Metaspace: the native memory that classes take, accounted for each class and loader, and its limits.
//!
//! The memory itself comes from Rust's allocator. A class is charged for its class file, its members and dispatch
//! tables, and its methods' translations as they are made. Only defining a class can start a collection or fail.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use midden_gc::{Bytes, Cause, Usage};
use parking_lot::Mutex;

use crate::{Class, Field, Loader, MetaspaceLimits, Method, Result, Thread, Vm, vm};

/// The share of the threshold that is free after a collection for metadata: HotSpot's MinMetaspaceFreeRatio.
const FREE_PERCENT: usize = 40;

#[derive(Default)]
pub(super) struct Metaspace(Mutex<Totals>);

#[derive(Default)]
struct Totals {
    used: usize,
    class_space: usize,
    /// The threshold that the last collection for metadata set, unless the first is higher.
    threshold: usize,
}

/// What one class has been charged.
#[derive(Default)]
pub(super) struct Charge {
    used: AtomicUsize,
    /// The part of it that HotSpot would keep in its compressed class space.
    class_space: usize,
}

/// The metadata of one loader's live classes.
#[derive(Default)]
pub(super) struct LoaderAccount {
    classes: AtomicUsize,
    used: AtomicUsize,
}

/// One row of [`Vm::metadata_by_loader`].
pub struct LoaderUsage {
    /// The loader, as error messages name it.
    pub loader: String,
    /// The live classes that it has defined, hidden and array classes included.
    pub classes: usize,
    /// Their metadata.
    pub used: Bytes,
}

impl Charge {
    /// For a class that is about to get this many members.
    pub fn estimate(class: &Class, fields: usize, methods: usize) -> Self {
        let vtable = class.superclass.map_or(0, |superclass| superclass.vtable.len()) + methods;
        let itable: usize = class.superinterfaces().map(|interface| interface.methods().len()).sum();
        let class_space = size_of::<Class>() + (class.ancestors.len() + vtable + itable) * size_of::<usize>();
        let members = fields * size_of::<Field>() + methods * size_of::<Method>();
        let stored: usize = class.storage.iter().map(super::OwnedBytes::len).sum();
        Self { used: AtomicUsize::new(class_space + members + stored), class_space }
    }
}

impl Totals {
    /// The message of the OutOfMemoryError that `charge` would cause.
    fn exceeded_limit(&self, charge: &Charge, limits: MetaspaceLimits) -> Option<&'static str> {
        if limits.max.is_some_and(|max| self.used + charge.used.load(Relaxed) > max.get()) {
            Some("Metaspace")
        } else {
            (self.class_space + charge.class_space > limits.max_class_space.get()).then_some("Compressed class space")
        }
    }
}

fn threshold_for(used: usize) -> usize {
    used * 100 / (100 - FREE_PERCENT)
}

impl Metaspace {
    /// Makes room for a class: as things stand, or after a collection, or after one that clears soft references.
    pub fn reserve(&self, thread: &mut Thread, loader: &Loader, charge: &Charge) -> Result<()> {
        let (limits, size) = (vm().options.metaspace, charge.used.load(Relaxed));
        let mut collections = [Cause::MetadataThreshold, Cause::MetadataClearSoftReferences].into_iter();
        let mut has_collected = false;
        loop {
            let mut totals = self.0.lock();
            if has_collected {
                totals.threshold = threshold_for(totals.used + size);
            }
            let exceeded = totals.exceeded_limit(charge, limits);
            if exceeded.is_none() && totals.used + size <= totals.threshold.max(limits.first_threshold.get()) {
                totals.used += size;
                totals.class_space += charge.class_space;
                loader.account.classes.fetch_add(1, Relaxed);
                loader.account.used.fetch_add(size, Relaxed);
                return Ok(());
            }
            drop(totals);
            match exceeded {
                // The class can be defined meanwhile, so a concurrent cycle will do.
                None => {
                    vm().heap.unload_soon();
                    vm().classes.free_dead();
                }
                Some(limit) => match collections.next() {
                    Some(cause) => thread.collect(cause),
                    None => return Err(thread.throw_exhausted(limit)),
                },
            }
            has_collected = true;
        }
    }

    /// Gives back all that a class was charged, and returns how much that is.
    pub fn release(&self, class: &Class) -> usize {
        let size = class.charge.used.load(Relaxed);
        let mut totals = self.0.lock();
        totals.used -= size;
        // A concurrent cycle's threshold was set at its start, from classes that have now proved dead.
        totals.threshold = totals.threshold.min(threshold_for(totals.used));
        totals.class_space -= class.charge.class_space;
        class.loader.account.classes.fetch_sub(1, Relaxed);
        class.loader.account.used.fetch_sub(size, Relaxed);
        size
    }
}

impl Class {
    /// Charges the class for more metadata. Any limit that this passes is enforced when the next class is defined.
    pub(crate) fn charge_for(&self, size: usize) {
        vm().classes.metaspace.0.lock().used += size;
        self.charge.used.fetch_add(size, Relaxed);
        self.loader.account.used.fetch_add(size, Relaxed);
    }
}

impl Vm {
    /// The metadata of all live classes.
    pub fn metadata_usage(&self) -> Usage {
        let max = self.options.metaspace.max;
        let used = Bytes::new(self.classes.metaspace.0.lock().used);
        // The library insists that `used <= committed <= max`.
        let used = max.map_or(used, |max| used.min(max));
        Usage { initial: Bytes::ZERO, used, committed: used, max }
    }

    /// The part of that which HotSpot would keep in its compressed class space.
    pub fn class_space_usage(&self) -> Usage {
        let used = Bytes::new(self.classes.metaspace.0.lock().class_space);
        Usage { initial: Bytes::ZERO, used, committed: used, max: Some(self.options.metaspace.max_class_space) }
    }

    /// The metadata of each live loader that has defined a class, oldest first.
    pub fn metadata_by_loader(&self, thread: &Thread) -> Vec<LoaderUsage> {
        let loaders = self.classes.loaders.lock();
        let live = [Loader::boot()].into_iter().chain(loaders.all.iter().copied()).filter(|loader| !loader.is_dead());
        let usage = |loader: &Loader| LoaderUsage {
            loader: loader.describe(thread),
            classes: loader.account.classes.load(Relaxed),
            used: Bytes::new(loader.account.used.load(Relaxed)),
        };
        live.filter(|loader| loader.account.classes.load(Relaxed) > 0).map(usage).collect()
    }
}
