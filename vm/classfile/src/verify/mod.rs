//! Verification by type checking (JVMS 4.10.1; Rose, "Lightweight Bytecode Verification", 2003).
//!
//! The compiler has written down the types of the locals and the stack wherever control flow joins. One pass over
//! each method therefore suffices: it applies every instruction to a frame of types, and compares the result with
//! the frame declared at each place the instruction can lead to.
//!
//! Classes are compared by name. One is loaded only when two names differ and its place in the hierarchy decides.

mod frame;
mod instructions;
mod members;
mod method;
mod stack_map;
mod types;

use crate::{ClassFile, FormatError, MemberRef, Name};

/// What the verifier must know about classes, as the loader of the class under verification names them.
pub trait Hierarchy {
    /// Whether `class` is an interface.
    fn is_interface(&mut self, class: Name<'_>) -> std::result::Result<bool, LoadFailed>;

    /// Whether `ancestor` is `class` or one of its superclasses.
    fn is_subclass(&mut self, class: Name<'_>, ancestor: Name<'_>) -> std::result::Result<bool, LoadFailed>;

    /// Whether `class` is a superclass of the class under verification, and looking `member` up there finds a
    /// protected one that is declared in another run-time package (JVMS 4.10.1.8).
    fn is_protected_elsewhere(
        &mut self,
        class: Name<'_>,
        member: MemberRef<'_>,
    ) -> std::result::Result<bool, LoadFailed>;
}

/// A [`Hierarchy`] could not load a class, and itself remembers why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadFailed;

/// Why a class was not verified.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// The message of a `VerifyError`.
    #[error("{0}")]
    Unsafe(String),
    /// The message of a `ClassFormatError`.
    #[error("{0}")]
    Malformed(String),
    /// See [`LoadFailed`].
    #[error("a class that verification needs could not be loaded")]
    LoadFailed,
}

impl From<LoadFailed> for Rejection {
    fn from(_: LoadFailed) -> Self {
        Self::LoadFailed
    }
}

/// A fault in an instruction or its operands is the verifier's to report.
impl From<FormatError> for Rejection {
    fn from(fault: FormatError) -> Self {
        Self::Unsafe(fault.to_string())
    }
}

type Result<T> = std::result::Result<T, Rejection>;

#[cold]
fn reject<T>(message: impl Into<String>) -> Result<T> {
    Err(Rejection::Unsafe(message.into()))
}

fn require(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { reject(message) }
}

impl<'a> ClassFile<'a> {
    /// Proves every method type-safe. The file must have passed [`ClassFile::check_format`].
    ///
    /// `name` is what the `this_class` entry stands for, and what `hierarchy` hears this class called. It is the
    /// file's own name, except that a hidden class needs one that no class file can spell.
    pub fn verify(&self, name: Name<'a>, hierarchy: &mut dyn Hierarchy) -> Result<()> {
        let mut types = types::Types::new(self, name, hierarchy)?;
        self.methods.iter().try_for_each(|method| method::verify(&mut types, method))
    }
}
