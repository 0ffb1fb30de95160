//! The SKU, location or name in a cell.

use super::record::{Cell, NumberStyle};
use super::text::{self, Storage, quoted};

/// A SKU or location. The error completes a sentence about the cell.
pub(super) fn identifier(cell: &Cell) -> Result<String, String> {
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
    };
    text::check_identifier(&identifier).map_err(|e| format!("{} {e}", quoted(&identifier)))?;
    Ok(identifier.into_owned())
}

pub(super) fn name(cell: &Cell) -> Option<String> {
    text::mend_name(match cell {
        Cell::Text(text) if text::is_formula_error(text::trim(text)) => return None,
        Cell::Text(text) => text::unguard(text, Storage::Plain),
        Cell::Verbatim(text) => text::unguard(text, Storage::Verbatim),
        Cell::Number(number, _) => number.to_string().into(),
        Cell::Other(_) => return None,
    })
}
