//! Stock files in and out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::App;
use super::auth::{Reader, Stock};
use super::input::{IdempotencyKey, Query, read_body};
use super::openapi::answers::Imported;
use super::openapi::{self, File, Routes, get, post};
use super::reply::{self, Reply};
use super::values::{Moment, Name};
use crate::import::{self, Format, MAX_FILE_BYTES, Options};
use crate::store::stock_files::Import;
use crate::store::{Error, PATIENCE};

const MAX_FILES_AT_ONCE: usize = 4;

pub fn router() -> Routes {
    let import = post("/v1/imports", import, "import_stock", "Count stock from a file")
        .about(
            "Takes CSV, TSV or xlsx, of up to 128 MiB. It creates the items and locations named, all rows or none. \
             Without a key, the same rows and `as_of` as the shop's latest import of the past hour are a replay.",
        )
        .query::<bool>("dry_run", "Show what would change, and change nothing.")
        .query::<Moment>("as_of", "When it was counted. What has moved since then is applied on top.")
        .query::<Name>("location", "For rows that name none. Default: `main`.")
        .repeated::<String>("column", "The header of a field, as in `sku=Artikelnummer`.")
        .query::<Name>("encoding", "Of a text file, such as `gbk`. Default: detected.")
        .query::<String>("decimal", "The decimal mark, where it cannot be told: `point` or `comma`.")
        .query::<Name>("sheet", "The sheet of a workbook.")
        .takes::<File>("application/octet-stream")
        .example("sku,quantity\nSHOE-42,100\n".into())
        .answers::<Imported>()
        .refuses(&["invalid_file", "stale_count"]);
    let sample = "sku,name,location,on_hand,available,in_sales,held,committed,shortfall,low_stock_threshold,\
                  exported_at\nSHOE-42,,main,100,100,0,0,0,0,,2027-03-01T08:00:00.000000Z\n";
    let export = get("/v1/exports", export, "export_stock", "Download all stock as a file")
        .about("Each row has the time of the export. Imported again, a row that was not edited moves no stock.")
        .query::<String>("format", "`csv` (the default), `tsv` or `xlsx`.")
        .sends("text/csv", "A stock file", Some(sample))
        .sends("text/tab-separated-values", "A stock file", None)
        .sends(Format::Xlsx.media_type(), "A stock file", None);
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
        let permits = tokio::time::timeout(PATIENCE, both).await.ok().flatten();
        permits.ok_or_else(|| Error::refusal("busy", "other stock files are being imported or exported; try again"))
    }
}

async fn import(
    State(app): State<App>,
    Stock(actor): Stock,
    IdempotencyKey(key): IdempotencyKey,
    mut query: Query,
    body: axum::body::Body,
) -> Reply {
    let import = Import { dry_run: query.flag("dry_run")?.unwrap_or(false), as_of: query.time("as_of")?, key };
    let columns = query
        .all("column")
        .into_iter()
        .map(|mapping| mapping.parse().map_err(|fault| Error::invalid(format!("column: {fault}"))));
    let options = Options {
        columns: columns.collect::<Result<_, _>>()?,
        location: query.name("location")?,
        encoding: query.name("encoding")?,
        decimal: query.parsed("decimal")?,
        sheet: query.name("sheet")?,
    };
    query.finish()?;

    let turn = app.files.take(&actor.shop).await?;
    let bytes = read_body(body, MAX_FILE_BYTES, Duration::from_secs(300)).await?;
    // Parsing goes on when the client hangs up, so the turn goes with it.
    let parsing = tokio::task::spawn_blocking(move || (import::read(bytes.into(), &options), turn));
    let (file, _turn) = parsing.await.map_err(Error::internal)?;
    reply::answer(app.store.import(&actor, file?, import).await?)
}

async fn export(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let format = query.parsed("format")?.unwrap_or(Format::Csv);
    query.finish()?;

    let turn = app.files.take(&actor.shop).await?;
    // Writing goes on when the client hangs up, so the turn goes with it.
    let writing = tokio::spawn(async move {
        let _turn = turn;
        app.store.export(&actor, format).await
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
