//! Writes stock files that are safe to open in a spreadsheet and that import back unchanged.

use std::path::Path;
use std::str::FromStr;

use anyhow::ensure;
use chrono::{DateTime, SecondsFormat, Utc};
use rust_xlsxwriter::Workbook;

use super::text::{self, Storage};

const HEADERS: [&str; 11] = [
    "sku",
    "name",
    "location",
    "on_hand",
    "available",
    "in_sales",
    "held",
    "committed",
    "shortfall",
    "low_stock_threshold",
    "exported_at",
];
const TEXT_COLUMNS: u16 = 3;
const TIME_COLUMN: u16 = 10;
/// All that fits under a sheet's header.
const MAX_SHEET_ROWS: usize = 1_048_575;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    Tsv,
    Xlsx,
}

impl Format {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::Tsv => "text/tab-separated-values; charset=utf-8",
            Self::Xlsx => "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        }
    }

    /// The format that the path's extension names, if any.
    pub fn from_path(path: &Path) -> Option<Self> {
        path.extension()?.to_str()?.parse().ok()
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "csv" => Ok(Self::Csv),
            "tsv" => Ok(Self::Tsv),
            "xlsx" => Ok(Self::Xlsx),
            _ => Err(format!("{} is not a format; use csv, tsv or xlsx", text::quoted(name))),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ExportRow {
    pub sku: String,
    pub name: Option<String>,
    pub location: String,
    pub on_hand: i64,
    pub available: i64,
    pub in_sales: i64,
    pub held: i64,
    pub committed: i64,
    pub shortfall: i64,
    pub low_stock_threshold: Option<i64>,
    pub exported_at: DateTime<Utc>,
}

impl ExportRow {
    fn texts(&self) -> [&str; TEXT_COLUMNS as usize] {
        let name = self.name.as_deref().unwrap_or_default();
        [&self.sku, name, &self.location]
    }

    fn numbers(&self) -> [Option<i64>; 7] {
        [
            Some(self.on_hand),
            Some(self.available),
            Some(self.in_sales),
            Some(self.held),
            Some(self.committed),
            Some(self.shortfall),
            self.low_stock_threshold,
        ]
    }

    fn time(&self) -> String {
        self.exported_at.to_rfc3339_opts(SecondsFormat::Micros, true)
    }
}

pub fn write(rows: &[ExportRow], format: Format) -> anyhow::Result<Vec<u8>> {
    match format {
        Format::Csv => write_separated(rows, b','),
        Format::Tsv => write_separated(rows, b'\t'),
        Format::Xlsx => write_workbook(rows),
    }
}

/// Any table, as safe to open as a stock file. Each row has its texts, and then its figures.
pub fn write_table<'a>(
    separator: u8,
    headers: &[&str],
    rows: impl Iterator<Item = (impl IntoIterator<Item = &'a str>, impl IntoIterator<Item = String>)>,
) -> anyhow::Result<Vec<u8>> {
    // Without the byte-order mark, Excel reads the file in the machine's legacy encoding.
    let start = Vec::from("\u{FEFF}");
    let mut writer =
        csv::WriterBuilder::new().delimiter(separator).terminator(csv::Terminator::CRLF).from_writer(start);
    writer.write_record(headers)?;
    for (texts, figures) in rows {
        for text in texts {
            writer.write_field(text::guard(text, Storage::Plain).as_bytes())?;
        }
        writer.write_record(figures)?;
    }
    Ok(writer.into_inner()?)
}

fn write_separated(rows: &[ExportRow], separator: u8) -> anyhow::Result<Vec<u8>> {
    let cells = rows.iter().map(|row| {
        let numbers = row.numbers().map(|n| n.map(|n| n.to_string()).unwrap_or_default());
        (row.texts(), numbers.into_iter().chain([row.time()]))
    });
    write_table(separator, &HEADERS, cells)
}

fn write_workbook(rows: &[ExportRow]) -> anyhow::Result<Vec<u8>> {
    ensure!(
        rows.len() <= MAX_SHEET_ROWS,
        "{} rows do not fit in a sheet, which holds {MAX_SHEET_ROWS}; export as CSV",
        rows.len()
    );
    let as_text = rust_xlsxwriter::Format::new().set_num_format("@");
    let plain = rust_xlsxwriter::Format::new();
    let bold = rust_xlsxwriter::Format::new().set_bold();
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet().set_name("Stock")?;
    sheet.write_row_with_format(0, 0, HEADERS, &bold)?;
    sheet.set_freeze_panes(1, 0)?;
    sheet.set_column_range_width(0, HEADERS.len() as u16 - 1, 20)?;
    // Rows that people add get the Text format too.
    sheet.set_column_range_format(0, TEXT_COLUMNS - 1, &as_text)?;
    for (index, row) in (1..).zip(rows) {
        for (column, text) in (0..).zip(row.texts()) {
            let text = text::guard(text, Storage::Verbatim);
            // xlsx stores these two as `_xFFFE_` and `_xFFFF_`, which would merge with a literal
            // `_x0041` before them into another escape. Runs of rich text keep the two apart.
            if text.contains(['\u{FFFE}', '\u{FFFF}']) {
                let runs: Vec<_> = text.split_inclusive('_').map(|run| (&plain, run)).collect();
                sheet.write_rich_string_with_format(index, column, &runs, &as_text)?;
            } else {
                sheet.write_string_with_format(index, column, text, &as_text)?;
            }
        }
        for (column, number) in (TEXT_COLUMNS..).zip(row.numbers()) {
            if let Some(number) = number {
                sheet.write_number(index, column, number as f64)?;
            }
        }
        sheet.write_string_with_format(index, TIME_COLUMN, row.time(), &as_text)?;
    }
    Ok(workbook.save_to_buffer()?)
}
