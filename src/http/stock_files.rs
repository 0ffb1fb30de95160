//! Stock files in and out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::http::App;
use crate::http::auth::{Reader, Stock};
use crate::http::input::{IdempotencyKey, read_body};
use crate::http::openapi::{self, Route, get, post};
use crate::http::query::{Param, Parsed, Query};
use crate::http::reply::{self, Reply};
use crate::http::resources::Imported;
use crate::http::values::{Moment, Name};
use crate::import::{self, ColumnMapping, Decimal, Format, MAX_FILE_BYTES, Options};
use crate::store::stock_files::Import;
use crate::store::{Arg, Error, LOCK_TIMEOUT};

const MAX_FILES_AT_ONCE: usize = 4;

pub fn routes() -> Vec<Route> {
    let import = post("/v1/imports", import, "import_stock", "Count stock from a file")
        .about(
            "Takes CSV, TSV or xlsx, of up to 128 MiB. It creates the items and locations named, all rows or none. \
             Without a key, the same rows and `as_of` as the shop's latest import of the past hour are a replay.",
        )
        .takes_file("sku,quantity\nSHOE-42,100\n")
        .refuses(&["invalid_file", "stale_count"]);
    let sample = "sku,name,location,on_hand,available,in_sales,held,committed,shortfall,low_stock_threshold,\
                  exported_at\nSHOE-42,,main,100,100,0,0,0,0,,2027-03-01T08:00:00.000000Z\n";
    let export = get("/v1/exports", export, "export_stock", "Download all stock as a file")
        .about("Each row has the time of the export. Imported again, a row that was not edited moves no stock.")
        .sends("text/csv", "A stock file", sample)
        .sends("text/tab-separated-values", "A stock file", "…")
        .sends(Format::Xlsx.media_type(), "A stock file", "…");
    openapi::tagged("Stock files", [import, export])
}

/// A stock file is held in memory, so only a few are handled at once: one for each shop, so that none can keep the rest out.
pub struct Turns {
    by_shop: Mutex<HashMap<String, Arc<Semaphore>>>,
    total: Arc<Semaphore>,
}

impl Default for Turns {
    fn default() -> Self {
        Self { by_shop: Mutex::default(), total: Arc::new(Semaphore::new(MAX_FILES_AT_ONCE)) }
    }
}

impl Turns {
    async fn take(&self, shop: &str) -> Result<[OwnedSemaphorePermit; 2], Error> {
        let own = {
            let mut by_shop = self.by_shop.lock().unwrap_or_else(PoisonError::into_inner);
            by_shop.retain(|_, slot| Arc::strong_count(slot) > 1);
            by_shop.entry(shop.to_owned()).or_insert_with(|| Arc::new(Semaphore::new(1))).clone()
        };
        let both = async { Some([own.acquire_owned().await.ok()?, self.total.clone().acquire_owned().await.ok()?]) };
        let permits = tokio::time::timeout(LOCK_TIMEOUT, both).await.ok().flatten();
        permits.ok_or_else(|| Error::refusal("busy", "other stock files are being imported or exported; try again"))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ImportOptions {
    /// Show what would change, and change nothing.
    dry_run: Option<Param<bool>>,
    /// When it was counted. What has moved since then is applied on top.
    as_of: Option<Param<Moment>>,
    /// Skip and list the rows that have a count from after `as_of`, and apply the rest. Default: false.
    skip_stale: Option<Param<bool>>,
    /// For rows that name none. Default: `main`.
    location: Option<Param<Name>>,
    /// The header of a field, as in `sku=Artikelnummer`.
    #[serde(default)]
    column: Vec<Param<Parsed<ColumnMapping>>>,
    /// Of a text file, such as `gbk`. Default: detected.
    encoding: Option<Param<Name>>,
    /// The decimal mark, where it cannot be told: `point` or `comma`.
    decimal: Option<Param<Parsed<Decimal>>>,
    /// The sheet of a workbook.
    sheet: Option<Param<Name>>,
}

async fn import(
    app: App,
    Stock(actor): Stock,
    IdempotencyKey(key): IdempotencyKey,
    Query(query): Query<ImportOptions>,
    body: axum::body::Body,
) -> Reply<Imported> {
    let [dry_run, skip_stale] = [query.dry_run, query.skip_stale].map(|flag| flag.into_sql() == Some(true));
    let import = Import { dry_run, skip_stale, as_of: query.as_of.into_sql(), key };
    let options = Options {
        columns: query.column.into_iter().map(|Param(Parsed(mapping))| mapping).collect(),
        location: query.location.into_sql(),
        encoding: query.encoding.into_sql(),
        decimal: query.decimal.map(|Param(Parsed(mark))| mark),
        sheet: query.sheet.into_sql(),
    };
    let turn = app.files.take(&actor.shop).await?;
    let bytes = read_body(body, MAX_FILE_BYTES, Duration::from_secs(300)).await?;
    // Parsing goes on when the client hangs up, so the turn goes with it.
    let parsing = tokio::task::spawn_blocking(move || (import::read(bytes.into(), &options), turn));
    let (file, _turn) = parsing.await.map_err(Error::internal)?;
    reply::answer(app.store.import(&actor, file?, import).await?.try_map(serde_json::from_value)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExportOptions {
    /// `csv` (the default), `tsv` or `xlsx`.
    format: Option<Param<Parsed<Format>>>,
    /// The stock as it was at that time, summed from the ledger.
    at: Option<Param<Moment>>,
}

async fn export(app: App, Reader(actor): Reader, Query(query): Query<ExportOptions>) -> Result<Response, Error> {
    let format = query.format.map_or(Format::Csv, |Param(Parsed(format))| format);
    let turn = app.files.take(&actor.shop).await?;
    // Writing goes on when the client hangs up, so the turn goes with it.
    let writing = tokio::spawn(async move {
        let _turn = turn;
        app.store.export(&actor, format, query.at.into_sql()).await
    });
    let file = writing.await.map_err(Error::internal)??;
    let mut response = reply::document(StatusCode::OK, format.media_type(), file.into());
    let disposition = match format {
        Format::Csv => "attachment; filename=stock.csv",
        Format::Tsv => "attachment; filename=stock.tsv",
        Format::Xlsx => "attachment; filename=stock.xlsx",
    };
    response.headers_mut().insert(header::CONTENT_DISPOSITION, HeaderValue::from_static(disposition));
    Ok(response)
}
