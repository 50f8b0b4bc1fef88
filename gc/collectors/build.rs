//! Lists the collectors' files, so that the crate can carry its own source.

use std::path::Path;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=src");
    let mut list = String::new();
    for path in glob::glob("src/**/*.rs").expect("a valid pattern") {
        let path = path.expect("the source is readable");
        let name = path.strip_prefix("src").expect("the pattern begins so");
        list += &format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n");
    }
    let out = env::var_os("OUT_DIR").expect("Cargo sets it");
    fs::write(Path::new(&out).join("sources.rs"), format!("&[\n{list}]")).expect("the output folder is writable");
}
