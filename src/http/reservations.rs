//! A reservation until it is paid. Reserve, confirm and release go through the batches.

use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use serde::Deserialize;

use super::auth::{Admin, Checkout, Reader};
use super::input::{Body, IdempotencyKey, PathName, Query};
use super::page::{self, List, Page};
use super::reply::{self, Reply};
use super::values::{Document, HoldSeconds, Identities, MAX_LINES, Metadata, Moment, Name, Note, Object, Quantity};
use super::{App, waiting};
use crate::store::batches::{Confirm, Confirms, Releases, Reserve, ReserveLine, Reserves};
use crate::store::reservation::Reservation;
use crate::store::{Answer, Call, Error, keys};

pub fn router() -> Router<App> {
    Router::new()
        .route("/v1/reservations", post(reserve).get(list))
        .route("/v1/reservations/{id}", get(read))
        .route("/v1/reservations/{id}/confirm", post(confirm))
        .route("/v1/reservations/{id}/release", post(release))
        .route("/v1/reservations/{id}/extend", post(extend))
        .route("/v1/reservations/{id}/lines", put(amend))
        .route("/v1/releases", post(release_all))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReserveBody {
    id: Option<Name>,
    buyer: Name,
    sale: Option<Name>,
    lines: Vec<Object<LineBody>>,
    hold_seconds: Option<HoldSeconds>,
    metadata: Option<Metadata>,
    waitlist: Option<bool>,
    identities: Option<Identities>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LineBody {
    sku: Name,
    location: Option<Name>,
    quantity: Option<Quantity>,
}

async fn reserve(
    State(app): State<App>,
    Checkout(actor): Checkout,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<ReserveBody>,
) -> Reply {
    if !(1..=MAX_LINES).contains(&body.lines.len()) {
        return Err(Error::invalid(format!("lines must have 1 to {MAX_LINES} entries")));
    }
    let id = match (body.id, key) {
        (Some(id), _) => id.0,
        (None, Some(key)) => format!("r-{}", hex::encode(&keys::hash(key.as_bytes())[..16])),
        (None, None) => {
            return Err(Error::refusal("idempotency_key_required", "give an id, or an Idempotency-Key header"));
        }
    };
    let lines = body.lines.into_iter().map(|Object(line)| ReserveLine {
        sku: line.sku.0,
        location: line.location.map(|location| location.0),
        quantity: line.quantity.map_or(1, |quantity| quantity.0 as i32),
    });
    let mut lines: Vec<ReserveLine> = lines.collect();
    lines.sort_by(|a, b| (&a.sku, a.location.is_none(), &a.location).cmp(&(&b.sku, b.location.is_none(), &b.location)));

    let request = Reserve {
        id,
        buyer: body.buyer.0,
        lines,
        hold_seconds: body.hold_seconds.map(|seconds| seconds.0 as i32),
        metadata: body.metadata.map(|metadata| metadata.0),
        waitlist: body.waitlist == Some(true),
        identities: body.identities.map(|identities| identities.0).unwrap_or_default(),
    };
    let answer = app.reserves.submit(Reserves { actor, sale: body.sale.map(|sale| sale.0) }, request).await?;
    Ok(reply::rendered(Answer { created: true, ..answer }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConfirmBody {
    payment: Option<Name>,
    allow_late: Option<bool>,
    expected_version: Option<Quantity>,
}

async fn confirm(
    State(app): State<App>,
    Checkout(actor): Checkout,
    PathName(id): PathName,
    Body(body): Body<ConfirmBody>,
) -> Reply {
    let request = Confirm {
        id,
        payment: body.payment.map(|payment| payment.0),
        allow_late: body.allow_late,
        expected_version: body.expected_version.map(|version| version.0),
    };
    app.confirms.submit(Confirms(actor), request).await.map(reply::rendered)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReleaseBody {
    reason: Option<Note>,
}

async fn release(
    State(app): State<App>,
    Checkout(actor): Checkout,
    PathName(id): PathName,
    Body(body): Body<ReleaseBody>,
) -> Reply {
    app.releases.submit(Releases { actor, reason: body.reason.map(|reason| reason.0) }, id).await.map(reply::rendered)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReleaseAll {
    sale: Option<Name>,
    buyer: Option<Name>,
    reason: Option<Note>,
}

async fn release_all(
    State(app): State<App>,
    Admin(actor): Admin,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<ReleaseAll>,
) -> Reply {
    let call = Call::write("release_all")
        .opt("sale", body.sale.map(|sale| sale.0))
        .opt("buyer", body.buyer.map(|buyer| buyer.0))
        .opt("reason", body.reason.map(|reason| reason.0))
        .opt("key", key);
    reply::answer(app.store.call(&actor, call).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Extend {
    expires_at: Moment,
}

async fn extend(
    State(app): State<App>,
    Checkout(actor): Checkout,
    PathName(id): PathName,
    Body(body): Body<Extend>,
) -> Reply {
    let call = Call::write("extend").arg("id", id).arg("expires_at", body.expires_at.0);
    reply::answer(app.store.call_for_reservation(&actor, call).await?)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Amend {
    lines: Document,
    expected_version: Option<Quantity>,
}

async fn amend(
    State(app): State<App>,
    Checkout(actor): Checkout,
    PathName(id): PathName,
    Body(body): Body<Amend>,
) -> Reply {
    let call = Call::write("amend")
        .arg("id", id)
        .arg("lines", body.lines.0)
        .opt("expected_version", body.expected_version.map(|version| version.0));
    reply::answer(app.store.call_for_reservation(&actor, call).await?)
}

async fn read(State(app): State<App>, Reader(actor): Reader, PathName(id): PathName, mut query: Query) -> Reply {
    let wait = Duration::from_secs(query.number("wait", 0, waiting::MAX_WAIT_SECONDS)?.unwrap_or(0) as u64);
    query.finish()?;
    let standing = waiting::look_up(&app, &actor, id).await?;
    Ok(reply::document(StatusCode::OK, "application/json", waiting::outcome(&app, &actor, standing, wait).await?))
}

#[derive(Deserialize)]
struct Id {
    id: String,
}

async fn list(State(app): State<App>, Reader(actor): Reader, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    let mut call = page.of(Call::read("find_reservations"));
    for filter in ["buyer", "sale", "state", "payment"] {
        call = call.opt(filter, query.name(filter)?);
    }
    query.finish()?;

    let mut rows = app.store.rows(&actor, call).await?;
    let next = page
        .cut(&mut rows)
        .map(|last| serde_json::from_str::<Id>(last))
        .transpose()?
        .map(|last| page::cursor(&last.id));
    reply::json(&List { data: rows.iter().map(|row| Reservation::from_json(row)).collect::<Result<_, _>>()?, next })
}
