//! Format checking (JVMS 4.8): all that can be said against a class file without reading its bytecode or
//! another class.

/// Fails with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::FormatError::new(format!($($message)+)));
        }
    };
}

mod attributes;
mod constants;
mod modifiers;
mod names;

use std::collections::HashSet;

use crate::budget::Budget;
use crate::{ClassFile, ConstantPool, Member, Result, flags};

impl ClassFile<'_> {
    /// Checks what [`ClassFile::parse`] leaves out: names, descriptors, flags, duplicates and attributes.
    pub fn check_format(&self) -> Result<()> {
        let checker = Checker { file: self, pool: &self.pool, major: self.version.major, budget: Budget::default() };
        checker.constants()?;
        checker.outline()?;
        checker.members("field", &self.fields, Checker::field)?;
        checker.members("method", &self.methods, Checker::method)?;
        checker.class_attributes()
    }
}

struct Checker<'f, 'a> {
    file: &'f ClassFile<'a>,
    pool: &'f ConstantPool<'a>,
    major: u16,
    budget: Budget,
}

impl<'a> Checker<'_, 'a> {
    fn is_interface(&self) -> bool {
        self.file.flags & flags::INTERFACE != 0
    }

    fn outline(&self) -> Result<()> {
        let file = self.file;
        self.class_modifiers(file.flags)?;
        require!(!file.name.starts_with("["), "Bad class name");
        if let Some(superclass) = file.superclass {
            require!(!superclass.starts_with("["), "Bad superclass name");
            require!(
                !self.is_interface() || superclass == "java/lang/Object",
                "Interfaces must have java.lang.Object as superclass"
            );
        }
        let mut seen = HashSet::new();
        for &interface in &file.interfaces {
            self.budget.spend(interface.0.len())?;
            require!(!interface.starts_with("["), "Bad interface name");
            require!(seen.insert(interface), "Duplicate interface name \"{interface}\"");
        }
        Ok(())
    }

    fn members(&self, kind: &str, members: &[Member<'a>], check: fn(&Self, &Member<'a>) -> Result<()>) -> Result<()> {
        let mut seen = HashSet::with_capacity(members.len());
        for member @ Member { name, descriptor, .. } in members {
            check(self, member)?;
            require!(
                seen.insert((name, descriptor)),
                "Duplicate {kind} name \"{name}\" with signature \"{descriptor}\""
            );
        }
        Ok(())
    }

    fn field(&self, field: &Member<'a>) -> Result<()> {
        self.field_modifiers(field.flags)?;
        let ty = self.field_signature(field.name, field.descriptor)?;
        self.field_attributes(field, ty)
    }

    fn method(&self, method: &Member<'a>) -> Result<()> {
        let descriptor = self.method_signature(method.name, method.descriptor)?;
        let modifiers = self.method_modifiers(method)?;
        let slots = descriptor.parameter_slots() + u16::from(modifiers & flags::STATIC == 0);
        require!(slots <= crate::MethodDescriptor::MAX_SLOTS, "Too many arguments in method signature");
        self.method_attributes(method)?;
        let is_bodiless = modifiers & (flags::NATIVE | flags::ABSTRACT) != 0;
        let Some(code) = method.attributes.code(self.pool)? else {
            require!(is_bodiless, "Absent Code attribute in method that is not native or abstract");
            return Ok(());
        };
        require!(!is_bodiless, "Code attribute in native or abstract methods");
        require!(slots <= code.max_locals, "Arguments can't fit into locals");
        self.code(&code)
    }
}
