//! The instantiation of a barrier that writes it down, for a compiler.

use super::{Barrier, Emitter, Hook, Operator, Read, ReadStrength, Width};

/// A word in a [`Program`]. Each is defined once, before it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Var(usize);

impl Var {
    /// Its number, below [`Program::vars`].
    pub fn index(self) -> usize {
        self.0
    }
}

/// One call of the [`Emitter`] method with the same name. `out` is the word that it defines.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Step {
    Constant {
        out: Var,
        value: usize,
    },
    ThreadState {
        out: Var,
    },
    ThreadWord {
        out: Var,
        index: usize,
    },
    Apply {
        out: Var,
        operator: Operator,
        left: Var,
        right: Var,
    },
    Load {
        out: Var,
        width: Width,
        address: Var,
    },
    Store {
        width: Width,
        address: Var,
        value: Var,
    },
    CompareExchange {
        out: Var,
        width: Width,
        address: Var,
        old: Var,
        new: Var,
    },
    Fence,
    Branch {
        out: Var,
        condition: Var,
        then: Vec<Step>,
        result: Var,
        otherwise: Var,
    },
    Repeat {
        counter: Var,
        start: Var,
        end: Var,
        stride: usize,
        body: Vec<Step>,
    },
    /// Compiled code calls [`Mutator::barrier_slow_path`](crate::Mutator::barrier_slow_path).
    SlowPath {
        out: Var,
        arguments: [Var; 2],
    },
    /// Compiled code calls [`Mutator::slow_read`](crate::Mutator::slow_read). A strong read needs no holder.
    SlowRead {
        out: Var,
        strength: ReadStrength,
        holder: Var,
        slot: Var,
    },
}

impl Step {
    fn has_effect(&self) -> bool {
        match self {
            Step::Constant { .. } | Step::ThreadState { .. } | Step::ThreadWord { .. } => false,
            Step::Apply { .. } | Step::Load { .. } => false,
            Step::Store { .. } | Step::CompareExchange { .. } | Step::Fence => true,
            Step::SlowPath { .. } | Step::SlowRead { .. } => true,
            Step::Branch { then: steps, .. } | Step::Repeat { body: steps, .. } => steps.iter().any(Step::has_effect),
        }
    }
}

/// What a barrier does at one [`Hook`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Program {
    /// The hook's inputs. Those that it does not have are never used.
    pub inputs: [Var; 4],
    /// The steps, in order.
    pub steps: Vec<Step>,
    /// For a read, the reference that the program sees.
    pub result: Var,
    /// How many words there are.
    pub vars: usize,
}

impl Program {
    /// None if leaving the hook out would change nothing.
    pub(super) fn record(barrier: &impl Barrier, hook: Hook) -> Option<Program> {
        let inputs = [0, 1, 2, 3].map(Var);
        let mut recorder = Recorder { steps: Vec::new(), vars: inputs.len() };
        let result = hook.emit(barrier, &mut recorder, inputs);
        let Recorder { steps, vars } = recorder;
        (result != inputs[2] || steps.iter().any(Step::has_effect)).then_some(Program { inputs, steps, result, vars })
    }
}

struct Recorder {
    steps: Vec<Step>,
    vars: usize,
}

impl Recorder {
    fn fresh(&mut self) -> Var {
        self.vars += 1;
        Var(self.vars - 1)
    }

    fn define(&mut self, step: impl FnOnce(Var) -> Step) -> Var {
        let out = self.fresh();
        self.steps.push(step(out));
        out
    }

    fn nested<R>(&mut self, body: impl FnOnce(&mut Recorder) -> R) -> (Vec<Step>, R) {
        let outer = std::mem::take(&mut self.steps);
        let result = body(self);
        (std::mem::replace(&mut self.steps, outer), result)
    }
}

impl Emitter for Recorder {
    type Word = Var;

    fn constant(&mut self, value: usize) -> Var {
        self.define(|out| Step::Constant { out, value })
    }

    fn thread_state(&mut self) -> Var {
        self.define(|out| Step::ThreadState { out })
    }

    fn thread_word(&mut self, index: usize) -> Var {
        assert!(index < super::ThreadState::WORDS, "a thread has no word {index}");
        self.define(|out| Step::ThreadWord { out, index })
    }

    fn apply(&mut self, operator: Operator, left: Var, right: Var) -> Var {
        self.define(|out| Step::Apply { out, operator, left, right })
    }

    fn load(&mut self, width: Width, address: Var) -> Var {
        self.define(|out| Step::Load { out, width, address })
    }

    fn store(&mut self, width: Width, address: Var, value: Var) {
        self.steps.push(Step::Store { width, address, value });
    }

    fn compare_exchange(&mut self, width: Width, address: Var, old: Var, new: Var) -> Var {
        self.define(|out| Step::CompareExchange { out, width, address, old, new })
    }

    fn fence(&mut self) {
        self.steps.push(Step::Fence);
    }

    fn branch(&mut self, condition: Var, then: impl FnOnce(&mut Self) -> Var, otherwise: Var) -> Var {
        let (then, result) = self.nested(then);
        self.define(|out| Step::Branch { out, condition, then, result, otherwise })
    }

    fn repeat(&mut self, start: Var, end: Var, stride: usize, mut body: impl FnMut(&mut Self, Var)) {
        let counter = self.fresh();
        let (body, ()) = self.nested(|recorder| body(recorder, counter));
        self.steps.push(Step::Repeat { counter, start, end, stride, body });
    }

    fn slow_path(&mut self, arguments: [Var; 2]) -> Var {
        self.define(|out| Step::SlowPath { out, arguments })
    }

    fn slow_read(&mut self, Read { strength, holder, slot, .. }: Read<Var>) -> Var {
        self.define(|out| Step::SlowRead { out, strength, holder, slot })
    }
}
