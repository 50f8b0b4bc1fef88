//! Finding and calling `main`. The JDK's own `LauncherHelper` does the finding, so the errors are `java`'s.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use midden_classfile::Name;
use midden_runtime::known::{KnownMethod, STRING};
use midden_runtime::{Class, Handle, Result, Thread, errors};

use crate::{Program, Stream};

const HELPER: &str = "sun/launcher/LauncherHelper";
static LOAD_MAIN: KnownMethod = KnownMethod::new(HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
static DECODE: KnownMethod = KnownMethod::new(HELPER, "makePlatformString", "(Z[B)Ljava/lang/String;");
static PRINT_VERSION: KnownMethod = KnownMethod::new("java/lang/VersionProps", "print", "(Z)V");

/// `LauncherHelper`'s ways of naming a program.
#[derive(Clone, Copy)]
enum Mode {
    Class = 1,
    Jar = 2,
    Source = 4,
}

/// Runs the program and returns its status. An exception that `main` did not catch is left pending.
pub(crate) fn run(thread: &mut Thread, program: &Program, arguments: &[OsString], show_version: Option<Stream>) -> i32 {
    let outcome = thread.scope(|thread| {
        if let Some(stream) = show_version {
            PRINT_VERSION.call(thread, &[(stream == Stream::Stderr).into()])?;
        }
        let mut arguments: Vec<&OsStr> = arguments.iter().map(OsString::as_os_str).collect();
        let (mode, what) = match program {
            Program::None => return Ok(()),
            Program::Class(name) => (Mode::Class, OsStr::new(name)),
            Program::Jar(path) => (Mode::Jar, path.as_os_str()),
            Program::Source(path) => {
                arguments.insert(0, path.as_os_str());
                (Mode::Source, OsStr::new("jdk.compiler/com.sun.tools.javac.launcher.Main"))
            }
        };
        call_main(thread, mode, what, arguments)
    });
    i32::from(outcome.is_err())
}

fn call_main(thread: &mut Thread, mode: Mode, what: &OsStr, arguments: Vec<&OsStr>) -> Result<()> {
    let what = platform_string(thread, what)?;
    let mirror = LOAD_MAIN.call(thread, &[true.into(), (mode as i32).into(), what.into()])?.reference();
    let mirror = thread.non_null(mirror)?;
    let class = Class::from_mirror(thread, mirror);
    let arguments = thread.new_object_array(STRING.get(), arguments, platform_string)?;
    class.initialize(thread)?;
    match class.find_method(Name::of("main"), Name::of("([Ljava/lang/String;)V")).filter(|main| main.is_static()) {
        Some(main) => thread.call(main, &[arguments.into()]).map(drop),
        None => Err(thread.throw(errors::NO_SUCH_METHOD, "main")),
    }
}

/// Decodes an argument in the locale's encoding.
fn platform_string(thread: &mut Thread, text: &OsStr) -> Result<Option<Handle>> {
    let bytes = thread.new_byte_array(text.as_bytes())?;
    Ok(DECODE.call(thread, &[true.into(), bytes.into()])?.reference())
}
