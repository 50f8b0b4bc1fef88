//! `-XX:CompileCommand`: what the user has said of particular methods.

use midden_jdk::Stream;
use midden_runtime::Method;

use super::pattern::Pattern;
use crate::console;

const USAGE: &str = "\
Usage: -XX:CompileCommand=exclude|compileonly|print,<pattern>[,true|false] or -XX:CompileCommand=quiet
A pattern is package/Class.method or package.Class::method, and then perhaps a signature such as (I)V.
The class and the method may each begin or end with *.
";

/// HotSpot 17's other commands, so that a misspelt one is an error and one that Midden lacks is not.
const IGNORED: &str = "\
    blackhole break dontinline inline log option BackgroundCompilation BlockLayoutByFrequency BreakAtCompile \
    BreakAtExecute CloneMapDebug CompileThresholdScaling ControlIntrinsic DisableIntrinsic DumpInline DumpReplay \
    IGVPrintLevel IncrementalInlineForceCleanup MaxNodeLimit NoRTMLockEliding PrintAssembly PrintDebugInfo \
    PrintDependencies PrintIdeal PrintInlining PrintIntrinsics PrintNMethods PrintOptoAssembly PrintRelocations \
    RepeatCompilation ReplayInline TraceOptoOutput TraceOptoPipelining TraceSpilling UseRTMLockEliding Vectorize \
    VectorizeDebug";

#[derive(Debug, Default)]
pub struct Commands {
    exclude: Rules,
    compile_only: Rules,
    print: Rules,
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

    fn add(&mut self, line: &str) -> Result<(), String> {
        let spaced = line.replace(',', " ").replace('(', " (");
        let mut words = spaced.split_whitespace().peekable();
        let Some(spelt) = words.next() else { return Ok(()) };
        let name = spelt.to_ascii_lowercase();
        let rules = match name.as_str() {
            "exclude" => &mut self.exclude,
            "compileonly" => &mut self.compile_only,
            "print" => &mut self.print,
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
        rules.0.push((pattern, holds));
        Ok(())
    }

    fn add_without_pattern(&mut self, name: &str, line: &str) -> Result<(), String> {
        let is = |other: &str| name.eq_ignore_ascii_case(other);
        if is("quiet") {
            self.is_quiet = true;
        } else if is("help") {
            console::print(Stream::Stdout, USAGE);
        } else if IGNORED.split_whitespace().any(is) {
            let reason = "Midden's commands are exclude, compileonly, print and quiet";
            console::warn(&format!("ignoring option CompileCommand={line}; {reason}"));
        } else {
            return Err(format!("Unrecognized option '{name}'"));
        }
        Ok(())
    }

    /// Whether the method is to be neither compiled nor inlined.
    pub fn excludes(&self, method: &Method) -> bool {
        self.exclude.hold_for(method)
    }

    /// Whether `compileonly` lets the method be compiled.
    pub fn selects(&self, method: &Method) -> bool {
        self.compile_only.0.is_empty() || self.compile_only.hold_for(method)
    }

    /// Whether the method's machine code is to be shown.
    pub fn prints(&self, method: &Method) -> bool {
        self.print.hold_for(method)
    }
}

/// The patterns and values of one command. The last that matches decides.
#[derive(Debug, Default)]
struct Rules(Vec<(Pattern, bool)>);

impl Rules {
    fn hold_for(&self, method: &Method) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let [class, name, descriptor] =
            [method.holder.name, method.name, method.descriptor.text()].map(|name| name.to_string());
        self.0.iter().rfind(|(pattern, _)| pattern.matches(&class, &name, &descriptor)).is_some_and(|&(_, holds)| holds)
    }
}
