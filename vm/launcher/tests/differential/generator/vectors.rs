//! Loops that can be vectorised, and some that only look so. Their arrays are long enough for every width of turn.

use super::types::Type;
use super::{Generator, Rules};

/// `b#` may be `a#`, and the offset `k#` is at most 3 while the method warms up.
const ARRAYS: &str = "$type[] a# = State.stretch($array, 70 + ($int & 63)), b# = $boolean ? a# : State.stretch($array, 140);\n\
                      $type x# = $same;\nint k# = $offset, end# = a#.length - 3 - ($int & 7);\n";
const DIGEST: &str = "\nh = (h * 31 + State.digest(a#)) * 31 + State.digest(b#);";
const HEAD: &str = "for (int i# = $int & 3; i# `< < <=` end#; i#++) ";

const STORES: Rules = &[
    (6, "a#[i#] = ($type) $lanes;"),
    (3, "b#[i# + k#] = ($type) $lanes;"),
    (2, "{\nb#[i#] = ($type) $lanes;\na#[i# `+ -` `0 0 1`] `+= -= *=` $lanes;\n}"),
    (1, "a#[i#] = x#;"),
];
const INTEGRAL_REDUCTIONS: Rules = &[
    (3, "sum# `+= += -= ^= &= |=` $lanes;"),
    (1, "sum# = ($type) Math.`min max`(sum#, $lanes);"),
    (1, "{\nsum# += $lanes;\na#[i#] = `x# sum#`;\n}"),
];

const LEAVES: Rules = &[(8, "a#[i#]"), (6, "b#[i#]"), (3, "b#[i# + `k# 1`]"), (4, "x#"), (2, "`1 3 77`"), (1, "i#")];
const ANY_LANES: Rules = &[
    (8, "($lanes `+ - *` $lanes)"),
    (1, "(- $lanes)"),
    (1, "Math.abs($lanes)"),
    (1, "Math.`min max`($lanes, $lanes)"),
];
const INTEGRAL_LANES: Rules =
    &[(4, "($lanes `& | ^` $lanes)"), (3, "($lanes `<< >> >>>` `1 9 35 k#`)"), (1, "(`byte short char`) $lanes")];
const FLOATING_LANES: Rules = &[(3, "($lanes / ($type) $lanes)"), (1, "Math.sqrt($lanes)")];

impl Generator {
    pub(super) fn vector_loop(&mut self) -> String {
        let ty = self.pick_type(Type::is_numeric);
        let template = if ty.is_integral() && self.one_in(3) {
            let step = self.pick_weighted(INTEGRAL_REDUCTIONS);
            format!("{ARRAYS}$type sum# = $same;\n{HEAD}{step}\nh += sum#;{DIGEST}")
        } else {
            format!("{ARRAYS}{HEAD}{}{DIGEST}", self.pick_weighted(STORES))
        };
        self.fill(&template, ty)
    }

    /// An expression of the elements that the loop with this number is at.
    pub(super) fn lanes(&mut self, ty: Type, number: u32) -> String {
        let own = if ty.is_integral() { INTEGRAL_LANES } else { FLOATING_LANES };
        let rules = self.pick_weighted(&[(12, LEAVES), (4, ANY_LANES), (3, own)]);
        let template = self.pick_weighted(rules);
        self.fill_numbered(template, ty, number)
    }
}
