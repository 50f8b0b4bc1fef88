//! Direct buffers, whose contents are outside the heap.

use midden_classfile::Name;
use midden_runtime::known::KnownClass;
use midden_runtime::{Handle, Result, Thread, errors, known_fields};

use crate::entry::entry;

static DIRECT_BUFFER: KnownClass = KnownClass::new("sun/nio/ch/DirectBuffer");
static DIRECT_BYTE_BUFFER: KnownClass = KnownClass::new("java/nio/DirectByteBuffer");

known_fields! {
    mod buffer = "java/nio/Buffer" {
        ADDRESS: i64 = "address";
        CAPACITY: i32 = "capacity";
    }
}

fn if_direct(thread: &Thread, object: Option<Handle>) -> Option<Handle> {
    object.filter(|&object| DIRECT_BUFFER.is_instance(thread, object))
}

/// A direct buffer that does not free its memory, nor count against the program's direct memory.
pub fn direct_buffer(thread: &mut Thread, address: usize, capacity: i32) -> Result<Handle> {
    let (class, address) = (DIRECT_BYTE_BUFFER.load(thread)?, (address as i64).into());
    match class.declared_method(Name::of("<init>"), Name::of("(JJ)V")) {
        Some(_) => thread.construct(class, "(JJ)V", &[address, i64::from(capacity).into()]),
        None => thread.construct(class, "(JI)V", &[address, capacity.into()]),
    }
}

entry! {
    pub(super) fn NewDirectByteBuffer(thread, address: *mut u8, capacity: i64) -> Handle {
        let Ok(capacity) = i32::try_from(capacity) else {
            return Err(thread.throw(errors::ILLEGAL_ARGUMENT, format_args!("capacity {capacity} is not an int")));
        };
        direct_buffer(thread, address as usize, capacity)
    }

    pub(super) fn GetDirectBufferAddress(thread, object: Option<Handle>) -> *mut u8 {
        Ok(if_direct(thread, object).map_or(0, |object| buffer::ADDRESS.get(thread, object)) as *mut u8)
    }

    pub(super) fn GetDirectBufferCapacity(thread, object: Option<Handle>) -> i64 {
        Ok(if_direct(thread, object).map_or(-1, |object| buffer::CAPACITY.get(thread, object).into()))
    }
}
