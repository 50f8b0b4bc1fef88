//! A strict reader of HPROF files, which shares nothing with the writer.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

const REFERENCE: u8 = 2;

#[derive(Default)]
pub struct Dump {
    pub classes: HashMap<u64, Class>,
    pub objects: HashMap<u64, Object>,
    pub roots: Vec<Root>,
    pub segments: usize,
    texts: HashMap<u64, String>,
    class_ids: HashMap<u64, u64>,
    frames: HashMap<u64, String>,
    /// By thread.
    pub traces: HashMap<u64, Vec<String>>,
}

#[derive(Default)]
pub struct Class {
    pub name: String,
    pub superclass: u64,
    pub loader: u64,
    pub statics: HashMap<String, u64>,
    fields: Vec<(String, u8)>,
    references: Vec<u64>,
}

#[derive(Default)]
pub struct Object {
    /// 0 for a primitive array.
    pub class: u64,
    pub fields: HashMap<String, u64>,
    pub elements: Vec<u64>,
    references: Vec<u64>,
}

pub struct Root {
    pub object: u64,
    /// The thread and the depth, for a frame's root.
    pub frame: Option<(u64, usize)>,
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn take(&mut self, size: u64) -> Self {
        Self(self.0.split_off(..size as usize).expect("a record ends inside its container"))
    }

    fn number(&mut self, size: u64) -> u64 {
        self.take(size).0.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    fn numbers<const N: usize>(&mut self, sizes: [u64; N]) -> [u64; N] {
        sizes.map(|size| self.number(size))
    }

    fn value(&mut self, ty: u8) -> u64 {
        self.number(match ty {
            4 | 8 => 1,
            5 | 9 => 2,
            6 | 10 => 4,
            REFERENCE | 7 | 11 => 8,
            _ => panic!("type {ty}"),
        })
    }
}

impl Dump {
    /// Also checks that every reference leads somewhere.
    pub fn read(path: &Path) -> Self {
        let (bytes, mut dump) = (fs::read(path).unwrap(), Self::default());
        let mut input = Input(bytes.strip_prefix(b"JAVA PROFILE 1.0.2\0\0\0\0\x08").expect("the header"));
        let _time = input.number(8);
        loop {
            let [tag, _time, size] = input.numbers([1, 4, 4]);
            match tag {
                0x2c => break,
                _ => dump.record(tag, input.take(size)),
            }
        }
        assert!(input.0.is_empty());
        let ids = dump.objects.keys().chain(dump.classes.keys());
        for id in ids.flat_map(|&id| dump.references(id)).copied().chain(dump.roots.iter().map(|root| root.object)) {
            assert!(id == 0 || dump.objects.contains_key(&id) || dump.classes.contains_key(&id), "{id:#x} is missing");
        }
        dump
    }

    fn record(&mut self, tag: u64, mut body: Input<'_>) {
        match tag {
            0x01 => {
                let id = body.number(8);
                self.texts.insert(id, String::from_utf8_lossy(std::mem::take(&mut body.0)).into_owned());
            }
            0x02 => {
                let [serial, id, _trace, name] = body.numbers([4, 8, 4, 8]);
                self.class_ids.insert(serial, id);
                self.classes.insert(id, Class { name: self.texts[&name].clone(), ..Class::default() });
            }
            0x04 => {
                let [id, method, _descriptor, source, class, line] = body.numbers([8, 8, 8, 8, 4, 4]);
                let class = &self.classes[&self.class_ids[&class]].name;
                self.frames.insert(id, format!("{class}.{}({}:{line})", self.texts[&method], self.texts[&source]));
            }
            0x05 => {
                let [_serial, thread, depth] = body.numbers([4, 4, 4]);
                self.traces.insert(thread, (0..depth).map(|_| self.frames[&body.number(8)].clone()).collect());
            }
            0x1c => {
                self.segments += 1;
                while !body.0.is_empty() {
                    self.entry(&mut body);
                }
            }
            _ => panic!("record {tag:#x}"),
        }
        assert!(body.0.is_empty(), "record {tag:#x} is too long");
    }

    fn entry(&mut self, input: &mut Input<'_>) {
        let [tag, id] = input.numbers([1, 8]);
        match tag {
            0x05 | 0xff => self.roots.push(Root { object: id, frame: None }),
            0x01..=0x03 | 0x08 => {
                let [thread, depth] = input.numbers([4, 4]);
                self.roots.push(Root { object: id, frame: (tag == 0x03).then_some((thread, depth as usize)) });
            }
            0x20 => self.class(id, input),
            _ => {
                let object = self.object(tag, input);
                assert!(self.objects.insert(id, object).is_none() && !self.classes.contains_key(&id), "{id:#x} twice");
            }
        }
    }

    fn class(&mut self, id: u64, input: &mut Input<'_>) {
        let class = self.classes.get_mut(&id).unwrap();
        let [_trace, superclass, loader, signers, domain, _, _, _size, constants] =
            input.numbers([4, 8, 8, 8, 8, 8, 8, 4, 2]);
        assert_eq!(constants, 0);
        (class.superclass, class.loader, class.references) =
            (superclass, loader, vec![superclass, loader, signers, domain]);
        for _ in 0..input.number(2) {
            let (name, ty) = (self.texts[&input.number(8)].clone(), input.number(1) as u8);
            let value = input.value(ty);
            class.statics.insert(name, value);
            if ty == REFERENCE {
                class.references.push(value);
            }
        }
        for _ in 0..input.number(2) {
            class.fields.push((self.texts[&input.number(8)].clone(), input.number(1) as u8));
        }
    }

    fn object(&self, tag: u64, input: &mut Input<'_>) -> Object {
        let (_trace, mut object) = (input.number(4), Object::default());
        match tag {
            0x21 => {
                let [class, size] = input.numbers([8, 4]);
                let mut values = input.take(size);
                let lineage = std::iter::successors(Some(&self.classes[&class]), |it| self.classes.get(&it.superclass));
                for (name, ty) in lineage.flat_map(|class| &class.fields) {
                    let value = values.value(*ty);
                    object.fields.insert(name.clone(), value);
                    if *ty == REFERENCE {
                        object.references.push(value);
                    }
                }
                assert!(values.0.is_empty());
                object.class = class;
            }
            0x22 => {
                let [length, class] = input.numbers([4, 8]);
                object.elements = (0..length).map(|_| input.number(8)).collect();
                (object.class, object.references) = (class, object.elements.clone());
            }
            0x23 => {
                let [length, ty] = input.numbers([4, 1]);
                object.elements = (0..length).map(|_| input.value(ty as u8)).collect();
            }
            _ => panic!("entry {tag:#x}"),
        }
        object.references.push(object.class);
        object
    }

    fn references(&self, id: u64) -> &[u64] {
        self.objects.get(&id).map_or_else(|| &self.classes[&id].references, |object| &object.references)
    }

    pub fn classes_named(&self, name: &str) -> Vec<&Class> {
        self.classes.values().filter(|class| class.name == name).collect()
    }

    /// Their identifiers.
    pub fn instances(&self, class: &str) -> Vec<u64> {
        let is_instance = |object: &Object| self.classes.get(&object.class).is_some_and(|it| it.name == class);
        self.objects.iter().filter(|(_, object)| is_instance(object)).map(|(&id, _)| id).collect()
    }

    /// The class name of each object that no path from a root leads to.
    pub fn unreachable(&self) -> Vec<&str> {
        let (mut reached, mut grey) = (HashSet::from([0]), self.roots.iter().map(|it| it.object).collect::<Vec<_>>());
        while let Some(id) = grey.pop() {
            if reached.insert(id) {
                grey.extend(self.references(id));
            }
        }
        let lost = self.objects.iter().filter(|(id, _)| !reached.contains(id));
        lost.map(|(_, object)| self.classes.get(&object.class).map_or("array", |class| &class.name)).collect()
    }
}
