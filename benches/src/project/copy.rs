//! Copies a built-in collector's source under a new name.
//!
//! A collector is one top-level module, which names others only as `crate::module::`. Its `INFO` begins with its name and
//! its flag. A test compiles a copy of each.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Result, ensure};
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
    /// The `mod` items of the collector, and of those that it is built on.
    pub declarations: String,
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
        let modules = self.with_imports();
        let clashes = name.module != self.name && modules.contains(&*name.module);
        ensure!(!clashes, "the copy needs a module `{}`: choose another name", name.module);
        let renamed = |path: &str| {
            if module_of(path) == self.name { path.replacen(self.name, &name.module, 1) } else { path.to_owned() }
        };
        let (copied, left): (Vec<_>, Vec<_>) =
            self.sources.iter().partition(|(path, _)| modules.contains(module_of(path)));

        let mut files = Vec::new();
        for &(path, text) in copied {
            // A link in a comment goes on meaning the built-in collector.
            let text = text.replace("](crate::", "](midden_collectors::");
            let mut text = text.replace(&format!("crate::{}::", self.name), &format!("crate::{}::", name.module));
            if path == self.main_path {
                redeclare(
                    &mut text,
                    [&name.collector, &name.flag(), &format!("A collector that began as a copy of {model}")],
                );
            }
            files.push((format!("src/{}", renamed(path)), text));
        }

        let imported_by_others: BTreeSet<_> = left.iter().flat_map(|(_, text)| imports(text)).collect();
        let mut declarations = String::new();
        for module in modules.iter().sorted_by_key(|module| renamed(module)) {
            if imported_by_others.contains(module) {
                declarations += "#[allow(dead_code, reason = \"it has parts for collectors that were not copied\")]\n";
            }
            declarations += &format!("pub mod {};\n", renamed(module));
        }
        Ok(Copied { files, declarations, main_file: format!("src/{}", renamed(self.main_path)) })
    }

    /// This module, and all that it imports, directly or not.
    fn with_imports(&self) -> BTreeSet<&'static str> {
        let mut found = BTreeSet::from([self.name]);
        let mut unread = vec![self.name];
        while let Some(module) = unread.pop() {
            for (_, text) in self.sources.iter().filter(|(path, _)| module_of(path) == module) {
                for import in imports(text) {
                    if found.insert(import) {
                        unread.push(import);
                    }
                }
            }
        }
        found
    }
}

/// The modules that `text` reaches by `crate::` paths outside comments.
fn imports(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let paths = code.flat_map(|line| line.split("crate::").skip(1));
    paths.filter_map(|path| path.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next())
}

/// `g1` of `g1/regions.rs`, and `serial` of `serial.rs`.
fn module_of(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap_or(path)
}

/// Replaces the strings of a declaration.
fn redeclare(text: &mut String, strings: [&str; 3]) {
    let ranges = declaration_strings(text).expect("the module was found by its declaration");
    // From the last, so that the earlier ranges stay right.
    for (range, string) in ranges.into_iter().zip(strings).rev() {
        text.replace_range(range, string);
    }
}

/// Where the first three strings of the declaration are, within their quotes: the name, the flag and its help.
fn declaration_strings(text: &str) -> Option<[Range<usize>; 3]> {
    let start = text.find(DECLARATION)?;
    let quotes = text[start..].match_indices('"').map(|(index, _)| start + index);
    let mut strings = quotes.tuples().map(|(open, close)| open + 1..close);
    Some([strings.next()?, strings.next()?, strings.next()?])
}
