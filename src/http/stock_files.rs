//! Stock files in and out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::routing::{get, post};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::App;
use super::auth::{Reader, Stock};
use super::input::{IdempotencyKey, Query, read_body};
use super::reply::{self, Reply};
use crate::import::{self, Format, MAX_FILE_BYTES, Options};
use crate::store::stock_files::Import;
use crate::store::{Error, PATIENCE};

const MAX_FILES_AT_ONCE: usize = 4;

pub fn router() -> Router<App> {
    Router::new().route("/v1/imports", post(import)).route("/v1/exports", get(export))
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
    let parsing = tokio::task::spawn_blocking(move || (import::read(&bytes, &options), turn));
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
