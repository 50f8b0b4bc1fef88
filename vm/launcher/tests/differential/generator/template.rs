//! Fills the holes of a template, which is about one type, its subject.
//!
//! | Hole | Becomes |
//! | --- | --- |
//! | `` `+ - *` `` | One of those words |
//! | `#` | A number that no other template has, to make names from |
//! | `$int`, `$node`, `$ints`, … | An expression of that type |
//! | `$type`, `$stem` | The subject's name, and its stem |
//! | `$same`, `$array` | An expression of the subject type, and of an array of it |
//!
//! [`Generator::hole`] has the rest.

use super::types::{self, Type};
use super::{Generator, Rules, expressions, loops};

impl Generator {
    pub(super) fn expand(&mut self, rules: Rules, subject: Type) -> String {
        let template = self.pick_weighted(rules);
        self.fill(template, subject)
    }

    pub(super) fn fill(&mut self, template: &str, subject: Type) -> String {
        let number = if template.contains('#') { self.fresh_number() } else { 0 };
        self.fill_numbered(template, subject, number)
    }

    pub(super) fn fill_numbered(&mut self, template: &str, subject: Type, number: u32) -> String {
        let mut chosen = String::new();
        for (index, part) in template.replace('#', &number.to_string()).split('`').enumerate() {
            chosen += if index % 2 == 0 { part } else { self.pick(&part.split(' ').collect::<Vec<_>>()) };
        }
        let mut parts = chosen.split('$');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let (name, rest) = part.split_at(part.find(|it: char| !it.is_ascii_lowercase()).unwrap_or(part.len()));
            text += &self.hole(name, subject, number);
            text += rest;
        }
        text
    }

    fn hole(&mut self, name: &str, subject: Type, number: u32) -> String {
        match name {
            "type" => subject.to_string(),
            "stem" => subject.stem(),
            "same" => self.expression(subject),
            "array" => self.expression(subject.array().expect("the subject has an array type")),
            "number" => self.expression_among(Type::is_numeric),
            "reference" => self.expression_among(Type::is_reference),
            "literal" => self.literal(subject),
            "place" => self.place(subject),
            "index" => self.index(),
            "late" => self.expand(expressions::LATE, subject),
            "class" => self.pick(expressions::CLASSES).to_owned(),
            "allocation" => subject.allocation(&self.expand(expressions::LENGTHS, Type::Int)),
            "call" => self.call(subject),
            "captured" => self.lambda_body(subject),
            "offset" => self.expand(loops::OFFSETS, Type::Int),
            "stride" => self.expand(loops::STRIDES, Type::Int),
            "block" => self.block(),
            "body" => self.loop_body(number),
            "lanes" => self.lanes(subject, number),
            "box" => subject.wrapper(),
            "jump" => self.jump(),
            "digest" => if subject.element().is_some() { "State.digest" } else { "Digest.of" }.to_owned(),
            _ => self.expression(types::all().find(|ty| ty.stem() == name).unwrap_or_else(|| panic!("no ${name}"))),
        }
    }
}
