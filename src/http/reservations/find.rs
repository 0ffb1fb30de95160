//! Reads one reservation, perhaps after waiting for its turn, or lists them.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use crate::http::door::Viewer;
use crate::http::input::{PathName, Query};
use crate::http::page::{self, List, Page};
use crate::http::reply::{self, Reply};
use crate::http::{App, waiting};
use crate::store::Call;
use crate::store::reservation::Reservation;

pub async fn read(State(app): State<App>, Viewer(caller): Viewer, PathName(id): PathName, mut query: Query) -> Reply {
    let wait = Duration::from_secs(query.number("wait", 0, waiting::MAX_WAIT_SECONDS)?.unwrap_or(0) as u64);
    query.finish()?;
    let standing = waiting::look_up(&app, caller.actor(), id).await?;
    caller.check_may_see(&standing)?;
    let _place = if wait.is_zero() { None } else { app.door.begin_wait(&caller)? };
    Ok(reply::document(
        StatusCode::OK,
        "application/json",
        waiting::outcome(&app, caller.actor(), standing, wait).await?,
    ))
}

#[derive(Deserialize)]
struct Id {
    id: String,
}

pub async fn list(State(app): State<App>, Viewer(caller): Viewer, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    let mut call = page.of(Call::read("find_reservations"));
    call = call.opt("buyer", caller.buyer(query.name("buyer")?)?).opt("sale", caller.sale(query.name("sale")?)?);
    for filter in ["state", "payment"] {
        call = call.opt(filter, query.name(filter)?);
    }
    query.finish()?;

    let mut rows = app.store.rows(caller.actor(), call).await?;
    let next = page
        .cut(&mut rows)
        .map(|last| serde_json::from_str::<Id>(last))
        .transpose()?
        .map(|last| page::cursor(&last.id));
    reply::json(&List { data: rows.iter().map(|row| Reservation::from_json(row)).collect::<Result<_, _>>()?, next })
}
