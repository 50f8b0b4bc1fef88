//! Numbers and names as the report writes them.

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
