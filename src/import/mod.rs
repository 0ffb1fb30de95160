//! Reads the stock files that shops export or type, and writes ones that read back unchanged.
//!
//! `delimited` and `workbook` turn bytes into records, `header` finds the columns, and `table`
//! turns the records under the header into rows. Nothing here does I/O; call it off the async threads.

mod archive;
mod cell;
mod delimited;
mod encoding;
mod errors;
mod export;
mod foreign;
mod header;
mod header_names;
mod number;
mod options;
mod record;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod workbook;

use serde::Serialize;

pub use export::{ExportRow, Format, write};
pub use options::{ColumnMapping, Decimal, Options};

pub const MAX_FILE_BYTES: usize = 128 << 20;
const MAX_ROWS: usize = 1_000_000;
const MAX_COLUMNS: usize = 16_384;
const MAX_LISTED_ERRORS: usize = 1_000;

/// A count of one item at one location. No two rows of a file share both, and rows of the same
/// item never disagree on its name or threshold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    pub line: u32,
    pub sku: String,
    pub name: Option<String>,
    pub location: String,
    pub on_hand: i64,
    pub low_stock_threshold: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Skipped {
    pub line: u32,
    pub reason: String,
}

/// A fault of the whole file is reported at line 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LineError {
    pub line: u32,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StockFile {
    pub rows: Vec<Row>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    TooLarge(String),
    /// In order of line, and never empty.
    #[error("{}", one_per_line(.0))]
    Invalid(Vec<LineError>),
}

impl ReadError {
    fn at(line: u32, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self::Invalid(vec![LineError { line, detail }])
    }
}

fn one_per_line(errors: &[LineError]) -> String {
    let describe = |error: &LineError| format!("line {}: {}", error.line, error.detail);
    errors.iter().map(describe).collect::<Vec<_>>().join("\n")
}

/// Reads a CSV, TSV or xlsx file, told apart by content.
pub fn read(bytes: &[u8], options: &Options) -> Result<StockFile, ReadError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge(format!(
            "the file is over the limit of {} MiB; split it, or leave out columns",
            MAX_FILE_BYTES >> 20
        )));
    }
    options.check().map_err(|detail| ReadError::at(1, detail))?;
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06") {
        return workbook::read(bytes, options);
    }
    if let Some(kind) = foreign::binary_kind(bytes) {
        return Err(foreign::refuse(kind));
    }
    let text = encoding::decode(bytes, options.encoding.as_deref())?;
    delimited::read(&text, options)
}
