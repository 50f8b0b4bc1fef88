//! Says in words what the results show, and no more than their noise allows.

use std::collections::BTreeMap;

use super::group::{Group, Measure, cases, workloads};
use super::results::Results;
use super::statistics::quantile;
use super::text::figure;
use crate::record::Outcome;

/// How a configuration's wall time compares with the least of its workload and heap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Fastest,
    WithinNoise,
    Slower(f64),
    /// There are too few runs to tell.
    Untested(f64),
}

impl Standing {
    pub fn of(group: &Group, case: &[Group]) -> Option<Self> {
        if case.len() < 2 || group.is_paced() {
            return None;
        }
        let best = fastest(case)?;
        let (wall, least) = (group.wall()?, best.wall()?);
        let percent = 100.0 * (wall.mean / least.mean - 1.0);
        Some(match wall.differs_from(least) {
            _ if std::ptr::eq(group, best) => Self::Fastest,
            Some(true) => Self::Slower(percent),
            Some(false) => Self::WithinNoise,
            None => Self::Untested(percent),
        })
    }

    pub fn describe(self) -> String {
        match self {
            Self::Fastest => "fastest".to_owned(),
            Self::WithinNoise => "within noise".to_owned(),
            Self::Slower(percent) => format!("{percent:.1}% slower"),
            Self::Untested(percent) => format!("{percent:+.1}%, untested"),
        }
    }
}

fn ranked(groups: &[Group], value: impl Fn(&Group) -> Option<f64>) -> Vec<(&Group, f64)> {
    let mut ranked: Vec<_> = groups.iter().filter_map(|group| Some((group, value(group)?))).collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    ranked
}

fn fastest(case: &[Group]) -> Option<&Group> {
    ranked(case, |group| Some(group.wall()?.mean)).first().map(|&(group, _)| group)
}

/// The first few of some things, and how many more there are.
fn list(mut items: Vec<String>, separator: &str) -> String {
    const SHOWN: usize = 4;
    if items.len() > SHOWN + 1 {
        let more = items.split_off(SHOWN).len();
        items.push(format!("and {more} more"));
    }
    items.join(separator)
}

pub fn findings(results: &Results) -> Vec<String> {
    let groups = &results.groups;
    let mut findings: Vec<String> = failures(groups).into_iter().chain(overall(groups)).collect();
    for groups in workloads(groups) {
        if groups.iter().all(|group| group.wall().is_none()) {
            findings.extend(groups.iter().filter_map(log));
            findings.extend(cases(groups).find_map(work));
        } else {
            findings.extend(cases(groups).find_map(comparison));
        }
    }
    findings
}

fn failures(groups: &[Group]) -> Option<String> {
    let mut failed: Vec<&Group> = groups.iter().filter(|group| !group.failures.is_empty()).collect();
    // A heap that is too small is expected in a sweep, and must not push a crash off the list.
    failed.sort_by_key(|group| group.failures.iter().all(|failure| *failure == Outcome::OutOfMemory));
    let count: usize = groups.iter().map(|group| group.failures.len()).sum();
    let total = count + groups.iter().map(|group| group.samples.len()).sum::<usize>();
    let each = failed.iter().map(|group| format!("{} on {}: {}", group.name, group.case(), group.failure_summary()));
    (count > 0)
        .then(|| format!("{count} of {total} runs failed, and no mean includes them. {}.", list(each.collect(), "; ")))
}

/// Compares geometric means over the cases that every configuration finished.
fn overall(groups: &[Group]) -> Option<String> {
    let mut logarithms: BTreeMap<&String, f64> =
        groups.iter().filter(|group| group.wall().is_some()).map(|group| (&group.name, 0.0)).collect();
    let names = logarithms.len();
    let mut count = 0.0;
    let wall = |group: &Group| if group.is_paced() { None } else { Some(group.wall()?.mean) };
    for case in cases(groups).map(|case| ranked(case, wall)).filter(|case| case.len() == names) {
        count += 1.0;
        for (group, ms) in &case {
            *logarithms.get_mut(&group.name)? += (ms / case[0].1).ln();
        }
    }
    let mut means: Vec<_> = logarithms.into_iter().map(|(name, sum)| (name, (sum / count).exp())).collect();
    means.sort_by(|a, b| a.1.total_cmp(&b.1));
    let each = means.iter().map(|(name, ratio)| format!("{name} {ratio:.2}×")).collect::<Vec<_>>().join(", ");
    (count > 1.0 && names > 1).then(|| {
        format!(
            "Wall time relative to the fastest, as a geometric mean (not tested against noise) of the {count} cases \
             that all finished: {each}."
        )
    })
}

fn speeds(case: &[Group]) -> Option<String> {
    let walls = ranked(case, |group| Some(group.wall()?.mean));
    let (&(best, least), &(worst, _)) = walls.first().zip(walls.last())?;
    if best.is_paced() {
        return Some(format!("{}: requests arrive at a fixed rate, which sets the wall time.", best.case()));
    }
    let verb = if walls.len() > 1 { "had the least wall time," } else { "took" };
    let mut text = format!("{}: {} {verb} {} ms", best.case(), best.name, figure(least));
    let tied = walls.iter().filter(|(group, _)| Standing::of(group, case) == Some(Standing::WithinNoise));
    let tied: Vec<String> = tied.map(|(group, _)| group.name.clone()).collect();
    if !tied.is_empty() {
        text += &format!(", within the noise of {}", list(tied, ", "));
    }
    text += &match Standing::of(worst, case) {
        Some(Standing::Slower(percent)) => format!(". {} was {percent:.0}% slower.", worst.name),
        Some(Standing::Untested(_)) => ". One run cannot tell a difference from noise.".to_owned(),
        _ => ".".to_owned(),
    };
    Some(text)
}

fn comparison(case: &[Group]) -> Option<String> {
    let mut text = speeds(case)?;
    let pauses = ranked(case, |group| group.pauses_ms.last().copied());
    let latencies = ranked(case, |group| quantile(&group.latencies_ms, 0.99));
    for (subject, values) in [("The longest pause", pauses), ("The 99th percentile of latency", latencies)] {
        if let [(low, least), .., (high, most)] = values[..] {
            text += &format!(
                " {subject} ranged from {} ms ({}) to {} ms ({}).",
                figure(least),
                low.name,
                figure(most),
                high.name
            );
        }
    }
    Some(text)
}

/// Compares seeded runs, whose counts have no noise.
fn work(case: &[Group]) -> Option<String> {
    let counts: [(&str, Measure); 3] = [
        ("Pauses", |sample| sample.work.and(sample.pause_count)),
        ("Bytes copied or compacted", |sample| sample.work.map(|work| work.bytes_copied + work.bytes_compacted)),
        ("Objects marked", |sample| Some(sample.work?.objects_marked)),
    ];
    let range = |(subject, measure)| match ranked(case, |group| group.mean(measure))[..] {
        [(low, least), .., (high, most)] if least < most => {
            Some(format!(" {subject} ranged from {least:.0} ({}) to {most:.0} ({}).", low.name, high.name))
        }
        _ => None,
    };
    let ranges: String = counts.into_iter().filter_map(range).collect();
    (!ranges.is_empty()).then(|| format!("{}, by exact counts:{ranges}", case[0].case()))
}

fn log(group: &Group) -> Option<String> {
    let (name, sample, pauses) = (&group.name, group.samples.first()?, &group.pauses_ms);
    let paused = sample.paused_ms?;
    let Some(&longest) = pauses.last() else { return Some(format!("{name} has no pauses.")) };
    let mut text = format!("{name}: pauses took {} ms", figure(paused));
    if sample.stamped && sample.length_ms > 0.0 {
        text += &format!(
            ", {:.1}% of the {} s that it covers",
            100.0 * paused / sample.length_ms,
            figure(sample.length_ms / 1e3)
        );
    }
    let median = figure(quantile(pauses, 0.5)?);
    Some(format!("{text}. Of {}, the median was {median} ms and the longest {} ms.", pauses.len(), figure(longest)))
}
