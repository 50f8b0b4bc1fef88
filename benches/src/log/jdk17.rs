//! `-Xlog`'s lines. They are known by their text, since any decorator may be missing.

use super::breakdown::full_kind;
use super::{Log, Pause, heap_change, number, number_after};

/// A pause whose first line has been read, and not yet its last.
struct Begun {
    id: u64,
    kind: String,
    pauses_before: usize,
}

#[derive(Default)]
pub struct Reader {
    begun: Vec<Begun>,
    abandoned: usize,
    phases: Vec<(String, f64)>,
    phases_id: u64,
    /// The collection whose next CPU line is a pause's. Concurrent phases have such lines too.
    awaiting_cpu: Option<u64>,
}

impl Reader {
    /// Returns whether the line was in this format.
    pub fn read(&mut self, line: &str, log: &mut Log) -> bool {
        let Some((decorators, id, message)) = split(line) else {
            return read_unnumbered(line, log);
        };
        log.recognised = true;
        if let Some(pause) = message.strip_prefix("Pause ") {
            self.read_pause(decorators, id, pause, log);
        } else if message.starts_with("User=") {
            if self.awaiting_cpu.take_if(|awaited| *awaited == id).is_some() {
                match number_after(message, "User=").zip(number_after(message, "Sys=")) {
                    Some((user, system)) => log.add_cpu(user, system),
                    None => log.unread += 1,
                }
            }
        } else if let Some((name, ms)) = timed(message) {
            self.read_phase(decorators, id, name, ms, log);
        }
        true
    }

    pub fn unfinished(&self) -> usize {
        self.abandoned + self.begun.len()
    }

    fn read_pause(&mut self, decorators: &str, id: u64, text: &str, log: &mut Log) {
        let Title { kind, sort, cause } = Title::of(text);
        let begun = self.begun.iter().position(|begun| begun.id == id && begun.kind == kind);
        let Some((rest, duration_ms)) = timed(text) else {
            // A first line, or a damaged last one. Either counts as unread unless a whole last line follows.
            if begun.is_none() {
                if self.begun.len() == 4 {
                    self.begun.remove(0);
                    self.abandoned += 1;
                }
                self.begun.push(Begun { id, kind: kind.to_owned(), pauses_before: log.pauses.len() });
            }
            return;
        };
        // A collection inside another pause, as before a remark, is part of that pause.
        let first_inner = begun.map_or(usize::MAX, |index| self.begun.remove(index).pauses_before);
        let inner_ms: f64 = log.pauses.drain(first_inner.min(log.pauses.len())..).map(|inner| inner.duration_ms).sum();
        if self.phases_id != id {
            self.phases.clear();
        }
        let kind = full_kind(kind, sort);
        log.breakdown.count_pause(&kind, cause);
        log.breakdown.time_pause(&kind, (duration_ms - inner_ms).max(0.0), &self.phases);
        self.phases.clear();
        let start_ms = time(decorators, log).map(|end| (end - duration_ms).max(0.0));
        log.pauses.push(Pause { start_ms, duration_ms, heap: rest.rsplit(' ').next().and_then(heap_change) });
        self.awaiting_cpu = Some(id);
    }

    fn read_phase(&mut self, decorators: &str, id: u64, name: &str, ms: f64, log: &mut Log) {
        if decorators.contains("[debug") || decorators.contains("[trace") {
            return;
        }
        if let Some(phase) = name.strip_prefix("Concurrent ") {
            self.awaiting_cpu.take_if(|awaited| *awaited == id);
            // G1 reports whole cycles, and the parts of its marking, beside the phases.
            if !phase.contains("Cycle") && phase != "Mark From Roots" && !is_g1_preclean(decorators, phase) {
                log.breakdown.concurrent.add(phase.split(" (").next().unwrap_or(phase), ms);
            }
        } else if !name.starts_with("   ") && !name.starts_with("MMU") {
            if self.phases_id != id {
                self.phases.clear();
                self.phases_id = id;
            }
            let name = name.trim().trim_end_matches(':');
            let unnumbered = name.strip_prefix("Phase ").and_then(|rest| rest.split_once(": "));
            self.phases.push((unnumbered.map_or(name, |(_, name)| name).to_owned(), ms));
        }
    }
}

/// G1's precleaning lies inside its `Concurrent Mark`; CMS's, which has no `marking` tag, does not.
fn is_g1_preclean(decorators: &str, phase: &str) -> bool {
    phase == "Preclean" && decorators.contains("marking")
}

/// The lines at start and exit, which bound the log's time.
fn read_unnumbered(line: &str, log: &mut Log) -> bool {
    let collectors = ["Serial", "Parallel", "G1", "Concurrent Mark Sweep"];
    let tagged = line.contains("][gc") || line.starts_with("[gc");
    if !tagged && !line.split_once("Using ").is_some_and(|(_, name)| collectors.contains(&name)) {
        return false;
    }
    log.recognised = true;
    time(line.rsplit_once("] ").map_or(line, |(decorators, _)| decorators), log);
    true
}

/// What precedes `GC(n)`, that number, and what follows.
fn split(line: &str) -> Option<(&str, u64, &str)> {
    let (decorators, rest) = line.split_once("GC(")?;
    let (id, message) = rest.split_once(')')?;
    Some((decorators, id.parse().ok()?, message.strip_prefix(' ')?))
}

/// Takes the `1.5ms` from the end of a message.
fn timed(message: &str) -> Option<(&str, f64)> {
    let (rest, ms) = message.strip_suffix("ms")?.rsplit_once(' ')?;
    Some((rest, number(ms)?))
}

/// What names a pause: `Kind`, `Kind (Cause)` or `Kind (Sort) (Cause)`.
struct Title<'a> {
    kind: &'a str,
    sort: Option<&'a str>,
    cause: Option<&'a str>,
}

impl<'a> Title<'a> {
    /// `text` follows `Pause `. It may go on with sizes and a time, or be cut short.
    fn of(text: &'a str) -> Self {
        let ends_kind = |rest: &str| {
            // A bare number, as in `Phase 2`, is neither a size nor a time.
            let after_digits = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let is_figure = after_digits.len() < rest.len() && after_digits.starts_with(['B', 'K', 'M', 'G', '.', ',']);
            is_figure || rest.starts_with('(')
        };
        let end = text.match_indices(' ').map(|(index, _)| index).find(|&index| ends_kind(&text[index + 1..]));
        let (kind, rest) = text.split_at(end.unwrap_or(text.len()));
        let Some((first, rest)) = parenthesis(rest) else { return Self { kind, sort: None, cause: None } };
        match parenthesis(rest) {
            Some((second, _)) => Self { kind, sort: Some(first), cause: Some(second) },
            None => Self { kind, sort: None, cause: Some(first) },
        }
    }
}

/// Takes ` (…)` from the start of `text`. It may hold others, as in `(System.gc())`.
fn parenthesis(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix(" (")?;
    let mut depth = 0;
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'(' => depth += 1,
            b')' if depth == 0 => return Some((&text[..index], &text[index + 1..])),
            b')' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The line's time, from the best of its decorators.
fn time(decorators: &str, log: &mut Log) -> Option<f64> {
    const EPOCH_MS: f64 = 1e11;
    let fields = || decorators.split('[').skip(1).map(|field| field.trim_end_matches([']', ' ']));
    let with_unit = |unit: &str| fields().filter_map(|field| number(field.strip_suffix(unit)?)).last();
    let ms = if let Some(seconds) = with_unit("s") {
        seconds * 1e3
    } else if let Some(ms) = with_unit("ms") {
        if ms > EPOCH_MS { log.since_first(ms) } else { ms }
    } else if let Some(ns) = with_unit("ns") {
        log.since_first(ns / 1e6)
    } else {
        fields().filter(|field| field.contains('T')).find_map(|field| log.date(field))?
    };
    Some(log.place(ms))
}
