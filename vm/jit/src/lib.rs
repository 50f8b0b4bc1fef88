//! The compiler.

use midden_runtime::compiled::{Artifact, Compiler, Request};
use midden_runtime::{Method, Thread};

/// Says whether a method must stay interpreted. Such a method is not inlined either.
pub type Exclusion = Box<dyn Fn(&Method) -> bool + Send + Sync>;

/// The compiler.
pub struct Jit {
    excludes: Exclusion,
}

impl Jit {
    /// A compiler for this machine. The error says why there can be none.
    pub fn new(excludes: Exclusion) -> Result<Self, String> {
        Ok(Self { excludes })
    }
}

impl Compiler for Jit {
    fn compile(&self, _: &mut Thread, _: Request) -> Result<Artifact, String> {
        Err("no back end".to_owned())
    }

    fn accepts(&self, method: &'static Method) -> bool {
        !(self.excludes)(method)
    }
}
