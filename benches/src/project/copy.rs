//! Copies a built-in collector's source under a new name.
//!
//! A collector is one top-level module, which names others only as `crate::module::`. Its `INFO` begins with its name and
//! its flag. A test compiles a copy of each.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::name::Name;

/// The files under `gc/collectors/src`: the path of each from there, and its text.
pub type Sources = &'static [(&'static str, &'static str)];

const DECLARATION: &str = "pub static INFO: CollectorInfo = CollectorInfo {";

/// A top-level module of the collectors' crate, which declares one collector.
pub struct Module {
    name: &'static str,
    /// The file with the declaration.
    main_path: &'static str,
    sources: Sources,
}

pub struct Copied {
    /// The path of each in the project, and its text.
    pub files: Vec<(String, String)>,
    /// The collector's own, and those that it is built on.
    pub modules: BTreeSet<String>,
    pub main_file: String,
}

impl Module {
    pub fn declaring(flag: &str, sources: Sources) -> Option<Self> {
        let declares = |text: &str| {
            let flag_at = declaration_strings(text).map(|[_, flag_at, _]| flag_at);
            flag_at.is_some_and(|range| text[range] == *flag)
        };
        let (main_path, _) = sources.iter().find(|(_, text)| declares(text))?;
        Some(Self { name: module_of(main_path), main_path, sources })
    }

    /// Only the module, the collector's name, its flag and that flag's help change.
    pub fn copy_as(&self, name: &Name, model: &str) -> Result<Copied> {
        let mut imported = self.with_imports();
        imported.remove(self.name);
        ensure!(!imported.contains(&*name.module), "the copy needs a module `{}`: choose another name", name.module);

        let new_path = |path: &str| match path.strip_prefix(self.name) {
            Some(rest) if module_of(path) == self.name => format!("src/{}{rest}", name.module),
            _ => format!("src/{path}"),
        };
        let mut files = Vec::new();
        for &(path, text) in self.sources {
            if module_of(path) != self.name && !imported.contains(module_of(path)) {
                continue;
            }
            let mut text = text.replace(&format!("crate::{}::", self.name), &format!("crate::{}::", name.module));
            if path == self.main_path {
                let ranges = declaration_strings(&text).context("the collector's declaration has an unknown form")?;
                let strings =
                    [name.collector.clone(), name.flag(), format!("A collector that began as a copy of {model}")];
                // From the last, so that the earlier ranges stay right.
                for (range, string) in ranges.into_iter().zip(strings).rev() {
                    text.replace_range(range, &string);
                }
            }
            files.push((new_path(path), text));
        }
        let modules = imported.into_iter().chain([&*name.module]).map(str::to_owned).collect();
        Ok(Copied { files, modules, main_file: new_path(self.main_path) })
    }

    /// This module, and all that it reaches by `crate::` paths outside comments.
    fn with_imports(&self) -> BTreeSet<&'static str> {
        let mut found = BTreeSet::from([self.name]);
        let mut unread = vec![self.name];
        while let Some(module) = unread.pop() {
            let texts = self.sources.iter().filter(|(path, _)| module_of(path) == module).map(|(_, text)| text);
            let code = texts.flat_map(|text| text.lines()).filter(|line| !line.trim_start().starts_with("//"));
            for path in code.flat_map(|line| line.split("crate::").skip(1)) {
                let import =
                    path.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or(path);
                if found.insert(import) {
                    unread.push(import);
                }
            }
        }
        found
    }
}

/// `g1` of `g1/regions.rs`, and `serial` of `serial.rs`.
fn module_of(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap_or(path)
}

/// Where the first three strings of the declaration are, within their quotes: the name, the flag and its help.
fn declaration_strings(text: &str) -> Option<[Range<usize>; 3]> {
    let start = text.find(DECLARATION)?;
    let quotes = text[start..].match_indices('"').map(|(index, _)| start + index);
    let mut strings = quotes.tuples().map(|(open, close)| open + 1..close);
    Some([strings.next()?, strings.next()?, strings.next()?])
}
