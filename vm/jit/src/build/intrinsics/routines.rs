//! Calls of [routines](crate::routines).

use midden_classfile::{BasicType, FieldType};
use midden_gc::ARRAY_BASE;
use midden_runtime::{Class, element_size};

use super::FastPath;
use crate::build::heap::element_access;
use crate::build::paths::Odds;
use crate::build::{Builder, Built};
use crate::ir::{Binary, Op, Test, Type, Unary, Value};
use crate::routines::{DECLINED, Routine};

impl FastPath<'_, '_> {
    pub(super) fn call_routine(&mut self, routine: Routine) -> Built<Option<Value>> {
        let mut arguments = self.routine_arguments()?;
        if self.method.name == "implMultiplyToLen" {
            arguments[4].0 = self.room_for_product()?;
        }
        if self.method.name == "equals" {
            return self.equal_arrays(routine);
        }
        self.call_with(routine, &arguments)
    }

    fn routine_arguments(&mut self) -> Built<Vec<(Value, FieldType<'static>)>> {
        let mut values = self.method.argument_registers().map(|(register, _)| self.call.argument(register));
        let mut arguments = Vec::new();
        if !self.method.is_static() {
            let state = self.method.holder.fields().iter().find(|field| field.name == "state" && !field.is_static());
            let Some((receiver, state)) = values.next().zip(state) else { return Err(self.decline()) };
            arguments.push((self.builder.get_field(receiver, state), state.ty));
        }
        arguments.extend(values.zip(self.method.descriptor.parameters()));
        Ok(arguments)
    }

    fn call_with(&mut self, routine: Routine, arguments: &[(Value, FieldType<'static>)]) -> Built<Option<Value>> {
        let mut alias = None;
        if let Some(written) = routine.writes {
            let (array, ty) = arguments[written];
            alias = ty.component().map(|element| element_access(element.basic()).alias);
            for (index, &(other, other_type)) in arguments.iter().enumerate() {
                if index != written && other_type == ty {
                    self.require(!Test::Equal.of(array, other))?;
                }
            }
        }
        let outcome = self.builder.emit(Op::Leaf(routine.function, alias), Type::Long, arguments.iter().map(|it| it.0));
        let declined = self.builder.constant(Type::Long, DECLINED as u64);
        self.require(!Test::Equal.of(outcome, declined))?;
        Ok(match self.result_type() {
            Type::Void => None,
            Type::Reference => routine.writes.map(|written| arguments[written].0),
            ty => Some(self.builder.unary(Unary::Convert, ty, outcome)),
        })
    }

    /// Most strings differ in length, or are short, and need no call.
    fn equal_arrays(&mut self, routine: Routine) -> Built<Option<Value>> {
        let arrays @ [left, right] = self.arguments();
        self.require_object(left)?;
        self.require_object(right)?;
        let element = self
            .method
            .descriptor
            .parameters()
            .find_map(FieldType::component)
            .map_or(BasicType::Byte, FieldType::basic);
        let element_bits = 8 * element_size(element) as i32;
        let length = self.builder.length(left);
        let in_one_word = |builder: &mut Builder<'_>| {
            // An array that has an element takes a whole word for it.
            let [left, right] = arrays.map(|array| builder.load_anew(BasicType::Long, array, ARRAY_BASE));
            let (difference, unused_bits) = (
                builder.binary(Binary::Xor, left, right),
                builder.with_constant(Binary::Multiply, length, -element_bits),
            );
            let used = builder.binary(Binary::ShiftLeft, difference, unused_bits);
            let is_same = builder.is_zero(used);
            Ok(Some(builder.truth(is_same)))
        };
        let by_call = |builder: &mut Builder<'_>| {
            let outcome = builder.emit(Op::Leaf(routine.function, None), Type::Long, arrays);
            let is_different = builder.is_zero(outcome);
            Ok(Some(builder.truth(!is_different)))
        };
        let compare = |builder: &mut Builder<'_>| {
            let (last, in_word) = (builder.with_constant(Binary::Add, length, -1), builder.int(64 / element_bits));
            builder.choose((Test::Below.of(last, in_word), Odds::Even), in_one_word, by_call)
        };
        let is_alike = Test::Equal.of(length, self.builder.length(right));
        self.builder.choose((is_alike, Odds::Even), compare, |builder| Ok(Some(builder.int(0))))
    }

    /// `implMultiplyToLen` makes its result's array, unless it is given one.
    fn room_for_product(&mut self) -> Built<Value> {
        let [_, x_count, _, y_count, given] = self.arguments();
        let Some(ints) = Class::primitive(BasicType::Int).existing_array_class() else { return Err(self.decline()) };
        let builder = &mut *self.builder;
        let (ints, count) = (builder.class(ints), builder.binary(Binary::Add, x_count, y_count));
        let is_missing = (builder.is_null(given), Odds::Even);
        let room = builder.choose(
            is_missing,
            |it| Ok(Some(it.new_array(ints, BasicType::Int, count))),
            |_| Ok(Some(given)),
        )?;
        Ok(room.expect("both ways give an array"))
    }
}
