//! What a workbook's number format makes of a value that serves as a SKU.

use super::record::NumberStyle;

/// None where the format shows more than the number, or splits its digits, as `"TS-"0000` and `000-0000` do.
pub(super) fn style(format: &str) -> Option<NumberStyle> {
    let shown = shown(format.split(';').next().unwrap_or_default());
    let (whole, fraction) = shown.split_once('.').unwrap_or((&shown, ""));
    if (2..=32).contains(&shown.len()) && shown.bytes().all(|byte| byte == b'0') {
        Some(NumberStyle::ZeroPadded(shown.len()))
    } else if shown.ends_with("E+00") || shown.ends_with("E+0") {
        Some(NumberStyle::Scientific)
    } else {
        let is_ordinary = matches!(whole.trim_start_matches(['#', ',']), "" | "0") && !whole.ends_with(',');
        let is_plain = is_ordinary && fraction.chars().all(|c| matches!(c, '0' | '#'));
        (is_plain || shown == "@" || shown.eq_ignore_ascii_case("General")).then_some(NumberStyle::Plain)
    }
}

/// Whether text is shown as it is. It is not under `"TS-"@`.
pub(super) fn keeps_text(format: &str) -> bool {
    format.split(';').filter(|section| section.contains('@')).all(|section| shown(section) == "@")
}

/// A section of a format, without its colour, locale and padding.
fn shown(section: &str) -> String {
    let (mut shown, mut chars) = (String::new(), section.chars());
    while let Some(c) = chars.next() {
        match c {
            '_' | '*' => _ = chars.next(),
            '[' if chars.as_str().starts_with(char::is_alphabetic) || chars.as_str().starts_with("$-") => {
                chars.find(|&c| c == ']');
            }
            c => shown.push(c),
        }
    }
    shown.trim_matches([' ', '\\']).to_owned()
}
