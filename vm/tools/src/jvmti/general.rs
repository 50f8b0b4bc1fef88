//! Capabilities, memory, and facts about the VM.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use midden_jdk::settings::settings;
use midden_jdk::system::initial_property;
use midden_runtime::vm;

use super::abi::{Error, Out, Status, Text, give_text};
use super::environment::{Caller, PHASE, can};
use super::events;
use super::tags::Tags;

/// What sets a version of JVMTI apart from one of JNI.
pub(super) const INTERFACE: i32 = 0x3000_0000;

/// `jvmtiCapabilities`, which is aligned as an int is. Agents need not clear the bits that have no name.
#[repr(C, packed(4))]
pub(super) struct Capabilities {
    bits: u64,
    unnamed: u64,
}

impl Capabilities {
    fn of(bits: u64) -> Self {
        Self { bits, unnamed: 0 }
    }

    fn named(given: Option<&Self>) -> Result<u64, Error> {
        const NAMED: u64 = (1 << 45) - 1;
        Ok(given.ok_or(Error::NULL_POINTER)?.bits & NAMED)
    }
}

pub(super) extern "C" fn get_potential_capabilities(_: Caller, out: Out<Capabilities>) -> Status {
    out.put(Capabilities::of(can::ALL))
}

pub(super) extern "C" fn get_capabilities(caller: Caller, out: Out<Capabilities>) -> Status {
    out.put(Capabilities::of(caller.capabilities.load(SeqCst)))
}

pub(super) extern "C" fn add_capabilities(caller: Caller, wanted: Option<&Capabilities>) -> Status {
    let wanted = Capabilities::named(wanted)?;
    caller.refused.store(wanted & !can::ALL, SeqCst);
    if wanted & !can::ALL != 0 {
        return Err(Error::NOT_AVAILABLE);
    }
    caller.capabilities.fetch_or(wanted, SeqCst);
    Ok(())
}

pub(super) extern "C" fn relinquish_capabilities(caller: Caller, unwanted: Option<&Capabilities>) -> Status {
    caller.capabilities.fetch_and(!Capabilities::named(unwanted)?, SeqCst);
    Ok(())
}

pub(super) extern "C" fn dispose_environment(caller: Caller) -> Status {
    caller.dispose();
    events::note_wanted();
    // If the VM cannot be entered, there is no tag yet, or no need to free any.
    _ = caller.enter(|_| {
        *caller.tags.lock() = Tags::default();
        Ok(())
    });
    // The JDK's `instrument` disposes of an environment that cannot retransform, and reports a failed assertion unless
    // this call repeats the refusal.
    const RETRANSFORM_CLASSES: u64 = 1 << 37;
    if caller.refused.load(SeqCst) == RETRANSFORM_CLASSES { Err(Error::NOT_AVAILABLE) } else { Ok(()) }
}

pub(super) extern "C" fn allocate(_: Caller, size: i64, out: Out<*mut c_void>) -> Status {
    let size = usize::try_from(size).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    if size == 0 {
        return out.put(ptr::null_mut());
    }
    // SAFETY: any size may be asked for.
    let block = unsafe { libc::malloc(size) };
    if block.is_null() { Err(Error::OUT_OF_MEMORY) } else { out.put(block) }
}

pub(super) unsafe extern "C" fn deallocate(_: Caller, block: *mut c_void) -> Status {
    // SAFETY: the agent passes null or a block that it was given, and all of those are from `malloc`.
    unsafe { libc::free(block) };
    Ok(())
}

pub(super) extern "C" fn get_version_number(_: Caller, out: Out<i32>) -> Status {
    out.put(INTERFACE | i32::from(settings().release.feature) << 16)
}

/// There are none, of functions or of events.
pub(super) extern "C" fn get_extensions(_: Caller, count: Out<i32>, out: Out<*mut u8>) -> Status {
    out.put_all(count, Vec::new())
}

pub(super) extern "C" fn get_error_name(_: Caller, error: u32, out: Out<*mut c_char>) -> Status {
    out.put(give_text(Error::name(error).ok_or(Error::ILLEGAL_ARGUMENT)?))
}

pub(super) extern "C" fn get_jlocation_format(_: Caller, out: Out<i32>) -> Status {
    const BYTECODE_INDEX: i32 = 1;
    out.put(BYTECODE_INDEX)
}

pub(super) extern "C" fn get_system_property(_: Caller, name: Text, out: Out<*mut c_char>) -> Status {
    out.put(give_text(initial_property(&name.read()?).ok_or(Error::NOT_AVAILABLE)?))
}

pub(super) extern "C" fn get_phase(_: Caller, out: Out<u32>) -> Status {
    out.put(PHASE.load(SeqCst))
}

pub(super) extern "C" fn get_time(_: Caller, out: Out<i64>) -> Status {
    out.put(vm().sched.now().as_nanos() as i64)
}

pub(super) extern "C" fn get_environment_local_storage(caller: Caller, out: Out<usize>) -> Status {
    out.put(caller.storage.load(SeqCst))
}

pub(super) extern "C" fn set_environment_local_storage(caller: Caller, data: usize) -> Status {
    caller.storage.store(data, SeqCst);
    Ok(())
}
