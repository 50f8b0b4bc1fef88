//! `-XX:VMOptionsFile`. Unlike an `@file`, it holds only options for the VM, quoted as in `JAVA_TOOL_OPTIONS`.

use midden_home::argument_file;
use midden_jdk::split_words;

use crate::refusal::Refusal;

const OPTION: &str = "-XX:VMOptionsFile=";

/// Puts each file's options in the place of the option that names it.
pub fn expand(options: &[String]) -> Result<Vec<String>, Refusal> {
    let mut expanded = Vec::new();
    for option in options {
        match option.strip_prefix(OPTION) {
            Some(name) => expanded.extend(read(name).map_err(Refusal::Option)?),
            None => expanded.push(option.clone()),
        }
    }
    Ok(expanded)
}

fn read(name: &str) -> Result<Vec<String>, String> {
    let text =
        argument_file::read_text(name).map_err(|cause| format!("Could not open options file '{name}'\n{cause}"))?;
    let options = split_words(&text).ok_or_else(|| format!("Unmatched quote in {name}"))?;
    if options.iter().any(|option| option.starts_with(OPTION)) {
        return Err(format!("The options file '{name}' names another, and they do not nest"));
    }
    Ok(options)
}
