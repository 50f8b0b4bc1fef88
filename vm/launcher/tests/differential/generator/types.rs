//! The Java types that generated code uses.

use std::fmt;

use Type::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Boolean,
    Byte,
    Short,
    Char,
    Int,
    Long,
    Float,
    Double,
    Node,
    Shape,
    Object,
    Array(&'static Type),
}

/// Every type, weighted by how often a variable has it.
pub const ALL: &[(u32, Type)] = &[
    (3, Boolean),
    (3, Byte),
    (3, Short),
    (3, Char),
    (20, Int),
    (10, Long),
    (6, Float),
    (6, Double),
    (12, Node),
    (4, Shape),
    (6, Object),
    (1, Array(&Boolean)),
    (2, Array(&Byte)),
    (1, Array(&Short)),
    (1, Array(&Char)),
    (8, Array(&Int)),
    (2, Array(&Long)),
    (1, Array(&Float)),
    (1, Array(&Double)),
    (2, Array(&Node)),
    (2, Array(&Object)),
    (1, Array(&Array(&Int))),
];

pub fn all() -> impl Iterator<Item = Type> {
    ALL.iter().map(|&(_, ty)| ty)
}

impl Type {
    /// Its name in templates and identifiers: `int`, `node`, and `ints` for `int[]`.
    pub fn stem(self) -> String {
        match self {
            Array(element) => element.stem() + "s",
            _ => format!("{self:?}").to_lowercase(),
        }
    }

    pub fn element(self) -> Option<Type> {
        if let Array(element) = self { Some(*element) } else { None }
    }

    /// The array of it, if that is one of [`ALL`].
    pub fn array(self) -> Option<Type> {
        all().find(|ty| ty.element() == Some(self))
    }

    pub fn is_integral(self) -> bool {
        matches!(self, Byte | Short | Char | Int | Long)
    }

    pub fn is_numeric(self) -> bool {
        self.is_integral() || matches!(self, Float | Double)
    }

    pub fn is_reference(self) -> bool {
        !self.is_numeric() && self != Boolean
    }

    /// The class that boxes it.
    pub fn wrapper(self) -> String {
        match self {
            Int => "Integer".to_owned(),
            Char => "Character".to_owned(),
            _ => format!("{self:?}"),
        }
    }

    /// Java for a new array of this type.
    pub fn allocation(self, length: &str) -> String {
        format!("new {self}").replacen("[]", &format!("[{length}]"), 1)
    }

    /// Java for the next input of this type.
    pub fn input(self) -> String {
        format!("{}.{}Value()", if self.element().is_some() { "State" } else { "Inputs" }, self.stem())
    }

    /// Java for a `long` that depends on `value`, which has this type.
    pub fn digest(self, value: &str) -> String {
        match self {
            Array(_) => format!("State.digest({value})"),
            _ if self.is_integral() => value.to_owned(),
            _ => format!("Digest.of({value})"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Array(element) => write!(out, "{element}[]"),
            Node | Shape | Object => write!(out, "{self:?}"),
            _ => out.write_str(&self.stem()),
        }
    }
}
