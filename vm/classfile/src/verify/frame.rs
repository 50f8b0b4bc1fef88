//! The types of the locals and the stack at one instruction.

use super::types::Type;
use super::{Result, reject, require};

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";

#[derive(Default)]
pub(super) struct Frame {
    /// Those past the end are `Top`. A long or double is usable only while its `SecondHalf` follows it.
    pub locals: Vec<Type>,
    pub stack: Vec<Type>,
    /// Whether this is a constructor that has yet to call another.
    pub is_this_uninitialized: bool,
    /// Whether the locals have changed since the exception handlers were last shown them.
    pub has_new_locals: bool,
    pub max_locals: usize,
    pub max_stack: usize,
}

impl Frame {
    pub fn local(&self, index: usize) -> Type {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }

    pub fn store(&mut self, index: u16, ty: Type) -> Result<()> {
        for (index, slot) in (usize::from(index)..).zip(ty.slots()) {
            require(index < self.max_locals, "Local variable table overflow")?;
            if index >= self.locals.len() {
                self.locals.resize(index + 1, Type::Top);
            }
            self.has_new_locals |= std::mem::replace(&mut self.locals[index], slot) != slot;
        }
        Ok(())
    }

    pub fn push(&mut self, ty: Type) -> Result<()> {
        self.stack.extend(ty.slots());
        self.check_height()
    }

    fn check_height(&self) -> Result<()> {
        require(self.stack.len() <= self.max_stack, "Operand stack overflow")
    }

    /// Takes the top value off the stack, whether it fills one slot or two.
    pub fn pop(&mut self) -> Result<Type> {
        match self.stack.pop() {
            Some(Type::SecondHalf) => self.pop(),
            Some(ty) => Ok(ty),
            None => reject("Operand stack underflow"),
        }
    }

    /// Where the `slots` below `end` begin, if they hold whole values.
    fn values_below(&self, end: usize, slots: u16) -> Result<usize> {
        let Some(start) = end.checked_sub(slots.into()) else { return reject("Operand stack underflow") };
        let values = &self.stack[start..end];
        require(values.first() != Some(&Type::SecondHalf) && !values.contains(&Type::Top), BAD_OPERAND)?;
        Ok(start)
    }

    pub fn discard(&mut self, slots: u16) -> Result<()> {
        self.stack.truncate(self.values_below(self.stack.len(), slots)?);
        Ok(())
    }

    /// Copies the top `slots`, and inserts them below the next `under`.
    pub fn duplicate(&mut self, slots: u16, under: u16) -> Result<()> {
        let copied = self.values_below(self.stack.len(), slots)?;
        let destination = self.values_below(copied, under)?;
        self.stack.extend_from_within(copied..);
        self.stack[destination..].rotate_right(slots.into());
        self.check_height()
    }

    pub fn swap(&mut self) -> Result<()> {
        let upper = self.values_below(self.stack.len(), 1)?;
        let lower = self.values_below(upper, 1)?;
        self.stack.swap(lower, upper);
        Ok(())
    }

    /// Gives every slot of type `old` the type `new`.
    pub fn replace(&mut self, old: Type, new: Type) {
        self.has_new_locals |= self.locals.contains(&old);
        for slot in self.locals.iter_mut().chain(&mut self.stack).filter(|slot| **slot == old) {
            *slot = new;
        }
    }

    pub fn size(&self) -> usize {
        self.locals.len() + self.stack.len()
    }
}
