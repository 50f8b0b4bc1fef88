//! The flags of this run, as `HotSpotDiagnosticMXBean` reads them. None can be written.

use std::sync::{LazyLock, OnceLock};

use midden_gc::Flag;
use midden_gc::flags::{FlagKind, ONE_PERCENT, Origin};
use midden_runtime::known::STRING;
use midden_runtime::{Global, Handle, Result, Thread, vm};

use crate::entry::{GLOBAL_TAG, Jobject, entry};
use crate::library::settings;

// `jmmVMGlobalType`
const BOOLEAN: i32 = 1;
const LONG: i32 = 3;
const DOUBLE: i32 = 4;

// `jmmVMGlobalOrigin`
const DEFAULT: i32 = 1;
const COMMAND_LINE: i32 = 2;
const ERGONOMIC: i32 = 6;

/// Midden has no choice in these, but libraries that work out the sizes of objects ask for them.
static OBJECT_FORMAT: [Flag; 4] = [
    Flag::boolean("UseCompressedOops", true, "References have 32 bits"),
    Flag::boolean("UseCompressedClassPointers", true, "The class word has 32 bits"),
    Flag::boolean("CompactStrings", true, "Latin-1 strings take a byte for each character"),
    Flag::integer("ObjectAlignmentInBytes", 8, (8, 8), "Every object's size is a multiple of this"),
];

pub(super) static FLAGS: LazyLock<Vec<&Flag>> =
    LazyLock::new(|| settings().flags.iter().copied().chain(&OBJECT_FORMAT).collect());

/// `jmmVMGlobal`
#[repr(C)]
pub(super) struct Description {
    name: Jobject,
    value: u64,
    ty: i32,
    origin: i32,
    /// Bit fields: whether it is writeable, and whether it is listed as a diagnostic option.
    traits: u32,
    reserved: [usize; 2],
}

entry! {
    pub(super) fn GetVMGlobalNames(thread) -> Handle {
        let names = java_names(thread)?;
        thread.new_object_array(STRING.get(), names, |thread, name| Ok(Some(name.handle(thread))))
    }

    /// Describes those of the `names` that are flags, or else all flags, and returns how many.
    pub(super) fn GetVMGlobals(thread, names: Option<Handle>, descriptions: *mut Description, capacity: i32) -> i32 {
        let wanted = names.map_or_else(|| Ok((0..FLAGS.len()).collect()), |names| positions(thread, names))?;
        let (names, count) = (java_names(thread)?, wanted.len().min(capacity.max(0) as usize));
        for (index, &position) in wanted[..count].iter().enumerate() {
            // SAFETY: the caller has room for `capacity` of them.
            unsafe { descriptions.add(index).write(describe(FLAGS[position], &names[position])) };
        }
        Ok(count as i32)
    }
}

/// Where in [`FLAGS`] the strings of an array are.
fn positions(thread: &mut Thread, names: Handle) -> Result<Vec<usize>> {
    let names: Option<Vec<Handle>> = (0..names.length(thread)).map(|index| names.element(thread, index)).collect();
    let names = thread.non_null(names)?.into_iter().map(|name| name.text(thread));
    Ok(names.filter_map(|name| FLAGS.iter().position(|flag| flag.name == name)).collect())
}

/// In the order of [`FLAGS`]. They are global because a description outlives the handles of the call that makes it.
fn java_names(thread: &mut Thread) -> Result<&'static [Global]> {
    static NAMES: OnceLock<Vec<Global>> = OnceLock::new();
    if let Some(names) = NAMES.get() {
        return Ok(names);
    }
    // Outside the lock, because it may collect.
    let names = FLAGS.iter().map(|flag| thread.new_string(flag.name).map(|name| Global::new(thread, name)));
    let names = names.collect::<Result<_>>()?;
    Ok(NAMES.get_or_init(|| names))
}

fn describe(flag: &Flag, name: &Global) -> Description {
    let values = vm().heap.flags();
    let number = values.number(flag) as u64;
    let (ty, value) = match flag.kind {
        FlagKind::Bool => (BOOLEAN, number),
        FlagKind::Integer { .. } | FlagKind::Size { .. } => (LONG, number),
        FlagKind::Percentage => (DOUBLE, (number as f64 / ONE_PERCENT as f64).to_bits()),
    };
    let origin = match values.origin(flag) {
        Origin::Default => DEFAULT,
        Origin::Given => COMMAND_LINE,
        Origin::Ergonomic | Origin::Adjusted => ERGONOMIC,
    };
    let name = name.slot().as_ptr().map_addr(|address| address | GLOBAL_TAG);
    Description { name, value, ty, origin, traits: 0, reserved: [0; 2] }
}
