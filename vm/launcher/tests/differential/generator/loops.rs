//! Loops. Each is labelled `loop#`, and has an `int i#` that its body may read.
//!
//! No array has more than 20 elements, and each table says why its loops end.

use super::types::Type;
use super::{Generator, Role, Rules, Variable};

/// The bounds are small.
const BOUNDED: Rules = &[
    (4, "loop#: for (int i# = 0; i# `< <=` `3 8 15`; i# += `1 1 2 3`) {\n$body}"),
    (4, "loop#: for (int i# = $int & 3, end# = $int % 16; i# `< <=` end#; i# += `1 1 2 5`) {\n$body}"),
    (3, "loop#: for (int i# = $int & 15; i# `> >=` `0 0 -1 2`; i# -= `1 1 2 3`) {\n$body}"),
    (2, "loop#: for (int i# = 0; i# < $array.length; i#++) {\n$body}"),
    (1, "loop#: for (int i# = 0, end# = $int & 7; i# != end#; i#++) {\n$body}"),
    (1, "loop#: for (int i# = $int & 15; i# != 0; i# >>= 1) {\n$body}"),
    (1, "loop#: for (byte narrow# = 123; narrow# > 0; narrow#++) {\nint i# = narrow# & 15;\n$body}"),
    (1, "loop#: for (long wide# = 0x7ffffffdL; wide# < 0x80000003L; wide#++) {\nint i# = (int) wide#;\n$body}"),
    (2, "int i# = $int & 7;\nloop#: while (i#-- > 0 && $boolean) {\n$body}"),
    (2, "int i# = 0;\nloop#: do {\n$body} while (++i# < ($int & 7));"),
    (2, "int i# = -1;\nloop#: for ($type each# : $array) {\ni#++;\nh = h * 31 + $digest(each#);\n$body}"),
    // Variables that exchange values on the back edge.
    (
        2,
        "$type x# = $same, y# = $same, z# = $same;\nloop#: for (int i# = $int & 7; i# > 0; i#--) {\n\
         $type was# = x#;\nx# = y#;\ny# = z#;\nz# = was#;\n$body}\nh = h * 31 + $digest(x#) - $digest(z#);",
    ),
    // What looks invariant may not be, and must not throw if the loop does not run.
    (
        3,
        "Node p# = $node, q# = $node;\nloop#: for (int i# = 0, end# = $int % 6; i# < end#; i#++) {\n\
         h = h * 31 + $digest(p#.$stemField);\nq#.$stemField = $same;\n$body}",
    ),
    (
        1,
        "int x# = $int, y# = $int;\nloop#: for (int i# = 0, end# = $int % 4; i# < end#; i#++) {\n\
         if (y# != 0 || $late) h += x# / y#;\n$body}",
    ),
];

/// Each turn begins by indexing an array with the counter, so the loop throws once its bounds leave the array.
const SWEEPS: Rules = &[
    (4, "$type[] a# = $array;\nloop#: for (int i# = 0; i# < a#.length; i#++) {\nh = h * 31 + $digest(a#[i#]);\n$body}"),
    (3, "$type[] a# = $array;\nloop#: for (int i# = a#.length - 1; i# >= 0; i# -= $stride) {\na#[i#] = $same;\n$body}"),
    (
        3,
        "$type[] a# = $array, b# = $array;\nloop#: for (int i# = 1; i# < a#.length - 4; i#++) {\n\
         b#[i# `+ -` 1] = a#[i#];\nh = h * 31 + $digest(a#[i# + `0 1 4`]);\n$body}",
    ),
    (
        4,
        "$type[] a# = $array;\nint k# = $offset, end# = a#.length - 3 + $offset;\n\
         loop#: for (int i# = $offset; i# `< <=` end# - 4; i# += $stride) {\na#[i# + k#] = $same;\n$body}",
    ),
    (
        3,
        "$type[] a# = $array;\nint k# = $offset, end# = $offset;\n\
         loop#: for (int i# = a#.length - 1 - $offset; i# `> >=` end# + 3; i# -= $stride) {\n\
         h = h * 31 + $digest(a#[i# - k#]);\n$body}",
    ),
    (
        2,
        "$type[] a# = $array;\nint end# = $late ? $int : 7;\nloop#: for (int i# = 0; i# `< <= !=` end#; i#++) {\n\
         a#[`i# 2*i# 2*i#+1 15-i#`] = $same;\n$body}",
    ),
    (
        1,
        "$type[] a# = $array;\nloop#: for (int i# = 0; i# <= a#.length - ($late ? 0 : 1); i#++) {\n\
         a#[i#] = $same;\n$body}",
    ),
    // Checks of a range that the program makes itself, as buffers do, which fail late or wrap round.
    (
        3,
        "$type[] a# = $array;\nint k# = $late ? `$int $offset` : 40, end# = a#.length;\n\
         loop#: for (int i# = $offset; i# < end#; i# += $stride) {\n\
         if (i# < 0 || `k#-i# i#+k#` `< <=` 4 || k# `< <=` `i# i#+1`) throw new Failure(i#);\na#[i#] = $same;\n$body}",
    ),
    // The array changes under the loop.
    (
        1,
        "$type[] a# = $array;\nloop#: for (int i# = 0, end# = a#.length - 3; i# < end#; i#++) {\n\
         h = h * 31 + $digest(a#[i#]);\na# = $array;\n$body}",
    ),
    // The counter wraps round, and the index does not.
    (
        2,
        "$type[] a# = $array;\nint end# = 0x7fffffff - ($late ? $int & 1 : 4);\n\
         loop#: for (int i# = 0x7ffffff6; i# `< <=` end#; i# += `1 2 3`) {\na#[i# - 0x7ffffff6] = $same;\n$body}",
    ),
    (
        2,
        "$type[] a# = $array;\nint end# = 0x80000000 + ($late ? $int & 1 : 4);\n\
         loop#: for (int i# = 0x80000009; i# `> >=` end#; i# -= `1 2 3`) {\n\
         h = h * 31 + $digest(a#[i# + 0x80000006]);\n$body}",
    ),
];

/// The bounds are anything, and a second counter stops the loop.
const FUELLED: Rules = &[
    (
        2,
        "int fuel# = 9, end# = $int;\nloop#: for (int i# = $int; i# `< <= > >= !=` end#; i# += $literal) {\n\
         if (--fuel# == 0) break;\nh = h * 31 + i#;\n$body}",
    ),
    (
        1,
        "int i# = 0;\nloop#: for (Node at# = $node; at# != null && i# < 6; at# = at#.nodeField, i#++) {\n\
         h = h * 31 + at#.intField;\n$body}",
    ),
];

/// From 0 to 3 while the method warms up, and then anything.
pub const OFFSETS: Rules =
    &[(3, "`0 1 2 3`"), (2, "($int & 3)"), (2, "($late ? $int % 5 : 1)"), (1, "($late ? `$int $literal` : 0)")];

/// Always positive, so that a sweep moves on.
pub const STRIDES: Rules = &[(6, "`1 1 1 2 3 4`"), (1, "(1 + ($int & 3))"), (1, "`0x40000000 0x7ffffffe 0x7fffffff`")];

impl Generator {
    pub(super) fn any_loop(&mut self) -> String {
        match self.pick_weighted(&[(8, Some(BOUNDED)), (8, Some(SWEEPS)), (1, None)]) {
            Some(rules) => self.about(rules, |ty| ty.array().is_some()),
            None => self.expand(FUELLED, Type::Int),
        }
    }

    /// Some are empty, which leaves the tight loops that a compiler works hardest on.
    pub(super) fn loop_body(&mut self, number: u32) -> String {
        if self.one_in(4) {
            return String::new();
        }
        self.nested(|this| {
            this.scope.loops.push(number);
            this.scope.variables.push(Variable { name: format!("i{number}"), ty: Type::Int, role: Role::Counter });
            this.block()
        })
    }
}
