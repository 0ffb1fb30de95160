//! Names the files that people send by mistake.

use super::ReadError;

pub(super) fn refuse(kind: &str) -> ReadError {
    let detail = format!("this is {kind}; send the stock as CSV or TSV in UTF-8, or as xlsx");
    ReadError::at(1, detail)
}

pub(super) fn binary_kind(bytes: &[u8]) -> Option<String> {
    if bytes.starts_with(b"\xFF\xFE\0\0") || bytes.starts_with(b"\0\0\xFE\xFF") {
        return Some("UTF-32 text".into());
    }
    match infer::get(bytes)?.extension() {
        "doc" | "msi" => Some("an old Excel workbook (.xls), or an Office file with a password".into()),
        "pdf" => Some("a PDF document".into()),
        // Some signatures are two letters, with which a header may begin too.
        extension => is_binary(bytes).then(|| format!("a .{extension} file")),
    }
}

pub(super) fn text_kind(text: &str) -> Option<&'static str> {
    let text = text.trim_start();
    let second = text.get(1..).unwrap_or_default().trim_start();
    if text.starts_with("{\\rtf") {
        Some("an RTF document")
    } else if text.starts_with(['{', '[']) && second.starts_with(['{', '[', '"', ']', '}']) {
        Some("JSON")
    } else if text.starts_with("<?xml") {
        Some("XML")
    } else if ["<!doctype", "<html", "<table", "<meta", "<head"].iter().any(|tag| starts_with_any_case(text, tag)) {
        Some("an HTML page (some systems save one under the name .xls)")
    } else if text.starts_with("--") && text.lines().nth(1).is_some_and(is_form_part) {
        Some("a multipart form, not the file's own bytes (with curl, use --data-binary @FILE)")
    } else if is_binary(text.as_bytes()) {
        Some("binary data, or UTF-16 without a byte-order mark, which needs the `encoding` option utf-16le or utf-16be")
    } else {
        None
    }
}

fn is_binary(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(64 << 10)];
    head.iter().filter(|byte| matches!(byte, 0..=8 | 14..=25)).count() > 4 + head.len() / 20
}

fn is_form_part(line: &str) -> bool {
    starts_with_any_case(line, "content-disposition:")
}

fn starts_with_any_case(text: &str, prefix: &str) -> bool {
    let start = text.get(..prefix.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

/// What a zip archive is, if it holds no xlsx workbook.
pub(super) fn archive_kind(part_names: &[String]) -> Option<&'static str> {
    let has = |suffix| part_names.iter().any(|name| name.ends_with(suffix));
    if has("workbook.bin") {
        Some("a binary Excel workbook (.xlsb)")
    } else if has("word/document.xml") {
        Some("a Word document")
    } else if has("_rels/.rels") {
        None
    } else if has("content.xml") {
        Some("an OpenDocument file (.ods)")
    } else if has(".iwa") {
        Some("an Apple Numbers document")
    } else {
        Some("a zip archive, not a workbook")
    }
}
