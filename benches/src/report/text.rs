//! Numbers and names as the report writes them.

use html_escape::encode_text;

/// At least three significant digits, down to a thousandth.
pub fn figure(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 3.0) };
    format!("{:.*}", decimals as usize, value + 0.0)
}

/// Keeps only ASCII letters and digits, so the name must hold a number that makes it unique.
pub fn file_name(name: &str, extension: &str) -> String {
    let words: Vec<&str> =
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{:.100}.{extension}", words.join("-").to_lowercase())
}

/// Keeps a spreadsheet from taking a name for a formula.
pub fn spreadsheet_text(name: &str) -> String {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name.to_owned() }
}

/// An HTML element for each text, which is escaped.
pub fn elements(tag: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    texts.into_iter().map(|text| format!("<{tag}>{}</{tag}>", encode_text(text.as_ref()))).collect()
}
