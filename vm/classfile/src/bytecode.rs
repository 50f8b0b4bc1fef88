//! The instruction set (JVMS chapter 6), with the short and wide forms of each instruction folded into one.

use crate::BasicType::{self, Byte, Char, Double, Float, Int, Long, Reference, Short};
use crate::reader::Reader;
use crate::{FormatError, Result};

/// One instruction. Branch targets are absolute bytecode indices; other `u16`s are locals or pool indices.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "JVMS 6.5 defines them")]
pub enum Instruction {
    Nop,
    PushNull,
    PushInt(i32),
    PushLong(i64),
    PushFloat(f32),
    PushDouble(f64),
    /// `ldc` and `ldc_w` push one slot, `ldc2_w` two.
    PushConstant {
        index: u16,
        slots: u16,
    },
    Load(BasicType, u16),
    Store(BasicType, u16),
    Increment {
        local: u16,
        by: i16,
    },
    /// `Byte` serves boolean arrays as well.
    ArrayLoad(BasicType),
    ArrayStore(BasicType),
    ArrayLength,
    Pop {
        slots: u16,
    },
    /// Copies the top `slots` of the stack, and inserts them below the next `under`.
    Duplicate {
        slots: u16,
        under: u16,
    },
    Swap,
    Binary(BasicType, Operator),
    Negate(BasicType),
    Convert {
        from: BasicType,
        to: BasicType,
    },
    /// Pushes -1, 0 or 1; `unordered` if either operand is NaN.
    Compare {
        operands: BasicType,
        unordered: i8,
    },
    /// Compares an int with zero, or a reference with null.
    IfZero(BasicType, Condition, u16),
    /// Compares two ints or two references.
    If(BasicType, Condition, u16),
    Goto(u16),
    Jsr(u16),
    Ret(u16),
    /// `tableswitch` or `lookupswitch`, with its keys in rising order.
    Switch {
        cases: Vec<(i32, u16)>,
        default: u16,
    },
    Return(BasicType),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(Invocation, u16),
    New(u16),
    NewPrimitiveArray(BasicType),
    NewReferenceArray(u16),
    NewMultiArray {
        index: u16,
        dimensions: u8,
    },
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

/// An arithmetic or bitwise operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    And,
    Or,
    Xor,
}

impl Operator {
    /// Whether the right operand is an int, whatever the left is.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightUnsigned)
    }
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
}

/// The five `invoke` instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named after its bytecode")]
pub enum Invocation {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl Invocation {
    /// Whether a receiver lies under the arguments.
    pub fn has_receiver(self) -> bool {
        !matches!(self, Self::Static | Self::Dynamic)
    }
}

/// The order in which families of opcodes run through the types.
const TYPES: [BasicType; 8] = [Int, Long, Float, Double, Reference, Byte, Char, Short];

impl Instruction {
    /// Decodes the instruction at `bci`, and returns it with the index of the next.
    #[inline]
    pub fn decode(code: &[u8], bci: u16) -> Result<(Self, u16)> {
        let mut decoder = Decoder { reader: Reader::at(code, bci.into()), bci, length: code.len() };
        let instruction = decoder.instruction()?;
        Ok((instruction, decoder.reader.position() as u16))
    }

    /// Calls `visit` with each place that the instruction may jump to.
    pub fn each_target(&self, mut visit: impl FnMut(u16)) {
        match *self {
            Self::IfZero(.., target) | Self::If(.., target) | Self::Goto(target) | Self::Jsr(target) => visit(target),
            Self::Switch { ref cases, default } => cases.iter().map(|case| case.1).chain([default]).for_each(visit),
            _ => {}
        }
    }

    /// Whether the next instruction may run straight after this one.
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(self, Goto(_) | Jsr(_) | Ret(_) | Switch { .. } | Return(_) | Throw)
    }
}

struct Decoder<'a> {
    reader: Reader<'a>,
    bci: u16,
    length: usize,
}

impl Decoder<'_> {
    #[inline(always)]
    fn instruction(&mut self) -> Result<Instruction> {
        use Condition::*;
        use Instruction::*;
        use Operator::*;
        const CONDITIONS: [Condition; 6] = [Equal, NotEqual, Less, GreaterOrEqual, Greater, LessOrEqual];

        let opcode = self.reader.u8()?;
        // The opcode's place in the family that begins at `first`.
        let nth = |first: u8| usize::from(opcode - first);
        Ok(match opcode {
            0 => Nop,
            1 => PushNull,
            2..=8 => PushInt(i32::from(opcode) - 3),
            9..=10 => PushLong(nth(9) as i64),
            11..=13 => PushFloat(nth(11) as f32),
            14..=15 => PushDouble(nth(14) as f64),
            16 => PushInt((self.reader.u8()? as i8).into()),
            17 => PushInt((self.reader.u16()? as i16).into()),
            18 => PushConstant { index: self.reader.u8()?.into(), slots: 1 },
            19..=20 => PushConstant { index: self.reader.u16()?, slots: 1 + nth(19) as u16 },
            21..=25 => Load(TYPES[nth(21)], self.reader.u8()?.into()),
            26..=45 => Load(TYPES[nth(26) / 4], nth(26) as u16 % 4),
            46..=53 => ArrayLoad(TYPES[nth(46)]),
            54..=58 => Store(TYPES[nth(54)], self.reader.u8()?.into()),
            59..=78 => Store(TYPES[nth(59) / 4], nth(59) as u16 % 4),
            79..=86 => ArrayStore(TYPES[nth(79)]),
            87..=88 => Pop { slots: 1 + nth(87) as u16 },
            89..=94 => Duplicate { slots: 1 + nth(89) as u16 / 3, under: nth(89) as u16 % 3 },
            95 => Swap,
            96..=115 => Binary(TYPES[nth(96) % 4], [Add, Subtract, Multiply, Divide, Remainder][nth(96) / 4]),
            116..=119 => Negate(TYPES[nth(116)]),
            120..=131 => {
                Binary(TYPES[nth(120) % 2], [ShiftLeft, ShiftRight, ShiftRightUnsigned, And, Or, Xor][nth(120) / 2])
            }
            132 => Increment { local: self.reader.u8()?.into(), by: (self.reader.u8()? as i8).into() },
            133..=144 => {
                // Each of the four numeric types converts to the other three.
                let (from, other) = (nth(133) / 3, nth(133) % 3);
                Convert { from: TYPES[from], to: TYPES[other + usize::from(other >= from)] }
            }
            145..=147 => Convert { from: Int, to: [Byte, Char, Short][nth(145)] },
            148 => Compare { operands: Long, unordered: 0 },
            149..=152 => Compare { operands: [Float, Double][nth(149) / 2], unordered: [-1, 1][nth(149) % 2] },
            153..=158 => IfZero(Int, CONDITIONS[nth(153)], self.near_target()?),
            159..=164 => If(Int, CONDITIONS[nth(159)], self.near_target()?),
            165..=166 => If(Reference, CONDITIONS[nth(165)], self.near_target()?),
            167 => Goto(self.near_target()?),
            168 => Jsr(self.near_target()?),
            169 => Ret(self.reader.u8()?.into()),
            170..=171 => self.switch(opcode == 170)?,
            172..=176 => Return(TYPES[nth(172)]),
            177 => Return(BasicType::Void),
            178..=181 => [GetStatic, PutStatic, GetField, PutField][nth(178)](self.reader.u16()?),
            182 => Invoke(Invocation::Virtual, self.reader.u16()?),
            183 => Invoke(Invocation::Special, self.reader.u16()?),
            184 => Invoke(Invocation::Static, self.reader.u16()?),
            185..=186 => {
                let index = self.reader.u16()?;
                self.reader.take(2)?;
                Invoke([Invocation::Interface, Invocation::Dynamic][nth(185)], index)
            }
            187 => New(self.reader.u16()?),
            188 => match BasicType::from_array_code(self.reader.u8()?.into()) {
                Some(element) => NewPrimitiveArray(element),
                None => return Err(FormatError::new("Illegal primitive array type")),
            },
            189 => NewReferenceArray(self.reader.u16()?),
            190 => ArrayLength,
            191 => Throw,
            192 => CheckCast(self.reader.u16()?),
            193 => InstanceOf(self.reader.u16()?),
            194 => MonitorEnter,
            195 => MonitorExit,
            196 => self.wide()?,
            197 => NewMultiArray { index: self.reader.u16()?, dimensions: self.reader.u8()? },
            198..=199 => IfZero(Reference, CONDITIONS[nth(198)], self.near_target()?),
            200 => Goto(self.far_target()?),
            201 => Jsr(self.far_target()?),
            _ => return Err(FormatError::new(format!("Bad instruction: {opcode:x}"))),
        })
    }

    fn wide(&mut self) -> Result<Instruction> {
        let (opcode, local) = (self.reader.u8()?, self.reader.u16()?);
        Ok(match opcode {
            21..=25 => Instruction::Load(TYPES[usize::from(opcode - 21)], local),
            54..=58 => Instruction::Store(TYPES[usize::from(opcode - 54)], local),
            132 => Instruction::Increment { local, by: self.reader.u16()? as i16 },
            169 => Instruction::Ret(local),
            _ => return Err(FormatError::new("Bad wide instruction")),
        })
    }

    fn switch(&mut self, is_table: bool) -> Result<Instruction> {
        self.reader.take(self.reader.position().wrapping_neg() % 4)?;
        let default = self.far_target()?;
        let cases: Vec<(i32, u16)> = if is_table {
            let keys = self.reader.u32()? as i32..=self.reader.u32()? as i32;
            if keys.is_empty() {
                return Err(FormatError::new("low must be less than or equal to high in tableswitch"));
            }
            keys.map(|key| Ok((key, self.far_target()?))).collect::<Result<_>>()?
        } else {
            (0..self.reader.u32()?)
                .map(|_| Ok((self.reader.u32()? as i32, self.far_target()?)))
                .collect::<Result<_>>()?
        };
        if !cases.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(FormatError::new("Bad lookupswitch instruction"));
        }
        Ok(Instruction::Switch { cases, default })
    }

    fn near_target(&mut self) -> Result<u16> {
        let offset = self.reader.u16()? as i16;
        self.target(offset.into())
    }

    fn far_target(&mut self) -> Result<u16> {
        let offset = self.reader.u32()? as i32;
        self.target(offset.into())
    }

    fn target(&self, offset: i64) -> Result<u16> {
        let target = u16::try_from(i64::from(self.bci) + offset).ok().filter(|&it| usize::from(it) < self.length);
        target.ok_or_else(|| FormatError::new("Illegal target of jump or branch"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_wide_forms_decode_alike() {
        let load = Instruction::Load(Double, 2);
        assert_eq!(Instruction::decode(&[40], 0), Ok((load.clone(), 1)));
        assert_eq!(Instruction::decode(&[24, 2], 0), Ok((load.clone(), 2)));
        assert_eq!(Instruction::decode(&[196, 24, 0, 2], 0), Ok((load, 4)));
    }

    #[test]
    fn a_switch_is_padded_from_the_start_of_the_method() {
        let code = [0, 170, 0, 0, 255, 255, 255, 255, 0, 0, 0, 7, 0, 0, 0, 7, 0, 0, 0, 19, 177];
        assert_eq!(Instruction::decode(&code, 1), Ok((Instruction::Switch { cases: vec![(7, 20)], default: 0 }, 20)));
    }

    #[test]
    fn a_switch_that_claims_billions_of_cases_is_refused() {
        let code = [170, 0, 0, 0, 0, 0, 0, 0, 128, 0, 0, 0, 127, 255, 255, 255];
        assert!(Instruction::decode(&code, 0).is_err());
    }

    #[test]
    fn a_jump_out_of_the_method_is_refused() {
        assert!(Instruction::decode(&[167, 0, 3], 0).is_err());
        assert!(Instruction::decode(&[167, 255, 255], 0).is_err());
    }
}
