//! Measures an xlsx by unpacking it to nowhere, since the sizes that a zip declares may be false. On the way it
//! finds what the reader of workbooks does not tell.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use zip::ZipArchive;

use super::{ReadError, foreign};

pub(super) const MAX_UNPACKED_BYTES: u64 = 512 << 20;
const MAX_PARTS: usize = 10_000;
// Shared strings and styles are the two parts kept in memory, where they outgrow their XML.
const MAX_SHARED_STRING_TAGS: usize = 16_000_000;
const MAX_STYLES_BYTES: u64 = 16 << 20;
const MAX_LOADED_STYLES_BYTES: usize = 128 << 20;

pub(super) fn damaged(cause: impl std::fmt::Display) -> ReadError {
    let cause: String = cause.to_string().chars().take(200).collect();
    let cause = cause.replace(char::is_control, " ");
    let detail = format!("the workbook is damaged or incomplete ({cause}); save it again");
    ReadError::at(1, detail)
}

fn too_large(fault: &str) -> ReadError {
    ReadError::TooLarge(format!("the workbook {fault}; save the sheet as CSV"))
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Contents {
    /// The program that saved the workbook left its formulas for a spreadsheet to calculate.
    pub awaits_calculation: bool,
}

pub(super) fn check(bytes: &[u8], max_unpacked_bytes: u64) -> Result<Contents, ReadError> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if archive.len() > MAX_PARTS {
        return Err(too_large(&format!("has over {MAX_PARTS} parts")));
    }
    let (mut names, mut contents) = (Vec::new(), Contents::default());
    let mut room = max_unpacked_bytes;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let name = part.name().map_err(damaged)?.to_ascii_lowercase();
        let mut part = part.take(room + 1);
        if name.ends_with("styles.xml") {
            check_styles(&mut part)?;
        } else if name.ends_with("sharedstrings.xml") {
            check_shared_strings(&mut part)?;
        } else if name.contains("workbook") && name.ends_with(".xml") {
            contents.awaits_calculation |= awaits_calculation(&mut part).map_err(damaged)?;
        } else {
            io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
        }
        room = part
            .limit()
            .checked_sub(1)
            .ok_or_else(|| too_large(&format!("unpacks to over {} MiB", max_unpacked_bytes >> 20)))?;
        names.push(name.replace('\\', "/"));
    }
    foreign::archive_kind(&names).map_or(Ok(contents), |kind| Err(foreign::refuse(kind)))
}

/// Reads the attributes of `calcPr`.
fn awaits_calculation(part: &mut impl Read) -> io::Result<bool> {
    const LONGER_THAN_THE_TAG: u64 = 1 << 10;
    const SIGNS: [&str; 4] = ["fullCalcOnLoad=1", "fullCalcOnLoad=true", "calcOnSave=0", "calcOnSave=false"];
    let (mut xml, mut tag, mut awaits) = (BufReader::new(part), Vec::new(), false);
    while xml.by_ref().take(LONGER_THAN_THE_TAG).read_until(b'<', &mut tag)? > 0 {
        tag.retain(|byte| !matches!(byte, b'"' | b'\'') && !byte.is_ascii_whitespace());
        let text = String::from_utf8_lossy(&tag);
        awaits |= text.contains("calcPr") && SIGNS.iter().any(|sign| text.contains(sign));
        tag.clear();
    }
    Ok(awaits)
}

fn check_shared_strings(part: &mut impl Read) -> Result<(), ReadError> {
    let mut chunk = [0; 16 << 10];
    let mut tags = 0;
    while tags <= MAX_SHARED_STRING_TAGS {
        match part.read(&mut chunk).map_err(damaged)? {
            0 => return Ok(()),
            read => tags += chunk[..read].iter().filter(|&&byte| byte == b'<').count(),
        }
    }
    Err(too_large("has too many different texts"))
}

/// Each cell format (`xf`) is loaded with its own copy of a font name and a number format.
fn check_styles(part: &mut impl Read) -> Result<(), ReadError> {
    const LOADED_FORMAT_BYTES: usize = 512;
    let mut xml = Vec::new();
    let mut part = part.take(MAX_STYLES_BYTES + 1);
    part.read_to_end(&mut xml).map_err(damaged)?;
    let is_format = |bytes: &&[u8]| matches!(bytes, [b'<' | b':', b'x', b'f']);
    let formats = xml.windows(3).filter(is_format).count();
    let longest_value = [b'"', b'\''].into_iter().flat_map(|quote| quoted_values(&xml, quote)).max();
    let loaded_bytes = formats.saturating_mul(LOADED_FORMAT_BYTES + 2 * longest_value.unwrap_or(0));
    if part.limit() == 0 || loaded_bytes > MAX_LOADED_STYLES_BYTES {
        return Err(too_large("has too many cell formats"));
    }
    Ok(())
}

/// The lengths of the attribute values in this kind of quote.
fn quoted_values(xml: &[u8], quote: u8) -> impl Iterator<Item = usize> {
    let pieces = xml.split(move |&byte| byte == quote);
    (pieces.clone().zip(pieces.skip(1)))
        .filter(|(before, _)| before.trim_ascii_end().ends_with(b"="))
        .map(|(_, value)| value.len())
}
