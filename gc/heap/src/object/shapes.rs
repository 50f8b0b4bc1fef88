//! Where a heap keeps its shapes: low enough that a class word needs no base.

use std::io;

use super::shape::Record;
use super::{Layout, Shape};
use crate::OutOfMemory;
use crate::memory::{Address, Bytes, Mapping};

const RECORD: Bytes = Bytes::new(size_of::<Record>());

pub(crate) struct Shapes {
    mapping: Mapping,
    /// For each record that was ever used, whether it is now.
    defined: Vec<bool>,
    free: Vec<usize>,
}

impl Shapes {
    /// Room for two million shapes.
    pub(crate) const RESERVED: Bytes = Bytes::mib(128);

    pub(crate) fn new() -> io::Result<Shapes> {
        Ok(Shapes { mapping: Mapping::low(Shapes::RESERVED)?, defined: Vec::new(), free: Vec::new() })
    }

    pub(crate) fn define(&mut self, layout: Layout, tag: usize) -> Result<Shape, OutOfMemory> {
        let record = Record::new(layout, tag);
        let index = match self.free.pop() {
            Some(index) => index,
            None if RECORD * self.defined.len() == Shapes::RESERVED => return Err(OutOfMemory::Shapes),
            None => {
                self.defined.push(false);
                self.defined.len() - 1
            }
        };
        self.defined[index] = true;
        let address = self.address_of(index);
        // SAFETY: the place is inside the mapping, aligned, and held no record; once written it is one.
        unsafe {
            address.as_ptr::<Record>().write(record);
            Ok(Shape::from_bits(address.compress()))
        }
    }

    /// # Safety
    /// The shape is never used again.
    pub(crate) unsafe fn release(&mut self, shape: Shape) {
        let index = self.index_of(shape.bits()).expect("a shape is released once, by its own heap");
        self.defined[index] = false;
        self.free.push(index);
        // SAFETY: the record was defined, and the caller promises that this is its last use.
        unsafe { self.address_of(index).as_ptr::<Record>().drop_in_place() };
    }

    /// Whether a class word is that of a live shape.
    pub(crate) fn is_defined(&self, bits: u32) -> bool {
        self.index_of(bits).is_some()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Shape> {
        let defined = (0..self.defined.len()).filter(|&index| self.defined[index]);
        // SAFETY: there is a record at each of these places.
        defined.map(|index| unsafe { Shape::from_bits(self.address_of(index).compress()) })
    }

    fn index_of(&self, bits: u32) -> Option<usize> {
        let offset = Address::expand(bits).get().checked_sub(self.mapping.extent().start.get())?;
        let index = offset / RECORD.get();
        (offset.is_multiple_of(RECORD.get()) && *self.defined.get(index)?).then_some(index)
    }

    fn address_of(&self, index: usize) -> Address {
        self.mapping.extent().start.plus(RECORD * index)
    }
}

impl Drop for Shapes {
    fn drop(&mut self) {
        for index in (0..self.defined.len()).filter(|&index| self.defined[index]) {
            // SAFETY: the record is defined, and shapes do not outlive their heap.
            unsafe { self.address_of(index).as_ptr::<Record>().drop_in_place() };
        }
    }
}
