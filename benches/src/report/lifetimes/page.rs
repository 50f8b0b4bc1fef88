//! The page of lifetimes: one file, with no script and nothing to fetch.

use std::iter;

use itertools::Itertools;

use super::findings::{percent, size};
use super::profile::{Cohort, Part, Profile};
use crate::program::Program;
use crate::report::chart::{self, Axis, COLOURS, Line, Marks, Panel, Pen, Scale};
use crate::report::sample::MIB;
use crate::report::statistics::Point;
use crate::report::text::elements;

const TABLE_ROWS: usize = 20;
/// Of a table's bytes. Smaller rows have too few samples to mean much.
const LEAST_SHARE: f64 = 0.001;
const POINTS_PER_DOUBLING: f64 = 4.0;
/// So many classes have a curve.
const CURVES: usize = 6;
const STYLE: &str = "<style>table { width: 100%; } td { white-space: nowrap; vertical-align: top; } \
                     td:first-child { white-space: pre-line; overflow-wrap: anywhere; color: #555; } \
                     td:first-child::first-line { color: #222; font-weight: bold; }</style></head>";

pub fn page(profile: &Profile, program: &Program, findings: &[String]) -> String {
    let all = profile.all();
    let head = include_str!("../head.html").replace("Garbage collection report", "Object lifetimes");
    let mut html = head.replace("</head>", STYLE);
    html += &format!("<h2>Findings</h2>\n<ul>{}</ul>\n", elements("li", findings));
    html += &section(
        "Survival",
        "The share that lives to each age. An object's age is what all threads have allocated since its birth. What is \
         alive at exit never counts as dead. The curves begin at the resolution, and the true curve of the sampled bytes \
         lies between the dashed ones.",
        &(survival(profile) + &survival_by_class(profile)),
    );
    if profile.has_generations() {
        html += &section(
            "Promoted and then died",
            "The collector moved these to the old generation, where only a collection of that can free them. A larger \
             young generation may let the shorter-lived die in it.",
            &promoted_table(profile),
        );
    }
    let caption = format!(
        "The largest by bytes allocated; lifetimes.csv has all. Shares are of the row's bytes, and young is before {}. \
         The median is of those that died.",
        size(profile.young_age())
    );
    html += &section("By class", &caption, &fates_table(profile, "Class", &all.by_class(), |it| it.class.clone()));
    html +=
        &section("By allocation site", &caption, &fates_table(profile, "Class and site", &all.by_site(), site_name));
    let command = program.options.iter().chain(&program.arguments).join(" ");
    html + &format!("<h2>Program</h2>\n{}\n</body>\n</html>\n", elements("pre", [command]))
}

fn section(title: &str, caption: &str, body: &str) -> String {
    format!("<h2>{title}</h2>\n<p>{caption}</p>\n{body}\n")
}

/// The percentage of `part`, by `measure`, that is not dead at each age from the resolution to the whole run.
fn curve<'a>(
    profile: &Profile,
    part: &Part<'a>,
    measure: fn(&Part<'a>) -> f64,
    lifetime: fn(&Cohort) -> f64,
) -> Vec<Point> {
    let end = profile.run.allocated_bytes;
    let ages = (0..).map(|step| profile.run.resolution_bytes.max(1.0) * (f64::from(step) / POINTS_PER_DOUBLING).exp2());
    let alive = |age: f64| 100.0 * measure(&part.only(|it| !it.died() || lifetime(it) >= age)) / measure(part);
    ages.take_while(|&age| age < end).chain(iter::once(end)).map(|age| (age / MIB, alive(age))).collect()
}

/// The same curves twice, since the few objects that live long are lost on a linear axis.
fn figure(title: &str, legend: &[(String, Pen)], curves: &[(Pen, Vec<Point>)]) -> String {
    let panels = [("Linear", Scale::Linear), ("Logarithmic", Scale::Logarithmic)].map(|(title, scale)| {
        let lines = curves.iter().map(|(pen, points)| {
            let points = points.iter().copied().filter(|point| scale == Scale::Linear || point.1 > 0.0).collect();
            Line { pen: *pen, points, ..Line::default() }
        });
        let marks = Marks::Lines(Axis("Alive (%)", scale), lines.collect());
        Panel { title: title.to_owned(), x: Axis("Age (MiB allocated)", Scale::Logarithmic), marks }
    });
    format!("<figure>{}</figure>", chart::draw(title, legend, &panels, false))
}

fn survival(profile: &Profile) -> String {
    let all = profile.all();
    let [bytes, objects] = [COLOURS[0], COLOURS[1]].map(|colour| Pen { colour, dashes: "" });
    let bounds = Pen { colour: "#8fb8d3", dashes: "4 3" };
    let legend = [("Bytes", bytes), ("Bounds for bytes", bounds), ("Objects", objects)];
    let curves = [
        (bounds, curve(profile, &all, Part::bytes, |it| it.lifetime_min_bytes)),
        (bounds, curve(profile, &all, Part::bytes, |it| it.lifetime_max_bytes)),
        (objects, curve(profile, &all, Part::objects, |it| it.lifetime_mean_bytes)),
        (bytes, curve(profile, &all, Part::bytes, |it| it.lifetime_mean_bytes)),
    ];
    figure("Survival curve", &legend.map(|(name, pen)| (name.to_owned(), pen)), &curves)
}

fn survival_by_class(profile: &Profile) -> String {
    let classes = profile.all().by_class();
    let entries = classes.iter().take(CURVES).zip(COLOURS).map(|(class, colour)| {
        let pen = Pen { colour, dashes: "" };
        ((class.first().class.clone(), pen), (pen, curve(profile, class, Part::bytes, |it| it.lifetime_mean_bytes)))
    });
    let (legend, curves): (Vec<_>, Vec<_>) = entries.unzip();
    figure("Survival of the most allocated classes, by bytes", &legend, &curves)
}

fn site_name(cohort: &Cohort) -> String {
    format!("{}\n{}", cohort.class, cohort.place())
}

fn median(profile: &Profile, part: &Part) -> String {
    let resolution = profile.run.resolution_bytes;
    let text = |median| if median < resolution { format!("< {}", size(resolution)) } else { size(median) };
    part.median_lifetime().map(text).unwrap_or_default()
}

fn promoted_table(profile: &Profile) -> String {
    let all = profile.all();
    let wasted = all.only(Cohort::died_promoted);
    if wasted.samples() == 0 {
        return "<p>No sampled object was promoted and then died.</p>".to_owned();
    }
    let row = |part: &Part| {
        let name = part.first();
        let site = all.only(|it| (&it.class, &it.site, &it.caller) == (&name.class, &name.site, &name.caller));
        vec![
            ("Class and site", site_name(name)),
            ("Bytes", size(part.bytes())),
            ("Objects", format!("{:.0}", part.objects())),
            ("Share of all such", percent(100.0 * part.bytes() / wasted.bytes())),
            ("Share of the site", percent(site.share(Cohort::died_promoted))),
            ("Median lifetime", median(profile, part)),
            ("Samples", part.samples().to_string()),
        ]
    };
    table(&wasted.by_site(), row)
}

fn fates_table(profile: &Profile, heading: &'static str, parts: &[Part], name: fn(&Cohort) -> String) -> String {
    let young_age = profile.young_age();
    table(parts, |part| {
        let promoted = ("Promoted, then died", percent(part.share(Cohort::died_promoted)));
        let mut cells = vec![
            (heading, name(part.first())),
            ("Allocated", size(part.bytes())),
            ("Objects", format!("{:.0}", part.objects())),
            ("Died young", percent(part.share(|it| it.died_before(young_age)))),
        ];
        if profile.has_generations() {
            cells.push(promoted);
        }
        cells.extend([
            ("Alive at exit", percent(part.share(|it| !it.died()))),
            ("Median lifetime", median(profile, part)),
            ("Samples", part.samples().to_string()),
        ]);
        cells
    })
}

/// `row` gives each cell with its heading.
fn table(parts: &[Part], row: impl Fn(&Part) -> Vec<(&'static str, String)>) -> String {
    let least = LEAST_SHARE * parts.iter().map(Part::bytes).sum::<f64>();
    let rows: Vec<_> = parts.iter().take(TABLE_ROWS).filter(|part| part.bytes() >= least).map(row).collect();
    let headings = rows.iter().take(1).map(|cells| elements("th", cells.iter().map(|cell| cell.0)));
    let bodies = rows.iter().map(|cells| elements("td", cells.iter().map(|cell| &cell.1)));
    format!("<table>{}</table>", headings.chain(bodies).map(|cells| format!("<tr>{cells}</tr>\n")).join(""))
}
