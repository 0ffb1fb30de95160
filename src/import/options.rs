//! What a caller can say about a file that the file does not say itself.

use std::str::FromStr;

use super::{encoding, text};

#[derive(Debug, Default, Clone)]
pub struct Options {
    pub columns: Vec<ColumnMapping>,
    /// For rows that name no location.
    pub location: Option<String>,
    pub encoding: Option<String>,
    pub decimal: Option<Decimal>,
    pub sheet: Option<String>,
}

impl Options {
    pub(super) fn check(&self) -> Result<(), String> {
        for (index, mapping) in self.columns.iter().enumerate() {
            let mut earlier = self.columns[..index].iter();
            if earlier.any(|other| other.field == mapping.field) {
                let field = mapping.field.name();
                return Err(format!("the `column` option names {field} twice"));
            }
        }
        if let Some(label) = &self.encoding {
            encoding::by_label(label)?;
        }
        let location = self.default_location().map_or(Ok(()), text::check_identifier);
        location.map_err(|fault| format!("the `location` option {fault}"))
    }

    pub(super) fn default_location(&self) -> Option<&str> {
        self.location.as_deref().map(str::trim)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Sku,
    Name,
    Location,
    Quantity,
    LowStockThreshold,
    ExportedAt,
}

impl Field {
    pub const ALL: [Self; 6] =
        [Self::Sku, Self::Name, Self::Location, Self::Quantity, Self::LowStockThreshold, Self::ExportedAt];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sku => "sku",
            Self::Name => "name",
            Self::Location => "location",
            Self::Quantity => "quantity",
            Self::LowStockThreshold => "low_stock_threshold",
            Self::ExportedAt => "exported_at",
        }
    }

    pub fn is_required(self) -> bool {
        matches!(self, Self::Sku | Self::Quantity)
    }
}

/// `sku=Artikelnummer` reads a field from that column; `location=` reads it from none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnMapping {
    pub(super) field: Field,
    pub(super) header: Option<String>,
}

impl FromStr for ColumnMapping {
    type Err = String;

    fn from_str(mapping: &str) -> Result<Self, String> {
        let Some((name, header)) = mapping.split_once('=') else {
            return Err("write a column as FIELD=HEADER, such as sku=Artikelnummer".into());
        };
        let mut fields = Field::ALL.into_iter();
        let Some(field) = fields.find(|field| field.name().eq_ignore_ascii_case(name.trim())) else {
            let known = Field::ALL.map(Field::name).join(", ");
            let name = text::quoted(name);
            return Err(format!("{name} is not a field; the fields are {known}"));
        };
        let header = Some(text::trim(header).to_owned()).filter(|header| !header.is_empty());
        if header.is_none() && field.is_required() {
            return Err(format!("{}= needs a header after it", field.name()));
        }
        Ok(Self { field, header })
    }
}

/// The mark before a number's fraction. The other mark then separates thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

impl FromStr for Decimal {
    type Err = String;

    fn from_str(mark: &str) -> Result<Self, String> {
        match mark.to_ascii_lowercase().as_str() {
            "point" => Ok(Self::Point),
            "comma" => Ok(Self::Comma),
            _ => Err(format!("{} is not a decimal mark; use point or comma", text::quoted(mark))),
        }
    }
}
