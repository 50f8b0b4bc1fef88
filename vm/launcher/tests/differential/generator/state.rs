//! `State.java`, which is the same for every seed: a static, a field and a volatile of each type, and pools of arrays.

use super::method::indent;
use super::types::{self, Type};

/// The first two are all that the early rounds see.
const POOL_LENGTHS: [&str; 5] = ["16", "19", "9", "1", "0"];

const CLASSES: &str = "\
    class State {
        $statics
        $arrays
        static void reset() {
            $resetArrays
            $resetVariables
        }

        static long digest() {
            long h = 0;
            $digestArrays
            return h * 31 + digestStatics();
        }

        static long digestStatics() {
            long h = 0;
            $digestVariables
            return h;
        }
    }

    class Fields {
        $fields
        void reset() {
            $resetFields
        }

        void shareReferences(Fields other) {
            $share
        }

        long digest() {
            long h = 0;
            $digestFields
            return h;
        }
    }";

/// The source of `State.java`.
pub fn state() -> String {
    let (statics, fields) = (variables("Static"), variables("Field"));
    let each = |variables: &[(Type, String)], line: fn(Type, &str) -> String| -> String {
        variables.iter().map(|(ty, name)| line(*ty, name)).collect::<Vec<_>>().join("\n")
    };
    let declare = |ty, name: &str| format!("{}{ty} {name};", if name.ends_with("Volatile") { "volatile " } else { "" });
    let reset = |ty: Type, name: &str| format!("{name} = {};", ty.input());
    let digest = |_, name: &str| format!("h = h * 31 + Digest.of({name});");
    let references: Vec<_> = fields.iter().filter(|(ty, _)| ty.is_reference()).cloned().collect();
    let arrays: Vec<_> = types::all().filter(|ty| ty.element().is_some()).map(|ty| (ty, ty.stem())).collect();
    let parts = [
        ("$statics", each(&statics, declare).lines().map(|line| format!("static {line}\n")).collect()),
        ("$arrays", each(&arrays, pool)),
        ("$resetArrays", each(&arrays, reset_pool)),
        ("$resetVariables", each(&statics, reset)),
        ("$digestArrays", each(&arrays, |ty, stem| format!("for ({ty} a : {stem}Pool) h = h * 31 + digest(a);"))),
        ("$digestVariables", each(&statics, digest)),
        ("$fields", each(&fields, declare) + "\n"),
        ("$resetFields", each(&fields, reset)),
        ("$share", each(&references, |_, name| format!("{name} = other.{name};"))),
        ("$digestFields", each(&fields, digest)),
    ];
    indent(&parts.iter().fold(CLASSES.to_owned(), |text, (hole, part)| text.replace(hole, part)))
}

/// One of each type with this suffix, and a volatile of each that is not an array.
fn variables(suffix: &str) -> Vec<(Type, String)> {
    let volatiles = types::all().filter(|ty| ty.element().is_none()).map(|ty| (ty, ty.stem() + "Volatile"));
    types::all().map(|ty| (ty, ty.stem() + suffix)).chain(volatiles).collect()
}

fn pool(ty: Type, stem: &str) -> String {
    let arrays = POOL_LENGTHS.map(|length| ty.allocation(length)).join(", ");
    format!(
        "static final {ty}[] {stem}Pool = {{{arrays}}};

        static {ty} {stem}Value() {{
            return Inputs.fromPool({stem}Pool);
        }}

        static long digest({ty} array) {{
            if (array == null) return -1;
            long h = array.length;
            for (var element : array) h = h * 31 + Digest.of(element);
            return h;
        }}

        static {ty} stretch({ty} array, int length) {{
            {ty} longer = java.util.Arrays.copyOf(array, length);
            for (int i = array.length; i < length && array.length > 0; i++) longer[i] = array[i * i / 3 % array.length];
            return longer;
        }}
        "
    )
}

fn reset_pool(ty: Type, stem: &str) -> String {
    let input = ty.element().expect("pools hold arrays").input();
    format!("for ({ty} a : {stem}Pool) for (int i = 0; i < a.length; i++) a[i] = {input};")
}
