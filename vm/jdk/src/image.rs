//! The JDK's run-time image, `lib/modules`, read through the JDK's own `libjimage`.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use midden_classfile::Version;

use crate::native;

type Open = unsafe extern "C" fn(path: *const c_char, error: *mut i32) -> *mut c_void;
type FindResource = unsafe extern "C" fn(
    image: *mut c_void,
    module: *const c_char,
    version: *const c_char,
    name: *const c_char,
    size: *mut i64,
) -> i64;
type GetResource = unsafe extern "C" fn(image: *mut c_void, location: i64, buffer: *mut u8, size: i64) -> i64;

/// The Java version of the class library in `jdk`, such as 17, from the class-file version of its `Object`.
pub fn feature_release(jdk: &Path) -> Result<u16, String> {
    match Image::open(jdk)?.read("java.base", b"java/lang/Object.class".to_vec()).as_deref() {
        Some(&[0xca, 0xfe, 0xba, 0xbe, _, _, high, low, ..]) => {
            Ok(u16::from_be_bytes([high, low]).saturating_sub(Version::MAJOR_OF_JAVA_0))
        }
        _ => Err("its run-time image has no java.lang.Object".to_owned()),
    }
}

/// Whether the image in `jdk` has javac's module.
pub fn has_compiler(jdk: &Path) -> bool {
    Image::open(jdk).is_ok_and(|image| image.read("jdk.compiler", b"module-info.class".to_vec()).is_some())
}

/// An open image. It is never closed.
pub(crate) struct Image {
    file: *mut c_void,
    find_resource: FindResource,
    get_resource: GetResource,
}

// SAFETY: an open image is a read-only mapping, which libjimage lets any thread read.
unsafe impl Send for Image {}
// SAFETY: as above.
unsafe impl Sync for Image {}

impl Image {
    pub fn open(jdk: &Path) -> Result<Self, String> {
        let library = native::open_image_library(jdk)?;
        let symbol = |name: &CStr| library.symbol(name).ok_or_else(|| format!("libjimage has no {name:?}"));
        let path = jdk.join("lib/modules");
        let c_path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the types are those that `jimage.hpp` declares in JDK 17 to 25, and the library stays loaded.
        let image = unsafe {
            Self {
                file: std::mem::transmute::<*mut c_void, Open>(symbol(c"JIMAGE_Open")?)(c_path.as_ptr(), &mut 0),
                find_resource: std::mem::transmute::<*mut c_void, FindResource>(symbol(c"JIMAGE_FindResource")?),
                get_resource: std::mem::transmute::<*mut c_void, GetResource>(symbol(c"JIMAGE_GetResource")?),
            }
        };
        if image.file.is_null() { Err(format!("Cannot open the run-time image {}", path.display())) } else { Ok(image) }
    }

    /// The contents of a file of a module.
    pub fn read(&self, module: &str, file: Vec<u8>) -> Option<Vec<u8>> {
        let (module, file) = (CString::new(module).ok()?, CString::new(file).ok()?);
        let mut size = 0;
        // SAFETY: the image is open, and the strings end in a zero byte. libjimage ignores the version.
        let location =
            unsafe { (self.find_resource)(self.file, module.as_ptr(), c"17".as_ptr(), file.as_ptr(), &mut size) };
        if location == 0 {
            return None;
        }
        let mut contents = vec![0; size as usize];
        // SAFETY: the location was just found, and the buffer has the size that was given for it.
        unsafe { (self.get_resource)(self.file, location, contents.as_mut_ptr(), size) };
        Some(contents)
    }
}
