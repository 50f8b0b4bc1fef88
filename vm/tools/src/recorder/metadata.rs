//! A chunk's description of its types: a table of strings, and a tree of elements that refer to them.

use std::sync::LazyLock;

use super::encoding::{Datum, encode};
use super::types::{Field, Kind, Type};

/// What follows the times and the id in the metadata's event. It never changes.
pub(super) static METADATA: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let classes = Element::new("metadata", [], Type::ALL.iter().copied().map(describe_type).collect());
    let region = Element::new("region", [("locale", "en".into()), ("gmtOffset", "0".into())], Vec::new());
    let (mut strings, mut tree) = (Vec::new(), Vec::new());
    Element::new("root", [], vec![classes, region]).flatten(&mut strings, &mut tree);

    let mut data = vec![strings.len().into()];
    data.extend(strings.iter().map(|string| Datum::Text(string)));
    data.extend(tree.into_iter().map(Datum::from));
    encode(&data)
});

struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Element>,
}

impl Element {
    fn new(name: &'static str, attributes: impl Into<Vec<(&'static str, String)>>, children: Vec<Element>) -> Self {
        Self { name, attributes: attributes.into(), children }
    }

    fn flatten(&self, strings: &mut Vec<String>, numbers: &mut Vec<usize>) {
        let mut index_of = |text: &str| {
            strings.iter().position(|known| known == text).unwrap_or_else(|| {
                strings.push(text.to_owned());
                strings.len() - 1
            })
        };
        numbers.extend([index_of(self.name), self.attributes.len()]);
        for (key, value) in &self.attributes {
            numbers.extend([index_of(key), index_of(value)]);
        }
        numbers.push(self.children.len());
        for child in &self.children {
            child.flatten(strings, numbers);
        }
    }
}

fn annotation(ty: Type, key: &'static str, value: &str) -> Element {
    Element::new("annotation", [("class", ty.id().to_string()), (key, value.to_owned())], Vec::new())
}

fn label(text: &str) -> Option<Element> {
    (!text.is_empty()).then(|| annotation(Type::Label, "value", text))
}

fn describe_type(ty: Type) -> Element {
    let layout = ty.layout();
    let mut attributes = vec![("name", layout.name.to_owned()), ("id", ty.id().to_string())];
    let mut children: Vec<Element> = layout.fields.iter().map(describe_field).chain(label(layout.label)).collect();
    if ty.is_event() {
        attributes.push(("superType", "jdk.jfr.Event".into()));
        children.push(annotation(Type::Category, "value-0", "Java Virtual Machine"));
    } else if ty.is_annotation() {
        attributes.push(("superType", "java.lang.annotation.Annotation".into()));
    } else if ty.is_simple() {
        attributes.push(("simpleType", "true".into()));
    }
    Element::new("class", attributes, children)
}

fn describe_field(field: &Field) -> Element {
    let (ty, unit) = match field.kind {
        Kind::Of(ty) | Kind::List(ty) => (ty, None),
        Kind::Bytes => (Type::Long, Some((Type::DataAmount, "BYTES"))),
        Kind::Instant => (Type::Long, Some((Type::Timestamp, "TICKS"))),
        Kind::Span => (Type::Long, Some((Type::Timespan, "TICKS"))),
        Kind::Millis => (Type::Long, Some((Type::Timespan, "MILLISECONDS"))),
        Kind::EpochMillis => (Type::Long, Some((Type::Timestamp, "MILLISECONDS_SINCE_EPOCH"))),
    };
    let mut attributes = vec![("name", field.name.to_owned()), ("class", ty.id().to_string())];
    if ty.is_pooled() {
        attributes.push(("constantPool", "true".into()));
    }
    if matches!(field.kind, Kind::List(_)) {
        attributes.push(("dimension", "1".into()));
    }
    let unit = unit.map(|(ty, unit)| annotation(ty, "value", unit));
    Element::new("field", attributes, label(field.label).into_iter().chain(unit).collect())
}
