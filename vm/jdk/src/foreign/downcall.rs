//! Calls from Java to C. What the library takes for a stub's address is that of a [`Downcall`].

use midden_classfile::BasicType;
use midden_runtime::known::KnownField;
use midden_runtime::{Handle, Method, Result, Thread, Value};

use super::{Storage, result_places, storages};
use crate::arch::{Call, Place};
use crate::entry::value_from_c;

static STUB: KnownField<i64> = KnownField::new("jdk/internal/foreign/abi/NativeEntryPoint", "downcallStubAddress");

struct Downcall {
    arguments: Vec<Option<Storage>>,
    results: Vec<Place>,
    /// Whether the function is `critical`: it neither blocks nor calls back, so the thread may stay in the heap.
    is_critical: bool,
}

#[allow(clippy::too_many_arguments, reason = "the Java method has them")]
pub(super) fn make(
    thread: &mut Thread,
    _type: Handle,
    _abi: Handle,
    arguments: Handle,
    results: Handle,
    _needs_return_buffer: bool,
    _captured_state: i32,
    needs_transition: bool,
) -> Result<i64> {
    let (arguments, results) = (storages(thread, arguments), result_places(thread, results));
    Ok(Box::into_raw(Box::new(Downcall { arguments, results, is_critical: !needs_transition })) as i64)
}

pub(super) fn free(_: &mut Thread, stub: i64) -> Result<bool> {
    // SAFETY: the library frees each stub once, when the entry point that has its address has died.
    drop(unsafe { Box::from_raw(stub as *mut Downcall) });
    Ok(true)
}

/// `linkToNative`, whose last argument is the entry point. Gives the bits of the result.
pub(crate) fn downcall(thread: &mut Thread, method: &'static Method, arguments: &[Value]) -> Result<u64> {
    let entry_point = thread.non_null(arguments.last().and_then(|last| last.reference()))?;
    // SAFETY: `make` gave the address, and the entry point is alive while it is an argument.
    let downcall = unsafe { &*(STUB.get(thread, entry_point) as *const Downcall) };

    let (mut call, mut target, mut return_buffer, mut captured_state) = (Call::default(), 0, 0, 0);
    for (index, storage) in downcall.arguments.iter().enumerate() {
        let Some(storage) = *storage else { continue };
        let bits = match arguments[index] {
            // Only a critical function is given a place in an array, which therefore cannot move.
            Value::Reference(base) => {
                let base = base.map_or(0, |array| array.get(thread).raw().as_ptr() as u64);
                base.wrapping_add(arguments[index + 1].long() as u64)
            }
            value => value.to_bits(thread),
        };
        match storage {
            Storage::Machine(place) => call.set(place, bits),
            Storage::Target => target = bits,
            Storage::ReturnBuffer => return_buffer = bits,
            Storage::CapturedState => captured_state = bits,
        }
    }

    // SAFETY: whoever links a function answers for its address and type. The library has made the buffers.
    let mut run = || unsafe {
        call.run(target as *const ());
        if captured_state != 0 {
            (captured_state as *mut i32).write_unaligned(*libc::__errno_location());
        }
        if return_buffer != 0 {
            call.save_results(&downcall.results, return_buffer as *mut u8);
        }
    };
    if downcall.is_critical {
        run();
    } else {
        thread.outside_heap(run);
    }
    thread.check_exception()?;

    match (method.descriptor.result().basic(), &downcall.results[..]) {
        (BasicType::Void, _) | (_, [] | [_, _, ..]) => Ok(0),
        // SAFETY: the result is a primitive.
        (ty, &[place]) => unsafe { value_from_c(thread, ty, call.get(place)) }.map(|value| value.to_bits(thread)),
    }
}
