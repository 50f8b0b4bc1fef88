//! Compiles Java and runs the VM, for every integration test.
//!
//! `MIDDEN_TEST_VM=java` runs the tests on HotSpot instead, to check an expectation against it. Skip those that
//! it cannot pass: `--skip midden_ --skip jdk8_ --skip SemiSpace`.

#![allow(dead_code, reason = "each test executable uses its own part of this module")]

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fmt, fs, process};

use parking_lot::Mutex;
use regex::Regex;
use tempfile::TempDir;

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// The environment variables that would change a run.
pub const OPTION_VARIABLES: [&str; 4] = ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];

/// A path in the launcher's package.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The files that match a glob, in order.
pub fn files(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(folder.to_str().unwrap()));
    glob::glob(&pattern).unwrap().map(Result::unwrap).collect()
}

/// The JDK that the VM finds when it is not told of one. Its `java` is HotSpot, even if JAVA_HOME is a stand-in.
pub fn java_home() -> PathBuf {
    midden_home::Choice::find(None).expect("the tests need a JDK").real_jdk()
}

/// That JDK's version, such as 21.
pub fn release() -> u16 {
    static RELEASE: LazyLock<u16> = LazyLock::new(|| {
        let banner = jdk_tool("javac", ["--version"]);
        Regex::new(r"\d+").unwrap().find(&banner).unwrap().as_str().parse().unwrap()
    });
    *RELEASE
}

/// Runs one of the JDK's tools, on HotSpot, and returns what it printed.
pub fn jdk_tool(name: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let tool = java_home().join("bin").join(name);
    let output = process::Command::new(&tool).args(arguments).output();
    let output = output.unwrap_or_else(|error| panic!("{}: {error}", tool.display()));
    assert!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Returns the folder of the classes. It is kept between runs for as long as the sources and options stay the same.
pub fn compile(sources: &[PathBuf], options: &[String]) -> String {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();

    let mut hasher = DefaultHasher::new();
    for source in sources {
        fs::read(source).unwrap().hash(&mut hasher);
    }
    (options, java_home()).hash(&mut hasher);
    let cache = env!("CARGO_TARGET_TMPDIR");
    let classes = format!("{cache}/classes-{:016x}", hasher.finish());
    if !Path::new(&classes).is_dir() {
        // Built beside its place and then renamed, so that an interrupted run leaves no half of it.
        let partial = TempDir::new_in(cache).unwrap();
        let fixed = ["-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none", "-encoding", "UTF-8", "-d"].map(OsStr::new);
        let given = options.iter().map(OsStr::new).chain(sources.iter().map(|source| source.as_os_str()));
        jdk_tool("javac", fixed.into_iter().chain([partial.path().as_os_str()]).chain(given));
        let renamed = fs::rename(&partial, &classes);
        assert!(Path::new(&classes).is_dir(), "{classes}: {renamed:?}");
    }
    classes
}

/// Builds a shared library from a C file that includes the JDK's headers.
pub fn compile_library(source: &str, library: &Path) {
    let include = java_home().join("include");
    let compiler = process::Command::new("cc")
        .args(["-shared", "-fPIC", "-pthread", "-O1", "-Wall", "-Werror", "-o"])
        .args([library, &path(source)])
        .args([format!("-I{}", include.display()), format!("-I{}/linux", include.display())])
        .arg("-lm")
        .output()
        .expect("this test needs a C compiler, as `cc`");
    assert!(compiler.status.success(), "{}", String::from_utf8_lossy(&compiler.stderr));
}

/// Asserts that `text` contains `pattern`, in which `#` is any digits, `@` any address, `~` any run of spaces, and
/// `…` any text at all.
#[track_caller]
pub fn assert_has(text: &str, pattern: &str) {
    let regex = regex::escape(pattern)
        .replace(r"\#", r"\d+")
        .replace('@', "0x[0-9a-f]{16}")
        .replace(r"\~", " *")
        .replace('…', "(?s:.*)");
    assert!(Regex::new(&regex).unwrap().is_match(text), "expected\n{pattern}\nin\n{text}");
}

/// A run of the VM that is being set up, in an empty folder of its own.
pub struct Vm {
    command: assert_cmd::Command,
    folder: TempDir,
}

impl Vm {
    pub fn new() -> Self {
        Self::of(assert_cmd::Command::new(Self::executable()))
    }

    /// A run that may map only so many bytes.
    pub fn with_address_space(bytes: u64) -> Self {
        Self::limited("-v", bytes >> 10)
    }

    /// A run whose files can have only so many bytes.
    pub fn with_file_size(bytes: u64) -> Self {
        Self::limited("-f", bytes / 512)
    }

    /// A run under a `ulimit`.
    pub fn limited(option: &str, limit: u64) -> Self {
        let mut shell = assert_cmd::Command::new("sh");
        shell.args(["-c", &format!(r#"ulimit {option} {limit} && exec "$@""#), "sh"]).arg(Self::executable());
        Self::of(shell)
    }

    pub fn executable() -> OsString {
        match env::var_os("MIDDEN_TEST_VM") {
            Some(name) if name == "java" => java_home().join("bin/java").into(),
            Some(name) => name,
            None => env!("CARGO_BIN_EXE_midden").into(),
        }
    }

    /// A run of a command that starts the VM in some other way.
    pub fn of(mut command: assert_cmd::Command) -> Self {
        let folder = TempDir::new().unwrap();
        command.current_dir(&folder).timeout(TIME_LIMIT);
        for name in OPTION_VARIABLES {
            command.env_remove(name);
        }
        Self { command, folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Adds arguments, split and unquoted as a shell would.
    pub fn line(self, line: &str) -> Self {
        self.arguments(shlex::split(line).unwrap())
    }

    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn run(mut self) -> Outcome {
        let output = self.command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { command: self.command, status: output.status, stdout, stderr, folder: self.folder }
    }
}

pub struct Outcome {
    command: assert_cmd::Command,
    pub status: process::ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub folder: TempDir,
}

impl Outcome {
    #[track_caller]
    pub fn exits_with(self, status: i32) -> Self {
        assert!(self.status.code() == Some(status), "expected status {status}\n{self}");
        self
    }

    /// The text of a file that the run left in its folder.
    pub fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap_or_else(|error| panic!("{name}: {error}\n{self}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, status, stdout, stderr, .. } = self;
        let arguments: Vec<_> = command.get_args().collect();
        writeln!(out, "{arguments:?} ended with {status} (after {TIME_LIMIT:?} a run is killed)")?;
        write!(out, "--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
