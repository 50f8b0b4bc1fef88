//! Statements. Every method has a `long h`, into which it folds what it computes.
//!
//! A jump is always under an `if`, so no statement is unreachable.

use super::types::Type;
use super::{Generator, Rules};

type Writer = fn(&mut Generator) -> String;

const DEEPEST: u32 = 4;

const ANY: Rules = &[
    (10, "$place = $same;"),
    (6, "h = h * 31 + $digest($same);"),
    // Two names that may be one object, with a store or a call between two loads.
    (
        3,
        "Node p# = $node, q# = $node;\nh += $digest(p#.$stemField);\nq#.$stemField = $same;\n\
         h = h * 31 + $digest(p#.$stemField);",
    ),
    (
        2,
        "Node p# = $node, q# = $node;\np#.$stemField = $same;\nq#.$stemField = $same;\n\
         h = h * 31 + $digest(p#.$stemField);",
    ),
    (
        1,
        "$type old# = State.$stemStatic;\nh += $node.step($int);\nState.$stemStatic = $same;\n\
         h = h * 31 + $digest(old#);",
    ),
    // Objects that need not be allocated or locked, unless a side exit or a late store needs them.
    (
        3,
        "Node local# = new Node();\nlocal#.$stemField = $same;\nif ($boolean) local#.$stemField = $same;\n\
         h += local#.locked($int);\nif ($late) h += $node.step($int);\nh = h * 31 + $digest(local#.$stemField);",
    ),
    (
        2,
        "Node outer# = new Node();\nouter#.nodeField = new Twig();\n$type[] pair# = {$same, $same};\n\
         synchronized (outer#) {\nfor (int turn# = $int & 3; turn# > 0; turn#--) {\n\
         outer#.nodeField.$stemField = pair#[0];\npair#[0] = pair#[1];\npair#[1] = $same;\n}\n}\n\
         h = h * 31 + $digest(outer#.nodeField.$stemField) + $digest(pair#[0]);",
    ),
    // A reference that is live across an allocation, and a new object that is stored in an old one.
    (
        2,
        "$type kept# = $same;\nNode made# = new `Node Twig`($int, $node);\nmade#.$stemField = kept#;\n\
         $node.nodeField = made#;\nh = h * 31 + $digest(kept#);",
    ),
];

const NUMERIC: Rules =
    &[(8, "$place `+= -= *=` `$same $number`;"), (2, "$place`++ --`;"), (1, "$place `/= %=` $number;")];

const INTEGRAL: Rules = &[(1, "$place `&= |= ^= <<= >>= >>>=` `$same $int`;")];

const ELEMENTS: Rules = &[
    (
        4,
        "$type[] p# = $array, q# = $array;\nint at# = $index;\nh += $digest(p#[at#]);\nq#[`at# $index`] = $same;\n\
         h = h * 31 + $digest(p#[at#]);",
    ),
    (2, "$type[] p# = $array;\np#[$index] = $same;\n$array[$index] = $same;\nh = h * 31 + $digest(p#[$index]);"),
    (1, "System.arraycopy($array, $int & 7, $array, $int & 7, $late ? $int % 12 : $int & 7);"),
    // So few elements are copied one by one.
    (1, "System.arraycopy($array, $index, $array, $int & 7, `0 1 3 8`);"),
    (
        1,
        "int from# = $index;\n$type[] part# = java.util.Arrays.copyOfRange($array, from#, from# + `1 2 6`);\n\
         if ($late) h += $node.step($int);\nh = h * 31 + $digest(part#[0]) + `part#.length State.digest(part#)`;",
    ),
];

const CALLS: Rules = &[
    (8, "Node p# = $node;\nh += p#.intField;\nh += $shape.area($int);\nh = h * 31 + p#.intField;"),
    (8, "h += State.intStatic;\nh += $node.step($int);\nh = h * 31 + State.intStatic;"),
    // Primitives that are in the frame across a call, where a deoptimisation or a handler finds them.
    (
        6,
        "$type before# = $same;\nWitness.allocate();\nif ($late) h += $node.step($int);\n\
         try {\nWitness.failIf($boolean);\n} catch (`Failure Throwable` e#) {\nh++;\n}\nh = h * 31 + $digest(before#);",
    ),
    (12, "if ($boolean) $jump"),
    (6, "if ($late && $boolean) $jump"),
];

/// These are slow to link, so they are rare.
const DYNAMIC: Rules = &[
    (
        2,
        "java.util.function.Supplier<Object> later# = () -> $captured;\n$place = $same;\nh += Digest.of(later#.get());",
    ),
    (1, "Shape shape# = x# -> x# ^ (int) $digest($captured);\nh += ($boolean ? shape# : $shape).scaled($int);"),
    (1, "java.util.function.IntUnaryOperator step# = $node::step;\nh += step#.applyAsInt($int);"),
    (2, "h = h * 31 + (\"<\" + $number + `$char $boolean $node` + '>' + `$int $long`).hashCode();"),
];

/// Boxes need not be made, unless their identity shows, perhaps only after a side exit.
const BOXES: Rules = &[
    (
        3,
        "$box sum# = ($type) $same;\nfor (int turn# = $int & 7; turn# > 0; turn#--) {\n\
         sum# = ($type) (sum# + $same);\nif ($late) h += $node.step($int);\n}\nh = h * 31 + $digest(($type) sum#);",
    ),
    (
        2,
        "$type x# = $same;\n$box p# = x#, q# = $boolean ? p# : $box.valueOf(($type) (x# + `0 1`));\n\
         if ($late) h += $node.step($int) + (p# == q# ? 1 : 2);\nh = h * 31 + $digest(($type) q#);",
    ),
    (
        2,
        "$type x# = ($type) ($same % `100 300`);\n$box p# = $boolean ? $box.valueOf(x#) : $box.valueOf(($type) -x#);\n\
         if ($late) h += $node.step($int) + (p# == $box.valueOf(x#) ? 1 : 2);\nh = h * 31 + $digest(($type) p#);",
    ),
    (
        1,
        "Node local# = new Node();\nlocal#.objectField = $box.valueOf(($type) $same);\n\
         if ($late) h += $node.step($int);\nh = h * 31 + $digest(($type) ($box) local#.objectField);",
    ),
];

const COMPOUND: Rules = &[
    (10, "if ($boolean) {\n$block}"),
    (10, "if ($boolean) {\n$block} else {\n$block}"),
    (6, "if ($late) {\n$block}"),
    (
        3,
        "switch ($int `& %` 7) {\ncase 0: {\n$block}\ncase 1: case 2: {\n$block}\nbreak;\ncase 4: break;\n\
         default: {\n$block}\ncase 5: h++;\n}",
    ),
    (
        2,
        "switch ($int) {\ncase 0x80000000, 3, 1000003 -> {\n$block}\ncase -1, 1, 64 -> {\n$block}\n\
         case 0, 0x7fffffff -> h ^= $long;\n}",
    ),
    (
        1,
        "switch ($int `+ -` 0x7ffffffc) {\ncase 0x7ffffffc, 0x7ffffffe -> {\n$block}\ncase 0x7ffffffd -> h--;\n\
         case 0x7fffffff -> h ^= $long;\n}",
    ),
    // Enough cases for a table, with gaps; and one case that is usual until the method is hot.
    (
        2,
        "switch (`$int%24 $late?$int%24:5`) {\ncase -3, 0, 1, 9 -> {\n$block}\ncase 2, 4, 7, 11, 20 -> h += $int;\n\
         case 5 -> {\n$block}\ncase 13 -> h ^= $long;\ndefault -> h--;\n}",
    ),
    (5, "synchronized (`$node $node $ints Generated.class`) {\n$block}"),
    (8, "try {\n$block} catch (RuntimeException e#) {\nh = h * 31 + Digest.ofThrown(e#);\n$block}"),
    (
        4,
        "try {\n$block} catch (`NullPointer Arithmetic ClassCast`Exception | Failure e#) {\n$block\
         } catch (`IndexOutOfBounds ArrayStore NegativeArraySize`Exception e#) {\nh--;\n}",
    ),
    (4, "try {\n$block} finally {\nDigest.add(h);\n$block}"),
    // The handler must see each variable and field as it was at the throw.
    (
        4,
        "$type seen# = $same;\ntry {\nseen# = $same;\n$place = seen#;\n$block\n\
         seen# = $same;\nh += $int / ($int & 3);\nseen# = $same;\n} catch (RuntimeException e#) {\nh++;\n}\n\
         h = h * 31 + $digest(seen#);",
    ),
];

impl Generator {
    /// One to three statements, and then a use of most of the variables that they declare.
    pub(super) fn block(&mut self) -> String {
        self.nested(|this| {
            this.scope.block_depth += 1;
            let outer_variables = this.scope.variables.len();
            let count = this.random.u32(1..=3);
            let statements: String = (0..count).map(|_| this.statement()).collect();
            statements + &this.fold_variables(outer_variables)
        })
    }

    /// Some are left out, so that there is dead code too.
    pub(super) fn fold_variables(&mut self, from: usize) -> String {
        let variables = self.scope.variables[from..].to_vec();
        let mut text = String::new();
        for variable in variables {
            if !self.one_in(5) {
                text += &format!("h = h * 31 + {};\n", variable.ty.digest(&variable.name));
            }
        }
        text
    }

    pub(super) fn statement(&mut self) -> String {
        self.statements_left = self.statements_left.saturating_sub(1);
        let may_nest = self.statements_left > 0 && self.scope.block_depth < DEEPEST;
        let may_loop = may_nest && self.scope.loops.len() < self.scope.most_loops;
        let kinds: [(u32, Writer); 12] = [
            (16, Self::declaration),
            (24, |this| this.about(ANY, |_| true)),
            (12, |this| this.about(NUMERIC, Type::is_numeric)),
            (4, |this| this.about(INTEGRAL, Type::is_integral)),
            (8, |this| this.about(ELEMENTS, |ty| ty.array().is_some())),
            (10, |this| this.about(CALLS, |_| true)),
            (2, |this| this.about(DYNAMIC, |_| true)),
            (6, |this| this.about(BOXES, Type::is_numeric)),
            (if may_loop { 10 } else { 0 }, Self::vector_loop),
            (if may_nest { 30 } else { 0 }, |this| this.about(COMPOUND, |_| true)),
            (if may_loop { 24 } else { 0 }, Self::any_loop),
            (if may_loop { 10 } else { 0 }, Self::loop_of_effects),
        ];
        self.pick_weighted(&kinds)(self) + "\n"
    }

    /// A statement whose subject is one of the wanted types.
    pub(super) fn about(&mut self, rules: Rules, wanted: fn(Type) -> bool) -> String {
        let subject = self.pick_type(wanted);
        self.expand(rules, subject)
    }

    fn declaration(&mut self) -> String {
        let ty = self.pick_type(|_| true);
        let value = self.expression(ty);
        format!("{} = {value};", self.declare(ty))
    }

    pub(super) fn jump(&mut self) -> String {
        match self.random.choice(&self.scope.loops).copied() {
            Some(number) if !self.one_in(5) => format!("{} loop{number};", self.pick(&["break", "continue"])),
            _ if self.one_in(3) => self.fill("throw new Failure($int);", Type::Int),
            _ => format!("{{\n{}}}", self.finish()),
        }
    }

    pub(super) fn finish(&mut self) -> String {
        self.fill("Digest.add(h);\nreturn $same;\n", self.scope.result)
    }
}
