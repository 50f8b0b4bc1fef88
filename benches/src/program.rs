//! What a run executes: a built-in workload, compiled on first use, or the user's own program.

use std::num::NonZeroU32;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use midden_workloads::{WORKLOADS, Workload};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::catalogue::{Catalogue, sets_heap};
use crate::cli::Subject;

/// Short-lived garbage, old objects that change, and requests that feel each pause. None needs a jar.
const DEFAULT_WORKLOADS: [&str; 3] = ["BinaryTrees", "LruCache", "RequestServer"];
const DEFAULT_ITERATIONS: u32 = 1;
/// The launcher's options whose value is the next word.
const OPTIONS_WITH_VALUE: [&str; 15] = [
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-opens",
    "--add-exports",
    "--add-reads",
    "--patch-module",
    "--enable-native-access",
    "--source",
    "--java-home",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub name: String,
    /// VM options that it needs.
    pub options: Vec<String>,
    /// The end of its command line.
    pub arguments: Vec<String>,
    /// These three are known only of a built-in workload.
    pub expected: Option<String>,
    pub min_heap_mb: Option<u32>,
    pub records_latency: bool,
}

impl Program {
    pub fn all(subject: &Subject, catalogue: &Catalogue, java_home: &Path) -> Result<Vec<Self>> {
        let mut workloads = subject.workloads.iter().map(|name| find(name.trim())).collect::<Result<Vec<_>>>()?;
        if workloads.is_empty() && subject.program.is_empty() {
            workloads.extend(WORKLOADS.iter().filter(|it| DEFAULT_WORKLOADS.contains(&it.name)));
        }
        ensure!(
            subject.iterations.is_none() || !workloads.is_empty(),
            "--iterations is for built-in workloads: give your program its own arguments"
        );
        let built_in = workloads.iter().unique_by(|it| it.name).map(|it| Self::built_in(it, subject, java_home));
        let mut programs: Vec<_> = built_in.try_collect()?;
        if !subject.program.is_empty() {
            programs.push(Self::own(&subject.program, catalogue)?);
        }
        ensure!(programs.iter().map(|it| &it.name).all_unique(), "your program has the name of a chosen workload");
        Ok(programs)
    }

    pub fn is_built_in(&self) -> bool {
        self.expected.is_some()
    }

    fn built_in(workload: &Workload, subject: &Subject, java_home: &Path) -> Result<Self> {
        let jars = find_jars(workload, &subject.jars)?;
        let classes = compile(workload, &jars, java_home)?;
        let class_path = env::join_paths([&classes].into_iter().chain(&jars))?.display().to_string();
        let iterations = subject.iterations.map_or(DEFAULT_ITERATIONS, NonZeroU32::get);
        // Else the death of one thread would leave the others waiting for the time limit.
        let exit_when_full = ["-XX:+ExitOnOutOfMemoryError"];
        let options = workload.flags().filter(|flag| !sets_heap(flag)).chain(exit_when_full);
        Ok(Self {
            name: workload.name.to_owned(),
            options: options.map(str::to_owned).collect(),
            arguments: vec!["-cp".to_owned(), class_path, workload.name.to_owned(), iterations.to_string()],
            expected: Some(workload.expected.to_owned()),
            min_heap_mb: Some(workload.min_heap_mb),
            records_latency: workload.records_latency,
        })
    }

    fn own(words: &[String], catalogue: &Catalogue) -> Result<Self> {
        let program = Self::as_given(words)?;
        program.options.iter().try_for_each(|option| catalogue.refuse_heap_or_collector(option))?;
        Ok(program)
    }

    /// The user's own, which may choose its heap and collector.
    pub fn as_given(words: &[String]) -> Result<Self> {
        let mut main = 0;
        while let Some(option) = words.get(main).filter(|word| word.starts_with('-')) {
            if option.starts_with("--module=") {
                break;
            }
            main += if OPTIONS_WITH_VALUE.contains(&option.as_str()) { 2 } else { 1 };
        }
        let name = words.get(main).context("the words after -- name no main class, jar or source file")?;
        // The lab's own options must come before these.
        let start = main - usize::from(main > 0 && ["-jar", "-m", "--module"].contains(&words[main - 1].as_str()));
        Ok(Self {
            name: name.rsplit(['/', '=']).next().unwrap_or(name).to_owned(),
            options: words[..start].to_vec(),
            arguments: words[start..].to_vec(),
            expected: None,
            min_heap_mb: None,
            records_latency: false,
        })
    }
}

fn find(name: &str) -> Result<&'static Workload> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn own(line: &str) -> Result<Program> {
        Program::own(&shlex::split(line).unwrap(), &Catalogue::default())
    }

    #[test]
    fn a_program_is_named_by_what_starts_it() {
        for (line, name, options) in
            [("-cp a.jar -ea p.Main -Xmx1", "p.Main", 3), ("-jar lib/a.jar x", "a.jar", 0), ("-p . -m a/b.C", "b.C", 2)]
        {
            let program = own(line).unwrap();
            assert_eq!((program.name.as_str(), program.options.len()), (name, options));
        }
        for line in ["-cp a.jar", "-Xmx1g Main", "-XX:+UseG1GC Main"] {
            assert!(own(line).is_err(), "{line}");
        }
    }
}
