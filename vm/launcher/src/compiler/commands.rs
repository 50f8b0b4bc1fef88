//! `-XX:CompileCommand`: what the user has said of particular methods.

use std::cell::LazyCell;
use std::cmp::Ordering;

use midden_jdk::Stream;
use midden_jit::Directive;
use midden_runtime::Method;

use super::pattern::Pattern;
use crate::console;

const USAGE: &str = "\
Usage: -XX:CompileCommand=exclude|compileonly|inline|dontinline|print,<pattern>[,true|false] or -XX:CompileCommand=quiet
A pattern is package/Class.method or package.Class::method, and then perhaps a signature such as (I)V.
The class and the method may each begin or end with *.
";

/// HotSpot 17's other commands, so that a misspelt one is an error and one that Midden lacks is not.
const IGNORED: &str = "\
    blackhole break log option BackgroundCompilation BlockLayoutByFrequency BreakAtCompile \
    BreakAtExecute CloneMapDebug CompileThresholdScaling ControlIntrinsic DisableIntrinsic DumpInline DumpReplay \
    IGVPrintLevel IncrementalInlineForceCleanup MaxNodeLimit NoRTMLockEliding PrintAssembly PrintDebugInfo \
    PrintDependencies PrintIdeal PrintInlining PrintIntrinsics PrintNMethods PrintOptoAssembly PrintRelocations \
    RepeatCompilation ReplayInline TraceOptoOutput TraceOptoPipelining TraceSpilling UseRTMLockEliding Vectorize \
    VectorizeDebug";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Command {
    Exclude,
    CompileOnly,
    Inline,
    DontInline,
    Print,
}

#[derive(Debug)]
struct Rule {
    command: Command,
    pattern: Pattern,
    /// False if it takes its methods out of the command again.
    holds: bool,
}

#[derive(Debug, Default)]
pub struct Commands {
    /// In the order in which they were given.
    rules: Vec<Rule>,
    /// Whether the commands from here on go without an echo.
    is_quiet: bool,
}

impl Commands {
    /// Reads a command from each line, and echoes it. As in HotSpot 17, a bad one is reported and the launch goes on.
    pub fn read(lines: &str) -> Self {
        let mut commands = Self::default();
        for line in lines.lines() {
            if let Err(error) = commands.add(line) {
                let heading = "CompileCommand: An error occurred during parsing";
                let report = format!("{heading}\nError: {error}\nLine: '{line}'\nThe line is ignored.\n\n{USAGE}\n");
                console::print(Stream::Stdout, &report);
            }
        }
        commands
    }

    /// The commands of a `CompileCommandFile`, without its comments. As in HotSpot, the launch goes on without it.
    pub fn lines_of_file(path: &str) -> String {
        let text = std::fs::read_to_string(path).unwrap_or_else(|error| {
            console::warn(&format!("CompileCommandFile {path} is ignored: {error}"));
            String::new()
        });
        let lines = text.trim_start_matches('\u{feff}').lines();
        lines.filter(|line| !line.trim_start().starts_with('#')).flat_map(|line| [line, "\n"]).collect()
    }

    fn add(&mut self, line: &str) -> Result<(), String> {
        let spaced = line.replace(',', " ").replace('(', " (");
        let mut words = spaced.split_whitespace().peekable();
        let Some(spelt) = words.next() else { return Ok(()) };
        let name = spelt.to_ascii_lowercase();
        let command = match name.as_str() {
            "exclude" => Command::Exclude,
            "compileonly" => Command::CompileOnly,
            "inline" => Command::Inline,
            "dontinline" => Command::DontInline,
            "print" => Command::Print,
            _ => return self.add_without_pattern(spelt, line),
        };
        let pattern = Pattern::parse(&mut words)?;
        let unreadable = |_| format!("Value cannot be read for option '{name}' of type 'bool'");
        let holds = words.next().map_or(Ok(true), |word| word.to_ascii_lowercase().parse()).map_err(unreadable)?;
        if let Some(extra) = words.next() {
            return Err(format!("Unexpected '{extra}' after the value"));
        }
        if !self.is_quiet {
            console::print(Stream::Stdout, &format!("CompileCommand: {name} {pattern} bool {name} = {holds}\n"));
        }
        self.rules.push(Rule { command, pattern, holds });
        Ok(())
    }

    fn add_without_pattern(&mut self, name: &str, line: &str) -> Result<(), String> {
        let is = |other: &str| name.eq_ignore_ascii_case(other);
        if is("quiet") {
            self.is_quiet = true;
        } else if is("help") {
            console::print(Stream::Stdout, USAGE);
        } else if IGNORED.split_whitespace().any(is) {
            let reason = "Midden's commands are exclude, compileonly, inline, dontinline, print and quiet";
            console::warn(&format!("ignoring option CompileCommand={line}; {reason}"));
        } else {
            return Err(format!("Unrecognized option '{name}'"));
        }
        Ok(())
    }

    /// What the compiler is to do with the method. Of `inline` and `dontinline`, the later decides.
    pub fn directive(&self, method: &Method) -> Option<Directive> {
        if self.position(Command::Exclude, method).is_some() {
            return Some(Directive::Exclude);
        }
        match self.position(Command::Inline, method).cmp(&self.position(Command::DontInline, method)) {
            Ordering::Greater => Some(Directive::Inline),
            Ordering::Less => Some(Directive::DontInline),
            Ordering::Equal => None,
        }
    }

    /// Whether `compileonly` lets the method be compiled.
    pub fn selects(&self, method: &Method) -> bool {
        let is_restricted = self.rules.iter().any(|rule| rule.command == Command::CompileOnly);
        !is_restricted || self.position(Command::CompileOnly, method).is_some()
    }

    /// Whether the method's machine code is to be shown.
    pub fn prints(&self, method: &Method) -> bool {
        self.position(Command::Print, method).is_some()
    }

    /// Where the rule is that applies a command to the method, if one does. The last that matches decides.
    fn position(&self, command: Command, method: &Method) -> Option<usize> {
        let names =
            LazyCell::new(|| [method.holder.name, method.name, method.descriptor.text()].map(|it| it.to_string()));
        let matches = |rule: &Rule| rule.command == command && rule.pattern.matches(&names[0], &names[1], &names[2]);
        self.rules.iter().rposition(matches).filter(|&position| self.rules[position].holds)
    }
}
