//! Removing the parameters of blocks that can only ever have one value. The builder gives a loop's header one for each
//! register that the loop may write, before it knows which of the loop's paths it will leave out.

use rustc_hash::FxHashMap;

use crate::ir::{End, Graph, Value};

pub fn remove_trivial(graph: &mut Graph) {
    let mut arguments_of: Vec<(Value, Vec<Value>)> = Vec::new();
    let mut first_of_block = FxHashMap::default();
    for block in &graph.blocks {
        let End::Jump(target, arguments) = &block.end else { continue };
        let first = *first_of_block.entry(*target).or_insert_with(|| {
            let first = arguments_of.len();
            arguments_of.extend(graph.blocks[*target].parameters.iter().map(|&parameter| (parameter, Vec::new())));
            first
        });
        for ((_, all), &argument) in arguments_of[first..].iter_mut().zip(arguments) {
            all.push(argument);
        }
    }
    // A box's record names the value where the paths of `valueOf` meet.
    arguments_of.retain(|(parameter, _)| !graph.boxes.contains_key(parameter));

    let mut same = FxHashMap::<Value, Value>::default();
    let resolve = |same: &FxHashMap<Value, Value>, mut value: Value| {
        while let Some(&other) = same.get(&value) {
            value = other;
        }
        value
    };
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        arguments_of.retain(|(parameter, arguments)| {
            let mut others = arguments.iter().map(|&it| resolve(&same, it)).filter(|it| it != parameter);
            let Some(first) = others.next() else { return true };
            if others.any(|other| other != first) {
                return true;
            }
            same.insert(*parameter, first);
            has_changed = true;
            false
        });
    }
    if same.is_empty() {
        return;
    }
    graph.substitute(|value| resolve(&same, value));
    graph.retain_parameters(|parameter| !same.contains_key(&parameter));
}
