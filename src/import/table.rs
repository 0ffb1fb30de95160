//! Turns the records under a header into rows, skipped lines and errors.

use std::sync::Arc;

use calamine::Dimensions;
use rust_xlsxwriter::utility::row_col_to_cell;

use super::cell::{export_time, identifier, name};
use super::errors::Errors;
use super::header::Header;
use super::number::{Numbers, Quantity};
use super::options::Field;
use super::reconcile::reconcile;
use super::record::{Cell, Record};
use super::rows::{PackedRow, Rows, Span};
use super::text::{self, is_digits, quoted};
use super::titles::Titles;
use super::{Listed, MAX_ROWS, Options, ReadError, Remark, Skipped, StockFile};

const AVAILABLE_ONLY: &str = "Shopify's columns for each location have the available units, without those in open \
    orders; they are counted as on hand";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Separated(char),
    Sheet,
}

/// A cell, by the field that it fills.
#[derive(Clone, Copy)]
struct Place {
    field: Field,
    line: u32,
    column: usize,
}

pub(super) struct Table<'a> {
    header: &'a Header,
    layout: Layout,
    default_location: Span,
    numbers: Numbers,
    records: usize,
    /// Includes rows with a faulty number, so that their duplicates are reported in the same go.
    rows: Rows,
    titles: Titles,
    /// Numbers that wait for the file's decimal mark, by index in `rows`.
    ambiguous: Vec<(usize, Place, String)>,
    blank_location_lines: Vec<u32>,
    skipped: Listed<Skipped>,
    notes: Listed<Remark>,
    errors: Errors,
}

impl<'a> Table<'a> {
    pub fn new(header: &'a Header, layout: Layout, options: &Options, source: Arc<String>) -> Self {
        let (mut rows, mut notes) = (Rows::new(source), Listed::new());
        if header.has_location_columns {
            notes.push(Remark { line: header.line, detail: AVAILABLE_ONLY.into() });
        }
        Self {
            header,
            layout,
            default_location: rows.keep(options.default_location().unwrap_or_default()),
            numbers: Numbers::new(options.decimal, layout == Layout::Separated(',')),
            records: 0,
            rows,
            titles: Titles::default(),
            ambiguous: Vec::new(),
            blank_location_lines: Vec::new(),
            skipped: Listed::new(),
            notes,
            errors: Errors::default(),
        }
    }

    pub fn push_unreadable(&mut self, line: u32, detail: &str) -> Result<(), ReadError> {
        self.errors.push(line, detail.to_owned());
        self.count_record()
    }

    pub fn push(&mut self, record: &Record) -> Result<(), ReadError> {
        if let Some(detail) = self.misalignment(record) {
            return self.push_unreadable(record.line, detail);
        }
        match self.reason_to_skip(record) {
            Some(reason) => self.skip(record.line, reason.into()),
            None => self.push_counts(record),
        }
        self.note_title(record);
        self.count_record()
    }

    fn count_record(&mut self) -> Result<(), ReadError> {
        self.records += 1;
        if self.records.max(self.rows.packed.len()) > MAX_ROWS {
            let detail = format!("the file has over {MAX_ROWS} rows; split it");
            return Err(ReadError::TooLarge(detail));
        }
        Ok(())
    }

    fn skip(&mut self, line: u32, reason: String) {
        self.skipped.push(Skipped { line, reason });
    }

    /// An unquoted separator inside a value moves every later cell under the wrong header.
    fn misalignment(&self, record: &Record) -> Option<&'static str> {
        let Layout::Separated(separator) = self.layout else {
            return None;
        };
        let (header, quantity) = (self.header, *self.header.quantities.last()?);
        let digits = |column| record.text(column).filter(|t| is_digits(t)).map(str::len);
        let next = quantity + 1;
        if separator == ','
            && (record.width > header.width || header.label(next).is_none())
            && matches!((digits(quantity), digits(next)), (Some(..=3), Some(3)))
        {
            return Some(
                "the quantity seems split at a thousands comma; remove the comma, or put the number in quotes",
            );
        }
        let (last_filled, _) = record.cells.last()?;
        (*last_filled >= header.width)
            .then_some("the row has more cells than the header; put quotes around a value that contains the separator")
    }

    fn reason_to_skip(&self, record: &Record) -> Option<&'static str> {
        let header = self.header;
        let filled = |column: Option<usize>| record.cell(column?);
        let Some(sku) = record.cell(header.sku) else { return Some("no SKU") };
        let is_bare = filled(header.name).or(filled(header.location)).is_none();
        if is_bare && sku.text().is_some_and(text::is_total_label) {
            Some("a total; if it is a SKU, put an apostrophe before it")
        } else if header.is_repeated_by(record) {
            Some("repeats the header")
        } else {
            quantities(header, record).next().is_none().then_some("no quantity")
        }
    }

    fn push_counts(&mut self, record: &Record) {
        let (header, line) = (self.header, record.line);
        let mut item = None;
        for (column, quantity) in quantities(header, record) {
            let heading = header.label(*column).filter(|_| header.has_location_columns);
            let says = |word: &str| (quantity.text()).is_some_and(|t| t.eq_ignore_ascii_case(word));
            if says("parent") {
                self.skip(line, "its stock is kept on the parent product".into());
            } else if says("not stocked") {
                self.skip(line, format!("not stocked at {}", heading.map_or("this location".into(), quoted)));
            } else {
                let item = *item.get_or_insert_with(|| self.read_item(record));
                let location = match heading {
                    Some(heading) => {
                        let place = Place { field: Field::Location, line: header.line, column: *column };
                        self.keep_identifier(place, &Cell::Text(heading.into()))
                    }
                    None => self.read_location(record),
                };
                // A row at a faulty location is compared with no other.
                let sku = location.map_or(Span::default(), |_| item.sku);
                self.rows.packed.push(PackedRow { sku, location: location.unwrap_or_default(), ..item });
                self.complete_row(record, Place { field: Field::Quantity, line, column: *column }, quantity);
            }
        }
    }

    /// What the counts of one record share.
    fn read_item(&mut self, record: &Record) -> PackedRow {
        let header = self.header;
        let sku = find(record, Field::Sku, Some(header.sku)).and_then(|(at, cell)| self.keep_identifier(at, cell));
        let name = find(record, Field::Name, header.name).and_then(|(at, cell)| self.or_report(at, name(cell))?);
        let time = find(record, Field::ExportedAt, header.exported_at);
        PackedRow {
            line: record.line,
            sku: sku.unwrap_or_default(),
            name: self.rows.keep(&name.unwrap_or_default()),
            exported_at: time.and_then(|(at, cell)| self.or_report(at, export_time(cell))),
            ..PackedRow::default()
        }
    }

    fn read_location(&mut self, record: &Record) -> Option<Span> {
        let Some((place, cell)) = find(record, Field::Location, self.header.location) else {
            self.blank_location_lines.extend(self.header.location.map(|_| record.line));
            return Some(self.default_location);
        };
        self.keep_identifier(place, cell)
    }

    /// Gives the last row its numbers, and its product's title.
    fn complete_row(&mut self, record: &Record, place: Place, cell: &Cell) {
        let index = self.rows.packed.len() - 1;
        match self.numbers.read(cell) {
            // The apostrophe gives WooCommerce away in a language whose headers are not known.
            Quantity::Negative if cell.text().is_some_and(|text| text.starts_with('\'')) => self.note_oversold(place),
            quantity => self.set_number(index, place, quantity),
        }
        if let Some((place, cell)) = find(record, Field::LowStockThreshold, self.header.low_stock_threshold) {
            let threshold = self.numbers.read(cell);
            self.set_number(index, place, threshold);
        }
        if let Some(handle) = self.handle(record).filter(|_| self.rows.packed[index].name.is_empty()) {
            self.titles.note_untitled(index, self.rows.keep(handle));
        }
    }

    fn handle<'r>(&self, record: &'r Record) -> Option<&'r str> {
        record.text(self.header.handle?).filter(|handle| text::check_identifier(handle).is_ok())
    }

    /// A row that is skipped may have the title too.
    fn note_title(&mut self, record: &Record) {
        if let Some(handle) = self.handle(record)
            && let Some(Ok(Some(title))) = self.header.name.and_then(|column| record.cell(column)).map(name)
        {
            self.titles.note_title(handle, || self.rows.keep(&title));
        }
    }

    fn set_number(&mut self, index: usize, place: Place, number: Quantity) {
        let (row, is_quantity) = (&mut self.rows.packed[index], place.field == Field::Quantity);
        match number {
            Quantity::Whole(whole) if is_quantity => row.on_hand = whole,
            Quantity::Whole(whole) => row.low_stock_threshold = Some(whole),
            Quantity::Ambiguous(written) => self.ambiguous.push((index, place, written)),
            Quantity::Negative if is_quantity && self.header.is_platform_export => self.note_oversold(place),
            Quantity::Negative => self.report(place, "is negative"),
            Quantity::Invalid(fault) => self.report(place, &fault),
        }
    }

    fn note_oversold(&mut self, place: Place) {
        let detail = format!("oversold: {} is negative, and is counted as 0", self.subject(place));
        self.notes.push(Remark { line: place.line, detail });
    }

    fn keep_identifier(&mut self, place: Place, cell: &Cell) -> Option<Span> {
        let identifier = self.or_report(place, identifier(cell))?;
        Some(self.rows.keep(&identifier))
    }

    fn or_report<T>(&mut self, place: Place, value: Result<T, String>) -> Option<T> {
        value.map_err(|fault| self.report(place, &fault)).ok()
    }

    fn report(&mut self, place: Place, fault: &str) {
        self.errors.push(place.line, format!("{} {fault}", self.subject(place)));
    }

    fn subject(&self, Place { field, line, column }: Place) -> String {
        let field = if field == Field::Sku { "SKU" } else { field.name() };
        match self.layout {
            Layout::Sheet => format!("the {field} in cell {}", row_col_to_cell(line - 1, column as u16)),
            Layout::Separated(_) if self.header.has_location_columns && field == Field::Quantity.name() => {
                format!("the {field} under {}", quoted(self.header.label(column).unwrap_or_default()))
            }
            Layout::Separated(_) => format!("the {field}"),
        }
    }

    pub fn has_blank_locations(&self) -> bool {
        !self.blank_location_lines.is_empty()
    }

    /// All but the first cell of a merged range read as blank, which would mean the default location.
    pub fn refuse_merged_locations(&mut self, merged: &[Dimensions]) {
        let (Some(column), lines) = (self.header.location, &self.blank_location_lines) else {
            return;
        };
        let covers = |range: &&Dimensions| (range.start.1..=range.end.1).contains(&(column as u32));
        for range in merged.iter().filter(covers) {
            let first_inside = lines.get(lines.partition_point(|&line| line <= range.start.0));
            if let Some(&line) = first_inside.filter(|&&line| line <= range.end.0 + 1) {
                let detail = "the location is a merged cell; unmerge it and fill in each row";
                self.errors.push(line, detail.into());
            }
        }
    }

    pub fn finish(mut self) -> Result<StockFile, ReadError> {
        for (index, place, written) in std::mem::take(&mut self.ambiguous) {
            self.set_number(index, place, self.numbers.settle(&written));
        }
        let Self { header, mut rows, titles, skipped, notes, mut errors, .. } = self;
        titles.fill_in(&mut rows);
        reconcile(&mut rows, &mut errors);
        errors.into_result()?;
        let (columns, is_export) = (header.describe(), header.is_own_export());
        Ok(StockFile { rows, skipped, notes, encoding: None, columns, is_export })
    }
}

/// The filled cells that count stock, with their columns.
fn quantities<'r>(header: &Header, record: &'r Record) -> impl Iterator<Item = &'r (usize, Cell<'r>)> {
    let new_quantity = header.new_quantity.filter(|&column| record.cell(column).is_some());
    record.cells.iter().filter(move |(column, _)| match new_quantity {
        Some(new_quantity) => *column == new_quantity,
        None => header.quantities.binary_search(column).is_ok(),
    })
}

fn find<'r>(record: &'r Record, field: Field, column: Option<usize>) -> Option<(Place, &'r Cell<'r>)> {
    Some((Place { field, line: record.line, column: column? }, record.cell(column?)?))
}
