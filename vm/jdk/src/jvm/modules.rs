//! Defining modules.

use midden_classfile::Name;
use midden_runtime::{Handle, Loader, Module, Result, Thread, Weak, errors, known_fields, vm};

use super::loading::internal_form;
use crate::entry::exports;

known_fields! {
    mod module = "java/lang/Module" {
        NAME: Option<Handle> = "name";
        LOADER: Option<Handle> = "loader";
    }
}

exports! {
    fn JVM_DefineModule(
        thread, module: Handle, _is_open: bool, version: Option<Handle>, location: Option<Handle>,
        packages: Option<Handle>,
    ) -> () {
        define(thread, module, version, location, packages)
    }

    fn JVM_SetBootLoaderUnnamedModule(thread, module: Handle) -> () {
        vm().set_boot_unnamed_module(thread, module);
        Ok(())
    }

    // Access checks ask the library's `Module` objects, so the VM has no graph of its own for these to update.

    fn JVM_AddReadsModule(_thread) -> () {
        Ok(())
    }

    fn JVM_AddModuleExports(_thread) -> () {
        Ok(())
    }

    fn JVM_AddModuleExportsToAll(_thread) -> () {
        Ok(())
    }

    fn JVM_AddModuleExportsToAllUnnamed(_thread) -> () {
        Ok(())
    }
}

fn define(
    thread: &mut Thread,
    object: Handle,
    version: Option<Handle>,
    location: Option<Handle>,
    packages: Option<Handle>,
) -> Result<()> {
    let name = module::NAME.get(thread, object).map(|name| name.text(thread));
    let name = name.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "Module name cannot be null"))?;
    let loader = Loader::of(thread, module::LOADER.get(thread, object));
    let packages = packages.map(|packages| package_names(thread, packages)).unwrap_or_default();
    if !loader.is_privileged() {
        check_packages(thread, loader, &name, &packages)?;
    }
    let [version, location] = [version, location].map(|text| text.map(|text| text.text(thread)));
    let module = Module { name, version, location, object: Weak::new(thread, object) };
    loader.define_module(thread, module, packages)
}

fn package_names(thread: &Thread, packages: Handle) -> Vec<Vec<u8>> {
    let names = (0..packages.length(thread)).filter_map(|index| packages.element(thread, index));
    names.map(|name| internal_form(thread, name)).collect()
}

/// An ordinary loader's module may take neither the platform's packages nor those of its unnamed module.
fn check_packages(thread: &mut Thread, loader: &'static Loader, module: &str, packages: &[Vec<u8>]) -> Result<()> {
    let mut unnamed = loader.classes();
    unnamed.retain(|class| class.loader == loader && class.named_module().is_none());
    for package in packages.iter().map(|package| Name(package)) {
        if package == "java" || package.starts_with("java/") {
            let class = loader.object(thread).map(|object| object.class(thread).java_name()).unwrap_or_default();
            let package = package.dotted();
            let message =
                format!("Class loader (instance of): {class} tried to define prohibited package name: {package}");
            return Err(thread.throw(errors::ILLEGAL_ARGUMENT, message));
        }
        if unnamed.iter().any(|class| class.name.package() == package) {
            let message = format!(
                "Package {} for module {module} is already in the unnamed module defined to the class loader",
                package.dotted()
            );
            return Err(thread.throw(errors::ILLEGAL_STATE, message));
        }
    }
    Ok(())
}
