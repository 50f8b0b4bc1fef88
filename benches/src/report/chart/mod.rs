//! A chart: what it shows, and its forms as SVG and PDF. Each is as wide as a phone, or as a column of a paper.

mod axis;
mod layout;
mod pen;

use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow};
use svg2pdf::usvg::{self, fontdb};
use svg2pdf::{ConversionOptions, PageOptions};

pub use self::axis::{Axis, Scale};
pub use self::layout::Drawing;
pub use self::pen::{Colour, Pen};
use super::statistics::Interval;

pub type Point = (f64, f64);

#[derive(Default)]
pub struct Chart {
    pub title: String,
    pub x: Axis,
    /// Bars have none.
    pub y: Axis,
    pub plots: Vec<Plot>,
    pub bars: Vec<Bar>,
    /// What the colours of the bars' parts mean.
    pub keys: Vec<(String, Colour)>,
    /// Whether the plots' names are something else than the report's series, and so are filtered on their own.
    pub has_own_names: bool,
    /// Points that the axes reach too, so that several charts can be compared.
    pub reach: Vec<Point>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    /// The outline of a histogram.
    Filled,
    /// Many small marks.
    Dots,
    /// With intervals, like the next.
    Markers,
    LineWithMarkers,
}

pub struct Plot {
    pub name: String,
    pub pen: Pen,
    pub style: Style,
    pub points: Vec<[Interval; 2]>,
}

impl Plot {
    pub fn new(name: &str, pen: Pen, style: Style, points: impl IntoIterator<Item = Point>) -> Self {
        let points = points.into_iter().map(|(x, y)| [x, y].map(Interval::point)).collect();
        Self { name: name.to_owned(), pen, style, points }
    }
}

/// A horizontal bar of stacked parts. Without parts, its note takes its place.
pub struct Bar {
    pub name: String,
    pub parts: Vec<Part>,
    /// Of the total.
    pub bounds: Option<[f64; 2]>,
    pub note: String,
}

pub struct Part {
    pub name: String,
    pub colour: Colour,
    pub value: f64,
}

impl Bar {
    fn total(&self) -> f64 {
        self.parts.iter().map(|part| part.value).sum()
    }
}

impl Chart {
    pub fn is_empty(&self) -> bool {
        self.plots.iter().all(|plot| plot.points.is_empty()) && self.bars.iter().all(|bar| bar.total() <= 0.0)
    }

    /// The points that its axes must reach. One wild interval is cut, or it would flatten all the rest.
    fn extent(&self) -> Vec<Point> {
        let mut extent = self.reach.clone();
        for point in self.plots.iter().flat_map(|plot| &plot.points) {
            let [x, y] = point.map(|it| {
                let [low, high] = it.bounds.unwrap_or([it.value; 2]);
                [low.max(it.value - it.value.abs() / 2.0), high.min(it.value + it.value.abs() / 2.0)]
            });
            extent.extend(x.into_iter().zip(y));
        }
        extent.extend(
            self.bars
                .iter()
                .map(|bar| (bar.bounds.map_or(0.0, |it| it[1]).min(2.0 * bar.total()).max(bar.total()), 0.0)),
        );
        extent
    }

    pub fn share_axes(charts: &mut [Self]) {
        let all: Vec<Point> = charts.iter().flat_map(Self::extent).collect();
        let [x, y] = [|it: &Point| it.0, |it: &Point| it.1].map(|side| axis::landmarks(all.iter().map(side)));
        for chart in charts {
            chart.reach = x.into_iter().zip(y).collect();
        }
    }
}

/// With its font embedded, as publishers ask.
pub fn to_pdf(svg: &str) -> Result<Vec<u8>> {
    static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
        let mut fonts = fontdb::Database::new();
        fonts.load_font_source(fontdb::Source::Binary(Arc::new(dejavu::sans::regular())));
        Arc::new(fonts)
    });
    /// Makes a chart 3.33 inches wide, which is a column of ACM's layout.
    const DOTS_PER_INCH: f32 = 114.0;
    let tree = usvg::Tree::from_str(svg, &usvg::Options { fontdb: Arc::clone(&FONTS), ..usvg::Options::default() })?;
    svg2pdf::to_pdf(&tree, ConversionOptions::default(), PageOptions { dpi: DOTS_PER_INCH })
        .map_err(|error| anyhow!("{error}"))
}

/// Keeps the lowest and the highest point of each of about `stretches` stretches, in their order.
pub fn keep_extremes(points: &[Point], stretches: usize) -> Vec<Point> {
    let mut kept = Vec::new();
    for stretch in points.chunks(points.len().div_ceil(stretches).max(2)) {
        let by_height = |&a: &usize, &b: &usize| stretch[a].1.total_cmp(&stretch[b].1);
        let lowest = (0..stretch.len()).min_by(by_height).unwrap_or(0);
        let highest = (0..stretch.len()).max_by(by_height).unwrap_or(0);
        kept.extend([stretch[lowest.min(highest)], stretch[lowest.max(highest)]]);
    }
    kept.dedup();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_extremes() {
        let mut points: Vec<_> = (0..10_000).map(|index| (f64::from(index), 5.0)).collect();
        (points[1234].1, points[8765].1) = (99.0, 0.0);
        let kept = keep_extremes(&points, 50);
        assert!(kept.len() <= 100 && kept.contains(&points[1234]) && kept.contains(&points[8765]));
    }
}
