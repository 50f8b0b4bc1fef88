//! Math, and the bits of numbers.

use std::sync::atomic::Ordering::Acquire;

use midden_runtime::math;

use super::{FastPath, Signature};
use crate::build::Built;
use crate::ir::{Binary, Op, Test, Type, Unary, Value};

#[derive(Clone, Copy)]
pub enum Formula {
    Unary(Unary),
    Binary(Binary),
    FusedMultiplyAdd,
    Power,
    Function(extern "C" fn(f64) -> f64),
    /// The library's own C function, which needs none of JNI. So both tiers give the same bits.
    Foreign,
    /// `checkIndex(index, length, formatter)`.
    Index,
}

pub(super) fn find(method: Signature<'_>) -> Option<Formula> {
    let is_integral = matches!(method.descriptor.result().basic().into(), Type::Int | Type::Long);
    Some(match (method.class, method.name) {
        (b"java/lang/Math", b"fma") => Formula::FusedMultiplyAdd,
        (b"java/lang/Math", b"pow") => Formula::Power,
        (b"java/lang/Math", name) if let Some(function) = math::unary(name) => Formula::Function(function),
        (b"java/lang/Math" | b"java/lang/StrictMath", name) => match name {
            b"abs" => Formula::Unary(Unary::Absolute),
            b"sqrt" => Formula::Unary(Unary::SquareRoot),
            b"floor" => Formula::Unary(Unary::Floor),
            b"ceil" => Formula::Unary(Unary::Ceiling),
            b"rint" => Formula::Unary(Unary::Nearest),
            b"min" if is_integral => Formula::Binary(Binary::Minimum),
            b"max" if is_integral => Formula::Binary(Binary::Maximum),
            b"multiplyHigh" => Formula::Binary(Binary::MultiplyHigh),
            _ if method.is_native => Formula::Foreign,
            _ => return None,
        },
        (b"java/lang/Integer" | b"java/lang/Long", name) => match name {
            b"bitCount" => Formula::Unary(Unary::CountOnes),
            b"numberOfLeadingZeros" => Formula::Unary(Unary::LeadingZeros),
            b"numberOfTrailingZeros" => Formula::Unary(Unary::TrailingZeros),
            b"reverseBytes" => Formula::Unary(Unary::ReverseBytes),
            b"rotateLeft" => Formula::Binary(Binary::RotateLeft),
            _ => return None,
        },
        (b"java/lang/Float", b"floatToRawIntBits" | b"intBitsToFloat")
        | (b"java/lang/Double", b"doubleToRawLongBits" | b"longBitsToDouble") => Formula::Unary(Unary::Reinterpret),
        (b"jdk/internal/util/Preconditions", b"checkIndex") => Formula::Index,
        _ => return None,
    })
}

impl FastPath<'_, '_> {
    pub(super) fn calculate(&mut self, formula: Formula) -> Built<Value> {
        let ty = self.result_type();
        match formula {
            Formula::Unary(operator) => {
                let [operand] = self.arguments();
                Ok(self.builder.unary(operator, ty, operand))
            }
            Formula::Binary(operator) => {
                let [left, right] = self.arguments();
                Ok(self.builder.binary(operator, left, right))
            }
            Formula::FusedMultiplyAdd => {
                let operands: [Value; 3] = self.arguments();
                Ok(self.builder.pure(Op::FusedMultiplyAdd, ty, operands))
            }
            Formula::Power => {
                let operands @ [base, exponent] = self.arguments();
                if self.builder.graph[exponent].op == Op::Constant(2f64.to_bits()) {
                    return Ok(self.builder.binary(Binary::Multiply, base, base));
                }
                Ok(self.builder.pure(Op::Leaf(math::pow as *const () as usize, None), ty, operands))
            }
            Formula::Function(function) => {
                let operands: [Value; 1] = self.arguments();
                Ok(self.builder.pure(Op::Leaf(function as usize, None), ty, operands))
            }
            Formula::Foreign => {
                let function = self.method.foreign_code.load(Acquire);
                if function.is_null() {
                    return Err(self.decline());
                }
                let unused = self.builder.constant(Type::Long, 0);
                let operands = self.method.argument_registers().map(|(register, _)| self.call.argument(register));
                Ok(self.builder.pure(Op::Leaf(function as usize, None), ty, [unused; 2].into_iter().chain(operands)))
            }
            // As guards, they can leave a loop, and settle the check of the array that usually follows.
            Formula::Index if self.builder.may_speculate() => {
                let [index, length] = self.arguments();
                let zero = self.builder.constant(ty, 0);
                self.builder.speculate(!Test::Less.of(length, zero))?;
                self.builder.speculate(Test::Below.of(index, length)).map(|()| index)
            }
            Formula::Index => Err(self.decline()),
        }
    }
}
