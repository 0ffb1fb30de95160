//! A reservation until it is paid. Reserve, confirm and release go through the batches.

mod routes;

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

pub use self::routes::router;
use super::auth::{Admin, Checkout};
use super::door::{self, Shopper, Viewer};
use super::input::{Body, IdempotencyKey, PathName, Query};
use super::openapi::lists::Cart;
use super::page::{self, List, Page};
use super::reply::{self, Reply};
use super::values::{Document, HoldSeconds, Identities, MAX_LINES, Metadata, Moment, Name, Note, Object, Quantity};
use super::{App, waiting};
use crate::store::batches::{Confirm, Confirms, Reserve, ReserveLine, Reserves};
use crate::store::reservation::Reservation;
use crate::store::{Answer, Call, Error, keys};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReserveBody {
    /// Your order or cart number, which makes the call safe to repeat. It or `Idempotency-Key` is required.
    id: Option<Name>,
    /// Who the limit is counted against. Required with an API key; a buyer token supplies it.
    buyer: Option<Name>,
    /// Without it, ordinary stock and no limit. A buyer token supplies it.
    sale: Option<Name>,
    /// Lines for one item are summed.
    #[serde(default)]
    #[schema(value_type = Cart, required)]
    lines: Vec<Object<LineBody>>,
    /// Default: the sale's, else 900. Not with a buyer token.
    hold_seconds: Option<HoldSeconds>,
    /// Handed back here and in events. Not with a buyer token.
    metadata: Option<Metadata>,
    /// Where there is no stock, wait in line for units that come back. The cart must have one line.
    waitlist: Option<bool>,
    /// Your hashes of a card, an address or a device, which count against the limit as the buyer does. A buyer
    /// token supplies them.
    identities: Option<Identities>,
    /// A solved challenge, as an ALTCHA payload in base64. A buyer token needs it where the sale has `proof_of_work`.
    proof: Option<String>,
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
    Shopper(caller): Shopper,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<ReserveBody>,
) -> Reply {
    let buyer = caller.buyer(body.buyer.map(|buyer| buyer.0))?;
    let buyer = buyer.ok_or_else(|| Error::invalid("the body: missing field `buyer`"))?;
    let sale = caller.sale(body.sale.map(|sale| sale.0))?;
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

    let mut request = Reserve {
        id,
        buyer,
        lines,
        hold_seconds: body.hold_seconds.map(|seconds| seconds.0 as i32),
        metadata: body.metadata.map(|metadata| metadata.0),
        waitlist: body.waitlist == Some(true),
        identities: body.identities.map(|identities| identities.0).unwrap_or_default(),
    };
    let lane = Reserves { actor: caller.actor().clone(), sale };
    let answer = app.outcomes.of(&lane).count(
        match door::admit(&app, &caller, lane.sale.as_deref(), &mut request, body.proof).await {
            Ok(()) => app.reserves.submit(lane, request).await,
            Err(refusal) => Err(refusal),
        },
    );
    Ok(reply::rendered(Answer { created: true, ..answer.map_err(|error| caller.without_others_ids(error))? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ConfirmBody {
    /// Your payment's id.
    payment: Option<Name>,
    /// Whether to take the units afresh after the deadline. Default: true.
    allow_late: Option<bool>,
    /// Refuses the call where the lines have changed since this version.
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReleaseBody {
    /// Not with a buyer token.
    reason: Option<Note>,
}

async fn release(
    State(app): State<App>,
    Shopper(caller): Shopper,
    PathName(id): PathName,
    Body(body): Body<ReleaseBody>,
) -> Reply {
    door::release(&app, caller, id, body.reason.map(|reason| reason.0)).await.map(reply::rendered)
}

#[derive(Deserialize, ToSchema)]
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Extend {
    /// An earlier time than the present deadline changes nothing.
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Amend {
    /// The whole new cart.
    #[schema(value_type = Cart)]
    lines: Document,
    /// Refuses the call where the lines have changed since this version.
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

async fn read(State(app): State<App>, Viewer(caller): Viewer, PathName(id): PathName, mut query: Query) -> Reply {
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

async fn list(State(app): State<App>, Viewer(caller): Viewer, mut query: Query) -> Reply {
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
