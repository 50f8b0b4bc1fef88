//! Calls from C to a method handle. A stub is a few bytes of code that pass its [`Upcall`] to [`receive`].

use std::ffi::c_void;
use std::sync::LazyLock;

use midden_classfile::BasicType;
use midden_runtime::{Class, Global, Handle, Method, Result, Thread, ThreadState, Value, fatal, known_fields};

use super::{Storage, result_places, storages};
use crate::arch::{Incoming, Place, thunks};
use crate::entry::value_from_c;
use crate::jni;

known_fields! {
    mod registers = "jdk/internal/foreign/abi/UpcallLinker$CallRegs" {
        ARGUMENTS: Option<Handle> = "argRegs";
        RESULTS: Option<Handle> = "retRegs";
    }
    mod method_handle = "java/lang/invoke/MethodHandle" {
        TYPE: Option<Handle> = "type";
    }
    mod method_type = "java/lang/invoke/MethodType" {
        PARAMETERS: Option<Handle> = "ptypes";
    }
}

struct Upcall {
    target: Global,
    /// Each is a primitive.
    arguments: Vec<(Storage, BasicType)>,
    results: Vec<Place>,
}

/// Gives 0 if there is no memory for the code.
pub(super) fn make(
    thread: &mut Thread,
    target: Handle,
    _abi: Handle,
    convention: Handle,
    _needs_return_buffer: bool,
    _return_buffer_size: i64,
) -> Result<i64> {
    let parameters = method_handle::TYPE.get(thread, target).and_then(|ty| method_type::PARAMETERS.get(thread, ty));
    let parameters = thread.non_null(parameters)?;
    let arguments = thread.non_null(registers::ARGUMENTS.get(thread, convention))?;
    let results = thread.non_null(registers::RESULTS.get(thread, convention))?;

    let types = (0..parameters.length(thread)).filter_map(|index| parameters.element(thread, index));
    let types = types.map(|mirror| Class::from_mirror(thread, mirror).basic_type());
    let arguments = storages(thread, arguments).into_iter().flatten().zip(types).collect();
    let upcall = Upcall { target: Global::new(thread, target), arguments, results: result_places(thread, results) };
    let upcall = Box::into_raw(Box::new(upcall));
    let Some(stub) = thunks::new(receive, upcall.cast()) else {
        // SAFETY: nothing else has the pointer.
        drop(unsafe { Box::from_raw(upcall) });
        return Ok(0);
    };
    Ok(stub as i64)
}

pub(super) fn free(_: &mut Thread, stub: i64) -> Result<bool> {
    // SAFETY: the library frees each stub once, when its arena closes, and C must not call it after that.
    drop(unsafe { Box::from_raw(thunks::free(stub as usize).cast::<Upcall>()) });
    Ok(true)
}

/// # Safety
/// `upcall` is a live stub's, and the caller has passed the arguments that it was made for.
unsafe extern "C" fn receive(upcall: *mut (), call: &mut Incoming) {
    // SAFETY: the caller's promise. C code runs outside the heap, and a thread that has just been attached is not running.
    unsafe {
        let upcall = &*upcall.cast::<Upcall>();
        let state = ThreadState::current().unwrap_or_else(attach);
        state.enter(|thread| {
            // The library's own handler ends the process for what the target throws. This is for what it could not run.
            if let Err(thrown) = thread.scope(|thread| run(thread, upcall, call)) {
                fatal(format_args!("an upcall has thrown {}", thread.describe_exception(thread.catch(thrown))));
            }
        });
    }
}

/// # Safety
/// As for [`receive`].
unsafe fn run(thread: &mut Thread, upcall: &Upcall, call: &mut Incoming) -> Result<()> {
    // Room for two vector registers, which is the most that a result takes.
    let mut return_buffer = [0_u128; 2];
    let target = upcall.target.handle(thread);
    let mut arguments = vec![target.into()];
    for &(storage, ty) in &upcall.arguments {
        arguments.push(match storage {
            // SAFETY: the caller's promise, and the type is a primitive.
            Storage::Machine(place) => unsafe { value_from_c(thread, ty, call.get(place)) }?,
            _ => Value::Long(return_buffer.as_mut_ptr() as i64),
        });
    }
    let method = thread.non_null(Method::of_lambda_form(target.get(thread)))?;
    let result = thread.call(method, &arguments)?;
    match upcall.results[..] {
        [place] => call.set_result(place, result.to_bits(thread)),
        // SAFETY: the library has written each of them there.
        _ => unsafe { call.load_results(&upcall.results, return_buffer.as_ptr().cast()) },
    }
    Ok(())
}

/// Makes a thread of C's a daemon of the VM's, until it ends.
fn attach() -> &'static ThreadState {
    // A key's destructor runs after Rust's own for the thread, as C code's calls of `DetachCurrentThread` often do.
    static KEY: LazyLock<libc::pthread_key_t> = LazyLock::new(|| {
        extern "C" fn detach(_: *mut c_void) {
            // SAFETY: the thread is ending, so it has no Java frame, and makes no more calls.
            unsafe { jni::detach_current() };
        }
        let mut key = 0;
        // SAFETY: `key` is writable, and the destructor may run as any thread ends.
        unsafe { libc::pthread_key_create(&mut key, Some(detach)) };
        key
    });
    let state = jni::attach_daemon().unwrap_or_else(|| fatal("the thread of an upcall cannot be attached"));
    // SAFETY: the key exists. Its value is never read, and only has to be other than null.
    unsafe { libc::pthread_setspecific(*KEY, std::ptr::from_ref(state).cast()) };
    state
}
