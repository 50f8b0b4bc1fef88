//! JDK 8's records. One may span lines, with age tables, concurrent phases or the program's output inside it.
//!
//! A record opens with `[GC` or `[Full GC`. It closes at the first `secs]` that follows the sizes of the whole heap,
//! which differ from a generation's in having no `Name:` before them.

use super::{HeapChange, Log, Pause, heap_change, number, number_after};

struct Record {
    start_ms: Option<f64>,
    kind: &'static str,
    /// Whether a young collection has opened inside this remark, so that the next close is not the remark's.
    holds_scavenge: bool,
}

#[derive(Default)]
pub struct Reader {
    open: Option<Record>,
}

impl Reader {
    pub fn read(&mut self, line: &str, log: &mut Log) {
        if !line.contains('[') && self.open.is_none() {
            return;
        }
        if line.contains("Java HotSpot(TM)") || line.contains("[CMS-concurrent-") {
            log.recognised = true;
        }
        let mut pieces = line.split_inclusive(" secs]").peekable();
        while let Some(piece) = pieces.next() {
            self.read_openings(piece, log);
            if let Some(record) = self.open.as_mut().filter(|record| record.kind == "Young")
                && ["[Tenured", "[CMS:", "(concurrent mode "].iter().any(|old| piece.contains(old))
            {
                record.kind = "Full";
            }
            if let Some((_, phase)) = piece.rsplit_once("[CMS-concurrent-").filter(|(_, phase)| phase.contains(": ")) {
                match concurrent_phase(phase) {
                    Some((name, ms)) => log.breakdown.concurrent.add(&name, ms),
                    None => log.unread += 1,
                }
            } else if let Some((heap, duration_ms)) = closing(piece) {
                self.close(heap, duration_ms, piece, pieces.peek().copied(), log);
            }
        }
    }

    pub fn unfinished(&self) -> usize {
        usize::from(self.open.is_some())
    }

    fn read_openings(&mut self, piece: &str, log: &mut Log) {
        for (index, _) in piece.match_indices('[') {
            let (before, text) = piece.split_at(index);
            let Some(kind) = opening(text) else { continue };
            log.recognised = true;
            match &mut self.open {
                Some(remark) if remark.kind == "Remark" && kind == "Remark" && before.contains("[GC") => {
                    remark.holds_scavenge = true;
                }
                open => {
                    let record = Record { start_ms: time(before, log), kind, holds_scavenge: false };
                    log.unread += usize::from(open.replace(record).is_some());
                }
            }
        }
    }

    fn close(&mut self, heap: HeapChange, duration_ms: f64, piece: &str, next: Option<&str>, log: &mut Log) {
        if self.open.as_mut().is_some_and(|record| std::mem::take(&mut record.holds_scavenge)) {
            return;
        }
        let Some(record) = self.open.take() else {
            log.unread += 1;
            return;
        };
        let is_scavenge = record.kind == "Remark" && piece.contains("K->");
        let kind = if is_scavenge { "Young" } else { record.kind };
        log.breakdown.count_pause(kind, None);
        log.breakdown.time_pause(kind, duration_ms, &[]);
        log.pauses.push(Pause { start_ms: record.start_ms, duration_ms, heap: Some(heap) });
        if let Some(times) = next.and_then(|next| next.trim_start().strip_prefix("[Times:")) {
            match number_after(times, "user=").zip(number_after(times, "sys=")) {
                Some((user, system)) => log.add_cpu(user, system),
                None => log.unread += 1,
            }
        }
    }
}

fn opening(text: &str) -> Option<&'static str> {
    if text.starts_with("[Full GC") {
        return Some("Full");
    }
    let rest = text.strip_prefix("[GC")?;
    if rest.starts_with(" (CMS Initial Mark)") {
        Some("Initial Mark")
    } else if rest.starts_with(" (CMS Final Remark)") {
        Some("Remark")
    } else {
        (rest.is_empty() || rest.starts_with([' ', '-'])).then_some("Young")
    }
}

/// Reads `… 8192K->385K(19456K), [Metaspace: …], 0.0012505 secs]`.
fn closing(piece: &str) -> Option<(HeapChange, f64)> {
    let (rest, seconds) = piece.strip_suffix(" secs]")?.rsplit_once(", ")?;
    let rest = rest.split(", [Metaspace").next()?.split(" icms_dc=").next()?;
    let (before, sizes) = rest.rsplit_once(' ').unwrap_or(("", rest));
    if before.ends_with(':') {
        return None;
    }
    Some((heap_change(sizes)?, number(seconds)? * 1e3))
}

/// Reads `mark: 0.003/0.004 secs]`, whose second figure is the elapsed time.
fn concurrent_phase(text: &str) -> Option<(String, f64)> {
    let (name, times) = text.strip_suffix(" secs]")?.split_once(": ")?;
    let (initial, rest) = name.split_at_checked(1)?;
    Some((initial.to_uppercase() + rest, number(times.split_once('/')?.1)? * 1e3))
}

/// The uptime before a record, or else its date.
fn time(before: &str, log: &mut Log) -> Option<f64> {
    const DATE_LENGTH: usize = "2000-01-01T00:00:00.000+0000".len();
    let stamp = before.rsplit_terminator(": ").find(|field| !field.starts_with('#'))?;
    let date = stamp.len().checked_sub(DATE_LENGTH).and_then(|start| log.date(stamp.get(start..)?));
    let digits = stamp.rsplit(|letter: char| !letter.is_ascii_digit() && letter != '.' && letter != ',').next()?;
    let ms = match date {
        Some(ms) => ms,
        None if digits.contains(['.', ',']) => number(digits)? * 1e3,
        None => return None,
    };
    Some(log.place(ms))
}
