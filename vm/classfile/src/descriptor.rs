//! Field and method descriptors (JVMS 4.3).

use crate::Name;

/// The types that the VM tells apart. All classes and arrays are one, `Reference`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "Java's own type names")]
pub enum BasicType {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

impl BasicType {
    /// The types that have a `Class` object such as `int.class`.
    pub const PRIMITIVES: [Self; 9] = {
        use BasicType::*;
        [Boolean, Byte, Char, Short, Int, Long, Float, Double, Void]
    };

    /// The type whose descriptors begin with `letter`.
    pub(crate) fn from_letter(letter: u8) -> Option<Self> {
        Some(match letter {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'F' => Self::Float,
            b'D' => Self::Double,
            b'L' | b'[' => Self::Reference,
            b'V' => Self::Void,
            _ => return None,
        })
    }

    /// The type that `newarray` gives this number (JVMS table 6.5.newarray-A).
    pub fn from_array_code(code: i32) -> Option<Self> {
        use BasicType::*;
        let index = usize::try_from(code).ok()?.checked_sub(4)?;
        [Boolean, Char, Float, Double, Byte, Short, Int, Long].get(index).copied()
    }

    /// The letter that its descriptors begin with.
    pub fn letter(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// Its keyword in Java source.
    pub fn keyword(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "object", "void"][self as usize]
    }

    /// The local variables or stack entries that a value takes.
    pub const fn slots(self) -> u16 {
        match self {
            Self::Void => 0,
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }
}

/// The descriptor of one type, such as `I` or `[Ljava/lang/String;`. As a return type it may be `V`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldType<'a> {
    text: Name<'a>,
    basic: BasicType,
}

impl<'a> FieldType<'a> {
    /// The most dimensions that an array type may have.
    pub const MAX_DIMENSIONS: usize = 255;

    /// Parses the descriptor of a field.
    pub fn parse(text: Name<'a>) -> Option<Self> {
        Self::split(text.0).filter(|(first, rest)| rest.is_empty() && first.basic != BasicType::Void).map(|it| it.0)
    }

    /// Splits one type off the front of `text`.
    fn split(text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let dimensions = text.iter().position(|&byte| byte != b'[').filter(|&count| count <= Self::MAX_DIMENSIONS)?;
        let length = match BasicType::from_letter(text[dimensions])? {
            BasicType::Void if dimensions > 0 => return None,
            BasicType::Reference => text.iter().position(|&byte| byte == b';').filter(|&end| end > dimensions + 1)? + 1,
            _ => dimensions + 1,
        };
        let (first, rest) = text.split_at(length);
        Some((Self { text: Name(first), basic: BasicType::from_letter(text[0])? }, rest))
    }

    /// The descriptor's text.
    pub fn text(self) -> Name<'a> {
        self.text
    }

    /// How the VM holds a value of this type.
    pub fn basic(self) -> BasicType {
        self.basic
    }

    /// The name by which a loader knows this class or array; `None` for a primitive.
    pub fn class_name(self) -> Option<Name<'a>> {
        match self.text.0 {
            [b'L', name @ .., b';'] => Some(Name(name)),
            [b'[', ..] => Some(self.text),
            _ => None,
        }
    }

    /// The type of an array's elements.
    pub fn component(self) -> Option<Self> {
        Self::parse(Name(self.text.0.strip_prefix(b"[")?))
    }

    /// The number of dimensions, and the descriptor that follows them.
    pub(crate) fn element(self) -> (u8, &'a [u8]) {
        let dimensions = self.text.0.iter().take_while(|&&byte| byte == b'[').count();
        (dimensions as u8, &self.text.0[dimensions..])
    }

    /// The type as Java source writes it: `java.lang.String[]`.
    pub fn source_form(self) -> String {
        match (self.component(), self.class_name()) {
            (Some(component), _) => component.source_form() + "[]",
            (None, Some(class)) => class.dotted(),
            (None, None) => self.basic.keyword().to_owned(),
        }
    }
}

/// The descriptor of a method, such as `(IJ)V`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodDescriptor<'a> {
    text: Name<'a>,
    parameter_slots: u16,
    /// Where the return type begins in `text`.
    result_at: u16,
    result: BasicType,
}

impl<'a> MethodDescriptor<'a> {
    /// The most slots that a method's parameters may take, the receiver included.
    pub(crate) const MAX_SLOTS: u16 = 255;

    /// Parses a descriptor.
    pub fn parse(text: Name<'a>) -> Option<Self> {
        let mut rest = text.0.strip_prefix(b"(")?;
        let mut parameter_slots = 0;
        while *rest.first()? != b')' {
            let (parameter, after) = FieldType::split(rest)?;
            parameter_slots += parameter.basic.slots();
            if parameter.basic == BasicType::Void || parameter_slots > Self::MAX_SLOTS {
                return None;
            }
            rest = after;
        }
        let (result, after) = FieldType::split(&rest[1..])?;
        let result_at = u16::try_from(text.0.len() - result.text.0.len()).ok()?;
        after.is_empty().then_some(Self { text, parameter_slots, result_at, result: result.basic })
    }

    /// The descriptor's text.
    pub fn text(self) -> Name<'a> {
        self.text
    }

    /// The parameter types, without the receiver.
    pub fn parameters(self) -> impl Iterator<Item = FieldType<'a>> {
        let mut rest = &self.text.0[1..];
        std::iter::from_fn(move || {
            let (parameter, after) = FieldType::split(rest)?;
            rest = after;
            Some(parameter)
        })
    }

    /// The slots that the parameters take, without the receiver.
    pub fn parameter_slots(self) -> u16 {
        self.parameter_slots
    }

    /// The return type.
    pub fn result(self) -> FieldType<'a> {
        FieldType { text: Name(&self.text.0[usize::from(self.result_at)..]), basic: self.result }
    }

    /// The method as error messages write it: `void Main.main(java.lang.String[])` for the name `Main.main`.
    pub fn source_form(self, name: &str) -> String {
        let parameters: Vec<String> = self.parameters().map(FieldType::source_form).collect();
        format!("{} {name}({})", self.result().source_form(), parameters.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_descriptor_gives_its_slots_and_source_form() {
        let descriptor = MethodDescriptor::parse(Name::of("(J[[Ljava/lang/String;Z)[D")).unwrap();
        assert_eq!(descriptor.parameter_slots(), 4);
        assert_eq!(descriptor.source_form("f"), "double[] f(long, java.lang.String[][], boolean)");
    }

    #[test]
    fn malformed_descriptors_are_refused() {
        let too_many = format!("({})V", "J".repeat(128));
        for text in ["", "(", "()", "(V)V", "([V)V", "(L;)V", "(La)V", "()VV", "I", &too_many] {
            assert_eq!(MethodDescriptor::parse(Name::of(text)), None, "{text}");
        }
        let too_deep = format!("{}I", "[".repeat(256));
        for text in ["", "V", "[", "II", "La;b", &too_deep] {
            assert_eq!(FieldType::parse(Name::of(text)), None, "{text}");
        }
    }
}
