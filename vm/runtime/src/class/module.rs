//! Which module a class is in.
//!
//! The VM records only that. Who reads whom and what is exported stays in the library's `Module` objects, and access
//! checks ask them, so there is no second copy of the module graph to keep in step.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use midden_classfile::Name;

use crate::known::{KnownMethod, class, class_loader};
use crate::{Class, Global, Handle, Loader, Object, Result, Thread, Vm, Weak, errors, vm};

static CAN_READ: KnownMethod = KnownMethod::new("java/lang/Module", "canRead", "(Ljava/lang/Module;)Z");
static IS_EXPORTED: KnownMethod =
    KnownMethod::new("java/lang/Module", "isExported", "(Ljava/lang/String;Ljava/lang/Module;)Z");

/// A named module.
pub struct Module {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: Option<String>,
    /// Where it came from, such as `jrt:/java.base`.
    pub location: Option<String>,
    /// Its `java.lang.Module`, which its layer keeps alive.
    pub object: Weak,
}

impl Loader {
    /// Records a named module and its packages, whose names have slashes.
    pub fn define_module(&self, thread: &mut Thread, module: Module, packages: Vec<Vec<u8>>) -> Result<()> {
        let clash = packages.iter().find_map(|package| Some((package, self.module_of(Name(package))?)));
        if let Some((package, other)) = clash {
            let (package, name, other) = (Name(package).dotted(), &module.name, &other.name);
            let message = format!(
                "Package {package} for module {name} is already in another module, {other}, defined to the class loader"
            );
            return Err(thread.throw(errors::ILLEGAL_STATE, message));
        }
        let module = Arc::new(module);
        self.packages.lock().extend(packages.into_iter().map(|package| (package.into(), Arc::clone(&module))));
        if self.is_boot()
            && module.name == "java.base"
            && let Some(object) = module.object.get(thread)
        {
            vm().classes.java_base.get_or_init(|| Global::new(thread, object.handle()));
            let early = std::mem::take(&mut *vm().classes.awaiting_module.lock());
            for class in early {
                class.assign_module(thread);
            }
        }
        Ok(())
    }

    /// The named module of this loader that has `package`.
    pub fn module_of(&self, package: Name<'_>) -> Option<Arc<Module>> {
        self.packages.lock().get(package.0).cloned()
    }

    fn unnamed_module(&self, thread: &Thread) -> Option<Handle> {
        match self.object(thread) {
            Some(object) => class_loader::UNNAMED_MODULE.get(thread, object),
            None => vm().classes.boot_unnamed_module.get().map(|module| module.handle(thread)),
        }
    }
}

impl Vm {
    /// Sets the module of the boot classes that are in no named one.
    pub fn set_boot_unnamed_module(&self, thread: &Thread, module: Handle) {
        self.classes.boot_unnamed_module.get_or_init(|| Global::new(thread, module));
    }

    /// Starts enforcing module boundaries, once the library has built the boot layer.
    pub fn enforce_modules(&self) {
        self.classes.checks_modules.store(true, Relaxed);
    }

    /// Whether the boot layer has been built.
    pub fn enforces_modules(&self) -> bool {
        self.classes.checks_modules.load(Relaxed)
    }
}

impl Class {
    /// Its module, if that is a named one.
    pub fn named_module(&self) -> Option<Arc<Module>> {
        let element = self.element_class();
        self.loader.module_of(if element.is_primitive() { Name::of("java/lang") } else { element.name.package() })
    }

    pub(super) fn assign_module(&'static self, thread: &Thread) {
        if vm().classes.java_base.get().is_none() {
            return vm().classes.awaiting_module.lock().push(self);
        }
        let named = self.named_module().and_then(|module| module.object.get(thread)).map(Object::handle);
        class::MODULE.set(thread, self.mirror(thread), named.or_else(|| self.loader.unnamed_module(thread)));
    }

    /// Why the module system keeps this class from using the public class `target`, if it does. This class may
    /// not have a mirror yet.
    pub(super) fn module_obstacle(&self, thread: &mut Thread, target: &Self) -> Result<Option<String>> {
        // Every module may use this package. Asking would allocate, and a handler is resolved when the heap is full.
        if target.loader.is_boot() && target.name.package() == Name::of("java/lang") {
            return Ok(None);
        }
        if !vm().enforces_modules() {
            return Ok(None);
        }
        let named = self.named_module();
        let from = named.as_ref().and_then(|module| module.object.get(thread)).map(Object::handle);
        let Some(from) = from.or_else(|| self.loader.unnamed_module(thread)) else { return Ok(None) };
        let Some(to) = class::MODULE.get(thread, target.mirror(thread)).filter(|to| !to.is_same(thread, from)) else {
            return Ok(None);
        };
        let package = target.name.package().dotted();
        let reads = CAN_READ.call(thread, &[from.into(), to.into()])?.int() != 0;
        if reads {
            let package = thread.new_string(&package)?;
            if IS_EXPORTED.call(thread, &[to.into(), package.into(), from.into()])?.int() != 0 {
                return Ok(None);
            }
        }
        let describe = |class: &Self, module: Handle| match class.named_module() {
            Some(module) => format!("module {}", module.name),
            None => format!("unnamed module @0x{:x}", module.get(thread).identity_hash()),
        };
        let (from, to) = (describe(self, from), describe(target, to));
        let reason = if reads {
            format!("{to} does not export {package} to {from}")
        } else {
            format!("{from} does not read {to}")
        };
        Ok(Some(format!(
            "class {} (in {from}) cannot access class {} (in {to}) because {reason}",
            self.java_name(),
            target.java_name()
        )))
    }
}
