//! `java.lang.foreign`'s linker. The library classifies a C function's arguments by the ABI, and gives the VM a list of
//! primitive values, each with the register or the place on the stack that it belongs in. The VM moves them and calls.

mod downcall;
mod upcall;

pub(crate) use downcall::downcall;
use midden_runtime::{Builtin, Handle, IntoBuiltin, Method, Thread, known_fields};

use crate::arch::Place;

known_fields! {
    mod storage = "jdk/internal/foreign/abi/VMStorage" {
        TYPE: i8 = "type";
        INDEX: i32 = "indexOrOffset";
    }
}

pub(crate) fn builtin(method: &'static Method) -> Option<Builtin> {
    let class = method.holder.name.0;
    Some(match (class.strip_prefix(b"jdk/internal/foreign/abi/").unwrap_or(class), method.name.0) {
        (b"jdk/internal/vm/ForeignLinkerSupport", b"isSupported0") => (|_: &mut Thread| Ok(true)).into_builtin(),
        (b"NativeEntryPoint" | b"UpcallLinker" | b"UpcallStubs", b"registerNatives") => {
            (|_: &mut Thread| Ok(())).into_builtin()
        }
        (b"NativeEntryPoint", b"makeDowncallStub") => downcall::make.into_builtin(),
        (b"NativeEntryPoint", b"freeDowncallStub0") => downcall::free.into_builtin(),
        (b"UpcallLinker", b"makeUpcallStub") => upcall::make.into_builtin(),
        (b"UpcallStubs", b"freeUpcallStub0") => upcall::free.into_builtin(),
        _ => return None,
    })
}

/// Where a value goes to, or comes from.
#[derive(Clone, Copy)]
enum Storage {
    Machine(Place),
    /// It is the address of the function to call.
    Target,
    /// It is the address of a buffer for a result that takes several registers.
    ReturnBuffer,
    /// It is the address at which to save `errno`.
    CapturedState,
}

/// Reads a `VMStorage[]`. A null element is an offset into the array that comes before it.
fn storages(thread: &Thread, array: Handle) -> Vec<Option<Storage>> {
    const PLACEHOLDER: i8 = 4;
    let read = |element: Handle| match (storage::TYPE.get(thread, element), storage::INDEX.get(thread, element)) {
        (PLACEHOLDER, 0) => Storage::Target,
        (PLACEHOLDER, 1) => Storage::ReturnBuffer,
        (PLACEHOLDER, _) => Storage::CapturedState,
        (ty, index) => Storage::Machine(Place::of_storage(ty, index as usize)),
    };
    (0..array.length(thread)).map(|index| array.element(thread, index).map(read)).collect()
}

/// The same for the registers of a result.
fn result_places(thread: &Thread, array: Handle) -> Vec<Place> {
    let place = |storage| if let Some(Storage::Machine(place)) = storage { Some(place) } else { None };
    storages(thread, array).into_iter().filter_map(place).collect()
}
