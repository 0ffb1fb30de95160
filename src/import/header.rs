//! Finds the header among a file's first records, and each field's column in it.

use super::header_names::{is_listed, key, known_headers};
use super::number::UNITS;
use super::options::{Field, Options};
use super::platforms::{self, Platform};
use super::record::Record;
use super::text::{self, quoted};
use super::{ReadError, Remark};

/// How many filled records may hold titles and notes, the header included.
pub(super) const SEARCHED_RECORDS: usize = 100;

#[derive(Debug)]
pub(super) struct Header {
    pub line: u32,
    pub sku: usize,
    pub name: Option<usize>,
    pub location: Option<usize>,
    /// One column, unless `has_location_columns`.
    pub quantities: Vec<usize>,
    /// Each column of quantities is headed by the name of its location.
    pub has_location_columns: bool,
    /// Shopify's "On hand (new)", which overrides the quantity where it is filled.
    pub new_quantity: Option<usize>,
    /// Shopify's, which the variants of a product share.
    pub handle: Option<usize>,
    pub low_stock_threshold: Option<usize>,
    pub exported_at: Option<usize>,
    /// Platforms export oversold items with a negative quantity.
    pub is_platform_export: bool,
    pub width: usize,
    labels: Vec<Label>,
}

impl Header {
    pub fn label(&self, column: usize) -> Option<&str> {
        let index = self.labels.binary_search_by_key(&column, |l| l.column);
        Some(&self.labels[index.ok()?].text)
    }

    pub fn is_repeated_by(&self, record: &Record) -> bool {
        let is_same = |column| record.text(column) == self.label(column);
        is_same(self.sku) && is_same(self.quantities[0])
    }

    pub fn is_own_export(&self) -> bool {
        self.labels.iter().any(|label| label.key == "insales")
    }

    fn fields(&self) -> [(&'static str, &[usize]); 7] {
        [
            (Field::Sku.name(), std::slice::from_ref(&self.sku)),
            (Field::Name.name(), self.name.as_slice()),
            (Field::Location.name(), self.location.as_slice()),
            (Field::Quantity.name(), &self.quantities),
            ("new_quantity", self.new_quantity.as_slice()),
            (Field::LowStockThreshold.name(), self.low_stock_threshold.as_slice()),
            (Field::ExportedAt.name(), self.exported_at.as_slice()),
        ]
    }

    pub fn reads(&self, column: usize) -> bool {
        self.fields().iter().any(|(_, columns)| columns.binary_search(&column).is_ok())
    }

    /// Each field that is read, and its header.
    pub fn describe(&self) -> Vec<(&'static str, String)> {
        let labels = |columns: &[usize]| columns.iter().flat_map(|&c| self.label(c)).collect::<Vec<_>>().join(", ");
        let read = self.fields().into_iter().filter(|(_, columns)| !columns.is_empty());
        read.map(|(field, columns)| (field, labels(columns))).collect()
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
    has_location_columns: bool,
    is_platform_export: bool,
}

impl Candidate {
    pub fn new(record: &Record, options: &Options) -> Self {
        let labels: Vec<Label> = (record.cells.iter())
            .filter_map(|(column, cell)| {
                let text: String = cell.written()?.chars().take(text::MAX_CHARS).collect();
                let (column, key) = (*column, key(&text));
                Some(Label { column, text, key })
            })
            .collect();
        let keys: Vec<&str> = labels.iter().map(|label| label.key.as_str()).collect();
        let platforms = platforms::known_by(&keys);
        let (field_labels, location_labels) =
            labels.split_at(platforms::first_location_header(&keys).unwrap_or(labels.len()));

        let mut columns: [Vec<usize>; Field::ALL.len()] = Default::default();
        for mapping in &options.columns {
            if let Some(header) = &mapping.header {
                columns[mapping.field as usize] = columns_headed(&labels, header);
            }
        }
        let mapped = columns.concat();
        let is_ignored = |label: &Label| platforms.iter().any(|platform| is_listed(platform.ignored, &label.key));
        let free: Vec<&Label> = field_labels.iter().filter(|l| !mapped.contains(&l.column) && !is_ignored(l)).collect();
        let is_unmapped = |field| options.columns.iter().all(|m| m.field != field);
        for field in Field::ALL.into_iter().filter(|&field| is_unmapped(field)) {
            columns[field as usize] = known_columns(&free, field, &platforms);
        }

        let (mut new_quantity, mut has_location_columns) = (None, false);
        if is_unmapped(Field::Quantity) {
            new_quantity = columns_headed(&labels, "On hand (new)").first().copied();
            let has_location = !columns[Field::Location as usize].is_empty();
            let quantity = &mut columns[Field::Quantity as usize];
            if quantity.is_empty() {
                quantity.extend(new_quantity.take());
            }
            if quantity.is_empty() && !has_location {
                let locations = location_labels.iter().filter(|label| !text::is_total_label(&label.text));
                quantity.extend(locations.map(|label| label.column).filter(|c| !mapped.contains(c)));
                has_location_columns = !quantity.is_empty();
            }
        }
        let (line, width, is_platform_export) = (record.line, record.width, !platforms.is_empty());
        Self { line, width, labels, columns, new_quantity, has_location_columns, is_platform_export }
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
        let errors: Vec<Remark> = (Field::ALL.into_iter())
            .filter_map(|field| self.fault(field, options))
            .map(|detail| Remark { line, detail })
            .collect();
        let column = |field: Field| self.columns[field as usize].first().copied();
        let (Some(sku), []) = (column(Field::Sku), &errors[..]) else {
            return Err(ReadError::Invalid(errors));
        };
        let headed = |keys| self.labels.iter().find(|label| is_listed(keys, &label.key)).map(|label| label.column);
        let handle = headed("handle urlhandle").filter(|_| headed("title") == column(Field::Name));
        Ok(Header {
            line,
            sku,
            name: column(Field::Name),
            location: column(Field::Location),
            quantities: self.columns[Field::Quantity as usize].clone(),
            has_location_columns: self.has_location_columns,
            new_quantity: self.new_quantity,
            handle,
            low_stock_threshold: column(Field::LowStockThreshold),
            exported_at: column(Field::ExportedAt),
            is_platform_export: self.is_platform_export,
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
            (2.., _) if field == Field::Quantity && self.has_location_columns => None,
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

fn known_columns(labels: &[&Label], field: Field, platforms: &[&Platform]) -> Vec<usize> {
    let columns_of_rank = |rank: &&str| -> Vec<usize> {
        let is_known = |key: &str| {
            let mut without_unit = UNITS.iter().filter_map(|unit| key.strip_suffix(unit));
            is_listed(rank, key) || (field == Field::Quantity && without_unit.any(|key| is_listed(rank, key)))
        };
        labels.iter().filter(|label| is_known(&label.key)).map(|label| label.column).collect()
    };
    let (plainest, others) = known_headers(field).split_at(1);
    let own = platforms.iter().flat_map(|platform| platform.headers).filter(|own| own.0 == field).map(|own| &own.1);
    let mut ranks = plainest.iter().chain(own).chain(others).map(columns_of_rank);
    ranks.find(|found| !found.is_empty()).unwrap_or_default()
}

fn list<'a>(mut labels: impl Iterator<Item = &'a Label>) -> String {
    let first_labels = labels.by_ref().take(20);
    let mut shown: Vec<String> = first_labels.map(|label| quoted(&label.text)).collect();
    shown.extend(labels.next().map(|_| "…".to_owned()));
    format!("({})", shown.join(", "))
}
