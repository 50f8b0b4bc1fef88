//! The vocabulary of barriers.

use super::Read;

/// The size of an access to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Width {
    U8,
    U32,
    U64,
}

/// An operation on two unsigned words. Arithmetic wraps, shifts are modulo 64, and comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Operator {
    Add,
    Subtract,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
}

impl Operator {
    /// Its meaning.
    #[inline(always)]
    pub fn evaluate(self, left: usize, right: usize) -> usize {
        match self {
            Operator::Add => left.wrapping_add(right),
            Operator::Subtract => left.wrapping_sub(right),
            Operator::And => left & right,
            Operator::Or => left | right,
            Operator::Xor => left ^ right,
            Operator::ShiftLeft => left.wrapping_shl(right as u32),
            Operator::ShiftRight => left.wrapping_shr(right as u32),
            Operator::Equal => usize::from(left == right),
            Operator::NotEqual => usize::from(left != right),
            Operator::Less => usize::from(left < right),
        }
    }
}

/// Something that can do, or write down, the steps of a barrier. A word that is made inside a branch or a loop must
/// not be used outside it.
pub trait Emitter: Sized {
    /// A 64-bit value. It is opaque, so a barrier cannot depend on one except through these steps.
    type Word: Copy;

    /// A number that is known when the heap starts.
    fn constant(&mut self, value: usize) -> Self::Word;

    /// The address of the running thread's [`ThreadState`](super::ThreadState).
    fn thread_state(&mut self) -> Self::Word;

    /// One of its [words](super::ThreadState::words). No other thread changes that between two safepoints, so a compiler
    /// may fold this load into a test, and share it among barriers.
    fn thread_word(&mut self, index: usize) -> Self::Word;

    /// Arithmetic, or a comparison.
    fn apply(&mut self, operator: Operator, left: Self::Word, right: Self::Word) -> Self::Word;

    /// An atomic load that acquires, extended with zeros.
    fn load(&mut self, width: Width, address: Self::Word) -> Self::Word;

    /// An atomic store that releases. A compiler must not drop it.
    fn store(&mut self, width: Width, address: Self::Word, value: Self::Word);

    /// A sequentially consistent compare and swap. Returns what it found.
    fn compare_exchange(&mut self, width: Width, address: Self::Word, old: Self::Word, new: Self::Word) -> Self::Word;

    /// A sequentially consistent fence.
    fn fence(&mut self);

    /// The result of `then` if `condition` is not 0, or else `otherwise`.
    fn branch(
        &mut self,
        condition: Self::Word,
        then: impl FnOnce(&mut Self) -> Self::Word,
        otherwise: Self::Word,
    ) -> Self::Word;

    /// Runs `body` for `start`, `start + stride` and so on, while that is less than `end`.
    fn repeat(&mut self, start: Self::Word, end: Self::Word, stride: usize, body: impl FnMut(&mut Self, Self::Word));

    /// Calls [`Barrier::slow_path`](super::Barrier::slow_path).
    fn slow_path(&mut self, arguments: [Self::Word; 2]) -> Self::Word;

    /// Calls [`Barrier::slow_read`](super::Barrier::slow_read), and gives the address of its result.
    fn slow_read(&mut self, read: Read<Self::Word>) -> Self::Word;

    /// Calls [`Barrier::log`](super::Barrier::log) with the object at this address.
    #[inline(always)]
    fn log(&mut self, object: Self::Word) {
        self.slow_path([object, object]);
    }

    /// [`Emitter::apply`] with a constant on the right.
    #[inline(always)]
    fn apply_constant(&mut self, operator: Operator, left: Self::Word, right: usize) -> Self::Word {
        let right = self.constant(right);
        self.apply(operator, left, right)
    }

    /// The address of the object that the slot at `slot` refers to, or 0.
    #[inline(always)]
    fn load_reference(&mut self, slot: Self::Word) -> Self::Word {
        let bits = self.load(Width::U32, slot);
        self.apply_constant(Operator::ShiftLeft, bits, 3)
    }

    /// Runs `then` if `condition` is not 0.
    #[inline(always)]
    fn when(&mut self, condition: Self::Word, then: impl FnOnce(&mut Self)) {
        let then = |emit: &mut Self| {
            then(emit);
            condition
        };
        self.branch(condition, then, condition);
    }
}
