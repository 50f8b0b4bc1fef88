//! Shared libraries: those that the VM opens for itself, and those that `System.loadLibrary` asks for.

use std::error::Error;
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::OnceLock;

use libloading::os::unix::Library;
use midden_runtime::errors;

use crate::entry::enter_current;

static LIBJAVA: OnceLock<NativeLibrary> = OnceLock::new();

static IMAGE_FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// A shared library. Dropping this leaves it loaded, as its functions may be bound or running.
pub struct NativeLibrary(ManuallyDrop<Library>);

impl NativeLibrary {
    /// The address of one of its functions or variables.
    pub fn symbol(&self, name: &CStr) -> Option<*mut c_void> {
        // SAFETY: the symbol is taken as a bare address, which claims nothing about its type.
        unsafe { self.0.get::<*mut c_void>(name) }.ok().map(|symbol| symbol.into_raw())
    }
}

/// Loads a library for good. The error is the dynamic loader's.
pub fn open(path: &Path) -> Result<NativeLibrary, String> {
    // SAFETY: this runs the library's initialisers. A JVM trusts the native code that it is told to load.
    let library = unsafe { Library::new(path.as_os_str()) };
    let library = library.map_err(|error| error.source().unwrap_or(&error).to_string())?;
    Ok(NativeLibrary(ManuallyDrop::new(library)))
}

pub(crate) fn open_image_library(jdk: &Path) -> Result<NativeLibrary, String> {
    open(&IMAGE_FOLDER.get_or_init(|| jdk.join("lib")).join("libjimage.so"))
}

/// Loads libjava, whose natives are needed before Java code is able to load a library.
pub(crate) fn load_base_libraries(jdk: &Path) -> Result<(), String> {
    let library = open(&jdk.join("lib/libjava.so"))?;
    LIBJAVA.get_or_init(|| library);
    Ok(())
}

pub(super) fn libjava() -> &'static NativeLibrary {
    LIBJAVA.get().expect("libjava is loaded before any Java code runs")
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, throw_on_failure: u8) -> *mut c_void {
    // SAFETY: libjava passes a C string.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()));
    match open(path) {
        Ok(library) => ManuallyDrop::into_inner(library.0).into_raw(),
        Err(_) if throw_on_failure == 0 => ptr::null_mut(),
        Err(cause) => {
            let message = format!("{}: {cause}", path.display());
            // SAFETY: the caller is foreign code.
            unsafe { enter_current(|thread| Err::<*mut c_void, _>(thread.throw(errors::UNSATISFIED_LINK, message))) }
        }
    }
}

/// For libjimage, to read an image that `jlink` has compressed. Null if the library cannot be loaded.
#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> *mut c_void {
    match IMAGE_FOLDER.get().map(|folder| open(&folder.join("libzip.so"))) {
        Some(Ok(library)) => ManuallyDrop::into_inner(library.0).into_raw(),
        _ => ptr::null_mut(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(handle: *mut c_void) {
    // SAFETY: the handle came from `JVM_LoadLibrary`, and the class loader that used it has died.
    drop(unsafe { Library::from_raw(handle) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: libjava passes a handle from `dlopen`, which stays open, and a C string.
    let (library, name) =
        unsafe { (NativeLibrary(ManuallyDrop::new(Library::from_raw(handle))), CStr::from_ptr(name)) };
    library.symbol(name).unwrap_or_default()
}
