//! The class of a seed: its methods, and a switch through which the driver calls them.

use std::ops::RangeInclusive;

use super::types::Type;
use super::{Generator, Scope};

/// Methods of one size. They call only those of earlier tiers, so nothing recurses.
struct Tier {
    methods: usize,
    statements: RangeInclusive<u32>,
    most_loops: usize,
}

/// Only the last tier loops, so no call runs for long. The first is small enough to inline.
const TIERS: [Tier; 3] = [
    Tier { methods: 20, statements: 0..=1, most_loops: 0 },
    Tier { methods: 10, statements: 2..=5, most_loops: 0 },
    Tier { methods: 70, statements: 3..=20, most_loops: 2 },
];

#[derive(Clone)]
pub(super) struct Signature {
    name: String,
    parameters: Vec<Type>,
    result: Type,
}

impl Signature {
    fn call(&self, argument: impl FnMut(Type) -> String) -> String {
        format!("{}({})", self.name, self.parameters.iter().copied().map(argument).collect::<Vec<_>>().join(", "))
    }
}

/// The source of `SeedN.java`.
pub fn methods(seed: u64) -> String {
    let random = fastrand::Rng::with_seed(seed);
    let scope = method_scope(Type::Int, 0);
    let mut generator = Generator { random, callees: Vec::new(), names_used: 0, statements_left: 0, scope };
    let (mut source, mut signatures) = (format!("public class Seed{seed} implements Generated {{\n"), Vec::new());
    for tier in &TIERS {
        generator.callees.clone_from(&signatures);
        for _ in 0..tier.methods {
            let signature = generator.signature(format!("m{}", signatures.len()));
            source += &generator.method(&signature, tier);
            signatures.push(signature);
        }
    }
    source += &format!("public int methods() {{\nreturn {};\n}}\n\n", signatures.len());
    source += "public long call(int method) {\nreturn switch (method) {\n";
    for (index, signature) in signatures.iter().enumerate() {
        source += &format!("case {index} -> {};\n", signature.result.digest(&signature.call(Type::input)));
    }
    source += "default -> throw new AssertionError(method);\n};\n}\n}\n";
    indent(&source.replace("Generated.class", &format!("Seed{seed}.class")))
}

fn method_scope(result: Type, most_loops: usize) -> Scope {
    Scope { result, variables: Vec::new(), loops: Vec::new(), most_loops, block_depth: 0, expression_depth: 0 }
}

impl Generator {
    fn signature(&mut self, name: String) -> Signature {
        let others = self.pick(&[0, 1, 2, 3, 5, 8, 14]);
        let mut parameters = vec![Type::Int, Type::Node];
        parameters.extend((0..others).map(|_| self.pick_type(|_| true)));
        self.random.shuffle(&mut parameters);
        Signature { name, parameters, result: self.pick_type(|_| true) }
    }

    fn method(&mut self, signature: &Signature, tier: &Tier) -> String {
        let Signature { name, parameters, result } = signature;
        self.scope = method_scope(*result, tier.most_loops);
        self.names_used = 0;
        self.statements_left = self.random.u32(tier.statements.clone());
        let modifiers = if self.one_in(10) { "static synchronized" } else { "static" };
        let parameters = parameters.iter().map(|&ty| self.declare(ty)).collect::<Vec<_>>().join(", ");
        let mut text = format!("{modifiers} {result} {name}({parameters}) {{\nlong h = 0;\n");
        while self.statements_left > 0 {
            text += &self.statement();
        }
        if tier.most_loops > 0 {
            text += &self.fold_variables(0);
        }
        text + &self.finish() + "}\n\n"
    }

    /// A call that returns `ty`, or some other expression if no method does.
    pub(super) fn call(&mut self, ty: Type) -> String {
        let fitting: Vec<_> = self.callees.iter().filter(|it| it.result == ty).cloned().collect();
        match self.random.choice(fitting) {
            Some(callee) => callee.call(|ty| self.expression(ty)),
            None => self.expression(ty),
        }
    }
}

pub(super) fn indent(source: &str) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for line in source.lines().map(str::trim) {
        depth -= usize::from(line.starts_with('}'));
        text += format!("{}{line}", "    ".repeat(depth)).trim_end();
        text += "\n";
        depth += usize::from(line.ends_with('{'));
    }
    text
}
