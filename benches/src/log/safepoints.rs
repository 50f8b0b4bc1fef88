//! The lines that report every stop of the world. A pause lies inside one, so they are kept apart from pauses.

use super::breakdown::Totals;
use super::recorder::Recorder;
use super::syntax::{Stamp, head, number, number_after};

#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub end_ms: Option<f64>,
    /// With the time to reach the safepoint.
    pub total_ms: f64,
    pub reaching_ms: f64,
    /// JDK 7 and 8 do not name it.
    pub operation: Option<String>,
}

#[derive(Debug, Default)]
pub struct Safepoints {
    pub count: usize,
    pub total_ms: f64,
    pub reaching_ms: f64,
    pub longest: Stop,
    pub slowest_to_reach: Stop,
    /// The whole time of the stops that are not the collector's, by operation.
    pub others: Totals,
}

impl Safepoints {
    fn add(&mut self, stop: Stop) {
        let mut others = Totals::default();
        if let Some(operation) = stop.operation.as_deref().filter(|operation| !is_collection(operation)) {
            others.add(operation, stop.total_ms);
        }
        let Stop { total_ms, reaching_ms, .. } = stop;
        self.add_all(Self { count: 1, total_ms, reaching_ms, longest: stop.clone(), slowest_to_reach: stop, others });
    }

    pub fn add_all(&mut self, more: Self) {
        self.count += more.count;
        self.total_ms += more.total_ms;
        self.reaching_ms += more.reaching_ms;
        self.others.add_all(&more.others);
        if more.count > 0 && more.longest.total_ms >= self.longest.total_ms {
            self.longest = more.longest;
        }
        if more.slowest_to_reach.reaching_ms > self.slowest_to_reach.reaching_ms {
            self.slowest_to_reach = more.slowest_to_reach;
        }
    }

    pub fn times(&mut self) -> [&mut Option<f64>; 2] {
        [&mut self.longest.end_ms, &mut self.slowest_to_reach.end_ms]
    }
}

fn is_collection(operation: &str) -> bool {
    let collectors = ["G1", "CMS", "Shenandoah", "ZMark", "ZRelocate", "ZOperation", "XMark", "XRelocate"];
    operation.contains("Collect") || operation.contains("GC") || collectors.iter().any(|it| operation.starts_with(it))
}

#[derive(Default)]
pub struct Reader {
    /// From the line with which JDK 9 to 12 begin a stop.
    operation: Option<String>,
    /// Whether the heading of `-XX:+PrintSafepointStatistics` has been seen.
    has_table: bool,
    /// That table's stops, which count only if no lines give them more exactly.
    tabled: Safepoints,
}

impl Reader {
    /// A line of JDK 8's may go on with something else, so the other readers see it too.
    pub fn read(&mut self, line: &str, recorder: &mut Recorder) {
        const STOPPED: &str = "Total time for which application threads were stopped: ";
        if line.contains("threads were stopped") {
            let Some((before, _)) = line.split_once(STOPPED) else { return };
            let total_ms = number_after(line, STOPPED).map(|seconds| seconds * 1e3);
            let reaching_ms = number_after(line, "Stopping threads took: ").unwrap_or(0.0) * 1e3;
            add(before, total_ms, reaching_ms, self.operation.take(), recorder);
        } else if line.contains("afepoint") {
            if let Some((before, rest)) = line.split_once("Safepoint \"") {
                let operation = rest.split('"').next().map(str::to_owned);
                let total_ms = number_after(rest, "Total: ").map(|ns| ns / 1e6);
                let reaching_ms = number_after(rest, "Reaching safepoint: ").unwrap_or(0.0) / 1e6;
                add(before, total_ms, reaching_ms, operation, recorder);
            } else if let Some((_, operation)) = line.split_once("Entering safepoint region: ") {
                self.operation = Some(head(operation, 80).to_owned());
            }
        } else if line.ends_with("page_trap_count") {
            self.has_table = true;
        } else if self.has_table
            && let Some(stop) = table_row(line)
        {
            recorder.part.note(Stamp { uptime_ms: stop.end_ms, clock_ms: None });
            self.tabled.add(stop);
        }
    }

    pub fn finish(self, recorder: &mut Recorder) {
        if recorder.log().safepoints.count == 0 {
            recorder.log().safepoints = self.tabled;
        }
    }
}

fn add(before: &str, total_ms: Option<f64>, reaching_ms: f64, operation: Option<String>, recorder: &mut Recorder) {
    let Some(total_ms) = total_ms else {
        recorder.part.unread += 1;
        return;
    };
    // Beside collections, it is they that put the parts of a log in order.
    let stamp = Stamp::of(before);
    let end_ms = if recorder.part.has_collections { recorder.part.note(stamp) } else { recorder.anchor(stamp) };
    recorder.log().safepoints.add(Stop { end_ms, total_ms, reaching_ms, operation });
}

/// `1.250: RevokeBias [ 12 0 1 ] [ 0 0 3 0 1 ] 0`, whose last group is spin, block, sync, cleanup and vmop, in ms.
fn table_row(line: &str) -> Option<Stop> {
    let (title, groups) = line.split_once('[')?;
    let (seconds, operation) = title.rsplit_once(": ")?;
    let (times, _) = groups.split_once('[')?.1.split_once(']')?;
    let times: Vec<f64> = times.split_whitespace().map(number).collect::<Option<_>>()?;
    let [_, _, reaching_ms, cleanup_ms, operation_ms] = times[..] else { return None };
    let total_ms = reaching_ms + cleanup_ms + operation_ms;
    let end_ms = number(seconds.rsplit(' ').next()?).map(|seconds| seconds * 1e3 + total_ms);
    Some(Stop { end_ms, total_ms, reaching_ms, operation: Some(operation.trim().to_owned()) })
}
