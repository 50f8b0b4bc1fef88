//! What compiled code reads from a class, as plain words at fixed offsets.
//!
//! Subtype tests follow Click and Rose (2002): a class has its nearest-to-Object superclasses in a *display*, and
//! remembers the last other supertype that it was found to have. Either way the test is one load and one comparison.

use std::mem::offset_of;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicUsize};

use midden_classfile::flags;

use crate::Class;

/// See [`layout`](crate::compiled::layout) for the meaning of each word.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Tables {
    pub vtable: AtomicUsize,
    pub itable: AtomicUsize,
    pub itable_end: AtomicUsize,
    pub component: AtomicUsize,
    pub super_offset: AtomicUsize,
    /// It cannot dangle: a class keeps its supertypes alive.
    last_supertype: AtomicUsize,
    pub display: [AtomicUsize; Self::DEPTH],
    pub array: AtomicUsize,
    pub mirror_slot: AtomicUsize,
    pub class_word: AtomicUsize,
    pub superclass: AtomicUsize,
    pub modifiers: AtomicI32,
}

impl Tables {
    pub const DEPTH: usize = 8;
}

fn address(class: &Class) -> usize {
    std::ptr::from_ref(class) as usize
}

impl Class {
    /// The flags that mean something on a class (JVMS table 4.1-B). The library sees no others.
    pub const VISIBLE_FLAGS: u16 = {
        use flags::*;
        PUBLIC | FINAL | SUPER | INTERFACE | ABSTRACT | SYNTHETIC | ANNOTATION | ENUM
    };

    /// Whether all its subtypes, and only they, have it in their display, at its [depth](Self::depth).
    pub fn is_in_display(&self) -> bool {
        !self.is_interface() && !self.is_array() && self.depth() < Tables::DEPTH
    }

    /// The class has its methods and its shape, and no other thread knows of it yet.
    pub(super) fn fill_tables(&'static self) {
        let tables = &self.tables;
        for (cell, class) in tables.display.iter().zip(self.ancestors.iter().chain([&self])) {
            cell.store(address(class), Relaxed);
        }
        let super_offset = if self.is_in_display() {
            offset_of!(Tables, display) + self.depth() * size_of::<usize>()
        } else {
            offset_of!(Tables, last_supertype)
        };
        tables.super_offset.store(offset_of!(Class, tables) + super_offset, Relaxed);
        tables.vtable.store(self.vtable.as_ptr() as usize, Relaxed);
        tables.itable.store(self.itable.as_ptr() as usize, Relaxed);
        tables.itable_end.store(self.itable.as_ptr_range().end as usize, Relaxed);
        tables.component.store(self.component().map_or(0, address), Relaxed);
        tables.class_word.store(self.word() as usize, Relaxed);
        tables.superclass.store(self.visible_superclass().map_or(0, address), Relaxed);
        tables.modifiers.store(-1, Relaxed);
    }

    /// As `getSuperclass` gives it.
    pub fn visible_superclass(&self) -> Option<&'static Self> {
        if self.is_interface() { None } else { self.superclass }
    }

    /// Its modifiers in the source, which for a nested class only the InnerClasses attribute has.
    pub fn modifiers(&self) -> u16 {
        const VISIBILITY: u16 = flags::PUBLIC | flags::PROTECTED | flags::PRIVATE;
        if let Ok(known) = u16::try_from(self.tables.modifiers.load(Relaxed)) {
            return known;
        }
        let element = self.element_class();
        let file = &element.file;
        let rows = file.attributes.inner_classes(&file.pool).unwrap_or_default();
        let declared = match rows.iter().find(|row| file.pool.class_name(row.inner) == Ok(file.name)) {
            Some(row) => row.flags & (Self::VISIBLE_FLAGS | VISIBILITY | flags::STATIC),
            None => element.flags & Self::VISIBLE_FLAGS,
        };
        let modifiers = if self.is_array() {
            declared & VISIBILITY | flags::ABSTRACT | flags::FINAL
        } else {
            declared & !flags::SUPER
        };
        self.tables.modifiers.store(modifiers.into(), Relaxed);
        modifiers
    }

    pub(super) fn publish_array_class(&self, array: &Self) {
        self.tables.array.store(address(array), Release);
    }

    /// [`Class::is_subtype_of`] for compiled code that has not found `other` in the tables.
    pub(crate) fn learn_supertype(&self, other: &Self) -> bool {
        let is_subtype = self.is_subtype_of(other);
        if is_subtype {
            self.tables.last_supertype.store(address(other), Relaxed);
        }
        is_subtype
    }
}
