//! Loops with several exits, whose stores are overwritten afterwards and seen only by calls, handlers and aliases.
//!
//! Other statements are full of checks and loads. Each of those is a way out of the method or a use of memory, and so
//! hides a compiler's mistakes about which stores are dead. Here every operand is computed and checked before the loop,
//! which is left with little but stores, exits and calls of `Witness`, whose methods are never inlined.
//!
//! In these templates `@` is the place that the loop is about.

use super::types::Type;
use super::{Generator, Rules};

/// `p#` and `q#` are often one object, and `a#` and `b#` one array.
const OPERANDS: &str = "\
    Node p# = $node, q# = $node;\n$type[] a# = $array, b# = $boolean ? a# : $array;\n$type x# = $same, y# = $same;\n\
    int at# = $index, end# = $int & 7, stop# = $int & 15;\n\
    h += p#.intField + q#.intField + $digest(a#[at#]) + $digest(b#[at#]);\n";

/// Each place, and another name that it may have.
const PLACES: &[(u32, (&str, &str))] = &[
    (4, ("p#.$stemField", "q#.$stemField")),
    (2, ("a#[at#]", "b#[at#]")),
    (1, ("State.$stemStatic", "State.$stemStatic")),
];

/// `§` is the body. No turn can skip the counting, and `i#` is at most 8.
const LOOPS: Rules = &[
    (3, "loop#: for (int i# = 0; ; i#++) {\n§\n@ = x#;\nif (i# >= end#) break;\n§\n}"),
    (2, "int i# = 0;\nloop#: do {\n§\n@ = x#;\n} while (i#++ < end#);"),
    (1, "loop#: for (int i# = 0; i# < end#; i#++) {\n§\n@ = x#;\n§\n}"),
    (
        1,
        "try {\nloop#: for (int i# = 0; ; i#++) {\n@ = x#;\nif (i# >= end#) break;\n§\n\
         Witness.failIf(i# == stop#);\n}\n} catch (Failure e#) {\nh = h * 31 + $digest(¤);\n}",
    ),
    // The cursor and the result are roots, which may share a slot of the frame.
    (
        2,
        "Node found# = null;\nint i# = 0;\nloop#: for (Node n# = p#; n# != null; n# = n#.nodeField) {\n\
         if (i#++ == end#) {\nfound# = n#;\nbreak;\n}\nn#.shortField = (short) i#;\n§\nWitness.allocate();\n}\n\
         Witness.allocate();\nh = h * 31 + Digest.of(found#);",
    ),
];

/// `¤` is the place's other name.
const EFFECTS: Rules = &[
    (3, "@ = `x# y#`;"),
    (1, "¤ = `x# y#`;"),
    (4, "`p# q#`.charField = (char) i#;"),
    (1, "q#.objectField = new `Node() int[2]`;"),
    (1, "p#.intVolatile = i#;"),
    (6, "h = h * 31 + Witness.of(p#, a#, at#);"),
    (2, "h = h * 31 + $digest(¤);"),
    (3, "if (i# == stop#) break loop#;"),
    (1, "if ((i# & 1) == 0) @ = y#;"),
    (1, "if ((i# & 1) == 0) h += Witness.of(q#, b#, at#);"),
    (2, "try {\nWitness.failIf((i# & 1) == 0);\n} catch (Failure caught#) {\nh = h * 31 + $digest(¤);\n}"),
    (1, "try {\nh += 9 / (i# & 1);\n} catch (ArithmeticException caught#) {\nh += Witness.of(p#, a#, at#);\n}"),
    (1, "{\n$type was# = x#;\nx# = y#;\ny# = was#;\n}"),
];

const ENDINGS: Rules = &[(5, "@ = y#;"), (1, "@ = x#;"), (1, "¤ = y#;"), (1, "@ = y#;\nWitness.allocate();\n@ = x#;")];

impl Generator {
    pub(super) fn loop_of_effects(&mut self) -> String {
        let mut template = format!("{OPERANDS}{}\n{}", self.pick_weighted(LOOPS), self.pick_weighted(ENDINGS));
        while template.contains('§') {
            let effects: Vec<&str> = (0..self.random.u32(..4)).map(|_| self.pick_weighted(EFFECTS)).collect();
            template = template.replacen('§', &effects.join("\n"), 1);
        }
        let (place, alias) = self.pick_weighted(PLACES);
        let subject = self.pick_type(|ty| Type::array(ty).is_some());
        self.fill(&template.replace('@', place).replace('¤', alias), subject)
    }
}
