//! Lays a chart out. Plotters draws its frame; the marks are shapes for `templates/chart.svg`, since the page needs
//! them grouped by series and labelled with their values.

use std::fmt::Write;

use anyhow::Result;
use askama::Template;
use plotters::prelude::{ChartBuilder, IntoDrawingArea, IntoFont, RGBColor, SVGBackend};

use super::axis::Ruler;
use super::{Bar, Chart, Colour, Pen, Plot, Point, Style};
use crate::report::statistics::Interval;
use crate::text::{figure, shorten};

const WIDTH: f64 = 380.0;
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
/// Of an average letter. Text is not measured, since the reader's fonts are unknown.
const LETTER_WIDTH: f64 = 6.3;
const ROW_HEIGHT: f64 = 16.0;
const TITLE_HEIGHT: f64 = 26.0;
const X_AXIS_HEIGHT: f64 = 36.0;
/// Plotters counts in whole pixels, so it draws so many times larger.
const ZOOM: f64 = 10.0;
/// The page's themes recolour these two.
const INK: Colour = Colour(0x222222);
const GRID: RGBColor = RGBColor(0xe4, 0xe4, 0xe4);

#[derive(Template)]
#[template(path = "chart.svg")]
pub struct Drawing {
    title: String,
    height: f64,
    frame: String,
    layers: Vec<Layer>,
    has_own_names: bool,
    /// Whether it has what the page's script needs, or else a background for a file.
    pub is_for_page: bool,
}

/// The shapes of one series, or of its key.
#[derive(Default)]
struct Layer {
    series: Option<String>,
    is_key: bool,
    paths: Vec<Path>,
    labels: Vec<Label>,
    /// Where each value is drawn, and its text.
    tips: Vec<(i32, i32, String)>,
}

struct Path {
    steps: String,
    pen: Pen,
    width: f64,
    is_filled: bool,
}

struct Label {
    at: Point,
    anchor: &'static str,
    text: String,
}

impl Layer {
    fn new(series: &str, is_key: bool) -> Self {
        Self { series: Some(series.to_owned()), is_key, ..Self::default() }
    }

    fn stroke(&mut self, points: impl IntoIterator<Item = Point>, pen: Pen, width: f64) -> &mut Path {
        let mut steps = String::new();
        for (x, y) in points {
            _ = write!(steps, "{}{x:.1} {y:.1}", if steps.is_empty() { 'M' } else { 'L' });
        }
        self.paths.push_mut(Path { steps, pen, width, is_filled: false })
    }

    /// `shape` begins from each of the points.
    fn stamp(&mut self, points: impl IntoIterator<Item = Point>, colour: Colour, shape: &str) {
        let steps = points.into_iter().map(|(x, y)| format!("M{x:.1} {y:.1}{shape}")).collect();
        self.paths.push(Path { steps, pen: Pen::plain(colour), width: 0.0, is_filled: true });
    }

    fn label(&mut self, at: Point, anchor: &'static str, text: String) {
        self.labels.push(Label { at, anchor, text });
    }

    fn tip(&mut self, (x, y): Point, text: String) {
        self.tips.push((x.round() as i32, y.round() as i32, text));
    }

    fn tips_as_json(&self) -> String {
        serde_json::to_string(&self.tips).expect("it has only strings and numbers")
    }
}

fn text_width(text: &str) -> f64 {
    text.chars().count() as f64 * LETTER_WIDTH
}

impl Drawing {
    pub fn of(chart: &Chart) -> Result<Self> {
        let plot_height = match chart.plots.len() {
            0 => chart.bars.len() as f64 * ROW_HEIGHT + 4.0,
            1 => 130.0,
            _ => 190.0,
        };
        let (left, right) = if chart.bars.is_empty() {
            (50.0, 16.0)
        } else {
            let labels = chart.bars.iter().map(|bar| text_width(&bar_label(bar)));
            let values = chart.bars.iter().filter(|bar| !bar.parts.is_empty()).map(|bar| text_width(&bar_value(bar)));
            (labels.fold(0.0, f64::max) + 12.0, values.fold(0.0, f64::max).min(110.0) + 8.0)
        };
        let bottom = TITLE_HEIGHT + plot_height + X_AXIS_HEIGHT;
        let extent = chart.extent();
        let across = Ruler::new(chart.x.scale, extent.iter().map(|point| point.0));
        let up = Ruler::new(chart.y.scale, extent.iter().map(|point| point.1));

        let (mut frame, mut layers) = (String::new(), Vec::new());
        {
            let zoom = |length: f64| (length * ZOOM) as u32;
            let area = SVGBackend::with_string(&mut frame, (zoom(WIDTH), zoom(bottom))).into_drawing_area();
            let mut context = ChartBuilder::on(&area)
                .margin_top(zoom(TITLE_HEIGHT))
                .margin_left(zoom(4.0))
                .margin_right(zoom(right))
                .x_label_area_size(zoom(X_AXIS_HEIGHT - 2.0))
                .margin_bottom(zoom(2.0))
                .y_label_area_size(zoom(left - 4.0))
                .build_cartesian_2d(across, up)?;
            let line = |colour: RGBColor| plotters::style::ShapeStyle::from(colour).stroke_width(zoom(1.0));
            context
                .configure_mesh()
                .x_desc(&chart.x.label)
                .y_desc(&chart.y.label)
                .x_labels(if WIDTH - left - right < 220.0 { 5 } else { 7 })
                .y_labels(if chart.bars.is_empty() { 7 } else { 0 })
                .max_light_lines(0)
                .bold_line_style(line(GRID))
                .axis_style(line(RGBColor(0x88, 0x88, 0x88)))
                .set_all_tick_mark_size(zoom(2.5))
                // Its SVG has letters of four fifths of this size.
                .label_style((FONT, 13.0 * ZOOM).into_font().color(&RGBColor(0x22, 0x22, 0x22)))
                .draw()?;
            let place = |point: Point| {
                let (x, y) = context.backend_coord(&point);
                (f64::from(x) / ZOOM, f64::from(y) / ZOOM)
            };
            layers.extend(
                chart.plots.iter().filter(|plot| !plot.points.is_empty()).map(|plot| draw_plot(chart, plot, place)),
            );
            for (index, bar) in chart.bars.iter().enumerate() {
                let middle = TITLE_HEIGHT + 2.0 + (index as f64 + 0.5) * ROW_HEIGHT;
                layers.extend(draw_bar(bar, |value| (place((value, 0.0)).0, middle)));
            }
            area.present()?;
        }
        let height = draw_legend(chart, bottom, &mut layers);
        let title = chart.title.clone();
        Ok(Self { title, height, frame, layers, has_own_names: chart.has_own_names, is_for_page: false })
    }

    pub fn svg(&self) -> Result<String> {
        // XML has no place for control characters.
        Ok(self.render()?.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), " "))
    }
}

fn draw_plot(chart: &Chart, plot: &Plot, place: impl Fn(Point) -> Point) -> Layer {
    let mut layer = Layer::new(&plot.name, false);
    let (pen, solid) = (plot.pen, Pen::plain(plot.pen.colour));
    let centres = || plot.points.iter().map(|[x, y]| place((x.value, y.value)));
    match plot.style {
        Style::Line | Style::LineWithMarkers => {
            _ = layer.stroke(centres(), pen, if plot.points.len() > 150 { 0.7 } else { 1.6 })
        }
        Style::Filled => {
            // One pause in a million must still show.
            let floor = place((0.0, 0.0)).1;
            let raised = centres()
                .zip(&plot.points)
                .map(|((x, y), it)| (x, if it[1].value > 0.0 { y.min(floor - 2.0) } else { y }));
            layer.stroke(raised, solid, 0.5).is_filled = true;
        }
        Style::Dots => layer.stamp(centres(), pen.colour, "m-1.5 -1.5h3v3h-3z"),
        Style::Markers => {}
    }
    if matches!(plot.style, Style::Markers | Style::LineWithMarkers) {
        for [x, y] in &plot.points {
            if let Some(bounds) = x.bounds {
                layer.stroke(bounds.map(|x| place((x, y.value))), solid, 1.0);
            }
            if let Some(bounds) = y.bounds {
                layer.stroke(bounds.map(|y| place((x.value, y))), solid, 1.0);
            }
        }
        layer.stamp(centres(), pen.colour, pen.marker());
    }
    for (at, [x, y]) in centres().zip(&plot.points).filter(|(_, it)| plot.style != Style::Filled || it[1].value > 0.0) {
        let [x, y] = [(&chart.x, x), (&chart.y, y)].map(|(axis, it)| describe(*it, |value| axis.describe(value)));
        layer.tip(at, format!("{}: {x}\n{}: {y}", chart.x.label, chart.y.label));
    }
    layer
}

fn describe(interval: Interval, text: impl Fn(f64) -> String) -> String {
    match interval.bounds {
        Some([low, high]) if low < high => format!("{} ({} to {})", text(interval.value), text(low), text(high)),
        _ => text(interval.value),
    }
}

fn bar_label(bar: &Bar) -> String {
    shorten(&bar.name, 26)
}

fn bar_value(bar: &Bar) -> String {
    format!("{} {}", figure(bar.total()), bar.note).trim_end().to_owned()
}

/// Its label is its key.
fn draw_bar(bar: &Bar, place: impl Fn(f64) -> Point) -> [Layer; 2] {
    let (mut key, mut layer) = (Layer::new(&bar.name, true), Layer::new(&bar.name, false));
    let (start, y) = place(0.0);
    key.label((start - 6.0, y + 4.0), "end", bar_label(bar));
    let mut total = 0.0;
    for part in &bar.parts {
        layer.stroke([place(total), place(total + part.value)], Pen::plain(part.colour), ROW_HEIGHT - 5.0);
        let bounds = if bar.parts.len() == 1 { bar.bounds } else { None };
        layer.tip(
            place(total + part.value / 2.0),
            format!("{}: {}", part.name, describe(Interval { value: part.value, bounds }, figure)),
        );
        total += part.value;
    }
    let mut end = place(total.max(bar.parts.first().map_or(0.0, |part| part.value))).0;
    if let Some([low, high]) = bar.bounds.map(|bounds| bounds.map(|it| place(it).0)).filter(|[low, high]| low < high) {
        let whisker = [(low, y - 3.0), (low, y + 3.0), (low, y), (high, y), (high, y - 3.0), (high, y + 3.0)];
        layer.stroke(whisker, Pen::plain(INK), 1.0);
        end = end.max(high);
    }
    layer.label((end + 4.0, y + 4.0), "start", if bar.parts.is_empty() { bar.note.clone() } else { bar_value(bar) });
    [key, layer]
}

/// Returns the height below it.
fn draw_legend(chart: &Chart, top: f64, layers: &mut Vec<Layer>) -> f64 {
    let (mut x, mut y) = (WIDTH, top - ROW_HEIGHT / 2.0 + 2.0);
    let mut entry = |layer: &mut Layer, name: &str| {
        let name = shorten(name, 52);
        let width = 34.0 + text_width(&name);
        if x + width > WIDTH {
            (x, y) = (8.0, y + ROW_HEIGHT);
        }
        layer.label((x + 24.0, y + 4.0), "start", name);
        x += width;
        [(x - width, y), (x - width + 20.0, y)]
    };
    let plots = chart.plots.iter().filter(|plot| !plot.points.is_empty());
    for plot in plots.filter(|plot| !chart.title.contains(&plot.name) || chart.plots.len() > 1) {
        let mut layer = Layer::new(&plot.name, true);
        let [from, to] = entry(&mut layer, &plot.name);
        if matches!(plot.style, Style::Line | Style::LineWithMarkers | Style::Filled) {
            layer.stroke([from, to], plot.pen, 2.5);
        }
        if !matches!(plot.style, Style::Line | Style::Filled) {
            layer.stamp([(from.0.midpoint(to.0), from.1)], plot.pen.colour, plot.pen.marker());
        }
        layers.push(layer);
    }
    for (name, colour) in &chart.keys {
        let mut layer = Layer::default();
        let ends = entry(&mut layer, name);
        layer.stroke(ends, Pen::plain(*colour), 9.0);
        layers.push(layer);
    }
    y + ROW_HEIGHT / 2.0 + 2.0
}
