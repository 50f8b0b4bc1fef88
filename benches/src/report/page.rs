//! `report.html`: one file, with nothing to fetch, and no script but the movie's.

use html_escape::encode_text;

use super::figures::Section;
use super::group::{Group, cases, workloads};
use super::movie;
use super::results::Results;
use super::tables::{breakdown_table, table};
use super::text::elements;
use crate::record::Outcome;

pub fn page(results: &Results, findings: &[String], sections: &[Section]) -> String {
    let mut html = include_str!("head.html").to_owned();
    html += &format!("<h2>Findings</h2>\n<ul>{}</ul>\n", elements("li", findings));
    if !results.warnings.is_empty() {
        html += &format!("<ul class=\"warnings\">{}</ul>\n", elements("li", &results.warnings));
    }
    html += "<nav>";
    html.extend(
        sections.iter().enumerate().map(|(index, section)| format!("<a href=\"#s{index}\">{}</a> ", section.title)),
    );
    if !results.movies.is_empty() {
        html += "<a href=\"#movie\">Heap movie</a> ";
    }
    html += "<a href=\"#tables\">Tables</a></nav>\n";
    for (index, section) in sections.iter().enumerate() {
        html += &format!("<h2 id=\"s{index}\">{}</h2>\n<p>{}</p>\n", section.title, section.caption);
        for (index, figure) in section.figures.iter().enumerate() {
            let body = format!("<figure>{}<figcaption>figures/{}</figcaption></figure>", figure.svg, figure.file);
            html += &folded(&figure.subject, &body, index == 0 || section.figures.len() <= 3);
        }
    }
    if !results.movies.is_empty() {
        html += &movie::section(&results.movies);
    }
    html += "<h2 id=\"tables\">Tables</h2>\n<p>Means of successful runs; ± is a 95% interval and LBO the lower-bound \
             overhead. The 99th percentile and the maximum are of the pauses of all those runs.</p>\n";
    for (index, groups) in workloads(&results.groups).enumerate() {
        html +=
            &folded(&groups[0].configuration.workload, &cases(groups).map(case_tables).collect::<String>(), index == 0);
    }
    let faults: Vec<String> = results.groups.iter().flat_map(faults).collect();
    if !faults.is_empty() {
        html += &format!("<h2>Crashes and wrong output</h2>\n{}", elements("pre", &faults));
    }
    if !results.machines.is_empty() {
        html += &format!(
            "<h2>Machines and versions</h2>\n<ul>{}</ul>\n",
            elements("li", results.machines.iter().chain(&results.versions))
        );
    }
    html + "</body>\n</html>\n"
}

fn folded(summary: &str, body: &str, open: bool) -> String {
    format!("<details{}><summary>{}</summary>{body}</details>\n", if open { " open" } else { "" }, encode_text(summary))
}

/// The table of a case, and under it the breakdown of each configuration.
fn case_tables(case: &[Group]) -> String {
    let mut html = html_table(&case[0].case(), &table(case));
    for group in case {
        let rows = breakdown_table(group);
        if rows.len() > 1 {
            let summary = format!("{}: kinds of pause, causes, phases and counters", group.name);
            html += &folded(&summary, &html_table(&group.case(), &rows), false);
        }
    }
    html
}

fn html_table(caption: &str, rows: &[Vec<String>]) -> String {
    let row = |(index, cells): (usize, &Vec<String>)| {
        format!("<tr>{}</tr>", elements(if index == 0 { "th" } else { "td" }, cells))
    };
    let rows: String = rows.iter().enumerate().map(row).collect();
    format!("<table><caption>{}</caption>{rows}</table>", encode_text(caption))
}

fn faults(group: &Group) -> impl Iterator<Item = String> {
    group.failures.iter().filter_map(|failure| match failure {
        Outcome::Crash { detail } | Outcome::WrongOutput { detail } => {
            Some(format!("{} on {}\n{detail}", group.name, group.case()))
        }
        _ => None,
    })
}
