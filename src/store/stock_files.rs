//! Stock files into and out of the database.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio_postgres::types::Type;

use super::{Actor, Answer, Call, Error, Refusal, Store};
use crate::db::pool::Share;
use crate::import::{self, ExportRow, Format, Listed, ReadError, Row, StockFile};

/// The driver copies a statement's arguments twice, and its connection keeps the room.
const ROWS_PER_CALL: usize = 10_000;

#[derive(Default)]
pub struct Import {
    pub dry_run: bool,
    pub skip_stale: bool,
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
        let StockFile { rows, skipped, notes, encoding, columns, is_export } = file;
        let (mut unsent, mut parts) = (rows.iter(), Vec::<String>::new());
        while unsent.len() > ROWS_PER_CALL {
            let call = with_rows(Call::report("stage_counts"), unsent.by_ref().take(ROWS_PER_CALL).collect());
            parts.push(serde_json::from_value(self.call::<Value>(actor, call).await?.body["part"].take())?);
        }
        let call = with_rows(Call::report("import_counts"), unsent.collect())
            .arg("parts", parts)
            .arg("from_export", is_export)
            .arg("dry_run", import.dry_run)
            .arg("skip_stale", import.skip_stale)
            .opt("as_of", import.as_of)
            .opt("key", import.key);
        drop(rows);
        let mut answer = self.call::<Value>(actor, call).await?;
        let body = &mut answer.body;
        merge_into(body, ["notes", "note_count"], notes, |note| note.line)?;
        merge_into(body, ["skipped", "skipped_count"], skipped, |row| row.line)?;
        (body["encoding"], body["columns"]) = (json!(encoding), columns.into_iter().collect());
        Ok(answer)
    }

    pub async fn export(&self, actor: &Actor, format: Format, at: Option<DateTime<Utc>>) -> Result<Vec<u8>, Error> {
        let sql = "select sku, name, location, on_hand, available, in_sales, held, committed, shortfall,
                          low_stock_threshold, exported_at from earmark.export_stock($1, $2)";
        let rows = self.query(Share::Reports, sql, &[(&actor.shop, Type::TEXT), (&at, Type::TIMESTAMPTZ)]).await?;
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
                exported_at: row.get(10),
            });
            import::write(&rows.collect::<Vec<_>>(), format)
        };
        tokio::task::spawn_blocking(write).await.map_err(Error::internal)?.map_err(Error::internal)
    }
}

/// Adds what the reader found to what SQL did. An answer that 0.1.0 stored has neither field.
fn merge_into<T: Serialize + DeserializeOwned>(
    answer: &mut Value,
    [list, count]: [&str; 2],
    mut read: Listed<T>,
    line: fn(&T) -> u32,
) -> Result<(), Error> {
    let first = serde_json::from_value::<Option<_>>(answer[list].take())?.unwrap_or_default();
    read.merge(Listed { first, count: answer[count].as_u64().unwrap_or(0) as usize }, line);
    (answer[list], answer[count]) = (json!(read.first), json!(read.count));
    Ok(())
}

fn with_rows(call: Call, rows: Vec<Row>) -> Call {
    fn column<T>(rows: &[Row], value: fn(&Row) -> T) -> Vec<T> {
        rows.iter().map(value).collect()
    }
    call.arg("skus", column(&rows, |row| row.sku.to_owned()))
        .arg("on_hand", column(&rows, |row| row.on_hand))
        .arg("locations", column(&rows, |row| row.location.map(str::to_owned)))
        .arg("names", column(&rows, |row| row.name.map(str::to_owned)))
        .arg("low_stock_thresholds", column(&rows, |row| row.low_stock_threshold))
        .arg("exported_at", column(&rows, |row| row.exported_at))
        .arg("lines", column(&rows, |row| i64::from(row.line)))
}
