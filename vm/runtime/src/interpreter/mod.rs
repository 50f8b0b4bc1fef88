//! The interpreter: a register machine over pre-decoded instructions.
//!
//! 1. At its first call, a method's bytecode is [translated](translate) into [`Insn`]s. The depth of the operand
//!    stack is the same each time an instruction runs, so each stack entry can be given a register, after the locals.
//!    Loads and constants then need no instruction of their own: `iload_1; iload_2; iadd; istore_3` is one.
//! 2. An instruction that names a pool entry begins as [`Op::Link`](code::Op::Link). Its first execution
//!    [resolves](link) the entry and rewrites it in place, to an [early] form if its class is still being initialised.
//! 3. [`execute`] runs them. A call between interpreted methods pushes a frame and does not recurse in Rust.
//! 4. The first collection that finds a frame of the method works out its [reference maps](reference_map).
//! 5. Instructions keep a [profile] as they run, and a compiler has a [view] of both.

mod blocks;
mod call;
mod code;
mod early;
mod emitter;
mod execute;
mod link;
mod machine;
mod opcodes;
mod profile;
mod reference_map;
mod translate;
mod unwind;
mod view;

pub use code::{Code, Handler, Insn, Op, Switch, Writes};
pub(crate) use execute::resume;
pub(crate) use link::link_what_is_loaded;
pub(crate) use profile::SeenClasses;
pub use profile::{BranchCounts, Receivers};
pub use view::{Decoded, Target};
