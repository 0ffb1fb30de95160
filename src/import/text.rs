//! SKUs, names and locations, and the apostrophe that keeps a spreadsheet from touching them.

use std::borrow::Cow;

pub(super) const MAX_CHARS: usize = 255;

const TOTAL_LABELS: &[&str] =
    &["total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "合计", "总计", "小计", "合計", "總計"];
const FORMULA_ERRORS: &[&str] = &["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"];
const MONTHS: &[&str] = &[
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Spaces of any kind, and the invisible marks that come along with pasted text.
fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{FEFF}')
}

pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(is_padding)
}

/// The ASCII form of a full-width character.
pub(super) fn narrow(c: char) -> char {
    match c {
        '！'..='～' => char::from((u32::from(c) - 0xFEE0) as u8),
        _ => c,
    }
}

pub(super) fn count_line_ends(text: &str) -> u32 {
    let mut previous = 0;
    let mut ends = 0;
    for byte in text.bytes() {
        ends += u32::from(byte == b'\r' || (byte == b'\n' && previous != b'\r'));
        previous = byte;
    }
    ends
}

/// A file's text as it may appear in a message: short, and without control characters.
pub(super) fn quoted(text: &str) -> String {
    let visible = |c: char| if c.is_control() { '\u{FFFD}' } else { c };
    let mut chars = text.chars();
    let start: String = chars.by_ref().take(40).map(visible).collect();
    let cut = if chars.next().is_some() { "…" } else { "" };
    format!("\"{start}{cut}\"")
}

/// The error completes a sentence about the text.
pub(super) fn check_identifier(text: &str) -> Result<(), String> {
    if text.is_empty() {
        Err("is empty".into())
    } else if text.chars().nth(MAX_CHARS).is_some() {
        Err(format!("is over {MAX_CHARS} characters long"))
    } else if text.contains(char::is_control) {
        Err("contains a line break, a tab or another control character".into())
    } else {
        Ok(())
    }
}

/// A name identifies nothing, so one that breaks the rules is mended instead of refused.
pub(super) fn mend_name(name: Cow<str>) -> Option<Cow<str>> {
    if check_identifier(&name).is_ok() {
        return Some(name);
    }
    let words = name.split(|c: char| c == ' ' || c.is_control());
    let one_line: String =
        words.filter(|word| !word.is_empty()).flat_map(|word| word.chars().chain([' '])).take(MAX_CHARS).collect();
    Some(trim(&one_line).to_owned()).filter(|name| !name.is_empty()).map(Cow::from)
}

pub(super) fn is_total_label(text: &str) -> bool {
    let label = text.trim_end_matches([':', '：', ' ']);
    TOTAL_LABELS.iter().any(|l| l.eq_ignore_ascii_case(label))
}

pub(super) fn is_formula_error(text: &str) -> bool {
    FORMULA_ERRORS.contains(&text)
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `1.23E+12`: what a spreadsheet leaves of a long number.
pub(super) fn is_scientific(text: &str) -> bool {
    let Some((mantissa, exponent)) = text.split_once(['E', 'e']) else {
        return false;
    };
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, "0"));
    whole.len() == 1 && is_digits(whole) && is_digits(fraction) && exponent.strip_prefix('+').is_some_and(is_digits)
}

fn is_formula(text: &str) -> bool {
    let mut visible = text.chars().map(narrow);
    let first = visible.find(|&c| !is_padding(c) && !matches!(c, '\'' | '"'));
    matches!(first, Some('=' | '+' | '-' | '@'))
}

/// Whether a spreadsheet would take the text for a number, date or truth value and save it otherwise.
fn would_be_rewritten(text: &str) -> bool {
    if is_digits(text) {
        return text.len() > 11 || (text.len() > 1 && text.starts_with('0'));
    }
    if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
        return true;
    }
    let is_numeric = |c: char| narrow(c).is_ascii_digit() || " .,-+/:%$€£¥()".contains(c);
    let letters = text.trim_matches(is_numeric);
    let is_month = |month: &&str| {
        let start = month.get(..letters.len());
        letters.len() >= 3 && start.is_some_and(|start| start.eq_ignore_ascii_case(letters))
    };
    let is_exponent = letters.eq_ignore_ascii_case("e") && !text.starts_with(letters);
    text.contains(|c| narrow(c).is_ascii_digit()) && (letters.is_empty() || is_exponent || MONTHS.iter().any(is_month))
}

/// Where text is stored, which decides what has to be guarded.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    /// CSV, TSV, or a cell that a spreadsheet may have filled from either.
    Plain,
    /// A cell formatted as Text.
    Verbatim,
}

fn needs_guard(text: &str, storage: Storage) -> bool {
    let bare = text.trim_start_matches('\'');
    if trim(bare) != bare {
        return true;
    }
    // Other programs also guard these, so an apostrophe before them has to be told from a guard.
    let looks_guarded = || bare != text && (is_digits(bare) || is_total_label(bare));
    storage == Storage::Plain
        && (is_formula(bare) || is_formula_error(bare) || would_be_rewritten(bare) || looks_guarded())
}

/// Puts an apostrophe before text that would not survive a spreadsheet and an import.
pub(super) fn guard(text: &str, storage: Storage) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    // Excel in many countries splits a CSV line at semicolons, whatever the quotes say.
    if storage == Storage::Plain {
        text = edit_after_semicolons(text, |part| is_formula(part).then(|| format!("'{part}")));
    }
    if needs_guard(&text, storage) {
        text.to_mut().insert(0, '\'');
    }
    text
}

/// Trims a cell and undoes `guard`.
pub(super) fn unguard(cell: &str, storage: Storage) -> Cow<'_, str> {
    let is_guarded = |cell: &str| cell.starts_with('\'') && needs_guard(cell, storage);
    let (exact, trimmed) = (cell.trim_ascii(), trim(cell));
    let text = if is_guarded(exact) {
        exact[1..].trim_ascii()
    } else if is_guarded(trimmed) {
        trim(&trimmed[1..])
    } else {
        text_formula(trimmed).filter(|_| storage == Storage::Plain).unwrap_or(trimmed)
    };
    if storage == Storage::Verbatim {
        return text.into();
    }
    edit_after_semicolons(text.into(), |part| {
        let bare = part.strip_prefix('\'')?;
        is_formula(bare).then(|| bare.to_owned())
    })
}

/// `="0017"`, the other common way to keep a CSV value as text.
pub(super) fn text_formula(cell: &str) -> Option<&str> {
    let inner = cell.strip_prefix("=\"")?.strip_suffix('"')?;
    (!inner.contains('"')).then(|| trim(inner))
}

fn edit_after_semicolons(text: Cow<str>, edit: impl Fn(&str) -> Option<String>) -> Cow<str> {
    let Some((first, rest)) = text.split_once(';') else {
        return text;
    };
    let mut edited = first.to_owned();
    for part in rest.split(';') {
        edited.push(';');
        edited.push_str(edit(part).as_deref().unwrap_or(part));
    }
    edited.into()
}
