use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// What a stock file changed, or would change, in rows.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(example = json!({
    "created": 1, "updated": 0, "unchanged": 0, "encoding": "UTF-8", "columns": {"sku": "SKU", "quantity": "Stock"},
    "new_locations": [], "skipped": [], "skipped_count": 0, "notes": [], "note_count": 0
}))]
pub struct Imported {
    created: i64,
    updated: i64,
    unchanged: i64,
    /// What the text was read as. Null for a workbook.
    encoding: Option<String>,
    columns: ColumnsRead,
    /// The locations that it creates.
    new_locations: Vec<String>,
    /// The first 1,000 rows that count nothing.
    skipped: Vec<SkippedRow>,
    skipped_count: i64,
    /// The first 1,000 remarks on rows that were read, such as an oversold one that counts as 0.
    notes: Vec<ImportNote>,
    note_count: i64,
    /// In a dry run: the first 10,000 rows that differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<ChangedRow>>,
}

/// The header that was read for each field.
#[derive(Deserialize, Serialize, JsonSchema)]
struct ColumnsRead {
    sku: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    /// With a column for each location, all their headers.
    quantity: String,
    /// Shopify's column that overrides the quantity where it is filled.
    #[serde(skip_serializing_if = "Option::is_none")]
    new_quantity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    low_stock_threshold: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exported_at: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct ImportNote {
    line: i64,
    detail: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct SkippedRow {
    line: i64,
    reason: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct ChangedRow {
    sku: String,
    location: String,
    name: Option<String>,
    /// On hand now. Null where the item has no stock there yet.
    from: Option<i64>,
    to: i64,
    /// Units that it would take out of sales.
    #[serde(skip_serializing_if = "Option::is_none")]
    lost_to_sales: Option<i64>,
    /// Held or paid units that it would find missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    shortfall: Option<i64>,
}
