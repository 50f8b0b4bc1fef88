//! `Unsafe`'s blocks of memory: on the C heap, or inside primitive arrays.

use std::ffi::c_void;

use midden_runtime::{Builtin, Handle, IntoBuiltin, Result, Thread};

use super::{This, address, touch};

pub(super) fn builtin(name: &[u8]) -> Option<Builtin> {
    Some(match name {
        b"allocateMemory0" => (|thread: &mut Thread, this, size| reallocate(thread, this, 0, size)).into_builtin(),
        b"reallocateMemory0" => reallocate.into_builtin(),
        b"freeMemory0" => free.into_builtin(),
        b"setMemory0" => fill.into_builtin(),
        b"copyMemory0" => copy.into_builtin(),
        b"copySwapMemory0" => copy_swapped.into_builtin(),
        _ => return None,
    })
}

/// Gives 0 when memory runs out, and the library throws.
fn reallocate(_: &mut Thread, _: This, block: i64, size: i64) -> Result<i64> {
    // SAFETY: by U1 the block is 0 or a live one from this function.
    Ok(unsafe { libc::realloc(block as *mut c_void, size as usize) } as i64)
}

fn free(_: &mut Thread, _: This, block: i64) -> Result<()> {
    // SAFETY: by U1 the block is a live one from `reallocate`.
    unsafe { libc::free(block as *mut c_void) };
    Ok(())
}

fn fill(thread: &mut Thread, _: This, base: Option<Handle>, offset: i64, size: i64, value: i8) -> Result<()> {
    let place = address(thread, base, offset);
    // SAFETY: U1 and U2.
    unsafe { touch(thread, base.is_some(), || place.write_bytes(value as u8, size as usize)) }
}

fn copy(
    thread: &mut Thread,
    _: This,
    from: Option<Handle>,
    from_offset: i64,
    to: Option<Handle>,
    to_offset: i64,
    size: i64,
) -> Result<()> {
    let (source, target) = (address(thread, from, from_offset), address(thread, to, to_offset));
    // SAFETY: U1 and U2; the ranges may overlap.
    unsafe { touch(thread, from.is_some() && to.is_some(), || source.copy_to(target, size as usize)) }
}

#[allow(clippy::too_many_arguments, reason = "the Java method has them")]
fn copy_swapped(
    thread: &mut Thread,
    this: This,
    from: Option<Handle>,
    from_offset: i64,
    to: Option<Handle>,
    to_offset: i64,
    size: i64,
    element_size: i64,
) -> Result<()> {
    copy(thread, this, from, from_offset, to, to_offset, size)?;
    let copied = std::ptr::slice_from_raw_parts_mut(address(thread, to, to_offset), size as usize);
    // SAFETY: U1 and U2; the library has checked that the size is not 0, so the address is a real one.
    unsafe {
        touch(thread, to.is_some(), || match element_size {
            2 => reverse_each::<2>(&mut *copied),
            4 => reverse_each::<4>(&mut *copied),
            _ => reverse_each::<8>(&mut *copied),
        })
    }
}

fn reverse_each<const SIZE: usize>(bytes: &mut [u8]) {
    for element in bytes.as_chunks_mut::<SIZE>().0 {
        element.reverse();
    }
}
