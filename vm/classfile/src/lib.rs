//! Java class files (JVMS chapter 4), read in place.
//!
//! A [`ClassFile`] borrows the bytes it was parsed from and decodes little up front: constants, bytecode and most
//! attributes are read when asked for, since a program uses a small part of what it loads. A class that is
//! not trusted also goes through [`ClassFile::check_format`] and [`ClassFile::verify`].

#![forbid(unsafe_code)]

mod attribute;
mod budget;
pub mod bytecode;
mod class;
mod descriptor;
pub mod flags;
mod format;
mod name;
mod pool;
mod reader;
mod verify;

pub use attribute::{Attributes, BootstrapMethod, Code, ExceptionHandler, InnerClass, RecordComponent};
pub use class::{ClassFile, Member, Version};
pub use descriptor::{BasicType, FieldType, MethodDescriptor};
pub use name::{Name, encode_modified_utf8};
pub use pool::{Constant, ConstantPool, MemberRef, ReferenceKind};
pub use verify::{Hierarchy, LoadFailed, Rejection};

/// Why some bytes are not a class file. The text is the message of the `ClassFormatError`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// They end too soon.
    #[error("Truncated class file")]
    Truncated,
    /// Any other fault.
    #[error("{0}")]
    Malformed(String),
}

impl FormatError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::Malformed(message.into())
    }
}

type Result<T> = std::result::Result<T, FormatError>;
