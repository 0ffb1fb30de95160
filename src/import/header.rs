//! Finds the header among a file's first records, and each field's column in it.

use super::header_names::{MAGENTO_PRODUCT_HEADERS, PLATFORM_HEADERS, is_listed, key, known_headers};
use super::number::UNITS;
use super::options::{Field, Options};
use super::record::Record;
use super::text::{self, quoted};
use super::{LineError, ReadError};

/// How many filled records may hold titles and notes, the header included.
pub(super) const SEARCHED_RECORDS: usize = 100;

#[derive(Debug)]
pub(super) struct Header {
    pub line: u32,
    pub sku: usize,
    pub name: Option<usize>,
    pub location: Option<usize>,
    pub quantity: usize,
    /// Shopify's "On hand (new)", which overrides the quantity where it is filled.
    pub new_quantity: Option<usize>,
    pub low_stock_threshold: Option<usize>,
    /// Platforms export oversold items with a negative quantity.
    pub is_platform_export: bool,
    pub width: usize,
    labels: Vec<Label>,
}

impl Header {
    pub fn has_label(&self, column: usize) -> bool {
        self.label(column).is_some()
    }

    fn label(&self, column: usize) -> Option<&str> {
        let index = self.labels.binary_search_by_key(&column, |l| l.column);
        Some(&self.labels[index.ok()?].text)
    }

    pub fn is_repeated_by(&self, record: &Record) -> bool {
        let is_same = |column| record.text(column) == self.label(column);
        is_same(self.sku) && is_same(self.quantity)
    }
}

#[derive(Debug)]
struct Label {
    column: usize,
    text: String,
    key: String,
}

/// A record, weighed as a possible header.
pub(super) struct Candidate {
    line: u32,
    width: usize,
    labels: Vec<Label>,
    /// For each field, the columns that fit it best.
    columns: [Vec<usize>; Field::ALL.len()],
    new_quantity: Option<usize>,
}

impl Candidate {
    pub fn new(record: &Record, options: &Options) -> Self {
        let labels: Vec<Label> = (record.cells.iter())
            .filter_map(|(column, cell)| {
                let text: String = cell.text()?.chars().take(text::MAX_CHARS).collect();
                let (column, key) = (*column, key(&text));
                Some(Label { column, text, key })
            })
            .collect();
        let mut columns: [Vec<usize>; 5] = Default::default();
        for mapping in &options.columns {
            if let Some(header) = &mapping.header {
                columns[mapping.field as usize] = columns_headed(&labels, header);
            }
        }
        let mut taken = columns.concat();
        if labels.iter().any(|label| is_listed(MAGENTO_PRODUCT_HEADERS, &label.key)) {
            taken.extend(labels.iter().filter(|label| label.key == "store").map(|label| label.column));
        }
        let is_unmapped = |field| options.columns.iter().all(|m| m.field != field);
        for field in Field::ALL.into_iter().filter(|&field| is_unmapped(field)) {
            columns[field as usize] = known_columns(&labels, field, &taken);
        }

        let mut new_quantity = None;
        if is_unmapped(Field::Quantity) {
            new_quantity = columns_headed(&labels, "On hand (new)").first().copied();
            let quantity = &mut columns[Field::Quantity as usize];
            if quantity.is_empty() {
                quantity.extend(new_quantity);
            }
        }
        Self { line: record.line, width: record.width, labels, columns, new_quantity }
    }

    fn has(&self, field: Field) -> bool {
        !self.columns[field as usize].is_empty()
    }

    pub fn is_header(&self) -> bool {
        self.has(Field::Sku) && self.has(Field::Quantity)
    }

    /// The greatest is the header or, failing one, the record that was most likely meant as one.
    pub fn merit(&self) -> impl Ord + use<> {
        let likeness = match self.is_header() {
            true => (usize::MAX, 0),
            false => (Field::ALL.iter().filter(|&&field| self.has(field)).count(), self.labels.len().min(3)),
        };
        (likeness, std::cmp::Reverse(self.line))
    }

    pub fn into_header(self, options: &Options) -> Result<Header, ReadError> {
        let line = self.line;
        let errors: Vec<LineError> = (Field::ALL.into_iter())
            .filter_map(|field| self.fault(field, options))
            .map(|detail| LineError { line, detail })
            .collect();
        let column = |field: Field| self.columns[field as usize].first().copied();
        let (Some(sku), Some(quantity), []) = (column(Field::Sku), column(Field::Quantity), &errors[..]) else {
            return Err(ReadError::Invalid(errors));
        };
        let mut keys = self.labels.iter().map(|label| &label.key);
        Ok(Header {
            line,
            sku,
            name: column(Field::Name),
            location: column(Field::Location),
            quantity,
            new_quantity: self.new_quantity,
            low_stock_threshold: column(Field::LowStockThreshold),
            is_platform_export: keys.any(|key| is_listed(PLATFORM_HEADERS, key)),
            width: self.width,
            labels: self.labels,
        })
    }

    fn fault(&self, field: Field, options: &Options) -> Option<String> {
        let name = field.name();
        let mapping = options.columns.iter().find(|m| m.field == field);
        let columns = &self.columns[field as usize];
        let all_labels = || list(self.labels.iter());
        match (columns.len(), mapping.and_then(|m| m.header.as_ref())) {
            (0, Some(header)) => Some(format!(
                "the `column` option reads {name} from {}, but the headers are {}",
                quoted(header),
                all_labels()
            )),
            (0, None) if field.is_required() => Some(format!(
                "no {name} column among the headers {}; \
                 add one, or set the `column` option to {name}=HEADER",
                all_labels()
            )),
            (2.., _) if field != Field::Name => Some(format!(
                "the columns {} could each be the {name}; \
                 keep one, or set the `column` option to {name}=HEADER",
                list(self.labels.iter().filter(|l| columns.contains(&l.column)))
            )),
            _ => None,
        }
    }
}

fn columns_headed(labels: &[Label], header: &str) -> Vec<usize> {
    let columns_where = |fits: &dyn Fn(&Label) -> bool| -> Vec<usize> {
        let fitting = labels.iter().filter(|label| fits(label));
        fitting.map(|label| label.column).collect()
    };
    let (exact, key) = (columns_where(&|label| label.text == header), key(header));
    if exact.is_empty() && !key.is_empty() { columns_where(&|label| label.key == key) } else { exact }
}

fn known_columns(labels: &[Label], field: Field, taken: &[usize]) -> Vec<usize> {
    let columns_of_rank = |rank: &&str| -> Vec<usize> {
        let is_known = |key: &str| {
            let mut without_unit = UNITS.iter().filter_map(|unit| key.strip_suffix(unit));
            is_listed(rank, key) || (field == Field::Quantity && without_unit.any(|key| is_listed(rank, key)))
        };
        let known = labels.iter().filter(|label| is_known(&label.key));
        let columns = known.map(|label| label.column);
        columns.filter(|column| !taken.contains(column)).collect()
    };
    let mut ranks = known_headers(field).iter().map(columns_of_rank);
    ranks.find(|found| !found.is_empty()).unwrap_or_default()
}

fn list<'a>(mut labels: impl Iterator<Item = &'a Label>) -> String {
    let first_labels = labels.by_ref().take(20);
    let mut shown: Vec<String> = first_labels.map(|label| quoted(&label.text)).collect();
    shown.extend(labels.next().map(|_| "…".to_owned()));
    format!("({})", shown.join(", "))
}
