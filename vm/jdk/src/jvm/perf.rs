//! `jdk.internal.perf.Perf`. The library keeps counters in buffers that it gets here. HotSpot maps those to a file for
//! `jstat`; Midden's are plain memory, so their names and units go unused.

use midden_runtime::known::KnownClass;
use midden_runtime::{Handle, Result, Thread, errors};

use super::machine::{NANOS_PER_SECOND, nano_time};
use super::unsupported;

static DIRECT_BUFFER: KnownClass = KnownClass::new("java/nio/DirectByteBuffer");

pub(super) fn create_long(
    thread: &mut Thread,
    _perf: Handle,
    _name: Handle,
    _variability: i32,
    _units: i32,
    value: i64,
) -> Result<Handle> {
    permanent_buffer(thread, vec![value])
}

pub(super) fn create_byte_array(
    thread: &mut Thread,
    _perf: Handle,
    _name: Handle,
    _variability: i32,
    _units: i32,
    value: Handle,
    capacity: i32,
) -> Result<Handle> {
    let capacity = usize::try_from(capacity).map_err(|_| thread.throw(errors::ILLEGAL_ARGUMENT, "negative length"))?;
    let mut bytes: Vec<i8> = value.get(thread).to_vec();
    bytes.resize(capacity, 0);
    permanent_buffer(thread, bytes)
}

/// A direct buffer that is never freed, and that does not count against the program's direct memory.
fn permanent_buffer<T>(thread: &mut Thread, contents: Vec<T>) -> Result<Handle> {
    let class = DIRECT_BUFFER.load(thread)?;
    let contents = contents.leak();
    let (size, address) = (size_of_val(contents) as i32, contents.as_mut_ptr().expose_provenance() as i64);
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
