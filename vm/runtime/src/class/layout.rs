//! Where fields go. The rules give HotSpot 17's offsets and sizes, so that heap figures compare.
//!
//! Primitives are placed first, largest first, then references. Each takes the smallest gap that it fits when
//! aligned, a superclass's gaps included, or else goes at the end.

use std::ops::Range;

use midden_classfile::{BasicType, Name};
use midden_gc::{Bytes, HEADER_BYTES};

use crate::element_size;

/// The space that fields have taken in an object.
#[derive(Clone)]
pub(super) struct InstanceLayout {
    end: usize,
    gaps: Vec<Range<usize>>,
    /// The offsets of the references, rising.
    pub references: Vec<u32>,
}

impl Default for InstanceLayout {
    fn default() -> Self {
        Self { end: HEADER_BYTES, gaps: Vec::new(), references: Vec::new() }
    }
}

impl InstanceLayout {
    #[inline]
    pub fn size(&self) -> Bytes {
        Bytes::new(self.end.next_multiple_of(8))
    }

    /// The start of a `Class` object's layout: its own fields are closed, and statics follow them.
    pub fn for_statics(&self) -> Self {
        Self { end: self.size().get(), gaps: Vec::new(), references: self.references.clone() }
    }

    /// Places fields of these types, and returns their offsets in the same order.
    pub fn add(&mut self, types: &[BasicType]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..types.len()).collect();
        order.sort_by_key(|&it| (types[it] == BasicType::Reference, std::cmp::Reverse(element_size(types[it]))));
        let mut offsets = vec![0; types.len()];
        for field in order {
            offsets[field] = self.place(element_size(types[field]));
            if types[field] == BasicType::Reference {
                self.references.push(offsets[field] as u32);
            }
        }
        self.references.sort_unstable();
        offsets
    }

    fn place(&mut self, size: usize) -> usize {
        let fitting =
            self.gaps.iter().enumerate().filter(|(_, gap)| gap.start.next_multiple_of(size) + size <= gap.end);
        let room = match fitting.min_by_key(|(_, gap)| (gap.len(), std::cmp::Reverse(gap.start))) {
            Some((index, _)) => self.gaps.swap_remove(index),
            None => {
                let start = self.end;
                self.end = start.next_multiple_of(size) + size;
                start..self.end
            }
        };
        let offset = room.start.next_multiple_of(size);
        self.gaps.extend([room.start..offset, offset + size..room.end].into_iter().filter(|gap| !gap.is_empty()));
        offset
    }
}

/// The names and descriptors of the fields that the VM adds to a boot class.
pub(super) fn injected_fields(class: Name<'_>) -> &'static [(&'static str, &'static str)] {
    const OBJECT: &str = "Ljava/lang/Object;";
    match class.0 {
        b"java/lang/Class" => {
            &[("<class>", "J"), ("<protectionDomain>", OBJECT), ("<signers>", OBJECT), ("<dependencies>", OBJECT)]
        }
        b"java/lang/ClassLoader" => &[("<loader>", "J")],
        b"java/lang/invoke/MemberName" => &[("<index>", "J")],
        b"java/lang/invoke/ResolvedMethodName" => &[("<target>", "J"), ("<holder>", OBJECT)],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use BasicType::*;

    use super::*;

    /// The offsets of the last class's fields and its size, for a line of classes from the topmost down.
    fn lay_out(classes: &[&[BasicType]]) -> (Vec<usize>, usize) {
        let mut layout = InstanceLayout::default();
        let offsets: Vec<_> = classes.iter().map(|fields| layout.add(fields)).collect();
        (offsets.last().unwrap().clone(), layout.size().get())
    }

    #[test]
    fn offsets_and_sizes_are_those_measured_on_hotspot_17() {
        assert_eq!(lay_out(&[&[]]), (vec![], 16));
        assert_eq!(lay_out(&[&[Byte, Reference, Int, Long, Short]]), (vec![26, 28, 12, 16, 24], 32));
        assert_eq!(lay_out(&[&[Long], &[Int]]), (vec![12], 24));
        assert_eq!(lay_out(&[&[Byte], &[Byte, Reference]]), (vec![13, 16], 24));
    }
}
