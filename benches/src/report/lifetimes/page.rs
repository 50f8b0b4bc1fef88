//! The page of lifetimes.

use std::iter;
use std::path::Path;

use anyhow::Result;
use askama::Template;

use super::findings::percent;
use super::profile::{Cohort, Part, Profile};
use crate::measure::MIB;
use crate::report::chart::{Chart, Colour, Pen, Plot, Point, Scale, Style};
use crate::report::page::Figure;
use crate::report::table::Table;
use crate::text::size;

const TABLE_ROWS: usize = 20;
/// Of a table's bytes. Smaller rows have too few samples to mean much.
const LEAST_SHARE: f64 = 0.001;
const POINTS_PER_DOUBLING: f64 = 4.0;
/// So many classes have a curve.
const CURVES: usize = 6;

#[derive(Template)]
#[template(path = "lifetimes.html")]
struct Page<'a> {
    findings: &'a [String],
    figures: Vec<Figure>,
    /// None without generations.
    promoted: Option<Table>,
    young_age: String,
    by_class: Table,
    by_site: Table,
    origin: &'a str,
}

pub fn page(profile: &Profile, origin: &str, findings: &[String], out: &Path) -> Result<String> {
    let all = profile.all();
    let charts: Vec<Chart> = [survival(profile), survival_by_class(profile)].into_iter().flatten().collect();
    let page = Page {
        findings,
        figures: Figure::publish("lifetimes", &charts, out)?,
        promoted: profile.has_generations().then(|| promoted_table(profile)),
        young_age: size(profile.young_age()),
        by_class: fates_table(profile, "Class", &all.by_class(), |it| it.class.clone()),
        by_site: fates_table(profile, "Class and site", &all.by_site(), site_name),
        origin,
    };
    Ok(page.render()?)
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
fn charts(title: &str, curves: &[(&str, Pen, Vec<Point>)]) -> [Chart; 2] {
    [("", Scale::Linear), (", logarithmic", Scale::Logarithmic)].map(|(suffix, scale)| {
        let plots = curves.iter().map(|(name, pen, points)| {
            Plot::new(name, *pen, Style::Line, points.iter().copied().filter(|it| scale == Scale::Linear || it.1 > 0.0))
        });
        Chart {
            title: format!("{title}{suffix}"),
            x: Scale::Logarithmic.titled("Age (MiB allocated)"),
            y: scale.titled("Alive (%)"),
            plots: plots.collect(),
            has_own_names: true,
            ..Chart::default()
        }
    })
}

fn survival(profile: &Profile) -> [Chart; 2] {
    let all = profile.all();
    let bound = |variant| Pen { colour: Colour::nth(0), variant };
    let curves = [
        ("Bytes", Pen::plain(Colour::nth(0)), curve(profile, &all, Part::bytes, |it| it.lifetime_mean_bytes)),
        ("At least", bound(1), curve(profile, &all, Part::bytes, |it| it.lifetime_min_bytes)),
        ("At most", bound(2), curve(profile, &all, Part::bytes, |it| it.lifetime_max_bytes)),
        ("Objects", Pen::plain(Colour::nth(1)), curve(profile, &all, Part::objects, |it| it.lifetime_mean_bytes)),
    ];
    charts("Survival curve", &curves)
}

fn survival_by_class(profile: &Profile) -> [Chart; 2] {
    let classes = profile.all().by_class();
    let curves = classes.iter().take(CURVES).enumerate().map(|(index, class)| {
        let points = curve(profile, class, Part::bytes, |it| it.lifetime_mean_bytes);
        (class.first().class.as_str(), Pen::plain(Colour::nth(index)), points)
    });
    charts("Survival by class, in bytes", &curves.collect::<Vec<_>>())
}

fn site_name(cohort: &Cohort) -> String {
    format!("{}\n{}", cohort.class, cohort.place())
}

fn median(profile: &Profile, part: &Part) -> String {
    let resolution = profile.run.resolution_bytes;
    let text = |median| if median < resolution { format!("< {}", size(resolution)) } else { size(median) };
    part.median_lifetime().map(text).unwrap_or_default()
}

fn promoted_table(profile: &Profile) -> Table {
    let all = profile.all();
    let wasted = all.only(Cohort::died_promoted);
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

fn fates_table(profile: &Profile, heading: &'static str, parts: &[Part], name: fn(&Cohort) -> String) -> Table {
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
fn table(parts: &[Part], row: impl Fn(&Part) -> Vec<(&'static str, String)>) -> Table {
    let least = LEAST_SHARE * parts.iter().map(Part::bytes).sum::<f64>();
    Table::new(String::new(), parts.iter().take(TABLE_ROWS).filter(|part| part.bytes() >= least).map(row))
}
