//! The flags of this run, as `HotSpotDiagnosticMXBean` reads and writes them.

use std::collections::BTreeMap;

use midden_gc::flags::Origin;
use midden_runtime::known::STRING;
use midden_runtime::{Global, Handle, Result, Thread, errors};
use parking_lot::Mutex;

use crate::entry::{FromForeign, GLOBAL_TAG, Jobject, entry};
use crate::settings::settings;
use crate::{FlagState, FlagValue};

// `jmmVMGlobalType`
const BOOLEAN: i32 = 1;
const TEXT: i32 = 2;
const LONG: i32 = 3;
const DOUBLE: i32 = 4;

// `jmmVMGlobalOrigin`
const DEFAULT: i32 = 1;
const COMMAND_LINE: i32 = 2;
const MANAGEMENT: i32 = 3;
const ERGONOMIC: i32 = 6;

/// Two bit fields: the flag is writeable, and is listed as a diagnostic option.
const MANAGEABLE: u32 = 0b11;

/// `jmmVMGlobal`
#[repr(C)]
pub(super) struct Description {
    name: Jobject,
    value: u64,
    ty: i32,
    origin: i32,
    traits: u32,
    reserved: [usize; 2],
}

entry! {
    pub(super) fn GetVMGlobalNames(thread) -> Handle {
        let flags = settings().controls.flags();
        thread.new_object_array(STRING.get(), flags, |thread, flag| thread.new_string(flag.name).map(Some))
    }

    /// Describes those of the `names` that are flags, or else all flags, and returns how many.
    pub(super) fn GetVMGlobals(thread, names: Option<Handle>, descriptions: *mut Description, capacity: i32) -> i32 {
        let mut flags = names.map_or_else(|| Ok(settings().controls.flags()), |names| flags_named(thread, names))?;
        flags.truncate(capacity.max(0) as usize);
        for (index, flag) in flags.iter().enumerate() {
            let description = describe(thread, flag)?;
            // SAFETY: the caller has room for `capacity` of them.
            unsafe { descriptions.add(index).write(description) };
        }
        Ok(flags.len() as i32)
    }

    pub(super) fn SetVMGlobal(thread, name: Handle, value: Jobject) -> () {
        let name = name.text(thread);
        // SAFETY: the library has chosen the member by the type in the flag's description.
        unsafe { set(thread, &name, value) }
    }
}

fn find(name: &str) -> Option<FlagState> {
    settings().controls.flags().into_iter().find(|flag| flag.name == name)
}

fn flags_named(thread: &mut Thread, names: Handle) -> Result<Vec<FlagState>> {
    let names: Option<Vec<Handle>> = (0..names.length(thread)).map(|index| names.element(thread, index)).collect();
    Ok(thread.non_null(names)?.into_iter().filter_map(|name| find(&name.text(thread))).collect())
}

/// # Safety
/// `value` is a `jvalue` that holds the flag's type.
unsafe fn set(thread: &mut Thread, name: &str, value: Jobject) -> Result<()> {
    let bits = value.addr() as u64;
    let text = match find(name).map(|flag| flag.value) {
        Some(FlagValue::Switch(_)) => (bits as u8 != 0).to_string(),
        Some(FlagValue::Fraction(_)) => f64::from_bits(bits).to_string(),
        // SAFETY: the caller's promise.
        Some(FlagValue::Text(_)) => unsafe { Handle::from_foreign(thread, value) }?.text(thread),
        Some(FlagValue::Integer(_)) | None => bits.cast_signed().to_string(),
    };
    settings().controls.set_flag(name, &text).map_err(|refusal| thread.throw(errors::ILLEGAL_ARGUMENT, refusal))
}

/// A description outlives the handles of the call that makes it, and nobody frees its strings. So each is made once.
fn lasting_string(thread: &mut Thread, text: &str) -> Result<Jobject> {
    static STRINGS: Mutex<BTreeMap<String, Global>> = Mutex::new(BTreeMap::new());
    // Outside the lock, because it may collect.
    let string = thread.new_string(text)?;
    let slot = STRINGS.lock().entry(text.to_owned()).or_insert_with(|| Global::new(thread, string)).slot();
    Ok(slot.as_ptr().map_addr(|address| address | GLOBAL_TAG))
}

fn describe(thread: &mut Thread, flag: &FlagState) -> Result<Description> {
    let (ty, value) = match &flag.value {
        FlagValue::Switch(is_on) => (BOOLEAN, u64::from(*is_on)),
        FlagValue::Integer(number) => (LONG, *number as u64),
        FlagValue::Fraction(number) => (DOUBLE, number.to_bits()),
        FlagValue::Text(text) => (TEXT, lasting_string(thread, text)?.expose_provenance() as u64),
    };
    let origin = match flag.origin {
        Origin::Default => DEFAULT,
        Origin::Given => COMMAND_LINE,
        Origin::Ergonomic | Origin::Adjusted => ERGONOMIC,
        Origin::Changed => MANAGEMENT,
    };
    let traits = if flag.is_manageable { MANAGEABLE } else { 0 };
    Ok(Description { name: lasting_string(thread, flag.name)?, value, ty, origin, traits, reserved: [0; 2] })
}
