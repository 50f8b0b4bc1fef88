//! The JDK as the runtime's [`Library`].

use midden_classfile::{BasicType, Name};
use midden_runtime::{
    Builtin, Class, Definition, Library, Loader, Method, Polymorphic, Result, Thread, Unmounting, Value, vm,
};

use crate::arch::faults;
use crate::image::Image;
use crate::settings::settings;
use crate::{Release, crash, exit, foreign, invoke, jni, jvm, native, out_of_memory, unsafe_access};

pub(crate) struct Jdk {
    pub image: Image,
    pub release: &'static Release,
}

// SAFETY: `native::call` converts the result to the method's type, and what follows changes only an int.
unsafe impl Library for Jdk {
    fn feature_release(&self) -> u16 {
        self.release.feature
    }

    fn unmounting(&self) -> Option<&'static dyn Unmounting> {
        self.release.unmounting
    }

    fn boot_class<'a>(&self, name: Name<'a>) -> Option<Definition<'a>> {
        let (file, named) = ([name.0, b".class"].concat(), Loader::boot().module_of(name.package()));
        let module = match &named {
            Some(module) => Some(module.name.as_str()),
            // The module system is made of java.base's classes, so they must load before it exists.
            None if !vm().enforces_modules() => Some("java.base"),
            None => None,
        };
        match settings().tools.boot_file(module, &file) {
            Some((bytes, source)) => {
                Some(Definition { source: Some(Name::of(source)), ..Definition::new(Some(name), bytes) })
            }
            None => Some(Definition::new(Some(name), self.image.read(module?, file)?)),
        }
    }

    fn builtin(&self, method: &'static Method) -> Option<Builtin> {
        if let Some(builtin) = (self.release.builtin)(method) {
            return Some(builtin);
        }
        match method.holder.name.0 {
            b"jdk/internal/misc/Unsafe" | b"jdk/internal/misc/ScopedMemoryAccess" => unsafe_access::builtin(method),
            b"java/lang/invoke/MethodHandleNatives" => invoke::builtin(method),
            _ => jvm::builtin(method).or_else(|| settings().tools.builtin(method)),
        }
    }

    fn call_native(&self, thread: &mut Thread, method: &'static Method, arguments: &[Value]) -> Result<u64> {
        if method.is_hidden() && method.polymorphic() == Some(Polymorphic::LinkToNative) {
            return foreign::downcall(thread, method, arguments);
        }
        let bits = native::call(thread, method, arguments)?;
        if vm().sched.is_seeded() && method.descriptor.result().basic() == BasicType::Int {
            return Ok(native::replace_randomness(thread, method, arguments, (bits as i32).into()).to_bits(thread));
        }
        Ok(bits)
    }

    unsafe fn survive_faults(&self, access: &dyn Fn()) {
        // SAFETY: the same contract.
        unsafe { faults::guard(access) };
    }

    fn verify_by_inference(&self, thread: &mut Thread, class: &'static Class) -> Result<()> {
        native::verify_by_inference(thread, class)
    }

    fn report_out_of_memory(&self, thread: &mut Thread, message: &str) {
        out_of_memory::report(thread, message);
    }

    fn report_fatal_error(&self) {
        crash::run_error_commands();
    }

    fn exit(&self, thread: &Thread, status: i32) -> ! {
        exit::exit(thread, status)
    }

    fn jni_functions(&self) -> *const () {
        jni::functions()
    }
}
