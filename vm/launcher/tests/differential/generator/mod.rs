//! Writes random Java that always compiles, always ends, and has one right result.
//!
//! The grammar is data: weighted templates in [`expressions`], [`statements`], [`loops`], [`vectors`] and [`effects`], whose
//! holes [`template`] fills. The classes that the code uses are in `../java`, and in [`state`].

mod effects;
mod expressions;
mod literals;
mod loops;
mod method;
mod state;
mod statements;
mod template;
mod types;
mod vectors;

pub use method::methods;
pub use state::state;
use types::Type;

/// Templates, each with its weight.
type Rules = &'static [(u32, &'static str)];

struct Generator {
    random: fastrand::Rng,
    /// The methods that the one being written may call.
    callees: Vec<method::Signature>,
    names_used: u32,
    statements_left: u32,
    scope: Scope,
}

/// Where in a method the generator is.
#[derive(Clone)]
struct Scope {
    result: Type,
    variables: Vec<Variable>,
    /// The numbers of the loops around here, outermost first.
    loops: Vec<u32>,
    most_loops: usize,
    block_depth: u32,
    expression_depth: u32,
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Assignable,
    /// Never assigned, so a lambda can capture it.
    Final,
    /// Assigned only by its loop, so that the loop ends.
    Counter,
}

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.random.choice(choices).expect("there is a choice").clone()
    }

    fn pick_weighted<T: Copy>(&mut self, choices: &[(u32, T)]) -> T {
        let mut ticket = self.random.u32(..choices.iter().map(|(weight, _)| weight).sum::<u32>());
        for &(weight, choice) in choices {
            match ticket.checked_sub(weight) {
                Some(rest) => ticket = rest,
                None => return choice,
            }
        }
        unreachable!("the ticket is below the sum of the weights")
    }

    fn pick_variable(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<String> {
        let names: Vec<_> = self.scope.variables.iter().filter(|it| wanted(it)).map(|it| it.name.clone()).collect();
        self.random.choice(names)
    }

    fn fresh_number(&mut self) -> u32 {
        self.names_used += 1;
        self.names_used
    }

    /// Puts a new variable in scope, and returns its declaration.
    fn declare(&mut self, ty: Type) -> String {
        let name = format!("{}{}", ty.stem(), self.fresh_number());
        let (role, modifier) = if self.one_in(3) { (Role::Final, "final ") } else { (Role::Assignable, "") };
        let declaration = format!("{modifier}{ty} {name}");
        self.scope.variables.push(Variable { name, ty, role });
        declaration
    }

    /// Undoes whatever `write` does to the scope.
    fn nested(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.scope.clone();
        let text = write(self);
        self.scope = outer;
        text
    }
}
