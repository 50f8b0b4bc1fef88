//! Expressions. Each has exactly the type that was asked for, and needs no parentheses around it.
//!
//! In the first round arrays have 16 elements or more and nothing is null, so most of these do not throw until later.
//! None shows the bits of a NaN, an identity hash, or a function whose last digit Java leaves open.

use super::types::{self, Type};
use super::{Generator, Role, Rules};

const DEEPEST: u32 = 3;

const ANY: Rules = &[(10, "$place"), (2, "($boolean ? $same : $same)"), (1, "($late ? $same : $same)"), (2, "$call")];

const BOOLEAN: Rules = &[
    (12, "($int `< <= > >= == !=` $int)"),
    (4, "($long `< <= > >= == !=` $long)"),
    (3, "($float `< <= > >= == !=` $float)"),
    (3, "($double `< <= > >= == !=` $double)"),
    (2, "($number `< <= > >= == !=` $number)"),
    (3, "(($int & `1 3 7`) == 0)"),
    (1, "(Integer.compareUnsigned($int, $int) `< >=` 0)"),
    (4, "($boolean `&& || & | ^ ==` $boolean)"),
    (3, "(!$boolean)"),
    (2, "($reference `== !=` null)"),
    (2, "($node `== !=` `$node $object $shape`)"),
    (6, "((Object) `$object $reference` instanceof $class)"),
    (1, "Node.isAbove($object, $int)"),
    (1, "($object.getClass() == $class.class)"),
    (1, "($object.getClass() `== !=` (Object) `$object $node`.getClass())"),
    (1, "java.util.Arrays.equals($bytes, `$bytes $bytes.clone()`)"),
    (1, "Thread.holdsLock($node)"),
];

const NARROW: Rules = &[(6, "(($type) $number)"), (1, "($place`++ --`)"), (1, "($place `+= *= >>= >>>=` $int)")];

const INTEGER: Rules = &[
    (16, "($same `+ - * & | ^` $same)"),
    (3, "(`- ~`$same)"),
    (6, "($same `<< >> >>>` `$int $long $literal`)"),
    (3, "($same `/ %` ($same | 1))"),
    (2, "($same `/ %` `2 3 7 8 10 -1 -4 -7 65536 0x7fffffff 0x80000000`)"),
    (1, "($same `/ %` ($late ? $same : 5))"),
    (8, "(($type) $number)"),
    (2, "(`++ --`$place)"),
    (2, "($place `= += ^=` $same)"),
    (2, "Math.`min max`($same, $same)"),
    (1, "Math.abs($same)"),
    (1, "($late ? Math.`addExact subtractExact multiplyExact floorDiv floorMod`($same, $same) : $same)"),
];

const INT: Rules = &[
    (4, "(`$byte $short $char` `+ - * & >> >>>` `$byte $short $char $int`)"),
    (3, "`$ints $bytes $nodes $objects $doubles`.length"),
    (2, "Integer.`bitCount numberOfLeadingZeros numberOfTrailingZeros reverseBytes signum`($int)"),
    (1, "Long.`bitCount numberOfLeadingZeros numberOfTrailingZeros`($long)"),
    (1, "Integer.`rotateLeft rotateRight compare`($int, $int)"),
    (1, "Long.`compare compareUnsigned`($long, $long)"),
    (1, "Double.compare($double, $double)"),
    (1, "Float.floatToIntBits($float)"),
    (1, "Math.round($float)"),
    (6, "$node.`step inherited fixed locked`($int)"),
    (4, "$shape.`area scaled`($int)"),
    (1, "(switch ($int & 3) { case 0 -> $int; case 2 -> $int; default -> $int; })"),
];

const LONG: Rules = &[
    (3, "($int & 0xffffffffL)"),
    (3, "((long) $int * $int)"),
    (2, "Long.`rotateLeft rotateRight`($long, $int)"),
    (1, "Long.reverseBytes($long)"),
    (1, "Math.multiplyHigh($long, $long)"),
    (2, "Double.doubleToLongBits($double)"),
    (1, "Math.round($double)"),
    (4, "$shape.mix($int, $double, $long, $byte, $object, $float, $char, $int, $long)"),
];

const FLOATING: Rules = &[
    (16, "($same `+ - * /` $same)"),
    (2, "($same % $same)"),
    (2, "($same * $same `+ -` $same)"),
    (3, "(-$same)"),
    (10, "(($type) $number)"),
    (3, "Math.`min max`($same, $same)"),
    (2, "Math.`abs signum`($same)"),
    (3, "(($type) Math.`sqrt floor ceil rint`($same))"),
    (1, "($place`++ --`)"),
    (
        1,
        "(($type) $node.blend($float, $double, $int, $double, $float, $node, $double, $double, $float, $double, \
         $float))",
    ),
];

const NODE: Rules = &[
    (6, "((Node) new `Node Twig`($int, $node))"),
    (4, "$node.`next copy`()"),
    (2, "((Node) ($late ? `$object $shape` : $node))"),
    (1, "($late ? (Twig) $node : $node)"),
    (2, "Node.orElse($object, $node)"),
];

const SHAPE: Rules = &[(6, "((Shape) $node)"), (2, "((Shape) ($late ? $object : $node))")];

const OBJECT: Rules = &[(8, "((Object) $reference)"), (2, "((Object) `$int $long $char $double $boolean`)")];

const ARRAY: Rules = &[(2, "$same.clone()"), (1, "(($type) ($late ? $object : $same))")];

const ARRAY_OF_VALUES: Rules = &[(3, "($allocation)"), (1, "java.util.Arrays.copyOf($same, 16 + ($int & 3))")];

/// A new array of references is full of nulls, and a narrower one refuses most stores, so they come late.
const NODES: Rules = &[(3, "($late ? $allocation : $nodes)"), (3, "($late ? new Twig[16] : $nodes)")];
const OBJECTS: Rules =
    &[(3, "($late ? $allocation : $objects)"), (3, "((Object[]) ($late ? `$nodes $intss` : $objects))")];
const GRID: Rules = &[(3, "(new int[16][16 + ($int & 1)])"), (2, "($late ? new int[$int & 3][$int % 20] : $intss)")];

const NULL: Rules = &[(1, "($late && $boolean ? null : $same)")];

/// Conditions that are false until the method is hot.
pub const LATE: Rules = &[(1, "(Inputs.round > `0 1 1 2 2`)")];

pub const LENGTHS: Rules = &[(3, "16"), (3, "16 + ($int & 3)"), (1, "$late ? $int % 20 : 17")];

pub const CLASSES: &[&str] = &[
    "Node",
    "Twig",
    "Shape",
    "Marked",
    "Number",
    "Integer",
    "Comparable",
    "Cloneable",
    "int[]",
    "byte[]",
    "long[]",
    "Object[]",
    "Node[]",
    "Twig[]",
    "Shape[]",
    "int[][]",
    "Cloneable[]",
];

const FIELDS: Rules = &[(8, "$node.$stemField"), (3, "State.$stemStatic")];
const VOLATILES: Rules = &[(1, "$node.$stemVolatile"), (1, "State.$stemVolatile")];
const ELEMENTS: Rules = &[(8, "$array[$index]")];

const INDICES: Rules = &[(12, "$int & 15"), (6, "`0 1 2 7 15`"), (1, "$late ? $int % 24 : 3"), (1, "$int >>> 28")];

impl Generator {
    pub(super) fn expression(&mut self, ty: Type) -> String {
        // References are mostly variables, so that the same object is often reached twice.
        let leaves_in_ten = if ty.is_reference() { 7 } else { 1 + 2 * self.scope.expression_depth };
        if self.scope.expression_depth >= DEEPEST || self.random.u32(..10) < leaves_in_ten {
            return match self.pick_variable(|it| it.ty == ty) {
                Some(variable) if !self.one_in(5) => variable,
                _ => self.leaf_without_variable(ty),
            };
        }
        let template = self.pick_weighted(&rules_for(ty).concat());
        self.scope.expression_depth += 1;
        let text = self.fill(template, ty);
        self.scope.expression_depth -= 1;
        text
    }

    fn leaf_without_variable(&mut self, ty: Type) -> String {
        if self.one_in(3) { format!("State.{}Static", ty.stem()) } else { self.literal(ty) }
    }

    pub(super) fn expression_among(&mut self, wanted: fn(Type) -> bool) -> String {
        let ty = self.pick_type(wanted);
        self.expression(ty)
    }

    pub(super) fn pick_type(&mut self, wanted: fn(Type) -> bool) -> Type {
        self.pick_weighted(&types::ALL.iter().copied().filter(|&(_, ty)| wanted(ty)).collect::<Vec<_>>())
    }

    /// Something that can be assigned.
    pub(super) fn place(&mut self, ty: Type) -> String {
        if let Some(variable) = self.pick_variable(|it| it.ty == ty && it.role == Role::Assignable)
            && self.one_in(3)
        {
            return variable;
        }
        let volatiles = if ty.element().is_none() { VOLATILES } else { &[] };
        let elements = if ty.array().is_some() { ELEMENTS } else { &[] };
        let template = self.pick_weighted(&[FIELDS, volatiles, elements].concat());
        self.fill(template, ty)
    }

    /// In a loop, often a counter, which a compiler will try to prove in range.
    pub(super) fn index(&mut self) -> String {
        match self.pick_variable(|it| it.role == Role::Counter) {
            Some(counter) if self.one_in(4) => counter,
            Some(counter) if self.one_in(3) => self.fill(&format!("({counter} `+ -` `0 1 2`) & 15"), Type::Int),
            _ => self.expand(INDICES, Type::Int),
        }
    }

    pub(super) fn lambda_body(&mut self, ty: Type) -> String {
        self.nested(|this| {
            this.scope.variables.retain(|it| it.role == Role::Final);
            this.expression(ty)
        })
    }
}

fn rules_for(ty: Type) -> Vec<Rules> {
    match ty {
        Type::Boolean => vec![ANY, BOOLEAN],
        Type::Byte | Type::Short | Type::Char => vec![ANY, NARROW],
        Type::Int => vec![ANY, INTEGER, INT],
        Type::Long => vec![ANY, INTEGER, LONG],
        Type::Float | Type::Double => vec![ANY, FLOATING],
        Type::Node => vec![ANY, NULL, NODE],
        Type::Shape => vec![ANY, NULL, SHAPE],
        Type::Object => vec![ANY, NULL, OBJECT],
        Type::Array(Type::Node) => vec![ANY, NULL, ARRAY, NODES],
        Type::Array(Type::Object) => vec![ANY, NULL, ARRAY, OBJECTS],
        Type::Array(Type::Array(_)) => vec![ANY, NULL, ARRAY, GRID],
        Type::Array(_) => vec![ANY, NULL, ARRAY, ARRAY_OF_VALUES],
    }
}
