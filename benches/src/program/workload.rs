//! Finds a built-in workload and its jars, and compiles it on first use.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use midden_workloads::{WORKLOADS, Workload};
use xxhash_rust::xxh3::xxh3_128;

/// Its classes and its jars.
pub fn class_path(workload: &Workload, jar_folder: &Path, java_home: &Path) -> Result<String> {
    let jars = find_jars(workload, jar_folder)?;
    let classes = compile(workload, &jars, java_home)?;
    Ok(env::join_paths([&classes].into_iter().chain(&jars))?.display().to_string())
}

pub fn find(name: &str) -> Result<&'static Workload> {
    WORKLOADS.iter().find(|it| it.name.eq_ignore_ascii_case(name)).with_context(|| {
        format!("there is no workload '{name}'; there are {}", WORKLOADS.iter().map(|it| it.name).join(", "))
    })
}

fn find_jars(workload: &Workload, folder: &Path) -> Result<Vec<PathBuf>> {
    let escaped = glob::Pattern::escape(&path::absolute(folder)?.to_string_lossy());
    let mut jars = Vec::new();
    for name in workload.jars() {
        let Some(jar) = glob::glob(&format!("{escaped}/{name}.jar"))?.flatten().last() else {
            bail!(
                "{} needs {name}.jar, which is not in {}: apt install {}, or name another folder with --jars",
                workload.name,
                folder.display(),
                workload.packages().join(" ")
            );
        };
        jars.push(jar);
    }
    Ok(jars)
}

/// Returns the folder of classes. It appears by one rename, so another lab sees all of it or none.
fn compile(workload: &Workload, jars: &[PathBuf], java_home: &Path) -> Result<PathBuf> {
    let mut content = [workload.source.as_bytes(), java_home.as_os_str().as_encoded_bytes()].concat();
    for jar in jars {
        content.extend(fs::read(jar).with_context(|| format!("cannot read {}", jar.display()))?);
    }
    let cache = cache_folder()?;
    let classes = cache.join(format!("{}-{:032x}", workload.name, xxh3_128(&content)));
    if classes.is_dir() {
        return Ok(classes);
    }

    eprintln!("Compiling {}", workload.name);
    let draft = fs::create_dir_all(&cache)
        .and_then(|()| tempfile::tempdir_in(&cache))
        .with_context(|| format!("cannot write in {}; XDG_CACHE_HOME names another cache", cache.display()))?;
    let source = draft.path().join(format!("{}.java", workload.name));
    fs::write(&source, workload.source)?;
    let javac = java_home.join("bin/javac");
    let output = Command::new(&javac)
        .args(["-encoding", "UTF-8", "-proc:none", "-d"])
        .arg(draft.path())
        .arg("-cp")
        .arg(env::join_paths(jars.iter().map(PathBuf::as_path).chain([draft.path()]))?)
        .arg(&source)
        .output()
        .with_context(|| format!("cannot start {}: the workloads need a whole JDK", javac.display()))?;
    ensure!(output.status.success(), "cannot compile {}:\n{}", workload.name, String::from_utf8_lossy(&output.stderr));
    match fs::rename(draft.path(), &classes) {
        Err(error) if !classes.is_dir() => Err(error).with_context(|| format!("cannot make {}", classes.display())),
        _ => Ok(classes),
    }
}

fn cache_folder() -> Result<PathBuf> {
    let root = midden_home::cache_folder();
    Ok(root.context("there is no home folder for compiled workloads: set XDG_CACHE_HOME")?.join("midden/workloads"))
}
