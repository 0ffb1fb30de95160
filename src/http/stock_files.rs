//! Stock files in and out.

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::routing::{get, post};
use tokio::sync::SemaphorePermit;

use super::App;
use super::auth::{Reader, Stock};
use super::input::{IdempotencyKey, Query, read_body};
use super::reply::{self, Reply};
use crate::import::{self, Format, MAX_FILE_BYTES, Options};
use crate::store::stock_files::Import;
use crate::store::{Error, PATIENCE};

pub fn router() -> Router<App> {
    Router::new().route("/v1/imports", post(import)).route("/v1/exports", get(export))
}

async fn turn(app: &App) -> Result<SemaphorePermit<'_>, Error> {
    let permit = tokio::time::timeout(PATIENCE, app.files.acquire()).await.ok().and_then(Result::ok);
    permit.ok_or_else(|| Error::refusal("busy", "other stock files are being imported or exported; try again"))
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

    let _turn = turn(&app).await?;
    let bytes = read_body(body, MAX_FILE_BYTES, Duration::from_secs(300)).await?;
    let file = tokio::task::spawn_blocking(move || import::read(&bytes, &options)).await.map_err(Error::internal)??;
    reply::answer(app.store.import(&actor, file, import).await?)
}

async fn export(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let format = query.parsed("format")?.unwrap_or(Format::Csv);
    query.finish()?;

    let _turn = turn(&app).await?;
    let mut response =
        reply::document(StatusCode::OK, format.media_type(), app.store.export(&actor, format).await?.into());
    let disposition = match format {
        Format::Csv => "attachment; filename=stock.csv",
        Format::Tsv => "attachment; filename=stock.tsv",
        Format::Xlsx => "attachment; filename=stock.xlsx",
    };
    response.headers_mut().insert(header::CONTENT_DISPOSITION, HeaderValue::from_static(disposition));
    Ok(response)
}
