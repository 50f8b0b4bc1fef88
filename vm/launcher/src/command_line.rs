//! Splits `java`'s command line into the program, its arguments, and the options for the VM.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use midden_jdk::{Program, Stream};

use crate::class_path;
use crate::refusal::Refusal;

const SOURCE_LAUNCHER: &str = "jdk.compiler/com.sun.tools.javac.launcher.Main";

/// The options that take the next word as their value, and what a message calls it. Long ones also take `=value`.
const VALUED: &[(&[&str], &str)] = &[
    (&["--class-path", "-classpath", "-cp"], "class path specification"),
    (&["--module-path", "-p"], "module path specification"),
    (&["--java-home"], "the folder of a JDK"),
    (&["--source"], "source version"),
    (&["--add-modules"], MODULES),
    (&["--limit-modules"], MODULES),
    (&["--add-exports"], MODULES),
    (&["--add-opens"], MODULES),
    (&["--add-reads"], MODULES),
    (&["--enable-native-access"], MODULES),
];
const MODULES: &str = "modules to be specified";

/// What the user asks for.
#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    Usage(Stream),
    FlagHelp(Stream),
    LogHelp,
    Run(CommandLine),
}

#[derive(Debug, PartialEq, Eq)]
pub struct CommandLine {
    pub java_home: Option<PathBuf>,
    pub class_path: String,
    /// Each is one word: `--add-opens X` has become `--add-opens=X`.
    pub vm_options: Vec<String>,
    pub show_version: Option<Stream>,
    pub program: Program,
    pub arguments: Vec<OsString>,
}

impl Request {
    /// `default_class_path` is the value of CLASSPATH.
    pub fn parse(
        mut words: impl Iterator<Item = OsString>,
        default_class_path: Option<OsString>,
    ) -> Result<Self, Refusal> {
        let mut line = CommandLine {
            java_home: None,
            class_path: class_path::expand(&default_class_path.map_or(Ok(".".to_owned()), text)?),
            vm_options: Vec::new(),
            show_version: None,
            program: Program::None,
            arguments: Vec::new(),
        };
        let (mut is_jar, mut is_source) = (false, false);

        while let Some(word) = words.next().map(text).transpose()? {
            if let Some((option, value)) = valued_option(&word, &mut words)? {
                match option {
                    "--class-path" => line.class_path = class_path::expand(&value),
                    "--java-home" => line.java_home = Some(value.into()),
                    "--source" => {
                        is_source = true;
                        line.vm_options.push(format!("-Djdk.internal.javac.source={value}"));
                    }
                    _ => line.vm_options.push(format!("{option}={value}")),
                }
                continue;
            }
            // The two-dash spellings print to stdout, the old ones to stderr.
            let stream = if word.starts_with("--") { Stream::Stdout } else { Stream::Stderr };
            match word.as_str() {
                "--help" | "-help" | "-h" | "-?" => return Ok(Self::Usage(stream)),
                "--help-extra" | "-X" => return Ok(Self::FlagHelp(stream)),
                "-Xlog:help" => return Ok(Self::LogHelp),
                "--version" | "-version" => return Ok(Self::Run(CommandLine { show_version: Some(stream), ..line })),
                "--show-version" | "-showversion" => line.show_version = Some(stream),
                "-jar" => is_jar = true,
                _ if word.starts_with('@') => {
                    return Err(Refusal::Launcher(format!("argument files are not supported: {word}")));
                }
                _ if word.starts_with('-') => match word.strip_prefix("-Djava.class.path=") {
                    Some(class_path) => line.class_path = class_path.to_owned(),
                    None => line.vm_options.push(word),
                },
                _ => {
                    line.name_program(word, is_jar, is_source)?;
                    line.arguments = words.collect();
                    return Ok(Self::Run(line));
                }
            }
        }
        match (is_jar, is_source) {
            (true, _) => Err(Refusal::Launcher("-jar requires jar file specification".to_owned())),
            (_, true) => Err(Refusal::Launcher("--source requires a source file".to_owned())),
            _ => Ok(Self::Run(line)),
        }
    }
}

impl CommandLine {
    fn name_program(&mut self, name: String, is_jar: bool, is_source: bool) -> Result<(), Refusal> {
        self.program = if is_jar && is_source {
            return Err(Refusal::Launcher("option -jar is not allowed with --source".to_owned()));
        } else if is_jar {
            if !Path::new(&name).exists() {
                return Err(Refusal::Launcher(format!("Unable to access jarfile {name}")));
            }
            self.class_path.clone_from(&name);
            Program::Jar(name.into())
        } else if is_source || (name.ends_with(".java") && Path::new(&name).exists()) {
            self.vm_options.push("--add-modules=ALL-DEFAULT".to_owned());
            Program::Source(name.into())
        } else {
            Program::Class(name)
        };
        Ok(())
    }

    /// The system properties by which `java` tells the class library what it was asked to run.
    pub fn properties(&self) -> Vec<(String, String)> {
        let program = match &self.program {
            Program::Class(name) => Some(name.clone()),
            Program::Jar(jar) => Some(jar.display().to_string()),
            Program::Source(file) => Some(format!("{SOURCE_LAUNCHER} {}", file.display())),
            Program::None => None,
        };
        let mut properties = vec![
            ("java.class.path".to_owned(), self.class_path.clone()),
            ("sun.java.launcher".to_owned(), "SUN_STANDARD".to_owned()),
        ];
        if let Some(program) = program {
            let command = self.arguments.iter().fold(program, |command, word| command + " " + &word.to_string_lossy());
            properties.push(("sun.java.command".to_owned(), command));
        }
        properties
    }
}

/// If `word` is in [`VALUED`], its long name and its value.
fn valued_option(
    word: &str,
    rest: &mut impl Iterator<Item = OsString>,
) -> Result<Option<(&'static str, String)>, Refusal> {
    let joined = word.split_once('=').filter(|_| word.starts_with("--"));
    let name = joined.map_or(word, |(name, _)| name);
    let Some((spellings, needs)) = VALUED.iter().find(|(spellings, _)| spellings.contains(&name)) else {
        return Ok(None);
    };
    let value = match joined {
        Some((_, value)) => Some(value.to_owned()),
        None => rest.next().map(text).transpose()?,
    };
    // Any word can be a class path, even an empty one.
    let option = spellings[0];
    match value.filter(|value| option == "--class-path" || !(value.is_empty() || value.starts_with('-'))) {
        Some(value) => Ok(Some((option, value))),
        None => Err(Refusal::Launcher(format!("{name} requires {needs}"))),
    }
}

fn text(word: OsString) -> Result<String, Refusal> {
    word.into_string().map_err(|word| Refusal::Launcher(format!("{word:?} is not valid UTF-8")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(line: &str) -> Result<Request, Refusal> {
        Request::parse(line.split_whitespace().map(OsString::from), Some("from-environment".into()))
    }

    fn parse(line: &str) -> CommandLine {
        match request(line) {
            Ok(Request::Run(line)) => line,
            other => panic!("{line}: {other:?}"),
        }
    }

    #[test]
    fn everything_after_the_program_is_its_own() {
        let line = parse("-Xmx1g --add-opens a/b=c -p mods pkg.Main -version -cp x");
        assert_eq!(line.program, Program::Class("pkg.Main".to_owned()));
        assert_eq!(line.vm_options, ["-Xmx1g", "--add-opens=a/b=c", "--module-path=mods"]);
        assert_eq!(line.arguments, ["-version", "-cp", "x"]);
        assert!(line.properties().contains(&("sun.java.command".to_owned(), "pkg.Main -version -cp x".to_owned())));
    }

    #[test]
    fn the_last_class_path_wins_unless_there_is_a_jar() {
        assert_eq!(parse("Main").class_path, "from-environment");
        assert_eq!(parse("-cp a -classpath b --class-path=c Main").class_path, "c");
        assert_eq!(parse("-cp a -Djava.class.path=b Main").class_path, "b");
        let line = parse("-jar -cp a Cargo.toml");
        assert_eq!((line.class_path.as_str(), line.program), ("Cargo.toml", Program::Jar("Cargo.toml".into())));
    }

    #[test]
    fn a_source_file_must_exist_or_be_announced() {
        let file = "tests/programs/Churn.java";
        assert_eq!(parse(file).program, Program::Source(file.into()));
        assert_eq!(parse("Missing.java").program, Program::Class("Missing.java".to_owned()));
        let line = parse("--source 17 script");
        assert_eq!(line.program, Program::Source("script".into()));
        assert_eq!(line.vm_options, ["-Djdk.internal.javac.source=17", "--add-modules=ALL-DEFAULT"]);
    }

    #[test]
    fn version_ends_the_line_and_showversion_does_not() {
        let line = parse("-version Main");
        assert_eq!((line.show_version, line.program), (Some(Stream::Stderr), Program::None));
        let line = parse("--show-version Main");
        assert_eq!((line.show_version, line.program), (Some(Stream::Stdout), Program::Class("Main".to_owned())));
    }

    #[test]
    fn a_missing_value_is_named() {
        for (line, message) in [
            ("-cp", "-cp requires class path specification"),
            ("-jar", "-jar requires jar file specification"),
            ("-jar missing.jar", "Unable to access jarfile missing.jar"),
            ("--add-opens -Xint Main", "--add-opens requires modules to be specified"),
            ("--java-home= Main", "--java-home requires the folder of a JDK"),
            ("@arguments", "argument files are not supported: @arguments"),
        ] {
            assert_eq!(request(line), Err(Refusal::Launcher(message.to_owned())));
        }
    }
}
