//! One chunk of a Flight Recorder file. Its metadata describes its types, so any VM's events can be read by name.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

pub const HEADER_SIZE: usize = 68;
const CONSTANTS_EVENT: u64 = 1;
/// HotSpot's types and metadata nest less than half as deep.
const MOST_DEPTH: usize = 12;
/// A string may be used many times, and none that is wanted is longer.
const LONGEST_STRING: usize = 100;

/// A field's value, or an event.
#[derive(Debug)]
pub enum Value {
    Number(u64),
    Text(String),
    /// A key in the pool of the type with this id.
    Key(u64, u64),
    Fields(u64, Vec<Value>),
    /// A list, a null or a float, none of which is wanted.
    Other,
}

struct Field {
    name: String,
    type_id: u64,
    is_pooled: bool,
    is_list: bool,
}

struct Type {
    name: String,
    fields: Vec<Field>,
}

pub struct Chunk {
    types: HashMap<u64, Type>,
    /// The constants of the types with at most one field: names and strings.
    constants: HashMap<(u64, u64), Value>,
    pub events: Vec<Value>,
    pub start_unix_ms: f64,
    pub duration_ms: f64,
    start_ticks: u64,
    pub ticks_per_ms: f64,
}

/// The word of the header with this index. The first is the format's sign and version, and the next the chunk's size.
pub fn header_word(header: &[u8], index: usize) -> u64 {
    u64::from_be_bytes(header[8 * index..][..8].try_into().expect("it has eight bytes"))
}

impl Chunk {
    /// Keeps the events of the types that are `wanted`. `bytes` has a whole header.
    pub fn read(bytes: &[u8], wanted: &[&str]) -> Result<Self> {
        let [_, _, _, metadata_at, start_ns, duration_ns, start_ticks, ticks_per_second] =
            std::array::from_fn(|index| header_word(bytes, index));
        ensure!(ticks_per_second > 0, "its clock stands still");
        let mut chunk = Self {
            types: read_types(Input(bytes.get(metadata_at as usize..).context("it has no metadata")?))?,
            constants: HashMap::new(),
            events: Vec::new(),
            start_unix_ms: start_ns as f64 / 1e6,
            duration_ms: duration_ns as f64 / 1e6,
            start_ticks,
            ticks_per_ms: ticks_per_second as f64 / 1e3,
        };
        let mut rest = Input(&bytes[HEADER_SIZE..]);
        while !rest.0.is_empty() {
            let size = Input(rest.0).number()?;
            let mut event = Input(rest.take(size)?);
            let [_, type_id] = event.numbers()?;
            if type_id == CONSTANTS_EVENT {
                chunk.read_constants(event)?;
            } else if chunk.types.get(&type_id).is_some_and(|ty| wanted.contains(&ty.name.as_str())) {
                chunk.events.push(chunk.read_value(&mut event, type_id, 0)?);
            }
        }
        Ok(chunk)
    }

    fn read_constants(&mut self, mut input: Input) -> Result<()> {
        let [_time, _duration, _distance, _kind, pools] = input.numbers()?;
        for _ in 0..pools {
            let [type_id, count] = input.numbers()?;
            for _ in 0..count {
                let (key, value) = (input.number()?, self.read_value(&mut input, type_id, 0)?);
                if self.types[&type_id].fields.len() <= 1 {
                    self.constants.insert((type_id, key), value);
                }
            }
        }
        Ok(())
    }

    /// Every value takes a byte or more, so the time is linear.
    fn read_value(&self, input: &mut Input, type_id: u64, depth: usize) -> Result<Value> {
        let ty = self.types.get(&type_id).context("it has a value of an unknown type")?;
        Ok(match ty.name.as_str() {
            "boolean" | "byte" => Value::Number(input.take(1)?[0].into()),
            "char" | "short" | "int" | "long" => Value::Number(input.number()?),
            "float" => input.take(4).map(|_| Value::Other)?,
            "double" => input.take(8).map(|_| Value::Other)?,
            "java.lang.String" => input.string(type_id)?,
            _ if ty.fields.is_empty() || depth == MOST_DEPTH => bail!("its type {} is empty or too deep", ty.name),
            _ => {
                let fields = ty.fields.iter().map(|field| self.read_field(input, field, depth + 1));
                Value::Fields(type_id, fields.collect::<Result<_>>()?)
            }
        })
    }

    fn read_field(&self, input: &mut Input, field: &Field, depth: usize) -> Result<Value> {
        let one = |input: &mut Input| {
            if field.is_pooled {
                Ok(Value::Key(field.type_id, input.number()?))
            } else {
                self.read_value(input, field.type_id, depth)
            }
        };
        if !field.is_list {
            return one(input);
        }
        for _ in 0..input.number()? {
            one(input)?;
        }
        Ok(Value::Other)
    }

    pub fn type_name(&self, value: &Value) -> &str {
        if let Value::Fields(type_id, _) = value { &self.types[type_id].name } else { "" }
    }

    pub fn field<'a>(&self, value: &'a Value, name: &str) -> Option<&'a Value> {
        let Value::Fields(type_id, values) = value else { return None };
        values.get(self.types[type_id].fields.iter().position(|field| field.name == name)?)
    }

    pub fn number(&self, value: &Value, name: &str) -> Option<u64> {
        if let Value::Number(number) = self.field(value, name)? { Some(*number) } else { None }
    }

    /// A string, or a constant that holds only one.
    pub fn text<'a>(&'a self, value: &'a Value, name: &str) -> Option<&'a str> {
        let mut value = self.field(value, name)?;
        for _ in 0..MOST_DEPTH {
            value = match value {
                Value::Text(text) => return Some(text),
                Value::Key(type_id, key) => self.constants.get(&(*type_id, *key))?,
                Value::Fields(_, fields) => fields.first()?,
                Value::Number(_) | Value::Other => return None,
            };
        }
        None
    }

    pub fn unix_ms(&self, ticks: u64) -> f64 {
        self.start_unix_ms + ticks.wrapping_sub(self.start_ticks).cast_signed() as f64 / self.ticks_per_ms
    }
}

struct Element<'a> {
    name: &'a str,
    attributes: HashMap<&'a str, &'a str>,
    children: Vec<Element<'a>>,
}

impl<'a> Element<'a> {
    fn read(input: &mut Input, strings: &'a [String], depth: usize) -> Result<Self> {
        ensure!(depth < MOST_DEPTH, "its metadata is too deep");
        let string = |input: &mut Input| {
            strings.get(input.number()? as usize).map(String::as_str).context("its metadata lacks a string")
        };
        let name = string(input)?;
        let attributes = (0..input.number()?).map(|_| Ok((string(input)?, string(input)?))).collect::<Result<_>>()?;
        let children = (0..input.number()?).map(|_| Self::read(input, strings, depth + 1)).collect::<Result<_>>()?;
        Ok(Self { name, attributes, children })
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    fn get(&self, attribute: &str) -> &str {
        self.attributes.get(attribute).copied().unwrap_or_default()
    }
}

fn read_types(mut input: Input) -> Result<HashMap<u64, Type>> {
    let [_size, _type, _time, _duration, _id, count] = input.numbers()?;
    let text = |value| if let Value::Text(text) = value { text } else { String::new() };
    let strings: Vec<String> = (0..count).map(|_| input.string(0).map(text)).collect::<Result<_>>()?;
    let root = Element::read(&mut input, &strings, 0)?;
    let name = |element: &Element| element.get("name").to_owned();
    let mut types = HashMap::new();
    for class in root.all("metadata").flat_map(|metadata| metadata.all("class")) {
        let mut fields = Vec::new();
        for field in class.all("field") {
            let (is_pooled, is_list) = (field.get("constantPool") == "true", field.get("dimension") == "1");
            fields.push(Field { name: name(field), type_id: field.get("class").parse()?, is_pooled, is_list });
        }
        types.insert(class.get("id").parse()?, Type { name: name(class), fields });
    }
    Ok(types)
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        self.0.split_off(..count as usize).context("a record in it ends too soon")
    }

    /// Seven bits to a byte, low bits first, except that the ninth byte has eight.
    fn number(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.take(1)?[0];
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Ok(number | u64::from(self.take(1)?[0]) << 56)
    }

    fn numbers<const COUNT: usize>(&mut self) -> Result<[u64; COUNT]> {
        let mut numbers = [0; COUNT];
        for number in &mut numbers {
            *number = self.number()?;
        }
        Ok(numbers)
    }

    fn string(&mut self, type_id: u64) -> Result<Value> {
        let encoding = self.take(1)?[0];
        let number = if encoding < 2 { 0 } else { self.number()? };
        let text: String = match encoding {
            0 | 1 => String::new(),
            2 => return Ok(Value::Key(type_id, number)),
            3 => String::from_utf8_lossy(self.take(number)?).into_owned(),
            4 => String::from_utf16_lossy(&(0..number).map(|_| Ok(self.number()? as u16)).collect::<Result<Vec<_>>>()?),
            5 => self.take(number)?.iter().copied().map(char::from).collect(),
            _ => bail!("a string in it has an unknown encoding"),
        };
        Ok(Value::Text(text.chars().take(LONGEST_STRING).collect()))
    }
}
