//! Wildcards in a class path.

use std::fs;

/// Replaces each `dir/*` with the jars in `dir`. An entry that matches none stays as it is.
pub fn expand(class_path: &str) -> String {
    let entries = class_path.split(':').map(|entry| jars(entry).unwrap_or_else(|| entry.to_owned()));
    entries.collect::<Vec<_>>().join(":")
}

fn jars(entry: &str) -> Option<String> {
    let folder = entry.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
    let mut jars: Vec<String> = fs::read_dir(if folder.is_empty() { "." } else { folder })
        .ok()?
        .filter_map(|file| file.ok()?.file_name().into_string().ok())
        .filter(|name| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':'))
        .map(|name| format!("{folder}{name}"))
        .collect();
    // `java` leaves the order to the file system. Sorted, a run is the same on every machine.
    jars.sort();
    (!jars.is_empty()).then(|| jars.join(":"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_the_jars_of_one_folder() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["b.JAR", "a.jar", "c.zip"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let lib = folder.path().display();
        assert_eq!(expand(&format!("first:{lib}/*::last")), format!("first:{lib}/a.jar:{lib}/b.JAR::last"));
        for unchanged in [format!("{lib}/a*"), format!("{lib}/missing/*")] {
            assert_eq!(expand(&unchanged), unchanged);
        }
    }
}
