//! Draws a grid of small charts, with one legend, as SVG that needs no style sheet.

use html_escape::encode_text;
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use super::statistics::Point;
use super::text::figure;

pub const COLOURS: [&str; 16] = [
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#6a3d9a", "#8c564b", "#9a9a1f", "#e7298a",
    "#17becf", "#1b3a5c", "#7fc97f", "#a50f15", "#b39ddb", "#666666",
];
const COLUMNS: usize = 3;
const WIDTH: f64 = 1140.0;
const LONGEST_LABEL: usize = 34;
const ROW_HEIGHT: f64 = 16.0;
/// Of an average letter. Text is not measured, since the reader's fonts are unknown.
const LETTER_WIDTH: f64 = 6.2;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// From zero.
    Linear,
    /// Linear, over only the range of its data.
    Fitted,
    Logarithmic,
    /// Values are counts of nines: 2 is the 99th percentile.
    Nines,
}

#[derive(Clone, Copy)]
pub struct Axis(pub &'static str, pub Scale);

#[derive(Clone, Copy, Default)]
pub struct Pen {
    pub colour: &'static str,
    pub dashes: &'static str,
}

#[derive(Default)]
pub struct Line {
    pub pen: Pen,
    pub points: Vec<Point>,
    /// If there are any, each point has a marker and an error bar.
    pub margins: Vec<f64>,
    pub filled: bool,
}

/// A horizontal bar of stacked parts.
pub struct Bar {
    pub label: String,
    pub parts: Vec<(&'static str, f64)>,
    pub margin: Option<f64>,
    pub note: String,
}

pub enum Marks {
    Lines(Axis, Vec<Line>),
    Bars(Vec<Bar>),
}

pub struct Panel {
    pub title: String,
    pub x: Axis,
    pub marks: Marks,
}

impl Panel {
    pub fn is_empty(&self) -> bool {
        match &self.marks {
            Marks::Lines(_, lines) => lines.iter().all(|line| line.points.is_empty()),
            Marks::Bars(bars) => bars.iter().all(|bar| bar.parts.iter().all(|&(_, value)| value <= 0.0)),
        }
    }

    /// The points that its axes must reach.
    fn extent(&self) -> Vec<Point> {
        match &self.marks {
            Marks::Lines(_, lines) => {
                // A wide interval is cut, or it would flatten every line.
                let centres = lines.iter().flat_map(|line| line.points.iter().zip(&line.margins));
                let ends =
                    centres.flat_map(|(&(x, y), margin)| [-1.0, 1.0].map(|side| (x, y + side * margin.min(y / 4.0))));
                lines.iter().flat_map(|line| line.points.iter().copied()).chain(ends).collect()
            }
            // One wild interval must not flatten every bar, so it is cut at twice its mean.
            Marks::Bars(bars) => {
                bars.iter().map(|bar| (bar.total() + bar.margin.unwrap_or(0.0).min(bar.total()), 0.0)).collect()
            }
        }
    }

    fn labels(&self) -> Vec<&str> {
        match &self.marks {
            Marks::Lines(..) => Vec::new(),
            Marks::Bars(bars) => bars.iter().map(|bar| bar.label.as_str()).collect(),
        }
    }

    fn label_width(&self) -> f64 {
        let longest = self.labels().iter().map(|label| label.chars().count().min(LONGEST_LABEL)).max();
        longest.map_or(0.0, |letters| letters as f64 * LETTER_WIDTH)
    }

    fn height(&self) -> f64 {
        match &self.marks {
            Marks::Lines(_, lines) if lines.len() == 1 => 200.0,
            Marks::Lines(..) => 280.0,
            Marks::Bars(bars) => bars.len() as f64 * ROW_HEIGHT + 76.0,
        }
    }
}

impl Bar {
    fn total(&self) -> f64 {
        self.parts.iter().map(|(_, value)| value).sum()
    }
}

/// An axis fitted to its data and laid between two pixels.
struct Ruler {
    scale: Scale,
    values: (f64, f64),
    pixels: (f64, f64),
}

impl Ruler {
    fn new(scale: Scale, values: impl Iterator<Item = f64>, pixels: (f64, f64)) -> Self {
        let positive = values.filter(|&value| value > 0.0);
        let (low, high) =
            positive.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0));
        let values = match scale {
            Scale::Linear => (0.0, high * 1.04),
            Scale::Fitted => ((low * 0.97 - (high - low) * 0.05).max(0.0), high * 1.03),
            Scale::Logarithmic => (low.log10().floor(), (high.log10() + 0.05).max(low.log10().floor() + 1.0)),
            Scale::Nines => (0.0, high.ceil()),
        };
        Self { scale, values, pixels }
    }

    fn pixel(&self, value: f64) -> f64 {
        let value = if self.scale == Scale::Logarithmic { value.max(f64::MIN_POSITIVE).log10() } else { value };
        let share = ((value - self.values.0) / (self.values.1 - self.values.0)).clamp(0.0, 1.0);
        self.pixels.0 + share * (self.pixels.1 - self.pixels.0)
    }

    fn ticks(&self) -> Vec<(f64, String)> {
        let (low, high) = self.values;
        let whole = (low as i32..=high.floor() as i32).step_by((high - low) as usize / 8 + 1);
        let values: Vec<f64> = match self.scale {
            Scale::Linear | Scale::Fitted => {
                let room = (self.pixels.1 - self.pixels.0).abs() / 30.0;
                RangedCoordf64::from(low..high).key_points((room as usize).clamp(5, 7))
            }
            Scale::Logarithmic => {
                let steps: &[f64] = if high - low < 2.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
                let ticks = whole.flat_map(|power| steps.iter().map(move |step| step * 10_f64.powi(power)));
                ticks.filter(|tick| tick.log10() <= high).collect()
            }
            Scale::Nines => whole.map(f64::from).collect(),
        };
        let label = |value: f64| match self.scale {
            Scale::Nines => format!("{:.*}", (value as usize).saturating_sub(2), 100.0 - 10_f64.powf(2.0 - value)),
            _ if value >= 1e6 => format!("{}M", value.round() / 1e6),
            _ if value >= 1e4 && high > 4.0 => format!("{}k", value.round() / 1e3),
            _ => format!("{}", (value * 1e7).round() / 1e7 + 0.0),
        };
        values.into_iter().map(|value| (self.pixel(value), label(value))).collect()
    }
}

struct Canvas(String);

impl Canvas {
    fn text(&mut self, (x, y): Point, attributes: &str, text: &str) {
        self.0 += &format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{}</text>"#, encode_text(text));
    }

    fn stroke(&mut self, points: &[Point], Pen { colour, dashes }: Pen, width: f64, fill: &str) {
        let points: String = points.iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        let dashes = if dashes.is_empty() { String::new() } else { format!(r#" stroke-dasharray="{dashes}""#) };
        self.0 +=
            &format!(r#"<polyline points="{points}" fill="{fill}" stroke="{colour}" stroke-width="{width}"{dashes}/>"#);
    }

    fn rule(&mut self, from: Point, to: Point, colour: &'static str) {
        self.stroke(&[from, to], Pen { colour, dashes: "" }, 1.0, "none");
    }

    /// Returns the height below it.
    fn legend(&mut self, entries: &[(String, Pen)], mut y: f64) -> f64 {
        let mut x = 12.0;
        for (name, pen) in entries {
            let width = 44.0 + name.chars().count() as f64 * LETTER_WIDTH;
            if x + width > WIDTH {
                (x, y) = (12.0, y + 18.0);
            }
            self.stroke(
                &[(x, y + 8.0), (x + 24.0, y + 8.0)],
                *pen,
                if pen.dashes.is_empty() { 6.0 } else { 3.0 },
                "none",
            );
            self.text((x + 29.0, y + 12.0), "", name);
            x += width;
        }
        if entries.is_empty() { y } else { y + 22.0 }
    }

    /// Unless it is `labelled`, a panel's bars share the labels of the one to its left.
    fn panel(&mut self, panel: &Panel, extent: &[Point], (x, y): Point, width: f64, labelled: bool) {
        let (left, right) = match &panel.marks {
            Marks::Lines(..) => (58.0, 22.0),
            Marks::Bars(_) => (if labelled { panel.label_width() + 16.0 } else { 16.0 }, 84.0),
        };
        let (left, right, top, bottom) = (x + left, x + width - right, y + 28.0, y + panel.height() - 46.0);
        let across = Ruler::new(panel.x.1, extent.iter().map(|point| point.0), (left, right));
        let title = shorten(&panel.title, (width / 7.5) as usize);
        self.text(((left + right) / 2.0, y + 18.0), r#"text-anchor="middle" font-weight="bold""#, &title);
        self.text(((left + right) / 2.0, bottom + 32.0), r#"text-anchor="middle""#, panel.x.0);
        for (tick, label) in across.ticks() {
            self.rule((tick, top), (tick, bottom + 3.0), "#e4e4e4");
            self.text((tick, bottom + 16.0), r#"text-anchor="middle""#, &label);
        }
        match &panel.marks {
            Marks::Lines(axis, lines) => {
                let up = Ruler::new(axis.1, extent.iter().map(|point| point.1), (bottom, top));
                for (tick, label) in up.ticks() {
                    self.rule((left - 3.0, tick), (right, tick), "#e4e4e4");
                    self.text((left - 6.0, tick + 4.0), r#"text-anchor="end""#, &label);
                }
                let turned = r#"text-anchor="middle" transform="rotate(-90)""#;
                self.text((-(top + bottom) / 2.0, x + 16.0), turned, axis.0);
                for line in lines {
                    self.line(line, &across, &up);
                }
            }
            Marks::Bars(bars) => {
                for (index, bar) in bars.iter().enumerate() {
                    let middle = top + (index as f64 + 0.5) * ROW_HEIGHT;
                    if labelled {
                        let label = shorten(&bar.label, LONGEST_LABEL);
                        self.text((left - 6.0, middle + 4.0), r#"text-anchor="end""#, &label);
                    }
                    self.bar(bar, &across, middle);
                }
            }
        }
        self.stroke(&[(left, top), (left, bottom), (right, bottom)], Pen { colour: "#555", dashes: "" }, 1.0, "none");
    }

    fn line(&mut self, line: &Line, across: &Ruler, up: &Ruler) {
        // One pause in a million must still show in a histogram.
        let height = |y: f64| if line.filled && y > 0.0 { up.pixel(y).min(up.pixels.0 - 2.0) } else { up.pixel(y) };
        let pixels: Vec<Point> = line.points.iter().map(|&(x, y)| (across.pixel(x), height(y))).collect();
        let colour = line.pen.colour;
        let width = if line.filled || pixels.len() > 150 { 0.7 } else { 1.6 };
        self.stroke(&pixels, line.pen, width, if line.filled { colour } else { "none" });
        for ((&(x, y), &(_, value)), margin) in pixels.iter().zip(&line.points).zip(&line.margins) {
            self.rule((x, up.pixel(value - margin)), (x, up.pixel(value + margin)), colour);
            self.0 += &format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="2.6" fill="{colour}"/>"#);
        }
    }

    fn bar(&mut self, bar: &Bar, across: &Ruler, y: f64) {
        let mut total = 0.0;
        for &(colour, value) in &bar.parts {
            let ends = [(across.pixel(total), y), (across.pixel(total + value), y)];
            self.stroke(&ends, Pen { colour, dashes: "" }, ROW_HEIGHT - 5.0, "none");
            total += value;
        }
        let margin = bar.margin.unwrap_or(0.0);
        let (low, high) = (across.pixel(total - margin), across.pixel(total + margin));
        if bar.margin.is_some() {
            self.rule((low, y), (high, y), "#111");
            self.rule((low, y - 3.0), (low, y + 3.0), "#111");
            if total + margin <= across.values.1 {
                self.rule((high, y - 3.0), (high, y + 3.0), "#111");
            }
        }
        if bar.parts.is_empty() {
            self.text((high + 4.0, y + 4.0), r##"fill="#b00020" font-size="10""##, &bar.note);
        } else {
            self.text((high + 4.0, y + 4.0), r#"font-size="10""#, &format!("{} {}", figure(total), bar.note));
        }
    }
}

/// Cuts the middle out of a long name, since names often differ only at one end.
fn shorten(text: &str, limit: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= limit {
        return text.to_owned();
    }
    letters[..limit / 2 - 1].iter().chain(&['…']).chain(&letters[letters.len() - limit / 2..]).collect()
}

/// With `shared`, all the panels have the same axes.
pub fn draw(title: &str, legend: &[(String, Pen)], panels: &[Panel], shared: bool) -> String {
    let mut canvas = Canvas(String::new());
    canvas.text((12.0, 20.0), r#"font-size="14" font-weight="bold""#, title);
    let mut y = canvas.legend(legend, 30.0);
    let columns = if panels.len() == 4 { 2 } else { panels.len().clamp(1, COLUMNS) };
    let whole: Vec<Point> = panels.iter().flat_map(Panel::extent).collect();
    let same_labels = panels.iter().all(|panel| panel.labels() == panels[0].labels());
    let margin = if same_labels { panels.first().map_or(0.0, Panel::label_width) } else { 0.0 };
    let width = ((WIDTH - margin) / columns as f64).min(760.0);
    for row in panels.chunks(columns) {
        let mut x = 0.0;
        for (column, panel) in row.iter().enumerate() {
            let (own, width) = (panel.extent(), if column == 0 { margin + width } else { width });
            canvas.panel(panel, if shared { &whole } else { &own }, (x, y), width, column == 0 || !same_labels);
            x += width;
        }
        y += row.iter().map(Panel::height).fold(0.0, f64::max);
    }
    format!(
        concat!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="0 0 {0} {1}" width="{0}" height="{1}" "#,
            r##"font-family="Helvetica, Arial, sans-serif" font-size="11" fill="#222" stroke-linejoin="round">"##,
            r#"<title>{2}</title><rect width="100%" height="100%" fill="white"/>{3}</svg>"#
        ),
        WIDTH,
        y,
        encode_text(title),
        canvas.0
    )
    .replace(char::is_control, " ")
}
