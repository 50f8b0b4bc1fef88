//! The scales of a chart, as coordinates for plotters.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::text::figure;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scale {
    /// It includes zero.
    #[default]
    Linear,
    /// Linear, over only the range of its data.
    Fitted,
    Logarithmic,
    /// Values are counts of nines: 2 is the 99th percentile.
    Nines,
}

#[derive(Clone, Default)]
pub struct Axis {
    pub label: String,
    pub scale: Scale,
}

impl Scale {
    pub fn titled(self, label: impl Into<String>) -> Axis {
        Axis { label: label.into(), scale: self }
    }
}

impl Axis {
    /// A value, for the reader who points at it.
    pub fn describe(&self, value: f64) -> String {
        if self.scale == Scale::Nines { percentile(value, 1) } else { figure(value) }
    }
}

fn percentile(nines: f64, more_places: usize) -> String {
    format!("{:.*}", (nines as usize + more_places).saturating_sub(2), 100.0 - 10_f64.powf(2.0 - nines))
}

/// The values that decide an axis: the least, the least that is positive, and the greatest.
pub fn landmarks(values: impl Iterator<Item = f64> + Clone) -> [f64; 3] {
    let values = values.filter(|value| value.is_finite());
    let least_positive = values.clone().filter(|&value| value > 0.0).reduce(f64::min).unwrap_or(1.0);
    [values.clone().reduce(f64::min).unwrap_or(0.0), least_positive, values.fold(least_positive, f64::max)]
}

/// A scale fitted to its data. What lies outside it is drawn at its edge.
#[derive(Clone)]
pub struct Ruler {
    scale: Scale,
    /// Logarithms, if the scale is logarithmic.
    ends: Range<f64>,
}

impl Ruler {
    pub fn new(scale: Scale, values: impl Iterator<Item = f64> + Clone) -> Self {
        let [low, least_positive, high] = landmarks(values);
        let ends = match scale {
            Scale::Linear => (low * 1.04).min(0.0)..high * 1.04,
            Scale::Fitted => {
                let margin = ((high - low) * 0.06).max(high * 0.01);
                low - margin..high + margin
            }
            Scale::Logarithmic => {
                let (low, high) = (least_positive.log10(), high.log10());
                let margin = ((high - low) * 0.04).max((0.7 - (high - low)) / 2.0);
                low - margin..high + margin
            }
            Scale::Nines => 0.0..high.ceil(),
        };
        Self { scale, ends }
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (from, to): (i32, i32)) -> i32 {
        let value = if self.scale == Scale::Logarithmic { value.max(f64::MIN_POSITIVE).log10() } else { value };
        let share = ((value - self.ends.start) / (self.ends.end - self.ends.start)).clamp(0.0, 1.0);
        from + (share * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let (Range { start: low, end: high }, most) = (self.ends.clone(), hint.max_num_points());
        if most == 0 {
            return Vec::new();
        }
        let whole = (low.floor() as i32..=high.floor() as i32).step_by((high - low) as usize / most + 1);
        match self.scale {
            Scale::Linear | Scale::Fitted => RangedCoordf64::from(low..high).key_points(most),
            Scale::Logarithmic => {
                let steps: &[f64] = if high - low < 2.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
                let ticks = whole.flat_map(|power| steps.iter().map(move |step| step * 10_f64.powi(power)));
                ticks.filter(|tick| self.ends.contains(&tick.log10())).collect()
            }
            Scale::Nines => whole.map(f64::from).collect(),
        }
    }

    fn range(&self) -> Range<f64> {
        let Range { start, end } = self.ends;
        if self.scale == Scale::Logarithmic { 10_f64.powf(start)..10_f64.powf(end) } else { start..end }
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, &value: &f64) -> String {
        match self.scale {
            Scale::Nines => percentile(value, 0),
            _ if value >= 1e6 => format!("{}M", value.round() / 1e6),
            _ if value >= 1e4 => format!("{}k", value.round() / 1e3),
            _ => format!("{}", (value * 1e9).round() / 1e9 + 0.0),
        }
    }
}
