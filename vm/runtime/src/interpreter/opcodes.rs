//! Which [`Op`] does the work of a bytecode, for each type of operand.

use midden_classfile::BasicType::{self, Boolean, Byte, Char, Double, Float, Long, Reference, Short};
use midden_classfile::bytecode::Operator;

use super::Op;

pub(super) fn by_type(ty: BasicType, [int, long, float, double]: [Op; 4]) -> Op {
    match ty {
        Long => long,
        Float => float,
        Double => double,
        _ => int,
    }
}

pub(super) fn arithmetic(ty: BasicType, operator: Operator) -> Op {
    use Op::*;
    let integral = |int: Op, long: Op| if ty == Long { long } else { int };
    match operator {
        Operator::Add => by_type(ty, [AddInt, AddLong, AddFloat, AddDouble]),
        Operator::Subtract => by_type(ty, [SubInt, SubLong, SubFloat, SubDouble]),
        Operator::Multiply => by_type(ty, [MulInt, MulLong, MulFloat, MulDouble]),
        Operator::Divide => by_type(ty, [DivInt, DivLong, DivFloat, DivDouble]),
        Operator::Remainder => by_type(ty, [RemInt, RemLong, RemFloat, RemDouble]),
        Operator::ShiftLeft => integral(ShlInt, ShlLong),
        Operator::ShiftRight => integral(ShrInt, ShrLong),
        Operator::ShiftRightUnsigned => integral(UshrInt, UshrLong),
        Operator::And => integral(AndInt, AndLong),
        Operator::Or => integral(OrInt, OrLong),
        Operator::Xor => integral(XorInt, XorLong),
    }
}

/// The form of an int operation whose right operand is in the instruction, if it has one.
pub(super) fn with_constant(operator: Operator) -> Option<Op> {
    match operator {
        Operator::Add | Operator::Subtract => Some(Op::AddIntConstant),
        Operator::Multiply => Some(Op::MulIntConstant),
        Operator::ShiftLeft => Some(Op::ShlIntConstant),
        Operator::ShiftRight => Some(Op::ShrIntConstant),
        Operator::ShiftRightUnsigned => Some(Op::UshrIntConstant),
        Operator::And => Some(Op::AndIntConstant),
        _ => None,
    }
}

pub(super) fn conversion(from: BasicType, to: BasicType) -> Op {
    use Op::*;
    match to {
        Byte => IntToByte,
        Char => IntToChar,
        Short => IntToShort,
        Long => by_type(from, [IntToLong, Move, FloatToLong, DoubleToLong]),
        Float => by_type(from, [IntToFloat, LongToFloat, Move, DoubleToFloat]),
        Double => by_type(from, [IntToDouble, LongToDouble, FloatToDouble, Move]),
        _ => by_type(from, [Move, LongToInt, FloatToInt, DoubleToInt]),
    }
}

/// The load and the store for elements of a type.
pub(super) fn array_ops(ty: BasicType) -> (Op, Op) {
    match ty {
        Boolean | Byte => (Op::LoadByte, Op::StoreByte),
        Char => (Op::LoadChar, Op::StoreShort),
        Short => (Op::LoadShort, Op::StoreShort),
        Long | Double => (Op::LoadLong, Op::StoreLong),
        Reference => (Op::LoadReference, Op::StoreReference),
        _ => (Op::LoadWord, Op::StoreWord),
    }
}
