//! Loader constraints (JVMS 5.3.4; Liang and Bracha, OOPSLA 1998).
//!
//! When code of one loader uses or overrides a member of another, both must mean the same class by each name in its
//! descriptor, or a reference could change type on its way across. Neither has to have loaded the class yet, so the
//! loaders that must agree on a name are kept as a set (union-find), with the defining loader once one is known.

use std::sync::{Arc, Weak};

use midden_classfile::{FieldType, Name};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::{Class, Loader, Method, Result, Thread, errors, vm};

/// A loader's side of the constraints. It dies with the loader, so there is no table to purge.
#[derive(Default)]
pub(super) struct Constraints {
    /// Stands for this loader in sets that may outlive it.
    identity: Arc<()>,
    sets: Mutex<FxHashMap<Box<[u8]>, Set>>,
}

#[derive(Clone, Default)]
struct Set(Arc<Mutex<Node>>);

#[derive(Default)]
struct Node {
    merged_into: Option<Set>,
    /// The identity of the loader whose class the members have agreed on, while that loader lives.
    definer: Weak<()>,
}

impl Set {
    fn root(mut self) -> Self {
        loop {
            let parent = self.0.lock().merged_into.clone();
            let Some(parent) = parent else { return self };
            self = parent;
        }
    }

    fn definer(&self) -> Option<Arc<()>> {
        self.0.lock().definer.upgrade()
    }
}

fn agree(one: &Option<Arc<()>>, other: &Option<Arc<()>>) -> bool {
    one.as_ref().zip(other.as_ref()).is_none_or(|(one, other)| Arc::ptr_eq(one, other))
}

impl Loader {
    fn set_for(&self, name: Name<'_>) -> Option<Set> {
        self.constraints.sets.lock().get(name.0).cloned().map(Set::root)
    }

    /// Whose class this loader gives for `name`, or is bound to give.
    fn definer_of(&self, name: Name<'_>) -> Option<Arc<()>> {
        let loaded = self.find(name).map(|class| Arc::clone(&class.loader.constraints.identity));
        loaded.or_else(|| self.set_for(name)?.definer())
    }

    /// Binds this loader and `other` to agree on `name`; false if they already disagree.
    fn constrain(&self, other: &Self, name: Name<'_>) -> bool {
        let _exclusive = vm().classes.constraining.lock();
        let definers = [self.definer_of(name), other.definer_of(name)];
        if !agree(&definers[0], &definers[1]) {
            return false;
        }
        let mut sets = [self, other].into_iter().filter_map(|loader| loader.set_for(name));
        let set = sets.next().unwrap_or_default();
        if let Some(second) = sets.next().filter(|second| !Arc::ptr_eq(&second.0, &set.0)) {
            second.0.lock().merged_into = Some(set.clone());
        }
        if let Some(definer) = definers.iter().flatten().next() {
            set.0.lock().definer = Arc::downgrade(definer);
        }
        for loader in [self, other] {
            loader.constraints.sets.lock().insert(name.0.into(), set.clone());
        }
        true
    }

    /// Whether this loader may give `class` for its name. If so, all that must agree with it are bound to the same.
    /// The caller holds `Classes::constraining` until it has recorded the class.
    pub(super) fn commit_to(&self, class: &Class) -> bool {
        let Some(set) = self.set_for(class.name) else { return true };
        let definer = &class.loader.constraints.identity;
        let is_allowed = agree(&set.definer(), &Some(Arc::clone(definer)));
        if is_allowed {
            set.0.lock().definer = Arc::downgrade(definer);
        }
        is_allowed
    }
}

impl Class {
    /// Binds the loaders of this class and `other` to agree on `types`, or throws LinkageError. `occasion` completes
    /// the words "loader constraint violation: when".
    pub(super) fn constrain_with<'a>(
        &self,
        thread: &mut Thread,
        other: &Self,
        types: impl IntoIterator<Item = FieldType<'a>>,
        occasion: impl FnOnce() -> String,
    ) -> Result<()> {
        if self.loader == other.loader {
            return Ok(());
        }
        let elements = types.into_iter().filter_map(|ty| std::iter::successors(Some(ty), |ty| ty.component()).last());
        // Only the boot and platform loaders can define a class under `java/`, and they share no package.
        let mut names = elements.filter_map(FieldType::class_name).filter(|name| !name.starts_with("java/"));
        let Some(name) = names.find(|&name| !self.loader.constrain(other.loader, name)) else { return Ok(()) };
        let [(one_loader, one), (other_loader, another)] =
            [self, other].map(|it| (it.loader.describe(thread), it.java_name()));
        let message = format!(
            "loader constraint violation: when {} the class loader {one_loader} of {one} and the class loader \
             {other_loader} of {another} have different Class objects for the type {} ({})",
            occasion(),
            name.dotted(),
            self.describe_places(thread, other),
        );
        Err(thread.throw(errors::LINKAGE, message))
    }

    /// Imposes the constraints of preparation (JVMS 5.4.2) for the methods of superclasses that this class overrides.
    /// Those for an interface's method are imposed when it is first selected.
    pub(super) fn constrain_overrides(&'static self, thread: &mut Thread) -> Result<()> {
        let inherited = self.superclass.map_or(&[][..], |superclass| &superclass.vtable);
        inherited.iter().zip(self.vtable.iter()).try_for_each(|(old, new)| new.constrain_as_override_of(thread, old))
    }
}

impl Method {
    pub(super) fn types(&self) -> impl Iterator<Item = FieldType<'static>> + use<> {
        self.descriptor.parameters().chain([self.descriptor.result()])
    }

    pub(super) fn constrain_as_override_of(&self, thread: &mut Thread, overridden: &Self) -> Result<()> {
        let occasion = || format!("selecting overriding method '{self}'");
        self.holder.constrain_with(thread, overridden.holder, self.types(), occasion)
    }
}
