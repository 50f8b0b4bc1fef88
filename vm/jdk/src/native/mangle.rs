//! The names of native methods' C functions (the JNI specification's "Resolving Native Method Names").

use midden_classfile::{MethodDescriptor, Name};

/// The names to try, in order: the short one, and the long one that tells overloads apart.
pub(super) fn symbols(class: Name<'_>, method: Name<'_>, descriptor: MethodDescriptor<'_>) -> Vec<String> {
    let (Some(class), Some(method)) = (escape(class), escape(method)) else { return Vec::new() };
    let short = format!("Java_{class}_{method}");
    let parameters: Option<String> = descriptor.parameters().map(|parameter| escape(parameter.text())).collect();
    let long = parameters.map(|parameters| format!("{short}__{parameters}"));
    [short].into_iter().chain(long).collect()
}

/// `None` if a part begins with a digit from 0 to 3, which would read as an escape and so name another method.
fn escape(name: Name<'_>) -> Option<String> {
    if name.0.split(|&byte| byte == b'/').any(|part| matches!(part, [b'0'..=b'3', ..])) {
        return None;
    }
    let escape_unit = |unit: u16| match u8::try_from(unit) {
        Ok(b'/') => "_".to_owned(),
        Ok(b'_') => "_1".to_owned(),
        Ok(b';') => "_2".to_owned(),
        Ok(b'[') => "_3".to_owned(),
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("_0{unit:04x}"),
    };
    Some(name.units().map(escape_unit).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn symbols_of(class: &str, method: &str, descriptor: &str) -> Vec<String> {
        symbols(Name::of(class), Name::of(method), MethodDescriptor::parse(Name::of(descriptor)).unwrap())
    }

    #[test]
    fn every_escape_is_applied() {
        assert_eq!(
            symbols_of("p/A$B", "f_é", "(I[Ljava/lang/String;)V"),
            ["Java_p_A_00024B_f_1_000e9", "Java_p_A_00024B_f_1_000e9__I_3Ljava_lang_String_2"]
        );
    }

    #[test]
    fn a_name_that_looks_like_an_escape_has_no_symbol() {
        assert!(symbols_of("p/1A", "f", "()V").is_empty());
        assert_eq!(symbols_of("A", "f", "(Lp/2B;)V"), ["Java_A_f"]);
    }
}
