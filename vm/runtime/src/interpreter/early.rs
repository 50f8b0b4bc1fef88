//! Instructions that use a class before its initialisation has ended.
//!
//! The initialising thread may use the class, but any other must wait, and all must throw if the initialiser fails
//! (JVMS 5.5). So such an instruction takes an *early* form: linked, but behind a class initialisation barrier. The
//! first execution that finds the class initialised rewrites it to the plain form. Both forms have the same data, so a
//! thread that races with that rewriting reads a consistent instruction.

use super::Op;
use super::execute::target;
use crate::{Class, Field, Method};

/// The early form of an operation, if it is one that initialises a class.
pub(super) fn form_of(op: Op) -> Option<Op> {
    match op {
        Op::GetStatic => Some(Op::EarlyGetStatic),
        Op::GetStaticReference => Some(Op::EarlyGetStaticReference),
        Op::PutStatic => Some(Op::EarlyPutStatic),
        Op::InvokeStatic => Some(Op::EarlyInvokeStatic),
        Op::New => Some(Op::EarlyNew),
        _ => None,
    }
}

/// If an instruction is early: its plain operation, and the class that it uses.
pub(super) fn split(op: Op, data: u64) -> Option<(Op, &'static Class)> {
    match op {
        Op::EarlyGetStatic => Some((Op::GetStatic, target::<Field>(data).holder)),
        Op::EarlyGetStaticReference => Some((Op::GetStaticReference, target::<Field>(data).holder)),
        Op::EarlyPutStatic => Some((Op::PutStatic, target::<Field>(data).holder)),
        Op::EarlyInvokeStatic => Some((Op::InvokeStatic, target::<Method>(data).holder)),
        Op::EarlyNew => Some((Op::New, target(data))),
        _ => None,
    }
}
