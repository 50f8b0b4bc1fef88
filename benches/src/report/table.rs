//! A table of text, and its forms for a terminal and for LaTeX. `templates/table.html` is its form on a page.

use askama::Template;
use itertools::Itertools;

#[derive(Default, Template)]
#[template(path = "table.html")]
pub struct Table {
    pub caption: String,
    pub headings: Vec<String>,
    /// The first cell of a row is its name.
    pub rows: Vec<Vec<String>>,
    /// Whether those names are series, which the page can filter.
    pub has_series: bool,
}

impl Table {
    /// Each cell comes with its heading. Columns that are empty throughout are left out.
    pub fn new(caption: String, rows: impl IntoIterator<Item = Vec<(&'static str, String)>>) -> Self {
        let rows = rows.into_iter().collect_vec();
        let columns = 0..rows.first().map_or(0, Vec::len);
        let used = columns.filter(|&column| rows.iter().any(|row| !row[column].1.is_empty())).collect_vec();
        Self {
            caption,
            headings: used.iter().map(|&column| rows[0][column].0.to_owned()).collect(),
            rows: rows.iter().map(|row| used.iter().map(|&column| row[column].1.clone()).collect()).collect(),
            has_series: false,
        }
    }

    pub fn of_series(caption: String, rows: impl IntoIterator<Item = Vec<(&'static str, String)>>) -> Self {
        Self { has_series: true, ..Self::new(caption, rows) }
    }

    pub fn has_figures(&self) -> bool {
        self.headings.len() > 1
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<String>> + Clone {
        [&self.headings].into_iter().chain(&self.rows)
    }

    pub fn for_terminal(&self) -> String {
        let width = |column: usize| self.lines().map(|row| row[column].chars().count()).max().unwrap_or(0).min(200);
        let widths = (0..self.headings.len()).map(width).collect_vec();
        let mut text = format!("{}\n", self.caption);
        for row in self.lines() {
            let mut line = format!("  {:<1$}", row[0], widths[0]);
            line.extend(row.iter().zip(&widths).skip(1).map(|(cell, &width)| format!("  {cell:>width$}")));
            text += &format!("{}\n", line.trim_end());
        }
        text
    }

    /// A `tabular` for the package booktabs. The paper gives it a float and a caption.
    pub fn for_latex(&self) -> String {
        let mut rows =
            self.lines().map(|row| format!("{} \\\\\n", row.iter().map(|cell| latex_text(cell)).join(" & ")));
        format!(
            "% {}\n\\begin{{tabular}}{{l{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
            self.caption.replace(char::is_control, " "),
            "r".repeat(self.headings.len() - 1),
            rows.next().unwrap_or_default(),
            rows.join("")
        )
    }
}

fn latex_text(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        match letter {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => escaped.extend(['\\', letter]),
            // After `\\`, these two would be read as its options.
            '[' | '*' => escaped.extend(['{', letter, '}']),
            '\\' => escaped += r"\textbackslash{}",
            '^' => escaped += r"\textasciicircum{}",
            '~' => escaped += r"\textasciitilde{}",
            '<' => escaped += r"\textless{}",
            '>' => escaped += r"\textgreater{}",
            '|' => escaped += r"\textbar{}",
            '-' if escaped.ends_with('-') => escaped += "{}-",
            '±' => escaped += r"$\pm$",
            '–' => escaped += "--",
            _ if letter.is_control() => escaped.push(' '),
            _ => escaped.push(letter),
        }
    }
    escaped
}
