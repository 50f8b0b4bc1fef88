//! `@Contended` (JEP 142): padding that keeps fields off the cache lines of their neighbours.
//!
//! On a class, it pads all the fields together. On a field, it sets the field apart with those of the same class that
//! name the same group, or alone if it names none. Statics are never padded.

use midden_classfile::{Attributes, BasicType, ClassFile, Name};

use super::layout::InstanceLayout;
use crate::{FieldLayout, Loader, vm};

const ANNOTATION: &str = "Ljdk/internal/vm/annotation/Contended;";

/// What is made of `@Contended`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contended {
    /// EnableContended: whether it counts at all.
    pub is_enabled: bool,
    /// RestrictContended: whether it counts only in classes of the boot and platform loaders.
    pub is_restricted: bool,
    /// ContendedPaddingWidth, in bytes: a multiple of 8, up to 8192.
    pub padding: usize,
}

/// What one class asks for.
#[derive(Default)]
pub(super) struct Isolation {
    whole_class: bool,
    /// Whether it uses the annotation at all, even on a static.
    is_annotated: bool,
    /// The instance fields that are in no group, by their places among the instance fields.
    ordinary: Vec<usize>,
    groups: Vec<Vec<usize>>,
}

impl Isolation {
    /// `fields` gives the attributes of each field, and whether it is static.
    pub fn read<'a>(
        file: &ClassFile<'a>,
        loader: &Loader,
        fields: impl Iterator<Item = (Attributes<'a>, bool)>,
    ) -> Self {
        let Contended { is_enabled, is_restricted, .. } = vm().options.contended;
        let counts = is_enabled && (loader.is_privileged() || !is_restricted);
        let group = |it: Attributes<'a>| if counts { it.annotation_text(&file.pool, ANNOTATION) } else { None };
        Self::new(group(file.attributes).is_some(), fields.map(|(it, is_static)| (group(it), is_static)))
    }

    fn new<'a>(whole_class: bool, fields: impl Iterator<Item = (Option<Name<'a>>, bool)>) -> Self {
        let mut isolation = Self { whole_class, is_annotated: whole_class, ..Self::default() };
        let (mut names, mut place) = (Vec::new(), 0);
        for (group, is_static) in fields {
            isolation.is_annotated |= group.is_some();
            if is_static {
                continue;
            }
            match group {
                None => isolation.ordinary.push(place),
                Some(name) => match names.iter().position(|&known| known == name && name != "") {
                    Some(known) => isolation.groups[known].push(place),
                    None => {
                        names.push(name);
                        isolation.groups.push(vec![place]);
                    }
                },
            }
            place += 1;
        }
        isolation
    }

    /// Places a class's instance fields after its superclass's, and returns their offsets in the order of `types`.
    pub fn place(
        &self,
        layout: &mut InstanceLayout,
        types: &[BasicType],
        rules: FieldLayout,
        padding: usize,
    ) -> Vec<usize> {
        let mut offsets = vec![0; types.len()];
        let mut add = |layout: &mut InstanceLayout, fields: &[usize]| {
            let types: Vec<BasicType> = fields.iter().map(|&field| types[field]).collect();
            for (&field, offset) in fields.iter().zip(layout.add(&types, rules)) {
                offsets[field] = offset;
            }
        };
        if layout.is_contended && rules == FieldLayout::Jdk17 {
            layout.pad_after_last_field(padding);
        }
        if self.whole_class {
            layout.pad(padding);
        }
        add(layout, &self.ordinary);
        for group in &self.groups {
            layout.pad(padding);
            add(layout, group);
        }
        if self.whole_class || !self.groups.is_empty() {
            layout.pad(padding);
        }
        layout.is_contended |= self.is_annotated;
        offsets
    }
}
