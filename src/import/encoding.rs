//! Turns a text file's bytes into text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, Encoding, UTF_8};

use super::{ReadError, Remark, Rows, text};

pub(super) fn by_label(label: &str) -> Result<&'static Encoding, String> {
    let lowercase = label.trim().to_ascii_lowercase();
    let standard = match lowercase.as_str() {
        "cp936" => "gbk",
        "cp932" => "shift_jis",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "latin-1" => "latin1",
        "utf16" => "utf-16",
        other => other,
    };
    Encoding::for_label_no_replacement(standard.as_bytes()).ok_or_else(|| {
        format!(
            "the `encoding` option {} is unknown; use a name such as utf-8, gbk or windows-1252",
            text::quoted(label)
        )
    })
}

pub(super) struct Decoded {
    pub text: String,
    pub encoding: &'static str,
    pub is_guess: bool,
}

pub(super) fn decode(mut bytes: Vec<u8>, label: Option<&str>) -> Result<Decoded, ReadError> {
    let (encoding, is_guess) = match (Encoding::for_bom(&bytes), label) {
        (Some((encoding, bom_len)), _) => {
            bytes.drain(..bom_len);
            (encoding, false)
        }
        (None, Some(label)) => (by_label(label).map_err(|e| ReadError::at(1, e))?, false),
        // The detector would say the same, but only after it had tried two dozen others on every byte.
        (None, None) if str::from_utf8(&bytes).is_ok() => (UTF_8, false),
        (None, None) => (detect(&bytes), true),
    };
    let text = match encoding.decode_without_bom_handling_and_without_replacement(&bytes) {
        Some(Cow::Owned(text)) => Ok(text),
        // The bytes are the text already, and are too many to copy.
        Some(Cow::Borrowed(_)) => String::from_utf8(bytes).map_err(|error| error.into_bytes()),
        None => Err(bytes),
    };
    let text = text.map_err(|bytes| {
        let detail = format!(
            "this line is not valid {}; save the whole file as UTF-8, or set the `encoding` option",
            encoding.name()
        );
        ReadError::at(first_malformed_line(&bytes, encoding), detail)
    })?;
    Ok(Decoded { text, encoding: encoding.name(), is_guess })
}

pub(super) const IF_MISREAD: &str = "if that is wrong, set the `encoding` option or save the file as UTF-8";

/// Shows the first SKU or location, or else the first name, that depends on a guessed encoding.
pub(super) fn note_on_guess(encoding: &str, rows: &Rows) -> Option<Remark> {
    let keys = rows.iter().flat_map(|row| [(row.line, Some(row.sku)), (row.line, row.location)]);
    let mut texts = keys.chain(rows.iter().map(|row| (row.line, row.name)));
    let (line, sample) = texts.find_map(|(line, text)| Some((line, text.filter(|text| !text.is_ascii())?)))?;
    Some(Remark { line, detail: format!("read as {encoding}, this says {}; {IF_MISREAD}", text::quoted(sample)) })
}

fn first_malformed_line(mut bytes: &[u8], encoding: &'static Encoding) -> u32 {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut valid = String::new();
    loop {
        valid.reserve(64 << 10);
        let (result, read) = decoder.decode_to_string_without_replacement(bytes, &mut valid, true);
        if result != DecoderResult::OutputFull {
            return 1 + text::count_line_ends(&valid);
        }
        bytes = &bytes[read..];
    }
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Deny)
}
