//! The SKU, location, name or time in a cell. Each error completes a sentence about the cell.

use std::borrow::Cow;

use chrono::{DateTime, Utc};

use super::record::{Cell, NumberStyle, UNCALCULATED};
use super::text::{self, Storage, quoted};

/// A SKU or location.
pub(super) fn identifier<'a>(cell: &'a Cell) -> Result<Cow<'a, str>, String> {
    const FIX: &str = "format the column as Text and enter it again";
    /// A spreadsheet keeps 15 digits.
    const FIRST_INEXACT: f64 = 1e15;
    let identifier = match cell {
        Cell::Verbatim(text) => text::unguard(text, Storage::Verbatim),
        Cell::Text(text) => match text::trim(text) {
            text if text::is_formula_error(text) => {
                return Err(format!("is the formula error {}", quoted(text)));
            }
            text if text::is_scientific(text) => {
                return Err(format!(
                    "{} is a long number that a spreadsheet has rounded; {FIX}, \
                     or put an apostrophe before it if it is right",
                    quoted(text)
                ));
            }
            _ => text::unguard(text, Storage::Plain),
        },
        Cell::Number(number, style) => match style {
            _ if number.fract() != 0.0 || number.abs() >= FIRST_INEXACT => None,
            NumberStyle::Scientific => None,
            NumberStyle::ZeroPadded(width) => Some(format!("{number:0width$}").into()),
            NumberStyle::Plain => Some(number.to_string().into()),
        }
        .ok_or_else(|| format!("is the number {number}, which may have lost digits; {FIX}"))?,
        Cell::Other(what) => return Err(format!("is {what}; {FIX}")),
        Cell::Decorated(_, format) => {
            let format = quoted(format);
            return Err(format!("has the number format {format}, so what it shows is not what it holds; {FIX}"));
        }
        Cell::Uncalculated => return Err(UNCALCULATED.into()),
    };
    text::check_identifier(&identifier).map_err(|e| format!("{} {e}", quoted(&identifier)))?;
    Ok(identifier)
}

pub(super) fn name<'a>(cell: &'a Cell) -> Result<Option<Cow<'a, str>>, String> {
    Ok(text::mend_name(match cell {
        Cell::Text(text) if text::is_formula_error(text::trim(text)) => return Ok(None),
        Cell::Text(text) => text::unguard(text, Storage::Plain),
        Cell::Verbatim(text) => text::unguard(text, Storage::Verbatim),
        Cell::Number(number, _) => number.to_string().into(),
        Cell::Other(_) => return Ok(None),
        Cell::Decorated(value, _) => return name(value),
        Cell::Uncalculated => return Err(UNCALCULATED.into()),
    }))
}

/// A time that a spreadsheet has rewritten has lost its zone and its fraction, so it is refused.
pub(super) fn export_time(cell: &Cell) -> Result<DateTime<Utc>, String> {
    let time = cell.text().and_then(|text| DateTime::parse_from_rfc3339(text.trim_start_matches('\'')).ok());
    time.map(|time| time.to_utc()).ok_or_else(|| {
        "is not a time as an export writes it, such as 2027-03-01T08:00:00Z; \
         export again, or clear it to count the row as of now"
            .into()
    })
}
