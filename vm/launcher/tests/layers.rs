//! Holds the modules of a crate to the order that the docs give.
//!
//! A page of `docs/` gives an order with a line such as `<!-- layers: vm/jdk/src -->` and then a table. The first cell
//! of each row names top-level modules in backticks. A module may import only from the rows below its own. The crate's
//! root is above them all, unless the table places it as `lib.rs`.
//!
//! The source is read as tokens and not as syntax, so that paths inside macros count too.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

const ROOT: &str = "lib";

/// A table of layers, top row first.
struct Table {
    folder: String,
    rows: Vec<Vec<String>>,
}

fn tables(page: &str) -> Vec<Table> {
    let mut tables = Vec::new();
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        let Some(marker) = line.trim().strip_prefix("<!-- layers:") else { continue };
        let folder = marker.trim_end_matches("-->").trim().to_owned();
        let table = lines.clone().skip_while(|line| line.is_empty()).take_while(|line| line.starts_with('|'));
        let rows = table.skip(2).map(modules_in_row).collect();
        tables.push(Table { folder, rows });
    }
    tables
}

fn modules_in_row(row: &str) -> Vec<String> {
    let first_cell = row.split('|').nth(1).unwrap_or_default();
    let quoted = first_cell.split('`').skip(1).step_by(2);
    quoted.map(|name| name.trim_end_matches('/').trim_end_matches(".rs").to_owned()).collect()
}

/// A path that leads through the crate's root.
struct Import {
    /// The top-level module that it is written in.
    from: String,
    /// The name that it takes from the root.
    name: String,
    place: String,
}

/// What a crate's source says, apart from its tests.
#[derive(Default)]
struct Source {
    modules: BTreeSet<String>,
    /// For each name that the root imports, the module or the other crate that it comes from.
    origins: BTreeMap<String, String>,
    imports: Vec<Import>,
}

impl Source {
    fn read(folder: &Path) -> Self {
        let mut source = Self::default();
        source.read_file(folder, &folder.join("lib.rs"), &[]);
        source
    }

    fn read_file(&mut self, folder: &Path, file: &Path, module: &[String]) {
        let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let tokens = text.parse().unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        self.scan(folder, file, module, tokens);
    }

    /// `module` is the path of the module that the tokens are in.
    fn scan(&mut self, folder: &Path, file: &Path, module: &[String], tokens: TokenStream) {
        use TokenTree::{Group, Ident, Punct};
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let top = module.first().map_or(ROOT, String::as_str);
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            rest = match rest {
                [Punct(hash), Group(attribute), after @ ..] if hash.as_char() == '#' && is_for_tests(attribute) => {
                    skip_item(after)
                }
                [Ident(keyword), Ident(name), body, after @ ..] if keyword == "mod" && ends_item(body) => {
                    let inner = [module, &[name.to_string()]].concat();
                    self.modules.insert(inner[0].clone());
                    match body {
                        Group(body) => self.scan(folder, file, &inner, body.stream()),
                        _ => self.read_file(folder, &file_of(folder, &inner), &inner),
                    }
                    after
                }
                // An exported macro is named through the root, wherever it is defined.
                [Ident(keyword), Punct(_), Ident(name), after @ ..] if keyword == "macro_rules" => {
                    self.origins.entry(name.to_string()).or_insert_with(|| top.to_owned());
                    after
                }
                [Ident(keyword), after @ ..] if keyword == "use" && module.is_empty() => {
                    let (paths, after) = use_tree(after);
                    for (path, name) in paths {
                        let origin = path.into_iter().find(|segment| segment != "crate" && segment != "self");
                        self.origins.insert(name, origin.unwrap_or_default());
                    }
                    after
                }
                [Ident(first), Punct(colon), ..] if colon.as_char() == ':' && is_relative(&first.to_string()) => {
                    let (paths, after) = use_tree(rest);
                    let place = format!("{}:{}", file.display(), first.span().start().line);
                    for (path, _) in paths {
                        if let Some(name) = name_in_root(module, &path) {
                            self.imports.push(Import { from: top.to_owned(), name, place: place.clone() });
                        }
                    }
                    after
                }
                [Group(group), after @ ..] => {
                    self.scan(folder, file, module, group.stream());
                    after
                }
                _ => &rest[1..],
            };
        }
    }

    /// The module that a name in the root belongs to; `None` if it is another crate's.
    fn owner<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        if self.modules.contains(name) {
            return Some(name);
        }
        match self.origins.get(name) {
            Some(origin) if self.modules.contains(origin) => Some(origin),
            Some(origin) if origin != ROOT => None,
            // The root defines it, or has it from a glob. A glob of the root itself comes here too.
            _ => Some(ROOT),
        }
    }
}

fn is_for_tests(attribute: &proc_macro2::Group) -> bool {
    let text = attribute.stream().to_string().replace(' ', "");
    text == "cfg(test)" || text.starts_with("cfg(all(test,")
}

fn is_relative(segment: &str) -> bool {
    matches!(segment, "crate" | "super" | "self")
}

fn ends_item(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        other => other.to_string() == ";",
    }
}

fn skip_item(tokens: &[TokenTree]) -> &[TokenTree] {
    tokens.iter().position(ends_item).map_or(&[], |end| &tokens[end + 1..])
}

fn file_of(folder: &Path, module: &[String]) -> PathBuf {
    let path = folder.join(module.join("/"));
    let loose = path.with_extension("rs");
    if loose.exists() { loose } else { path.join("mod.rs") }
}

/// The segments of a path, and the name that it is imported as.
type Use = (Vec<String>, String);

/// Expands the path or tree, such as `a::{b as c, d::*}`, that the tokens begin with. Also returns what follows it.
fn use_tree(tokens: &[TokenTree]) -> (Vec<Use>, &[TokenTree]) {
    use TokenTree::{Group, Ident, Punct};
    match tokens {
        [Ident(head), Punct(first), Punct(second), after @ ..] if first.as_char() == ':' && second.as_char() == ':' => {
            let (mut paths, after) = use_tree(after);
            if paths.is_empty() {
                // Generic arguments follow, or a macro's parameter.
                paths.push((Vec::new(), head.to_string()));
            }
            for (path, name) in &mut paths {
                path.insert(0, head.to_string());
                if name == "self" {
                    *name = head.to_string();
                }
            }
            (paths, after)
        }
        [Ident(last), Ident(keyword), Ident(alias), after @ ..] if keyword == "as" => {
            (vec![(vec![last.to_string()], alias.to_string())], after)
        }
        [Group(group), after @ ..] if group.delimiter() == Delimiter::Brace => {
            let inside: Vec<TokenTree> = group.stream().into_iter().collect();
            let branches = inside.split(|token| token.to_string() == ",");
            (branches.flat_map(|branch| use_tree(branch).0).collect(), after)
        }
        [last, after @ ..] if matches!(last, Ident(_)) || last.to_string() == "*" => {
            (vec![(vec![last.to_string()], last.to_string())], after)
        }
        _ => (Vec::new(), tokens),
    }
}

/// The first segment of a path that is written in `module`, once it has been made absolute.
fn name_in_root(module: &[String], path: &[String]) -> Option<String> {
    let mut absolute = module.to_vec();
    for segment in path {
        match segment.as_str() {
            "crate" => absolute.clear(),
            "super" => _ = absolute.pop(),
            "self" => {}
            _ => absolute.push(segment.clone()),
        }
    }
    absolute.into_iter().next()
}

/// All that is wrong with the source in `folder`, or with its table.
fn violations(folder: &Path, rows: &[Vec<String>]) -> Vec<String> {
    let source = Source::read(folder);
    let mut found = Vec::new();
    let mut depths = BTreeMap::new();
    for (depth, row) in (1..).zip(rows) {
        for module in row {
            if module != ROOT && !source.modules.contains(module) {
                found.push(format!("the table has `{module}`, which is not a module"));
            }
            if depths.insert(module.as_str(), depth).is_some() {
                found.push(format!("the table has `{module}` twice"));
            }
        }
    }
    depths.entry(ROOT).or_insert(0);
    for module in &source.modules {
        if !depths.contains_key(module.as_str()) {
            found.push(format!("the table lacks `{module}`"));
        }
    }
    for Import { from, name, place } in &source.imports {
        if let Some(to) = source.owner(name)
            && let (Some(from_depth), Some(to_depth)) = (depths.get(from.as_str()), depths.get(to))
            && from != to
            && to_depth <= from_depth
        {
            found.push(format!("{place}: `{from}` takes `{name}` from `{to}`, which is not below it"));
        }
    }
    found
}

#[test]
fn modules_import_in_the_order_that_the_docs_give() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    let (mut checked, mut found) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(workspace.join("docs")).unwrap() {
        let page = entry.unwrap().path();
        if page.extension().is_none_or(|extension| extension != "md") {
            continue;
        }
        for Table { folder, rows } in tables(&fs::read_to_string(&page).unwrap()) {
            for violation in violations(&workspace.join(&folder), &rows) {
                found.push(format!("{folder}: {violation}"));
            }
            checked.push(folder);
        }
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
    assert!(checked.iter().any(|folder| folder == "vm/jdk/src"), "the docs have tables only for {checked:?}");
}

const PAGE: &str = "<!-- layers: src -->\n\n| Modules | Job |\n| --- | --- |\n| `top.rs` | `no` |\n| `middle/`, `peer` | |\n| `low` | |\n";

/// The violations of a small crate, in which `middle/inner.rs` has this code.
fn planted(code: &str, page: &str) -> Vec<String> {
    let root = "mod low; mod middle; mod peer {} mod top; #[cfg(test)] mod tests;
                pub use top::{High, deep::{Deep as Renamed}}; pub use crate::low::Low; use std::fmt; fn in_root() {}";
    let files = [
        ("lib.rs", root),
        ("top.rs", "use crate::{middle, Low}; #[macro_export] macro_rules! exported { () => {} }"),
        ("middle/mod.rs", "mod inner;"),
        ("middle/inner.rs", code),
        ("low.rs", ""),
    ];
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("middle")).unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    violations(folder.path(), &tables(page)[0].rows)
}

#[test]
fn every_way_of_importing_upwards_or_sideways_is_seen() {
    for (code, owner) in [
        ("use crate::top::High;", "top"),
        ("use crate::{low, top::{self}};", "top"),
        ("use super::super::top;", "top"),
        ("use super::{super::top};", "top"),
        ("mod nested { use super::super::super::top::*; }", "top"),
        ("fn f() { g(crate::top::make::<u8>()) }", "top"),
        ("macro_rules! m { () => { $crate::top::f() } }", "top"),
        ("use crate::High;", "top"),
        ("struct S(Vec<crate::Renamed>);", "top"),
        ("crate::exported!();", "top"),
        ("#[cfg(test)] mod tests {} use crate::top;", "top"),
        ("#[cfg(not(test))] use crate::top;", "top"),
        ("use crate::peer;", "peer"),
        ("use crate::in_root;", "lib"),
        ("use crate::*;", "lib"),
    ] {
        let found = planted(code, PAGE);
        let is_reported = |it: &String| it.contains("inner.rs:1: `middle`") && it.contains(&format!("from `{owner}`"));
        assert!(matches!(&found[..], [only] if is_reported(only)), "{code}: {found:?}");
    }
}

#[test]
fn imports_from_below_comments_and_tests_are_allowed() {
    let code = r#"
        //! See [`crate::top`].
        use crate::{Low, fmt, low::*, middle::other};
        use super::top;
        pub(crate) const TEXT: &str = "crate::top"; // crate::top
        #[cfg(test)]
        mod tests { use crate::top; }
    "#;
    assert_eq!(planted(code, PAGE), [""; 0]);
}

#[test]
fn the_table_must_have_each_module_once() {
    let found = planted("", &PAGE.replace("`peer`", "`gone`, `low`"));
    let expected =
        ["the table has `gone`, which is not a module", "the table has `low` twice", "the table lacks `peer`"];
    assert_eq!(found, expected);
}
