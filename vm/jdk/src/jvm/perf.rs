//! `jdk.internal.perf.Perf`. The library keeps its counters in buffers that it gets here, beside the VM's own.

use midden_classfile::Name;
use midden_runtime::known::KnownClass;
use midden_runtime::{Handle, Result, Thread, errors};

use super::machine::{NANOS_PER_SECOND, nano_time};
use super::unsupported;
use crate::perf_data::{self, Description, Units, Variability};

static DIRECT_BUFFER: KnownClass = KnownClass::new("java/nio/DirectByteBuffer");

pub(super) fn create_long(
    thread: &mut Thread,
    _perf: Handle,
    name: Handle,
    variability: i32,
    units: i32,
    value: i64,
) -> Result<Handle> {
    let Some((variability, units)) = Variability::from_code(variability).zip(Units::from_code(units)) else {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "no such variability or units"));
    };
    create(thread, name, Description { units, variability, length: 0 }, &value.to_ne_bytes())
}

pub(super) fn create_byte_array(
    thread: &mut Thread,
    _perf: Handle,
    name: Handle,
    variability: i32,
    units: i32,
    value: Handle,
    capacity: i32,
) -> Result<Handle> {
    // A reader gives up on the whole file at an entry of any other kind.
    let variability = Variability::from_code(variability).filter(|&it| it != Variability::Rising);
    let Some(variability) = variability.filter(|_| Units::from_code(units) == Some(Units::Text)) else {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "an array must be a constant or variable string"));
    };
    let Ok(capacity) = usize::try_from(capacity) else {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "negative length"));
    };
    let mut bytes: Vec<u8> = value.get(thread).to_vec().into_iter().map(i8::cast_unsigned).collect();
    bytes.resize(capacity, 0);
    create(thread, name, Description { units: Units::Text, variability, length: capacity + 1 }, &bytes)
}

/// Returns a direct buffer that is never freed, and that does not count against the program's direct memory.
fn create(thread: &mut Thread, name: Handle, description: Description, value: &[u8]) -> Result<Handle> {
    let (class, name) = (DIRECT_BUFFER.load(thread)?, name.modified_utf8(thread));
    let Some(memory) = perf_data::add(&name, description, value) else {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, format_args!("the counter {} already exists", Name(&name))));
    };
    let (address, size) = (memory.as_ptr().expose_provenance() as i64, value.len() as i32);
    thread.construct(class, "(JI)V", &[address.into(), size.into()])
}

pub(super) fn attach(
    thread: &mut Thread,
    _perf: Handle,
    _user: Option<Handle>,
    _vm: i32,
    _mode: i32,
) -> Result<Handle> {
    Err(unsupported(thread, "Perf.attach", "reading the counters of a VM"))
}

/// Only a buffer that came from `attach` has anything to release.
pub(super) fn detach(_: &mut Thread, _perf: Handle, _buffer: Handle) -> Result<()> {
    Ok(())
}

pub(super) fn counter(_: &mut Thread, _perf: Handle) -> Result<i64> {
    Ok(nano_time())
}

pub(super) fn frequency(_: &mut Thread, _perf: Handle) -> Result<i64> {
    Ok(NANOS_PER_SECOND)
}
