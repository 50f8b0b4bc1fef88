//! The conversions that reflection applies to primitives: unboxing, then widening (JLS 5.1.2).

use midden_classfile::BasicType;
use midden_runtime::{Handle, Result, Thread, Thrown, Value, errors};

pub(super) fn mismatch(thread: &mut Thread) -> Thrown {
    thread.throw(errors::ILLEGAL_ARGUMENT, "argument type mismatch")
}

/// The value in a wrapper object, as a `wanted`.
pub(super) fn unbox_as(thread: &mut Thread, boxed: Option<Handle>, wanted: BasicType) -> Result<Value> {
    let boxed = boxed.ok_or_else(|| thread.throw_bare(errors::ILLEGAL_ARGUMENT))?;
    thread.unbox(boxed).and_then(|(ty, value)| widen(value, ty, wanted)).ok_or_else(|| mismatch(thread))
}

/// `value`, which is a `from`, as a `to`; `None` if that would be no widening.
pub(super) fn widen(value: Value, from: BasicType, to: BasicType) -> Option<Value> {
    use BasicType::*;
    Some(match (value, from, to) {
        _ if from == to => value,
        (_, Boolean, _) => return None,
        (Value::Int(_), Byte, Short) | (Value::Int(_), _, Int) => value,
        (Value::Int(value), _, Long) => Value::Long(value.into()),
        (Value::Int(value), _, Float) => Value::Float(value as f32),
        (Value::Int(value), _, Double) => Value::Double(value.into()),
        (Value::Long(value), _, Float) => Value::Float(value as f32),
        (Value::Long(value), _, Double) => Value::Double(value as f64),
        (Value::Float(value), _, Double) => Value::Double(value.into()),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use BasicType::*;

    use super::*;

    #[test]
    fn exactly_the_nineteen_conversions_of_the_language_widen() {
        let int = Value::Int(1);
        let samples = [
            (Boolean, int, ""),
            (Byte, int, "SIJFD"),
            (Char, int, "IJFD"),
            (Short, int, "IJFD"),
            (Int, int, "JFD"),
            (Long, Value::Long(1), "FD"),
            (Float, Value::Float(1.0), "D"),
            (Double, Value::Double(1.0), ""),
        ];
        for (from, value, wider) in samples {
            for to in BasicType::PRIMITIVES {
                let expected = to == from || wider.as_bytes().contains(&to.letter());
                let widened = widen(value, from, to).map(|value| value.is_of(to));
                assert_eq!(widened, expected.then_some(true), "{from:?} to {to:?}");
            }
        }
    }
}
