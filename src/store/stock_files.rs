//! Stock files into and out of the database.

use chrono::{DateTime, Utc};
use serde_json::{Map, Value, json};
use tokio_postgres::types::Type;

use super::{Actor, Answer, Call, Error, Refusal, Store};
use crate::db::pool::Share;
use crate::import::{self, ExportRow, Format, ReadError, StockFile};

#[derive(Default)]
pub struct Import {
    pub dry_run: bool,
    pub as_of: Option<DateTime<Utc>>,
    pub key: Option<String>,
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::TooLarge(detail) => Self::refusal("too_large", detail),
            ReadError::Invalid(errors) => {
                let first = errors.first().map(|error| format!("; line {}: {}", error.line, error.detail));
                Refusal::new(
                    "invalid_file",
                    format!("the file was not imported{}", first.unwrap_or_default()),
                    Map::from_iter([("errors".into(), json!(errors))]),
                )
                .into()
            }
        }
    }
}

impl Store {
    pub async fn import(&self, actor: &Actor, file: StockFile, import: Import) -> Result<Answer<Value>, Error> {
        type Columns = (Vec<String>, Vec<String>, Vec<i64>, Vec<Option<String>>, Vec<Option<i64>>);
        let (skus, locations, on_hand, names, thresholds): Columns = file
            .rows
            .into_iter()
            .map(|row| (row.sku, row.location, row.on_hand, row.name, row.low_stock_threshold))
            .collect();
        let call = Call::report("import_counts")
            .arg("skus", skus)
            .arg("locations", locations)
            .arg("on_hand", on_hand)
            .arg("names", names)
            .arg("low_stock_thresholds", thresholds)
            .arg("dry_run", import.dry_run)
            .opt("as_of", import.as_of)
            .opt("key", import.key);
        let mut answer = self.call(actor, call).await?;
        answer.body["skipped"] = json!(file.skipped);
        Ok(answer)
    }

    pub async fn export(&self, actor: &Actor, format: Format) -> Result<Vec<u8>, Error> {
        self.check_shop(&actor.shop).await?;
        let sql =
            "select sku, name, location, on_hand, available, in_sales, held, committed, shortfall, low_stock_threshold
                   from earmark.stock where shop = $1 order by sku, location";
        let rows = self.query(Share::Reports, sql, &[(&actor.shop, Type::TEXT)]).await?;
        let write = move || {
            let rows = rows.into_iter().map(|row| ExportRow {
                sku: row.get(0),
                name: row.get(1),
                location: row.get(2),
                on_hand: row.get(3),
                available: row.get(4),
                in_sales: row.get(5),
                held: row.get(6),
                committed: row.get(7),
                shortfall: row.get(8),
                low_stock_threshold: row.get(9),
            });
            import::write(&rows.collect::<Vec<_>>(), format)
        };
        tokio::task::spawn_blocking(write).await.map_err(Error::internal)?.map_err(Error::internal)
    }
}
