//! Which names and descriptors are legal (JVMS 4.2, 4.3).

use super::Checker;
use crate::{BasicType, FieldType, FormatError, MethodDescriptor, Name, Result};

fn is_unqualified(name: &[u8]) -> bool {
    !name.is_empty() && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

fn is_binary_name(name: &[u8]) -> bool {
    name.split(|&byte| byte == b'/').all(is_unqualified)
}

fn names_legal_class(ty: FieldType<'_>) -> bool {
    match ty.element() {
        (_, [b'L', name @ .., b';']) => is_binary_name(name),
        _ => true,
    }
}

fn illegal_signature(kind: &str, name: Name<'_>, descriptor: Name<'_>) -> FormatError {
    FormatError::new(format!("{kind} \"{name}\" has illegal signature \"{descriptor}\""))
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn class_name(&self, name: Name<'a>) -> Result<()> {
        self.budget.spend(name.0.len())?;
        let is_legal_array = || name.starts_with("[") && FieldType::parse(name).is_some_and(names_legal_class);
        require!(is_binary_name(name.0) || is_legal_array(), "Illegal class name \"{name}\"");
        Ok(())
    }

    pub(super) fn field_name(&self, name: Name<'a>) -> Result<()> {
        self.budget.spend(name.0.len())?;
        require!(is_unqualified(name.0), "Illegal field name \"{name}\"");
        Ok(())
    }

    pub(super) fn field_signature(&self, name: Name<'a>, descriptor: Name<'a>) -> Result<FieldType<'a>> {
        self.field_name(name)?;
        self.budget.spend(descriptor.0.len())?;
        let ty = FieldType::parse(descriptor).filter(|&ty| names_legal_class(ty));
        ty.ok_or_else(|| illegal_signature("Field", name, descriptor))
    }

    pub(super) fn method_signature(&self, name: Name<'a>, descriptor: Name<'a>) -> Result<MethodDescriptor<'a>> {
        self.budget.spend(name.0.len())?;
        let is_special = name == "<init>" || name == "<clinit>";
        let is_ordinary = is_unqualified(name.0) && !name.0.iter().any(|byte| matches!(byte, b'<' | b'>'));
        require!(is_special || is_ordinary, "Illegal method name \"{name}\"");
        let parsed = self.method_descriptor(name, descriptor)?;
        let has_result = parsed.result().basic() != BasicType::Void;
        if is_special && has_result || name == "<clinit>" && self.major >= 51 && descriptor != "()V" {
            return Err(illegal_signature("Method", name, descriptor));
        }
        Ok(parsed)
    }

    pub(super) fn method_descriptor(&self, name: Name<'a>, descriptor: Name<'a>) -> Result<MethodDescriptor<'a>> {
        self.budget.spend(descriptor.0.len())?;
        MethodDescriptor::parse(descriptor)
            .filter(|parsed| parsed.parameters().chain([parsed.result()]).all(names_legal_class))
            .ok_or_else(|| illegal_signature("Method", name, descriptor))
    }
}
