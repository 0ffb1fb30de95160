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
mod number_format;
mod options;
mod platforms;
mod reconcile;
mod record;
mod rows;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod titles;
mod workbook;

use serde::{Deserialize, Serialize};

use encoding::Decoded;
pub use export::{ExportRow, Format, write, write_table};
pub use options::{ColumnMapping, Decimal, Options};
pub use rows::{Row, Rows};

pub const MAX_FILE_BYTES: usize = 128 << 20;
const MAX_ROWS: usize = 1_000_000;
const MAX_COLUMNS: usize = 16_384;
const MAX_LISTED_ERRORS: usize = 1_000;
const MAX_LISTED_REMARKS: usize = 1_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub line: u32,
    pub reason: String,
}

/// An error or a note. One about the whole file is at line 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub line: u32,
    pub detail: String,
}

/// The first entries of a list that may be long, and the number of them all.
#[derive(Debug)]
pub struct Listed<T> {
    pub first: Vec<T>,
    pub count: usize,
}

impl<T> Listed<T> {
    fn new() -> Self {
        Self { first: Vec::new(), count: 0 }
    }

    fn push(&mut self, entry: T) {
        self.count += 1;
        if self.first.len() < MAX_LISTED_REMARKS {
            self.first.push(entry);
        }
    }

    pub fn merge(&mut self, other: Self, line: fn(&T) -> u32) {
        self.count += other.count;
        self.first.extend(other.first);
        self.first.sort_by_key(line);
        self.first.truncate(MAX_LISTED_REMARKS);
    }
}

#[derive(Debug)]
pub struct StockFile {
    pub rows: Rows,
    pub skipped: Listed<Skipped>,
    pub notes: Listed<Remark>,
    /// A workbook has none.
    pub encoding: Option<&'static str>,
    /// Each field that was read, and its header.
    pub columns: Vec<(&'static str, String)>,
    /// Whether Earmark wrote it.
    pub is_export: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    TooLarge(String),
    /// In order of line, and never empty.
    #[error("{}", one_per_line(.0))]
    Invalid(Vec<Remark>),
}

impl ReadError {
    fn at(line: u32, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self::Invalid(vec![Remark { line, detail }])
    }
}

fn one_per_line(errors: &[Remark]) -> String {
    let describe = |error: &Remark| format!("line {}: {}", error.line, error.detail);
    errors.iter().map(describe).collect::<Vec<_>>().join("\n")
}

/// Reads a CSV, TSV or xlsx file, told apart by content.
pub fn read(bytes: Vec<u8>, options: &Options) -> Result<StockFile, ReadError> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge(format!(
            "the file is over the limit of {} MiB; split it, or leave out columns",
            MAX_FILE_BYTES >> 20
        )));
    }
    options.check().map_err(|detail| ReadError::at(1, detail))?;
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06") {
        return workbook::read(&bytes, options);
    }
    if let Some(kind) = foreign::binary_kind(&bytes) {
        return Err(foreign::refuse(&kind));
    }
    let Decoded { text, encoding, is_guess } = encoding::decode(bytes, options.encoding.as_deref())?;
    let mut read = delimited::read(text, options);
    if let (true, Err(ReadError::Invalid(errors))) = (is_guess, &mut read) {
        errors[0].detail += &format!(". The file was read as {encoding}; {}", encoding::IF_MISREAD);
    }
    let mut file = StockFile { encoding: Some(encoding), ..read? };
    if is_guess && let Some(note) = encoding::note_on_guess(encoding, &file.rows) {
        file.notes.merge(Listed { first: vec![note], count: 1 }, |note| note.line);
    }
    Ok(file)
}
