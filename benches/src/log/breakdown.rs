//! The figures of a run that go by names which its collector chooses: kinds of pause, causes, phases and counters.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Pause;

/// Sums by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals(pub BTreeMap<String, f64>);

impl Totals {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, name: &str, amount: f64) {
        match self.0.get_mut(name) {
            Some(total) => *total += amount,
            None => drop(self.0.insert(name.to_owned(), amount)),
        }
    }

    pub fn add_all(&mut self, more: &Totals) {
        for (name, amount) in &more.0 {
            self.add(name, *amount);
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Breakdown {
    #[serde(skip_serializing_if = "Totals::is_empty")]
    pub pauses_by_kind: Totals,
    #[serde(skip_serializing_if = "Totals::is_empty")]
    pub pauses_by_cause: Totals,
    /// In milliseconds, like the next two.
    #[serde(skip_serializing_if = "Totals::is_empty")]
    pub paused_by_kind: Totals,
    /// By `Kind: Phase`. What the phases leave of a pause is under its kind alone.
    #[serde(skip_serializing_if = "Totals::is_empty")]
    pub phases: Totals,
    #[serde(skip_serializing_if = "Totals::is_empty")]
    pub concurrent: Totals,
    #[serde(skip_serializing_if = "Totals::is_empty")]
    pub counters: Totals,
}

/// One of the totals of a [`Breakdown`].
pub struct Part {
    /// What its columns in `summary.csv` begin with.
    pub column: &'static str,
    pub title: &'static str,
    pub totals: fn(&Breakdown) -> &Totals,
}

pub const PARTS: [Part; 6] = [
    Part { column: "kind_pauses", title: "Pauses by kind", totals: |it| &it.pauses_by_kind },
    Part { column: "kind_ms", title: "Paused ms by kind", totals: |it| &it.paused_by_kind },
    Part { column: "cause_pauses", title: "Pauses by cause", totals: |it| &it.pauses_by_cause },
    Part { column: "phase_ms", title: "Paused ms by phase", totals: |it| &it.phases },
    Part { column: "concurrent_ms", title: "Concurrent ms by phase", totals: |it| &it.concurrent },
    Part { column: "counter", title: "Counter", totals: |it| &it.counters },
];

impl Breakdown {
    pub(super) fn count_pause(&mut self, pause: &Pause) {
        self.pauses_by_kind.add(&pause.kind, 1.0);
        self.paused_by_kind.add(&pause.kind, pause.duration_ms);
        if let Some(cause) = &pause.cause {
            self.pauses_by_cause.add(cause, 1.0);
        }
    }

    pub(super) fn add_phases(&mut self, kind: &str, duration_ms: f64, phases: &[(String, f64)]) {
        let in_phases: f64 = phases.iter().map(|(_, ms)| ms).sum();
        // Phases that exceed their pause are nested or rounded, so they are scaled to fit.
        let scale = if in_phases > duration_ms { duration_ms / in_phases } else { 1.0 };
        for (name, ms) in phases {
            self.phases.add(&[kind, ": ", name].concat(), ms * scale);
        }
        self.phases.add(kind, (duration_ms - in_phases).max(0.0));
    }
}

/// Names a kind of pause with its sort, as in `Young (Mixed)`. The usual sort goes without saying.
pub fn full_kind<'a>(kind: &'a str, sort: Option<&str>) -> Cow<'a, str> {
    match sort {
        None | Some("Normal") => kind.into(),
        Some(sort) => format!("{kind} ({sort})").into(),
    }
}
