//! Turns the records under a header into rows, skipped lines and errors.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use calamine::Dimensions;

use super::cell::{identifier, name};
use super::errors::Errors;
use super::header::Header;
use super::number::{Numbers, Quantity};
use super::options::Field;
use super::record::{Cell, Record};
use super::text::{self, is_digits, quoted};
use super::{MAX_ROWS, Options, ReadError, Row, Skipped, StockFile};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Separated(char),
    Sheet,
}

pub(super) struct Table<'a> {
    header: Header,
    layout: Layout,
    default_location: &'a str,
    numbers: Numbers,
    records: usize,
    /// Includes rows with a faulty number, so that their duplicates are reported in the same go.
    rows: Vec<Row>,
    /// Numbers that wait for the file's decimal mark, by index in `rows`.
    ambiguous: Vec<(usize, Field, String)>,
    blank_location_lines: Vec<u32>,
    skipped: Vec<Skipped>,
    errors: Errors,
}

impl<'a> Table<'a> {
    pub fn new(header: Header, layout: Layout, options: &'a Options) -> Self {
        Self {
            header,
            layout,
            default_location: options.default_location(),
            numbers: Numbers::new(options.decimal, layout == Layout::Separated(',')),
            records: 0,
            rows: Vec::new(),
            ambiguous: Vec::new(),
            blank_location_lines: Vec::new(),
            skipped: Vec::new(),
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
        match self.sku_and_quantity(record) {
            Ok((sku, quantity)) => self.push_row(record, sku, quantity),
            Err(reason) => self.skip(record.line, reason),
        }
        self.count_record()
    }

    fn count_record(&mut self) -> Result<(), ReadError> {
        self.records += 1;
        if self.records > MAX_ROWS {
            let detail = format!("the file has over {MAX_ROWS} rows; split it");
            return Err(ReadError::TooLarge(detail));
        }
        Ok(())
    }

    fn skip(&mut self, line: u32, reason: &str) {
        let reason = reason.to_owned();
        self.skipped.push(Skipped { line, reason });
    }

    /// An unquoted separator inside a value moves every later cell under the wrong header.
    fn misalignment(&self, record: &Record) -> Option<&'static str> {
        let Layout::Separated(separator) = self.layout else {
            return None;
        };
        let header = &self.header;
        let digits = |column| record.text(column).filter(|t| is_digits(t)).map(str::len);
        let next = header.quantity + 1;
        if separator == ','
            && (record.width > header.width || !header.has_label(next))
            && matches!((digits(header.quantity), digits(next)), (Some(..=3), Some(3)))
        {
            return Some(
                "the quantity seems split at a thousands comma; remove the comma, or put the number in quotes",
            );
        }
        let (last_filled, _) = record.cells.last()?;
        (*last_filled >= header.width)
            .then_some("the row has more cells than the header; put quotes around a value that contains the separator")
    }

    /// The error is the reason to skip the record.
    fn sku_and_quantity<'r>(&self, record: &'r Record) -> Result<(&'r Cell<'r>, &'r Cell<'r>), &'static str> {
        let header = &self.header;
        let filled = |column: Option<usize>| record.cell(column?);
        let sku = record.cell(header.sku).ok_or("no SKU")?;
        let is_bare = filled(header.name).or(filled(header.location)).is_none();
        if is_bare && sku.text().is_some_and(text::is_total_label) {
            return Err("a total; if it is a SKU, put an apostrophe before it");
        }
        if header.is_repeated_by(record) {
            return Err("repeats the header");
        }
        let quantity = filled(header.new_quantity).or(record.cell(header.quantity)).ok_or("no quantity")?;
        let says = |word: &str| (quantity.text()).is_some_and(|t| t.eq_ignore_ascii_case(word));
        if says("parent") {
            Err("its stock is kept on the parent product")
        } else if says("not stocked") {
            Err("not stocked at this location")
        } else {
            Ok((sku, quantity))
        }
    }

    fn push_row(&mut self, record: &Record, sku: &Cell, quantity: &Cell) {
        let line = record.line;
        let is_guarded = quantity.text().is_some_and(|text| text.starts_with("'-"));
        let quantity = self.numbers.read(quantity);
        // The apostrophe gives WooCommerce away when its headers are in another language.
        if quantity == Quantity::Negative && (self.header.is_platform_export || is_guarded) {
            return self.skip(line, "oversold: the quantity is negative");
        }
        let filled = |column: Option<usize>| record.cell(column?);
        let threshold = filled(self.header.low_stock_threshold).map(|c| self.numbers.read(c));
        let location = match filled(self.header.location) {
            Some(cell) => identifier(cell),
            None => {
                self.blank_location_lines.extend(self.header.location.map(|_| line));
                Ok(self.default_location.to_owned())
            }
        };
        let mut or_report = |field: &str, identifier: Result<String, String>| {
            identifier.unwrap_or_else(|fault| {
                self.errors.push(line, format!("the {field} {fault}"));
                String::new()
            })
        };
        self.rows.push(Row {
            line,
            sku: or_report("SKU", identifier(sku)),
            name: filled(self.header.name).and_then(name),
            location: or_report("location", location),
            on_hand: 0,
            low_stock_threshold: None,
        });
        let index = self.rows.len() - 1;
        self.set_number(index, Field::Quantity, quantity);
        if let Some(threshold) = threshold {
            self.set_number(index, Field::LowStockThreshold, threshold);
        }
    }

    fn set_number(&mut self, index: usize, field: Field, number: Quantity) {
        let row = &mut self.rows[index];
        let mut report = |fault: &str| {
            (self.errors).push(row.line, format!("the {} {fault}", field.name()));
        };
        match number {
            Quantity::Whole(whole) if field == Field::Quantity => row.on_hand = whole,
            Quantity::Whole(whole) => row.low_stock_threshold = Some(whole),
            Quantity::Ambiguous(written) => self.ambiguous.push((index, field, written)),
            Quantity::Negative => report("is negative"),
            Quantity::Invalid(fault) => report(&fault),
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
        for (index, field, written) in std::mem::take(&mut self.ambiguous) {
            self.set_number(index, field, self.numbers.settle(&written));
        }
        reconcile(&mut self.rows, &mut self.errors);
        self.errors.into_result()?;
        Ok(StockFile { rows: self.rows, skipped: self.skipped })
    }
}

/// Refuses rows that contradict each other, and gives an item the first of its names.
fn reconcile(rows: &mut [Row], errors: &mut Errors) {
    let mut counts = HashMap::with_capacity(rows.len());
    let mut thresholds = HashMap::new();
    let mut names = HashMap::new();
    let mut renames = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        // Empty ones are already reported.
        if row.sku.is_empty() || row.location.is_empty() {
            continue;
        }
        match counts.entry((&row.sku, &row.location)) {
            Entry::Vacant(entry) => _ = entry.insert(row.line),
            Entry::Occupied(first) => {
                let (sku, location, first) = (quoted(&row.sku), quoted(&row.location), first.get());
                let detail = format!("{sku} at {location} is counted on line {first} too; keep one row");
                errors.push(row.line, detail);
            }
        }
        if let Some(threshold) = row.low_stock_threshold {
            let (first, line) = *thresholds.entry(&row.sku).or_insert((threshold, row.line));
            if first != threshold {
                let detail = format!(
                    "the low_stock_threshold is {threshold} here and {first} on line {line}; \
                     an item has one for all its locations"
                );
                errors.push(row.line, detail);
            }
        }
        if let Some(name) = &row.name {
            let first = *names.entry(&row.sku).or_insert(name);
            if first != name {
                renames.push((index, first.clone()));
            }
        }
    }
    for (index, name) in renames {
        rows[index].name = Some(name);
    }
}
