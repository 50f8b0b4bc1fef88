//! The contents of the attributes that the VM reads (JVMS 4.7). Annotations are the class library's to check.

use std::collections::HashSet;

use super::Checker;
use crate::reader::Reader;
use crate::{Attributes, BasicType, Code, Constant, FieldType, Member, Result, flags};

/// Attributes that may appear once at most, each with the version before which it means nothing.
type Singles = [(&'static str, u16)];

const ON_DECLARATIONS: &Singles = &[
    ("Signature", 49),
    ("RuntimeVisibleAnnotations", 49),
    ("RuntimeInvisibleAnnotations", 49),
    ("RuntimeVisibleTypeAnnotations", 49),
    ("RuntimeInvisibleTypeAnnotations", 49),
];
const ON_CLASSES: &Singles = &[
    ("SourceFile", 45),
    ("SourceDebugExtension", 45),
    ("InnerClasses", 45),
    ("EnclosingMethod", 49),
    ("BootstrapMethods", 51),
    ("NestHost", 55),
    ("NestMembers", 55),
    ("Record", 60),
    ("PermittedSubclasses", 61),
];
const ON_METHODS: &Singles = &[
    ("Code", 45),
    ("Exceptions", 45),
    ("MethodParameters", 45),
    ("AnnotationDefault", 49),
    ("RuntimeVisibleParameterAnnotations", 49),
    ("RuntimeInvisibleParameterAnnotations", 49),
];

impl<'a> Checker<'_, 'a> {
    fn no_repeats(&self, attributes: Attributes<'a>, singles: &Singles) -> Result<()> {
        let mut seen = 0_u32;
        for (name, _) in attributes.iter(self.pool) {
            if let Some(row) = singles.iter().position(|&(single, since)| name == single && self.major >= since) {
                require!(seen & 1 << row == 0, "Multiple '{name}' attributes");
                seen |= 1 << row;
            }
        }
        Ok(())
    }

    /// What classes, members and record components have in common.
    fn declaration(&self, attributes: Attributes<'a>, singles: &Singles) -> Result<()> {
        self.no_repeats(attributes, singles)?;
        self.no_repeats(attributes, ON_DECLARATIONS)?;
        for (name, contents) in attributes.iter(self.pool) {
            let is_marker = name == "Synthetic" || name == "Deprecated";
            require!(!is_marker || contents.is_empty(), "Invalid {name} attribute length {}", contents.len());
        }
        if self.major >= 49 {
            attributes.text(self.pool, "Signature")?;
        }
        Ok(())
    }

    /// Checks an attribute that lists classes, and tells whether it is present.
    fn class_list(&self, attributes: Attributes<'a>, name: &str) -> Result<bool> {
        let Some(classes) = attributes.classes(self.pool, name)? else { return Ok(false) };
        classes.into_iter().try_for_each(|class| self.pool.class_name(class).map(drop))?;
        Ok(true)
    }

    pub(super) fn class_attributes(&self) -> Result<()> {
        let (attributes, pool) = (self.file.attributes, self.pool);
        self.declaration(attributes, ON_CLASSES)?;
        attributes.text(pool, "SourceFile")?;
        self.inner_classes()?;
        if self.major >= 49
            && let Some((class, method)) = attributes.enclosing_method(pool)?
        {
            pool.class_name(class)?;
            let is_legal = method == 0 || matches!(pool.get(method), Ok(Constant::NameAndType { .. }));
            require!(is_legal, "Invalid or out-of-range method index in EnclosingMethod attribute");
        }
        if self.major >= 55 {
            let host = attributes.index(pool, "NestHost")?.map(|host| pool.class_name(host)).transpose()?;
            let has_members = self.class_list(attributes, "NestMembers")?;
            require!(host.is_none() || !has_members, "Conflicting NestMembers and NestHost attributes");
        }
        if self.major >= 60 {
            for component in attributes.record_components(pool)?.unwrap_or_default() {
                self.field_signature(component.name, component.descriptor)?;
                self.declaration(component.attributes, &[])?;
            }
        }
        if self.major >= 61 && self.class_list(attributes, "PermittedSubclasses")? {
            require!(self.file.flags & flags::FINAL == 0, "PermittedSubclasses attribute in final class");
        }
        Ok(())
    }

    fn inner_classes(&self) -> Result<()> {
        let mut seen = HashSet::new();
        for row in self.file.attributes.inner_classes(self.pool)? {
            self.pool.class_name(row.inner)?;
            if row.outer != 0 {
                let outer = self.pool.class_name(row.outer)?;
                require!(!outer.starts_with("["), "Outer class is an array class in InnerClasses attribute");
            }
            if row.simple_name != 0 {
                self.pool.utf8(row.simple_name)?;
            }
            require!(row.inner != row.outer, "Class is both outer and inner class");
            self.class_modifiers(row.flags)?;
            let is_new = seen.insert((row.inner, row.outer, row.simple_name, row.flags));
            require!(is_new || self.major < 49, "Duplicate entry in InnerClasses attribute");
        }
        Ok(())
    }

    pub(super) fn field_attributes(&self, field: &Member<'a>, ty: FieldType<'a>) -> Result<()> {
        use BasicType::*;
        if field.flags & flags::STATIC == 0 {
            return self.declaration(field.attributes, &[]);
        }
        self.declaration(field.attributes, &[("ConstantValue", 45)])?;
        let Some(value) = field.attributes.index(self.pool, "ConstantValue")? else { return Ok(()) };
        let fits = match (self.pool.get(value)?, ty.basic()) {
            (Constant::Integer(_), Boolean | Byte | Char | Short | Int) => true,
            (Constant::Long(_), Long) | (Constant::Float(_), Float) | (Constant::Double(_), Double) => true,
            (Constant::String(_), Reference) => ty.text() == "Ljava/lang/String;",
            _ => false,
        };
        require!(fits, "Inconsistent constant value type");
        Ok(())
    }

    pub(super) fn method_attributes(&self, method: &Member<'a>) -> Result<()> {
        self.declaration(method.attributes, ON_METHODS)?;
        self.class_list(method.attributes, "Exceptions")?;
        method.attributes.method_parameters(self.pool).map(drop)
    }

    pub(super) fn code(&self, code: &Code<'a>) -> Result<()> {
        let length = code.bytes.len() as u16;
        for handler in &code.handlers {
            require!(handler.start < handler.end && handler.end <= length, "Illegal exception table range");
            require!(handler.target < length, "Illegal exception table handler");
            require!(
                handler.class == 0 || self.pool.class_name(handler.class).is_ok(),
                "Catch type in exception table has bad constant type"
            );
        }
        self.no_repeats(code.attributes, &[("StackMapTable", 50)])?;
        for (name, contents) in code.attributes.iter(self.pool) {
            let mut reader = Reader::new(contents);
            match name.0 {
                b"LineNumberTable" => reader.list(|row| {
                    let (start, _line) = (row.u16()?, row.u16()?);
                    require!(start < length, "Invalid pc in LineNumberTable");
                    Ok(())
                })?,
                b"LocalVariableTable" => reader.list(|row| self.local_variable(code, row, false))?,
                b"LocalVariableTypeTable" if self.major >= 49 => {
                    reader.list(|row| self.local_variable(code, row, true))?
                }
                _ => continue,
            };
            require!(reader.is_at_end(), "{name} has wrong length");
        }
        Ok(())
    }

    fn local_variable(&self, code: &Code<'a>, row: &mut Reader<'a>, is_generic: bool) -> Result<()> {
        let (start, length) = (usize::from(row.u16()?), usize::from(row.u16()?));
        let (name, descriptor, local) = (self.pool.utf8(row.u16()?)?, self.pool.utf8(row.u16()?)?, row.u16()?);
        require!(start < code.bytes.len(), "Invalid pc {start} in LocalVariableTable");
        require!(start + length <= code.bytes.len(), "Invalid length {length} in LocalVariableTable");
        let slots = if is_generic {
            self.field_name(name).map(|()| 1)?
        } else {
            self.field_signature(name, descriptor)?.basic().slots()
        };
        require!(
            local.checked_add(slots).is_some_and(|end| end <= code.max_locals),
            "Invalid index {local} in LocalVariableTable"
        );
        Ok(())
    }
}
