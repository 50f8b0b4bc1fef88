//! A bound on the work that checking one class may take.
//!
//! One long name or one large frame can be mentioned thousands of times, so a small file could ask for billions of
//! steps. A step is a byte of text read or a pair of types compared.

use std::cell::Cell;

use crate::{FormatError, Result};

const MAX_STEPS: usize = 1 << 27;

#[derive(Default)]
pub(crate) struct Budget {
    spent: Cell<usize>,
}

impl Budget {
    pub fn spend(&self, steps: usize) -> Result<()> {
        self.spent.set(self.spent.get() + steps);
        if self.spent.get() <= MAX_STEPS {
            Ok(())
        } else {
            Err(FormatError::new(format!("Checking takes more than the limit of {MAX_STEPS} steps")))
        }
    }
}
